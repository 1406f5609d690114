import { bufferOf, textIn } from "../../debug/text/values.ts";
import { printableJson } from "../print.ts";
import type { Formatter } from "./formatter.ts";

/** One line that holds all of a record. The offset is a string, since most JSON readers round above 2^53. */
export const formatJson: Formatter = (record, sink, partitionCount) => {
  // Not `jsonLine`, whose replacer would be called for every field of every record.
  const json = JSON.stringify({
    topic: record.topic,
    partition: record.partition,
    partitionCount,
    offset: String(record.offset),
    timestamp: record.timestamp,
    timestampType: record.timestampType,
    leaderEpoch: record.leaderEpoch,
    deliveryCount: record.deliveryCount,
    key: jsonBytes(record.key),
    value: jsonBytes(record.value),
    headers: record.headers.map(({ key, value }) => ({ key, value: jsonBytes(value) })),
  });
  sink.text(`${printableJson(json)}\n`);
};

export function jsonBytes(bytes: Uint8Array | null): string | { base64: string } | null {
  return bytes && (textIn(bytes) ?? { base64: bufferOf(bytes).toString("base64") });
}
