import { type Memory, setInt32 } from "../common/bytes.ts";
import type { Api } from "./api.ts";
import { ApiVersions } from "./apis/api-versions.ts";
import type { Format } from "./field.ts";
import { Reader } from "./reader.ts";
import { type Input, struct } from "./struct.ts";
import { int16, int32, string } from "./types.ts";
import { Writer } from "./writer.ts";

const requestFields = {
  requestApiKey: int16,
  requestApiVersion: int16,
  correlationId: int32,
  clientId: string.nullable(),
};
export const requestHeader = struct(requestFields);
export const responseHeader = struct({ correlationId: int32 });
export const taggedFields = struct({});

// A broker must read the request header before it knows the version, so the client id is never compact.
export const FIXED = { version: 0, flexible: false };
export const FLEXIBLE = { version: 0, flexible: true };

export const CORRELATION_ID_AT = 8;

/**
 * Encodes a whole request frame: size, header and body. They share one writer, so record batches are copied only once.
 * A connection passes the same `writer` each time, which saves allocating its buffer.
 */
export function encodeRequestFrame(
  api: Api,
  version: number,
  { correlationId, clientId }: Pick<Input<typeof requestFields>, "correlationId" | "clientId">,
  body: unknown,
  writer = new Writer(""),
  memory?: Memory,
): Uint8Array {
  writer.restart(`${api.name} request v${version}`);
  const flexible = version >= api.flexibleSince;
  writer.int32(0);
  requestHeader.write(writer, { requestApiKey: api.key, requestApiVersion: version, correlationId, clientId }, FIXED);
  if (flexible) taggedFields.write(writer, {}, FLEXIBLE);
  // A codec that the user supplies has only `encode`, and no `body`.
  if (api.request.body) api.request.body.write(writer, body, { version, flexible });
  else writer.bytes(api.request.encode(body, version));
  return withSize(writer.finish(memory));
}

/** Fills in the first four bytes. */
function withSize(frame: Uint8Array): Uint8Array {
  setInt32(frame, 0, frame.length - 4);
  return frame;
}

/**
 * The ApiVersions response header is never flexible, because a client reads it before it knows the broker's versions.
 */
export function responseHeaderFormat(api: Api, version: number): Format {
  return version >= api.flexibleSince && api.key !== ApiVersions.key ? FLEXIBLE : FIXED;
}

/** Encodes a whole response frame, as a broker sends it. */
export function encodeResponseFrame(api: Api, version: number, correlationId: number, body: unknown): Uint8Array {
  const writer = new Writer(`${api.name} response v${version}`);
  writer.int32(0);
  responseHeader.write(writer, { correlationId }, responseHeaderFormat(api, version));
  api.response.body.write(writer, body, { version, flexible: version >= api.flexibleSince });
  return withSize(writer.finish());
}

/** The body of a response. `frame` does not include the size field. */
export function responseBodyOf(api: Api, version: number, frame: Uint8Array): Uint8Array {
  const format = responseHeaderFormat(api, version);
  // The usual flexible header: a correlation id, and no tagged fields.
  if (format.flexible && frame[4] === 0) return frame.subarray(5);
  const reader = new Reader(frame, `${api.name} response header`);
  responseHeader.read(reader, format);
  return reader.bytes(reader.remaining);
}
