import { Batches, opened } from "../../debug/text/opened.ts";
import { isStruct, mapFields } from "../../debug/wire/fields.ts";
import type { Frame } from "../../debug/wire/frame.ts";
import { wireBodyOf } from "../../debug/wire/spans.ts";
import { jsonBytes } from "../format/json.ts";
import { jsonLine } from "../print.ts";

/** One line, in pieces, since that of a large Fetch may be longer than a string can be. */
export function* jsonOf(frame: Frame): Generator<string> {
  const { time, connection, direction, api, version, correlationId, clientId, error } = frame;
  const fields = frame.body ?? (error === undefined ? null : wireBodyOf(frame));
  const body = fields && opened(frame, fields);
  const header = { time: Math.round(time * 1000) / 1000, connection, direction, api, version, correlationId, clientId };
  yield* piecesOf({ ...header, body, ...(error !== undefined && { error }) });
  yield "\n";
}

function* piecesOf(value: unknown): Generator<string> {
  if (!holdsBatches(value)) {
    yield jsonLine(mapFields(value, (leaf) => (leaf instanceof Uint8Array ? jsonBytes(leaf) : leaf)));
    return;
  }
  const isList = Array.isArray(value) || value instanceof Batches;
  let separator = isList ? "[" : "{";
  for (const item of isList ? value : Object.entries(value as object)) {
    yield isList ? separator : `${separator}"${item[0]}":`;
    yield* piecesOf(isList ? item : item[1]);
    separator = ",";
  }
  yield isList ? "]" : "}";
}

function holdsBatches(value: unknown): boolean {
  if (value instanceof Batches) return true;
  return (Array.isArray(value) || isStruct(value)) && Object.values(value).some(holdsBatches);
}
