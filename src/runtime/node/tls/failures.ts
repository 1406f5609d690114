import { KafkaError } from "../../../common/errors.ts";

export type Phase = "connecting" | "handshake" | "open";

interface TlsError {
  code?: string;
  message?: string;
  cert?: { subjectaltname?: string; subject?: { CN?: string } };
}

const NO_TLS = 'Check the port: a listener without TLS needs "security.protocol" PLAINTEXT or SASL_PLAINTEXT.';
const UNTRUSTED = 'its certificate is from a CA that is not trusted. Give that CA in "ssl.truststore.location".';

/** What the runtime's error codes mean. The first match counts. */
const REASONS: [RegExp, string][] = [
  [
    /ALERT_(?:\w*CERTIFICATE|UNKNOWN_CA)/,
    'it wants a valid client certificate from a CA that it trusts. Check "ssl.keystore.location".',
  ],
  [
    /ALERT_(?:HANDSHAKE|PROTOCOL|INSUFFICIENT)|UNSUPPORTED_PROTOCOL|NO_CIPHERS/,
    'it refused the TLS handshake. Check "ssl.enabled.protocols" and "ssl.cipher.suites", and whether it wants a client certificate.',
  ],
  [/UNRECOGNIZED_NAME/, "it does not know that host name. Use the one that its proxy or ingress routes by."],
  [/CERT_HAS_EXPIRED/, "its certificate has expired. Renew it, or check this machine's clock."],
  [/CERT_NOT_YET_VALID/, "its certificate is not valid yet. Check this machine's clock."],
  [/UNABLE_TO_VERIFY_LEAF/, `${UNTRUSTED} Deno says this of an expired one too.`],
  [/SELF_SIGNED|^UNABLE_TO_|CERT_UNTRUSTED|CERT_SIGNATURE/, UNTRUSTED],
  [/^CERT_|^INVALID_(?:CA|PURPOSE)|^PATH_LENGTH/, "its certificate is not valid for a server."],
];

/** Whether the error is an alert that a broker sends when it does not accept the client's certificate. */
export function mayRefuseCertificate(failure: unknown): boolean {
  return /ALERT_(?:\w*CERTIFICATE|UNKNOWN_CA|HANDSHAKE)/.test((failure as TlsError | undefined)?.code ?? "");
}

/** Converts a TLS socket's error into a KafkaError that says what to fix. Other errors are returned unchanged. */
export function explainFailure(failure: unknown, phase: Phase): unknown {
  const { code = "", cert, message = "" } = (failure ?? {}) as TlsError;
  const reason =
    code === "ERR_TLS_CERT_ALTNAME_INVALID"
      ? `its certificate is for another host (${JSON.stringify(cert?.subjectaltname ?? cert?.subject?.CN ?? "")}). ` +
        "Use a name that it has, in bootstrap.servers and the broker's advertised.listeners."
      : REASONS.find(([codes]) => codes.test(code))?.[1];
  // The original error is not attached as the cause, because it holds the whole certificate.
  if (reason) return new KafkaError("SSL_AUTHENTICATION_FAILED", `${reason} (${code})`);
  if (phase !== "handshake") return failure;
  if (/WRONG_VERSION|PACKET_LENGTH/.test(code))
    return new KafkaError("WRONG_PROTOCOL", `it does not speak TLS. ${NO_TLS}`);
  // Any other TLS alert, or a key or signature that is too weak. The peer speaks TLS, so do not advise plaintext.
  if (/^ERR_SSL_(?!UNEXPECTED_EOF)|^UNSPECIFIED$/.test(code)) {
    const detail = code === "UNSPECIFIED" ? message : code;
    return new KafkaError(
      "SSL_AUTHENTICATION_FAILED",
      `the TLS handshake failed (${detail}). Check its certificate and its log.`,
      { retriable: true },
    );
  }
  return new KafkaError("WRONG_PROTOCOL", `it hung up during the TLS handshake. ${NO_TLS}`, {
    retriable: true,
    cause: failure,
  });
}
