import { counted, printable } from "../../common/text.ts";
import { describePath } from "../../protocol/path.ts";
import { ConsumerRecord } from "../../protocol/records/record.ts";
import { isStruct } from "../wire/fields.ts";
import type { Message } from "../wire/message.ts";
import { SASL_TOKEN } from "../wire/secrets.ts";
import { deepSpansOf, wireBodyOf } from "../wire/spans.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { Batches, expandBody } from "./expand-body.ts";
import { bufferOf, quoted, showBytes, showSpan, showValue } from "./values.ts";

const WIDTH = 120;
const BYTES_PER_ROW = 16;
/**
 * Records are printed in groups, because yielding through every level of the tree costs more than formatting a record.
 */
const RECORDS_PER_PIECE = 100;

/** A frame's fields, one per line. A struct that fits is printed on one line. */
export function* treeOf(message: Message, names: TopicNames): Generator<string> {
  yield headingOf(message);
  for (const [field, value] of Object.entries(expandBody(message, wireBodyOf(message)))) {
    yield* linesOf(value, field, `${field}:`, "    ", names);
  }
  yield* endingOf(message);
}

/** Every byte of a frame, beside the field that it belongs to. */
export function* hexOf(message: Message, names: TopicNames): Generator<string> {
  yield headingOf(message);
  const bytes = bufferOf(message.bytes);
  for (const span of deepSpansOf(message)) {
    const path = describePath(span.path);
    let label = `${path && `${path}: `}${showSpan(span, names)}`;
    for (let at = span.start; at < span.end; at += BYTES_PER_ROW) {
      const hex = bytes.toString("hex", at, Math.min(span.end, at + BYTES_PER_ROW)).replace(/..(?=.)/g, "$& ");
      yield `    ${String(at).padStart(6)}  ${label ? `${hex.padEnd(3 * BYTES_PER_ROW)} ${label}` : hex}\n`;
      label = "";
    }
  }
  yield* endingOf(message);
}

function headingOf({ direction, correlationId, bytes }: Message): string {
  return `  ${direction}${correlationId === -1 ? "" : ` ${correlationId}`}, ${bytes.length} bytes\n`;
}

function* endingOf({ api, body, error, version, extraBytes }: Message): Generator<string> {
  if (error) yield `    !! ${printable(error)}\n`;
  else if (extraBytes) yield `    (and ${counted(extraBytes, "byte")} after the last field, which a broker ignores)\n`;
  else if (api === SASL_TOKEN) yield "    (blanked)\n";
  else if (version < 0) yield "    (it cannot be decoded without its request, which is not in the capture)\n";
  else if (!body) yield "    (there is no codec for this API and version)\n";
}

function* linesOf(value: unknown, field: string, label: string, indent: string, names: TopicNames): Generator<string> {
  if (isRecordList(value)) {
    yield `${indent}${label}\n`;
    for (let at = 0; at < value.length; at += RECORDS_PER_PIECE) {
      yield value
        .slice(at, at + RECORDS_PER_PIECE)
        .reduce((lines, record) => `${lines}${indent}  - ${showRecord(record)}\n`, "");
    }
    return;
  }
  const line = inline(value, field, WIDTH - indent.length - label.length, names);
  if (line !== undefined) {
    yield `${indent}${label} ${line}\n`;
  } else if (Array.isArray(value) || value instanceof Batches) {
    yield `${indent}${label}\n`;
    for (const item of value) yield* linesOf(item, field, "-", `${indent}  `, names);
  } else {
    // As in YAML, an item's first field shares its line with the dash.
    let lead = label === "-" ? `${indent}- ` : undefined;
    if (!lead) yield `${indent}${label}\n`;
    for (const [name, each] of Object.entries(value as object)) {
      for (const text of linesOf(each, name, `${name}:`, `${indent}  `, names)) {
        yield lead ? lead + text.slice(lead.length) : text;
        lead = undefined;
      }
    }
  }
}

/** Formats a value on one line, or returns undefined if it does not fit. A scalar or a list of numbers always fits. */
function inline(value: unknown, field: string, room: number, names: TopicNames): string | undefined {
  if (value instanceof Batches || isRecordList(value)) return undefined;
  if (!Array.isArray(value) && !isStruct(value)) return showValue(value, field, names);
  if (Array.isArray(value) && typeof value[0] === "number") return `[${value.join(", ")}]`;
  let text = "";
  for (const name in value) {
    const each = (value as Record<string, unknown>)[name];
    const part = inline(each, Array.isArray(value) ? field : name, room - text.length, names);
    if (part === undefined) return undefined;
    text += `${text && ", "}${Array.isArray(value) ? "" : `${name}: `}${part}`;
    if (text.length + 4 > room) return undefined;
  }
  return Array.isArray(value) ? `[${text}]` : `{ ${text} }`;
}

/** A record is always printed on one line, so that grep can find it. */
function showRecord({ offset, timestamp, key, value, headers }: ConsumerRecord): string {
  const pairs = headers.map((header) => `${quoted(header.key)}: ${showBytes(header.value)}`);
  const rest = pairs.length > 0 ? `, headers: { ${pairs.join(", ")} }` : "";
  return `{ offset: ${offset}, timestamp: ${timestamp}, key: ${showBytes(key)}, value: ${showBytes(value)}${rest} }`;
}

function isRecordList(value: unknown): value is ConsumerRecord[] {
  return Array.isArray(value) && value[0] instanceof ConsumerRecord;
}
