import { isBytes } from "../../common/bytes.ts";
import { KafkaError } from "../../common/errors.ts";
import { FIXED } from "../../protocol/headers.ts";
import type { Path } from "../../protocol/path.ts";
import { Reader } from "../../protocol/reader.ts";
import { ATTRIBUTES_AT, COMPRESSION_MASK } from "../../protocol/records/layout.ts";
import { int16 } from "../../protocol/types.ts";
import { batchHeader, isCutOff, isFormat2, splitBatches } from "./batches.ts";
import { type Embedded, embeddedCodec } from "./embedded.ts";
import { type Message, readAgain } from "./message.ts";

/** A run of a frame's bytes, and what it means. A frame's spans follow each other with no gap. */
export interface Span {
  readonly start: number;
  readonly end: number;
  readonly path: Path;
  /**
   * A field's type, or a structural part: "count", "length", "presence", "tags" (the number of tagged fields) or "tag"
   * (a tag and its size). "opaque" marks bytes that are not decoded, and "unread" the bytes after a decoding error.
   */
  readonly type: string;
  readonly value: unknown;
}

/** Adds a span to `spans` for each value that `reader` reads. */
export function traceSpans(reader: Reader, spans: Span[], offset = 0, prefix: Path = []): void {
  let start = 0;
  reader.onValue = (type, value) => {
    // An array or a struct is reported after its elements, whose spans already cover all its bytes.
    if (reader.position === start) return;
    spans.push({
      start: offset + start,
      end: offset + reader.position,
      path: [...prefix, ...reader.path],
      type,
      value,
    });
    start = reader.position;
  };
}

export function spansOf(message: Message): Span[] {
  const { bytes } = message;
  const spans: Span[] = [];
  const { error } = readAgain(message, bytes, (reader) => traceSpans(reader, spans));
  // If the API is unknown, only the size field is reliable.
  if (message.version < 0 && !message.error) spans.length = Math.min(spans.length, 1);
  const start = spans.at(-1)?.end ?? 0;
  const type = error && message.error ? "unread" : "opaque";
  return start < bytes.length
    ? [...spans, { start, end: bytes.length, path: [], type, value: bytes.subarray(start) }]
    : spans;
}

/** Like `spansOf`, but also decodes record sets, subscriptions and assignments. */
export function* deepSpansOf(message: Message): Generator<Span> {
  for (const span of spansOf(message)) {
    const { value, type, path, end } = span;
    const codec = isBytes(value) ? embeddedCodec(message, String(path.at(-1)), value) : undefined;
    if (!isBytes(value) || (type !== "records" && !codec)) {
      yield span;
      continue;
    }
    let start = end - value.length;
    yield { ...span, end: start, type: "length", value: value.length };
    if (codec) {
      yield* embeddedSpansOf(codec, value, start, path);
      continue;
    }
    let index = 0;
    for (const batch of splitBatches(value)) {
      yield* nested(batch, start, [...path, index++], (reader) => traceBatch(reader, batch));
      start += batch.length;
    }
  }
}

export function embeddedSpansOf(codec: Embedded, bytes: Uint8Array, offset = 0, path: Path = []): Span[] {
  return nested(bytes, offset, path, (reader) => {
    codec.body.read(reader, { version: named(reader, "version", () => int16.read(reader, FIXED)), flexible: false });
  });
}

/** Only the fields that are on the wire, with no defaults. For a malformed body, the fields before the error. */
export function wireBodyOf(message: Message): Record<string, unknown> {
  const body: Record<string, unknown> = {};
  for (const { start, path, type, value } of spansOf(message)) {
    if (start < message.bodyAt || path.length === 0 || type === "tags" || type === "tag") continue;
    let parent: Record<string | number, unknown> = body;
    for (const step of path.slice(0, -1)) {
      parent[step] ??= {};
      parent = parent[step] as typeof parent;
    }
    const field = path.at(-1) as string;
    if (type === "count") parent[field] = value === -1 ? null : [];
    else if (type === "presence") parent[field] = value ? {} : null;
    else parent[field] = value;
  }
  return body;
}

function nested(bytes: Uint8Array, offset: number, path: Path, read: (reader: Reader) => void): Span[] {
  const spans: Span[] = [];
  const reader = new Reader(bytes, "field");
  traceSpans(reader, spans, offset, path);
  try {
    read(reader);
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
  }
  const [start, end] = [spans.at(-1)?.end ?? offset, offset + bytes.length];
  if (start < end) spans.push({ start, end, path, type: "opaque", value: bytes.subarray(start - offset) });
  return spans;
}

function traceBatch(reader: Reader, batch: Uint8Array): void {
  if (!isFormat2(batch)) return;
  const { recordsCount } = batchHeader.read(reader, FIXED);
  if (isCutOff(batch) || (batch[ATTRIBUTES_AT + 1] as number) & COMPRESSION_MASK) return;
  const field = <T>(name: string, type: string, read: () => T) =>
    named(reader, name, () => {
      const value = read();
      reader.onValue?.(type, value);
      return value;
    });
  const zigzag = () => {
    const raw = reader.unsignedVarint();
    return (raw >>> 1) ^ -(raw & 1);
  };
  const bytes = () => {
    const length = zigzag();
    return length < 0 ? null : reader.bytes(length);
  };
  for (let index = 0; index < recordsCount; index++) {
    reader.path.push("records", index);
    field("length", "varint", zigzag);
    field("attributes", "int8", () => reader.int8());
    field("timestampDelta", "varint", zigzag);
    field("offsetDelta", "varint", zigzag);
    for (const name of ["key", "value"]) field(name, "bytes", bytes);
    for (let header = 0, count = field("headers", "count", zigzag); header < count; header++) {
      reader.path.push("headers", header);
      for (const name of ["key", "value"]) field(name, "bytes", bytes);
      reader.path.length -= 2;
    }
    reader.path.length -= 2;
  }
}

function named<T>(reader: Reader, name: string, read: () => T): T {
  reader.path.push(name);
  const value = read();
  reader.path.pop();
  return value;
}
