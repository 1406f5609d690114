import { KafkaError } from "../../common/errors.ts";
import { consumerProtocol } from "../../protocol/consumer-protocol.ts";
import type { Message } from "./message.ts";

const { subscription, assignment } = consumerProtocol;
export type Embedded = typeof subscription | typeof assignment;

/** The fields of JoinGroup, SyncGroup and DescribeGroups whose bytes are messages of their own. */
const CODECS = new Map<string, Embedded>([
  ["metadata", subscription],
  ["memberMetadata", subscription],
  ["assignment", assignment],
  ["memberAssignment", assignment],
]);

/** Old API versions do not carry the protocol type, so also check that the bytes decode as the consumer protocol. */
export function embeddedCodec({ body }: Message, field: string, bytes: Uint8Array): Embedded | undefined {
  const codec = CODECS.get(field);
  const protocolType = (body as { protocolType?: string | null } | null)?.protocolType ?? "consumer";
  return codec && protocolType === "consumer" && tryDecode<object>(codec, bytes) ? codec : undefined;
}

export function tryDecode<T>(codec: { decode(bytes: Uint8Array): T }, bytes: Uint8Array): T | undefined {
  try {
    return codec.decode(bytes);
  } catch (error) {
    if (error instanceof KafkaError) return undefined;
    throw error;
  }
}
