import { Batches, expandBody } from "../../debug/text/expand-body.ts";
import type { BatchDescription } from "../../debug/wire/batches.ts";
import { isStruct, mapFields } from "../../debug/wire/fields.ts";
import type { Frame } from "../../debug/wire/frame.ts";
import { wireBodyOf } from "../../debug/wire/spans.ts";
import { jsonBytes } from "../format/json.ts";
import { jsonLine } from "../print.ts";

/** One line of JSON, in pieces: the line for a large Fetch may exceed the maximum length of a string. */
export function* jsonOf(frame: Frame): Generator<string> {
  const { time, connection, direction, api, version, correlationId, clientId, error } = frame;
  const fields = frame.body ?? (error === undefined ? null : wireBodyOf(frame));
  const body = fields && expandBody(frame, fields);
  const header = { time: Math.round(time * 1000) / 1000, connection, direction, api, version, correlationId, clientId };
  yield* piecesOf({ ...header, body, ...(error !== undefined && { error }) });
  yield "\n";
}

function* piecesOf(value: unknown): Generator<string> {
  if (value instanceof Batches) {
    yield* joined("[", value, (batch) => [batchJson(batch)], "]");
  } else if (!holdsBatches(value)) {
    yield jsonLine(mapFields(value, (leaf) => (leaf instanceof Uint8Array ? jsonBytes(leaf) : leaf)));
  } else if (Array.isArray(value)) {
    yield* joined("[", value, piecesOf, "]");
  } else {
    yield* joined("{", Object.entries(value as object), memberOf, "}");
  }
}

function* memberOf([name, value]: [string, unknown]): Generator<string> {
  yield `"${name}":`;
  yield* piecesOf(value);
}

function* joined<T>(open: string, items: Iterable<T>, write: (item: T) => Iterable<string>, close: string) {
  let separator = "";
  yield open;
  for (const item of items) {
    yield separator;
    yield* write(item);
    separator = ",";
  }
  yield close;
}

function batchJson(batch: BatchDescription): string {
  const records = batch.records?.map(({ offset, timestamp, key, value, headers }) => ({
    offset,
    timestamp,
    key: jsonBytes(key),
    value: jsonBytes(value),
    headers: headers.map((header) => ({ key: header.key, value: jsonBytes(header.value) })),
  }));
  return jsonLine({ ...batch, records });
}

function holdsBatches(value: unknown): boolean {
  if (value instanceof Batches) return true;
  return (Array.isArray(value) || isStruct(value)) && Object.values(value).some(holdsBatches);
}
