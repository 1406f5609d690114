import { viewOf } from "../../common/bytes.ts";
import { KafkaError } from "../../common/errors.ts";
import { isTlsRecord } from "../../network/diagnosis.ts";
import { isFrameSize, MAX_FRAME_BYTES, SIZE_BYTES } from "../../network/frame-splitter.ts";
import { isUnsupportedVersion } from "../../network/versions.ts";
import type { Api } from "../../protocol/api.ts";
import {
  FIXED,
  FLEXIBLE,
  requestHeader,
  responseHeader,
  responseHeaderFormat,
  taggedFields,
} from "../../protocol/headers.ts";
import { Reader } from "../../protocol/reader.ts";
import { int32 } from "../../protocol/types.ts";
import { API_NAMES, apiName, codecOf } from "./api-names.ts";
import type { Frame } from "./frame.ts";

/** The decoded content of a frame, without its time and connection. */
export type Message = Omit<Frame, "time" | "connection" | "broker">;
/** What is needed from a request to decode its response, which carries no API key or version. */
export type RequestInfo = Pick<Frame, "api" | "version" | "clientId">;
/** Called with the reader before decoding starts, so that it can observe each field. */
type Tracer = (reader: Reader) => void;

export const UNKNOWN: RequestInfo = { api: "Unknown", version: -1, clientId: null };
/** A size, an API key, a version, a correlation id and the length of a client id. */
export const REQUEST_PREFIX_BYTES = 14;
const MAX_LIKELY_VERSION = 63;

/** Never throws. A decoding error is put in `error`, beside the header fields that were read before it. */
export function readRequest(bytes: Uint8Array, trace?: Tracer): Message {
  const view = viewOf(bytes);
  const [api, version] = bytes.length < 8 ? [UNKNOWN.api, -1] : [apiName(view.getInt16(4)), view.getInt16(6)];
  const correlationId = bytes.length < 12 ? -1 : view.getInt32(8);
  const message = { direction: "request" as const, api, version, correlationId, clientId: null as string | null };
  return read(bytes, message, trace, (reader, codec) => {
    message.clientId = requestHeader.read(reader, FIXED).clientId;
    if (codec && version >= codec.flexibleSince) taggedFields.read(reader, FLEXIBLE);
  });
}

export function readResponse(bytes: Uint8Array, { api, version, clientId }: RequestInfo, trace?: Tracer): Message {
  const message = { direction: "response" as const, api, version, correlationId: correlationIdOf(bytes), clientId };
  if (api === "ApiVersions" && isUnsupportedVersion(bytes.subarray(8))) message.version = 0;
  return read(bytes, message, trace, (reader, codec) => {
    responseHeader.read(reader, codec ? responseHeaderFormat(codec, message.version) : FIXED);
  });
}

/** Decodes `bytes` with the same direction as `message` and, for a response, the same API and version. */
export function readAgain(message: Message, bytes: Uint8Array, trace?: Tracer): Message {
  return message.direction === "request" ? readRequest(bytes, trace) : readResponse(bytes, message, trace);
}

export function correlationIdOf(response: Uint8Array, at = 0): number {
  return response.length < at + 8 ? -1 : viewOf(response).getInt32(at + SIZE_BYTES);
}

/** Whether a request of any API, even a future one, could begin here. */
export function mayBeRequest(bytes: Uint8Array, at = 0): boolean {
  // The high bytes of the API key and the version must be 0. Most positions fail this check, which allocates nothing.
  if (bytes[at + 4] !== 0 || bytes[at + 6] !== 0 || bytes.length < at + REQUEST_PREFIX_BYTES) return false;
  const view = viewOf(bytes);
  const [size, clientIdLength] = [view.getInt32(at), view.getInt16(at + 12)];
  const least = REQUEST_PREFIX_BYTES - SIZE_BYTES + Math.max(0, clientIdLength);
  return isFrameSize(size) && size >= least && clientIdLength >= -1 && view.getInt16(at + 6) <= MAX_LIKELY_VERSION;
}

/** Whether a client id could have been typed, and is not some bytes that were taken for one. */
export function isText(clientId: string): boolean {
  return !/[\p{Cc}\uFFFD]/u.test(clientId);
}

/** Whether the frame does not begin with a plausible API key and version. */
export function hasNoHeader(bytes: Uint8Array): boolean {
  const view = viewOf(bytes);
  return bytes.length >= 8 && (view.getUint16(4) >= API_NAMES.length || view.getUint16(6) > MAX_LIKELY_VERSION);
}

/** Re-encodes a message with its original header and a new body. Any bytes after the body become zeros. */
export function withBody(
  { api, version, direction, bytes, bodyAt, extraBytes = 0 }: Message,
  body: object,
): Uint8Array {
  const encoded = (codecOf(api, version) as Api)[direction].encode(body, version);
  return sized(bytes.subarray(SIZE_BYTES, bodyAt), encoded, new Uint8Array(extraBytes));
}

export function sized(...parts: Uint8Array[]): Uint8Array {
  const frame = Buffer.concat([new Uint8Array(SIZE_BYTES), ...parts]);
  frame.writeInt32BE(frame.length - SIZE_BYTES);
  return frame;
}

function read(
  bytes: Uint8Array,
  known: Omit<Message, "body" | "bytes" | "bodyAt">,
  trace: Tracer | undefined,
  readHeader: (reader: Reader, codec: Api | undefined) => void,
): Message {
  const { api, version, direction } = known;
  const codec = codecOf(api, version);
  const reader = new Reader(bytes, version < 0 ? direction : `${api} ${direction} v${version}`);
  trace?.(reader);
  let bodyAt = bytes.length;
  let missing = 0;
  try {
    reader.path.push("size");
    const size = int32.read(reader, FIXED);
    if (isTlsRecord(bytes)) reader.fail("these bytes are TLS, not Kafka");
    if (!isFrameSize(size)) reader.fail(`it is ${size}, and a frame holds from 0 to ${MAX_FRAME_BYTES} bytes`);
    missing = size - reader.remaining;
    reader.path[0] = "header";
    readHeader(reader, codec);
    reader.path.pop();
    bodyAt = reader.position;
    const format = { version, flexible: version >= (codec?.flexibleSince ?? 0) };
    const body = codec ? (codec[direction].body.read(reader, format) as object) : null;
    const extraBytes = codec ? reader.remaining : 0;
    // A broker ignores what follows a request's last field, and old versions of librdkafka rely on that.
    if (extraBytes > 0 && direction === "response") reader.fail(`${extraBytes} bytes are left over`);
    if (missing > 0) reader.fail("it ends before its size says");
    return { ...known, body, bytes, bodyAt, ...(extraBytes > 0 && { extraBytes }) };
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    const cutOff = missing > 0 ? `Cut off: ${missing} of its ${bytes.length + missing} bytes are missing. ` : "";
    return { ...known, body: null, error: cutOff + error.message, bytes, bodyAt };
  }
}
