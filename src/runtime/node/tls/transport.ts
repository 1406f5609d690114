import { isIP } from "node:net";
import { type ConnectionOptions, connect } from "node:tls";
import type { SecuritySettings } from "../../../common/config/security-config.ts";
import { hasCode, KafkaError, messageOf } from "../../../common/errors.ts";
import { type Address, formatAddress, type Transport } from "../../../common/transport.ts";
import { openSocket } from "../sockets.ts";
import { explainFailure, mayRefuseCertificate, type Phase } from "./failures.ts";
import { SecureContexts } from "./secure-contexts.ts";

export function tlsTransport(settings: SecuritySettings): Transport {
  const open = tlsOpener(settings);
  return { connect: (address, listener) => openSocket(address, listener, "secureConnect", open) };
}

/**
 * Reads the configured truststore and keystore, and throws if they are unusable. `explain` converts a socket's error.
 */
export function tlsOpener(settings: SecuritySettings) {
  const secureContexts = new SecureContexts(settings);
  /**
   * For each broker, the number of keys that it has refused in a row. Java presents a key from a CA that the broker names.
   * Node does not show those names, so the keys are tried in turn.
   */
  const refusedKeys = new Map<string, number>();
  const options: ConnectionOptions = {
    // Always set, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn verification off.
    rejectUnauthorized: settings["enable.ssl.certificate.verification"],
    ...(settings["ssl.endpoint.identification.algorithm"] !== "https" && { checkServerIdentity: () => undefined }),
  };
  return (target: Address) => {
    const address = formatAddress(target);
    const contexts = secureContexts.current();
    const keyIndex = (refusedKeys.get(address) ?? 0) % contexts.length;
    const socket = connect({
      ...options,
      ...target,
      secureContext: contexts[keyIndex],
      servername: serverNameOf(target.host),
    });
    let phase: Phase = "connecting";
    socket.on("connect", () => {
      phase = "handshake";
    });
    socket.on("secureConnect", () => {
      phase = "open";
    });
    const explain = (failure: unknown) => {
      if (contexts.length > 1 && mayRefuseCertificate(failure)) {
        refusedKeys.set(address, keyIndex + 1);
        const reason = `it refused key ${keyIndex + 1} of ${contexts.length} in the keystore, so the next one is tried`;
        if (keyIndex + 1 < contexts.length) return new Error(reason);
      }
      return withReloadError(explainFailure(failure, phase), secureContexts.reloadError);
    };
    return { socket, explain };
  };
}

/** A handshake that fails while outdated files are in use says so. */
function withReloadError(error: unknown, reloadError: unknown): unknown {
  if (!reloadError || !hasCode(error, "SSL_AUTHENTICATION_FAILED")) return error;
  const message = `${error.message} The files have changed, but the old ones are still used: ${messageOf(reloadError)}`;
  return new KafkaError(error.code, message, { retriable: error.retriable });
}

/**
 * SNI is sent even if the host name is not verified, because proxies route by it. It must not be an IP address or end
 * in a dot (RFC 6066). Java aborts the handshake if it has an underscore, as a container's name may.
 */
function serverNameOf(host: string): string | undefined {
  return isIP(host) || host.includes("_") ? undefined : host.replace(/\.$/, "");
}
