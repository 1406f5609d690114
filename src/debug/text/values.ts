import { isUtf8 } from "node:buffer";
import { isBytes } from "../../common/bytes.ts";
import { counted, printable } from "../../common/text.ts";
import { isErrorField } from "../wire/fields.ts";
import type { Span } from "../wire/spans.ts";
import { describeErrorCode } from "../wire/summary.ts";
import type { TopicNames } from "../wire/topic-names.ts";

const MAX_TEXT_BYTES = 1024;
const MAX_MESSAGE_CHARACTERS = 400;
const MAX_BINARY_BYTES = 64;
/** Control characters other than tab, CR and LF. A small binary integer is valid UTF-8, but it is not text. */
const BINARY = /[^\t\n\r -~\u0080-\uffff]/;
/** Matches a single quote, a backslash, or any character that is not printable ASCII. */
const NEEDS_ESCAPES = /[^ -&(-[\]-~]/;

export function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Undefined unless the bytes are UTF-8 that a person could read. */
export function textIn(bytes: Uint8Array): string | undefined {
  const text = isUtf8(bytes) ? bufferOf(bytes).toString() : undefined;
  return text === undefined || BINARY.test(text) ? undefined : text;
}

export function quoted(text: string): string {
  return printable(JSON.stringify(text));
}

/** A broker's error message, in quotes. */
export function showMessage(text: string): string {
  return text.length > MAX_MESSAGE_CHARACTERS ? `${quoted(text.slice(0, MAX_MESSAGE_CHARACTERS))}...` : quoted(text);
}

/** Formats a scalar value on one line. */
export function showValue(value: unknown, field: string, names?: TopicNames): string {
  if (typeof value === "number" && isErrorField(field)) return describeErrorCode(value);
  if (isBytes(value)) return showBytes(value);
  if (typeof value !== "string") return String(value);
  const name = field === "topicId" ? names?.ofId(value) : undefined;
  return name === undefined ? quoted(value) : `${value} (${printable(name)})`;
}

export function showSpan({ type, value, path }: Span, names?: TopicNames): string {
  switch (type) {
    case "count":
      return (value as number) < 0 ? "null" : counted(value as number, "item");
    case "length":
      return counted(value as number, "byte");
    case "presence":
      return value ? "present" : "null";
    case "tags":
      return counted(value as number, "tagged field");
    case "tag":
      return `tag ${value}`;
    case "opaque":
      return `${counted((value as Uint8Array).length, "byte")}, not decoded`;
    case "unread":
      return `${counted((value as Uint8Array).length, "byte")} from the fault on`;
    default:
      return showValue(value, String(path.at(-1)), names);
  }
}

export function showDuration(ms: number): string {
  if (ms < 9.95) return `${ms.toFixed(1)} ms`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

/** Formats a time of day in UTC. A damaged file may hold a time that is outside the range of `Date`. */
export function showTime(time: number): string {
  return new Date(time).toJSON()?.slice(-13, -1) ?? "??:??:??.???";
}

/** Some names for a sentence: "a, b, c and 7 more". */
export function showList(items: Iterable<string>, most = 3): string {
  const all = [...items];
  return all.length > most ? `${all.slice(0, most).join(", ")} and ${all.length - most} more` : all.join(", ");
}

export function showBytes(bytes: Uint8Array | null): string {
  if (bytes === null) return "null";
  // A fast path: most values are short ASCII, and a large capture has millions of them.
  const latin1 = bytes.length <= MAX_TEXT_BYTES ? bufferOf(bytes).toString("latin1") : undefined;
  if (latin1 !== undefined && !NEEDS_ESCAPES.test(latin1)) return latin1.includes('"') ? `'${latin1}'` : `"${latin1}"`;
  const text = textIn(bytes);
  const more = `... (${bytes.length} bytes)`;
  if (text !== undefined)
    return text.length > MAX_TEXT_BYTES ? quoted(text.slice(0, MAX_TEXT_BYTES)) + more : quoted(text);
  if (bytes.length > 4 && bytes.every((byte) => byte === 0)) return `${bytes.length} zero bytes`;
  return `0x${bufferOf(bytes).toString("hex", 0, MAX_BINARY_BYTES)}${bytes.length > MAX_BINARY_BYTES ? more : ""}`;
}
