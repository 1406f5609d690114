import { isIP } from "node:net";
import { type ConnectionOptions, connect, createSecureContext, type SecureVersion } from "node:tls";
import type { SecuritySettings } from "../../../common/config/security-config.ts";
import { invalidConfig } from "../../../common/config/settings.ts";
import { messageOf } from "../../../common/errors.ts";
import type { Address, Transport } from "../../../common/transport.ts";
import { openSocket } from "../sockets.ts";
import { identityOf, trustedCertificatesOf } from "./credentials.ts";
import { explainFailure, type Phase } from "./failures.ts";

export function tlsTransport(settings: SecuritySettings): Transport {
  const open = tlsOpener(settings);
  return { connect: (address, listener) => openSocket(address, listener, "secureConnect", open) };
}

/**
 * Reads the configured truststore and keystore, and throws if they are unusable. `explain` converts a socket's error.
 */
export function tlsOpener(settings: SecuritySettings) {
  const options: ConnectionOptions = {
    secureContext: secureContextOf(settings),
    // Always set, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn verification off.
    rejectUnauthorized: settings["enable.ssl.certificate.verification"],
    ...(settings["ssl.endpoint.identification.algorithm"] !== "https" && { checkServerIdentity: () => undefined }),
  };
  return (target: Address) => {
    const socket = connect({ ...options, ...target, servername: serverNameOf(target.host) });
    let phase: Phase = "connecting";
    socket.on("connect", () => {
      phase = "handshake";
    });
    socket.on("secureConnect", () => {
      phase = "open";
    });
    return { socket, explain: (failure: unknown) => explainFailure(failure, phase) };
  };
}

/**
 * SNI is sent even if the host name is not verified, because proxies route by it. It must not be an IP address or end
 * in a dot (RFC 6066). Java aborts the handshake if it has an underscore, as a container's name may.
 */
function serverNameOf(host: string): string | undefined {
  return isIP(host) || host.includes("_") ? undefined : host.replace(/\.$/, "");
}

function secureContextOf(settings: SecuritySettings) {
  const versions = listOf(settings["ssl.enabled.protocols"] || "TLSv1.2,TLSv1.3").filter((version) =>
    /^TLSv1\.[23]$/.test(version),
  ) as SecureVersion[];
  if (versions.length === 0) throw invalidConfig('"ssl.enabled.protocols" must include TLSv1.2 or TLSv1.3.');
  const ca = trustedCertificatesOf(settings);
  const options = {
    ca,
    // Java trusts every certificate in a truststore, so many hold only an intermediate CA or the broker's certificate.
    allowPartialTrustChain: ca !== undefined,
    ...identityOf(settings),
    minVersion: versions.sort()[0],
    maxVersion: versions.at(-1),
    ciphers: listOf(settings["ssl.cipher.suites"]).map(openSslName).join(":") || undefined,
  };
  try {
    return createSecureContext(options);
  } catch (error) {
    throw invalidConfig(`The "ssl." settings cannot be used together: ${messageOf(error)}.`);
  }
}

function listOf(text: string): string[] {
  return text.match(/[^\s,:]+/g) ?? [];
}

/**
 * Converts a Java cipher suite name to OpenSSL's: TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 becomes
 * ECDHE-RSA-AES128-GCM-SHA256. TLS 1.3 suites have the same name in both.
 */
function openSslName(suite: string): string {
  if (!suite.includes("_WITH_")) return suite;
  return suite
    .replace(/^TLS_(?:RSA_(?=WITH))?|WITH_|_CBC|(?<=POLY1305)_SHA256/g, "")
    .replace("AES_", "AES")
    .replaceAll("_", "-");
}
