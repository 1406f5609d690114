import { isUtf8 } from "node:buffer";
import type { Formatter } from "./formatter.ts";

/** Control characters, but for tab and the line ends. A small integer is valid UTF-8, and still no text. */
const BINARY = /[^\t\n\r -~\u0080-\uffff]/;

/** One line that holds all of a record. The offset is a string, since most JSON readers round above 2^53. */
export const formatJson: Formatter = (record, sink) => {
  const line = JSON.stringify({
    topic: record.topic,
    partition: record.partition,
    offset: record.offset.toString(),
    timestamp: record.timestamp,
    timestampType: record.timestampType,
    leaderEpoch: record.leaderEpoch,
    key: jsonBytes(record.key),
    value: jsonBytes(record.value),
    headers: record.headers.map(({ key, value }) => ({ key, value: jsonBytes(value) })),
  });
  sink.text(`${line}\n`);
};

function jsonBytes(bytes: Uint8Array | null): string | { base64: string } | null {
  if (bytes === null) return null;
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const text = isUtf8(buffer) ? buffer.toString() : undefined;
  return text === undefined || BINARY.test(text) ? { base64: buffer.toString("base64") } : text;
}
