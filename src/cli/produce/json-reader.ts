import { isUtf8 } from "node:buffer";
import { INT32_MAX } from "../../common/config/settings.ts";
import { didYouMean } from "../../common/nearest.ts";
import { usageError } from "../flags.ts";
import type { InputHeader, LineReader } from "./line-reader.ts";

/** The last five fields describe where a record was read. They are accepted and ignored. */
const FIELDS = [
  "key",
  "value",
  "headers",
  "partition",
  "partitionCount",
  "timestamp",
  "topic",
  "offset",
  "timestampType",
  "leaderEpoch",
  "deliveryCount",
];
const NO_TIMESTAMP = -1;
const AS_IT_IS = "To send each line as it is, leave out --json.";

/** Reads the lines that `formatJson` prints. It rejects any input that could not be produced exactly as written. */
export function jsonReader(warn: (message: string) => void): LineReader {
  let hasWarned = false;
  return (line) => {
    const record = readRecord(line);
    const timestamp = record?.timestamp ?? 0;
    // Only warn: a record copied from a topic may really have such a timestamp.
    if (timestamp >= 1e9 && timestamp < 1e10 && !hasWarned) {
      hasWarned = true;
      warn(
        `The timestamp ${timestamp} looks like seconds. It counts as milliseconds, so retention sees it as from 1970.`,
      );
    }
    return record;
  };
}

const readRecord: LineReader = (line) => {
  if (!isUtf8(line)) throw usageError("It is not UTF-8, which JSON has to be. Save the input as that.");
  const text = line.toString();
  if (text.trim() === "") return undefined;
  const record = parseObject(text);
  for (const field in record) {
    if (FIELDS.includes(field)) continue;
    throw usageError(`A record has no field "${field.slice(0, 40)}".${didYouMean(field, FIELDS)} ${AS_IT_IS}`);
  }
  // A missing value must not default to null: that tombstone would delete its key from a compacted topic.
  if (record.value === undefined) throw usageError('"value" is missing. For a tombstone, write "value":null.');
  return {
    key: bytesOf('"key"', record.key ?? null),
    value: bytesOf('"value"', record.value),
    headers: headersOf(record.headers ?? []),
    partition: numberOf("partition", record.partition, INT32_MAX, "a whole number from 0"),
    partitionCount: numberOf("partitionCount", record.partitionCount, INT32_MAX, "a whole number"),
    timestamp:
      record.timestamp === NO_TIMESTAMP || record.timestamp === String(NO_TIMESTAMP)
        ? undefined
        : numberOf("timestamp", record.timestamp, Number.MAX_SAFE_INTEGER, "a whole number of milliseconds since 1970"),
  };
};

function parseObject(text: string): Record<string, unknown> {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    // Do not use the parser's message, which quotes the line. The line may hold a secret.
    const position = /at position (\d+)/.exec((error as Error).message)?.[1];
    const where = position === undefined ? "" : ` at column ${Number(position) + 1}`;
    throw usageError(`It is not valid JSON${where}. Each line must be one whole object, as jq -c prints it.`);
  }
  if (isObject(parsed)) return parsed;
  const advice = Array.isArray(parsed) ? "jq -c '.[]' gives each element of an array a line." : AS_IT_IS;
  throw usageError(`It is not an object such as {"key":"a","value":"b"}. ${advice}`);
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function bytesOf(what: string, value: unknown): Uint8Array | string | null {
  if (value === null) return null;
  if (typeof value === "string") return wellFormed(what, value);
  if (!isObject(value) || typeof value.base64 !== "string" || Object.keys(value).length > 1) {
    throw usageError(`${what} must be a string, null or {"base64":"..."}. To send JSON, put it in a string.`);
  }
  const bytes = Buffer.from(value.base64, "base64");
  // Node silently skips invalid base64 characters, so check by encoding again.
  if (bytes.toString("base64") !== value.base64) throw usageError(`${what} is not standard base64 with padding.`);
  return bytes;
}

function wellFormed(what: string, text: string): string {
  if (/\p{Surrogate}/u.test(text)) throw usageError(`${what} has half of a surrogate pair, which UTF-8 cannot hold.`);
  return text;
}

function headersOf(headers: unknown): InputHeader[] {
  const invalid = () => usageError('"headers" must be an array such as [{"key":"a","value":"b"}].');
  if (!Array.isArray(headers)) throw invalid();
  return headers.map((header: unknown) => {
    if (!isObject(header) || typeof header.key !== "string" || Object.keys(header).length !== 2) throw invalid();
    return { key: wellFormed("A header's key", header.key), value: bytesOf("A header's value", header.value) };
  });
}

function numberOf(field: string, value: unknown, max: number, expected: string): number | undefined {
  if (value === undefined || value === null) return undefined;
  // Tools that convert CSV to JSON write every field as a string.
  const number = typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value;
  if (typeof number === "number" && Number.isInteger(number) && number >= 0 && number <= max) return number;
  throw usageError(`"${field}" must be ${expected}.`);
}
