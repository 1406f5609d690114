import type { apis } from "../../protocol/apis/index.ts";

export type Direction = "request" | "response";

/** A request or a response, as far as it could be decoded. */
export interface Frame {
  /** When its last byte was seen, in milliseconds since 1970, with a fraction. */
  readonly time: number;
  /** The number of its TCP connection in the capture, from 1. */
  readonly connection: number;
  /** The `host:port` that the connection went to. */
  readonly broker: string;
  readonly direction: Direction;
  /** The API's name in Kafka's schemas, or "Unknown" if the API cannot be identified. */
  readonly api: string;
  /** The version and the correlation id are -1 if they are unknown. */
  readonly version: number;
  readonly correlationId: number;
  /** A response has the client id of its request. */
  readonly clientId: string | null;
  /** As `kafka-wire/protocol` decodes it. Null if there is no codec for this API and version, or there is an `error`. */
  readonly body: object | null;
  /** Why it could not be decoded, with the byte and the field. */
  readonly error?: string;
  /** The bytes on the wire, including the size field, with secrets blanked. */
  readonly bytes: Uint8Array;
  /** @internal Where the body begins in `bytes`. */
  readonly bodyAt: number;
  /** @internal The number of bytes after a request's last field, if there are any. Brokers ignore them. */
  readonly extraBytes?: number;
}

/** @internal A request with its response. One of them may be missing. */
export interface Exchange {
  readonly request?: Frame;
  readonly response?: Frame;
  /** Why a request that expected a response got none, or got it too late. */
  readonly unanswered?: UnansweredReason;
  /** When the response came, or the wait for it ended. */
  readonly time: number;
}

/** @internal */
export type UnansweredReason =
  | "the client hung up"
  | "the broker hung up"
  | "the capture ended"
  | "later requests piled up"
  | "its answer was not captured";

type Apis = typeof apis;
/** @internal */
export type Request<Name extends keyof Apis> = ReturnType<Apis[Name]["request"]["decode"]>;
/** @internal */
export type Response<Name extends keyof Apis> = ReturnType<Apis[Name]["response"]["decode"]>;

/** @internal The body, with its type, if the frame is such a request and was decoded. */
export function requestOf<Name extends keyof Apis>(name: Name, frame: Frame | undefined): Request<Name> | undefined {
  return frame?.api === name && frame.direction === "request" && frame.body ? (frame.body as Request<Name>) : undefined;
}

/** @internal */
export function responseOf<Name extends keyof Apis>(name: Name, frame: Frame | undefined): Response<Name> | undefined {
  return frame?.api === name && frame.direction === "response" && frame.body
    ? (frame.body as Response<Name>)
    : undefined;
}

/** @internal The request of an exchange, or its response if the request is missing. */
export function firstOf({ request, response }: Exchange): Frame {
  return (request ?? response) as Frame;
}

/** @internal The request and the response of an exchange, leaving out a missing one. */
export function framesOf({ request, response }: Exchange): Frame[] {
  return [request, response].filter((frame) => frame !== undefined);
}
