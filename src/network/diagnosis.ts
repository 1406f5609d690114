import { decodeUtf8 } from "../common/bytes.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Node } from "./node.ts";

/** Whether the bytes start a TLS handshake record or a TLS alert record. */
export function isTlsRecord(firstBytes: Uint8Array): boolean {
  return (firstBytes[0] === 0x15 || firstBytes[0] === 0x16) && firstBytes[1] === 0x03;
}

/** Returns advice if the first bytes from a port show that it speaks TLS or HTTP instead of Kafka. */
export function recogniseProtocol(firstBytes: Uint8Array, protocol: string): string | undefined {
  if (isTlsRecord(firstBytes)) {
    return `it speaks TLS, and "security.protocol" is ${protocol}. Set that to SSL or SASL_SSL, or use another port.`;
  }
  if (decodeUtf8(firstBytes).startsWith("HTTP"))
    return "it speaks HTTP, not Kafka. Check the port in bootstrap.servers.";
  return undefined;
}

/** What to check when a connection cannot be made. */
export function adviceOnUnreachable(node: Node, endpoint: Endpoint): string {
  if (endpoint.everAnswered) return "The broker may be down, or the network cut.";
  if (node.id < 0) return "Check bootstrap.servers, and that Kafka is running there.";
  return "The cluster gave this address: check that the broker is up, and that its advertised.listeners can be reached from here.";
}
