import { isDeepStrictEqual } from "node:util";
import type { Written } from "./records.ts";

const PREFIX = "kafka_dlt-";

const hex = (bytes: Uint8Array | null) => bytes && Buffer.from(bytes).toString("hex");

/** Reads Spring Kafka's headers from a dead letter. Their numbers are big-endian. */
export function originOf({ headers }) {
  const read = (name: string) => Buffer.from(headers.findLast(({ key }) => key === PREFIX + name)?.value ?? []);
  const number = (name: string, size: number) => (read(name).length === size ? Number(`0x${hex(read(name))}`) : NaN);
  return {
    topic: String(read("original-topic")),
    partition: number("original-partition", 4),
    offset: number("original-offset", 8),
    timestamp: number("original-timestamp", 8),
    group: String(read("original-consumer-group")),
    message: String(read("exception-message")),
  };
}

/** The parts of a dead letter that are not those of its record. */
export function differences(letter, record: Written): string[] {
  const { timestamp, group, message } = originOf(letter);
  const own = letter.headers.filter(({ key }) => !key.startsWith(PREFIX));
  const isSame = {
    key: hex(letter.key) === hex(record.key),
    value: hex(letter.value) === hex(record.value),
    headers: isDeepStrictEqual(
      own.map(({ key, value }) => [key, hex(value)]),
      record.headers.map(([key, value]) => [key, hex(value)]),
    ),
    "original timestamp": timestamp === record.timestamp,
    group: group === "g",
    "exception message": message !== "",
  };
  return Object.keys(isSame).filter((part) => !isSame[part]);
}
