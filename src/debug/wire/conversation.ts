import { type Direction, type Exchange, type Frame, requestOf, type UnansweredReason } from "./frame.ts";
import {
  correlationIdOf,
  hasNoHeader,
  type Message,
  mayBeRequest,
  readRequest,
  readResponse,
  UNKNOWN,
} from "./message.ts";
import { blankedToken, isBlankedToken, withoutSecrets } from "./secrets.ts";

export interface ConversationListener {
  onFrame?(frame: Frame): void;
  onExchange?(exchange: Exchange): void;
  /** Bytes that were sent in this direction and not captured. */
  onGap?(connection: number, direction: Direction, length: number): void;
  onDisconnect?(connection: number, by: Direction, time: number): void;
  /** Nothing more will come of this connection. With no `disconnectedAt`, it is the capture that has ended. */
  onClose?(connection: number, disconnectedAt: number | undefined): void;
}

/**
 * Limits on unanswered requests, for a capture that lost the responses. A real client has few in flight, each up to 1
 * MB.
 */
const MAX_PENDING = 1000;
const MAX_PENDING_BYTES = 16 * 1024 * 1024;
const MIN_PENDING = 8;
/**
 * A client that half-closes this soon after a request may still be reading, as netcat does. A later close means that it
 * gave up.
 */
const HALF_CLOSE_MS = 10;

/** Decodes the frames of one connection, blanks their secrets, and pairs requests with responses. */
export class Conversation {
  readonly #connection: number;
  readonly #broker: string;
  readonly #listener: ConversationListener;
  /** Unanswered requests, oldest first. A list and not a map, because a faulty client may repeat a correlation id. */
  readonly #pending: Frame[] = [];
  #pendingBytes = 0;
  /** After SaslHandshake v0, SASL tokens are sent as frames with no header. A faulty client does that after v1 too. */
  #isAuthenticating = false;
  /**
   * Set by the first request that is not ApiVersions or SASL. Before that, a client may send a token with no handshake.
   */
  #isPastAuthentication = false;
  #disconnect: { by: Direction; time: number } | undefined;
  /**
   * Requests that were unanswered when the capture lost bytes of the connection. Their responses may be among those
   * bytes.
   */
  readonly #mayBeAnswered = new WeakSet<Frame>();

  constructor(connection: number, broker: string, listener: ConversationListener) {
    this.#connection = connection;
    this.#broker = broker;
    this.#listener = listener;
  }

  pendingRequest(correlationId: number): Frame | undefined {
    return this.#pending.find((request) => request.correlationId === correlationId);
  }

  request(bytes: Uint8Array, time: number): Frame {
    this.#isAuthenticating ||= !this.#isPastAuthentication && (hasNoHeader(bytes) || isBlankedToken(bytes));
    if (this.#isAuthenticating && (!mayBeRequest(bytes) || isBlankedToken(bytes)))
      return this.#unpaired(blankedToken(bytes, "request"), time);
    const message = withoutSecrets(readRequest(bytes));
    this.#isAuthenticating =
      message.api === "SaslHandshake" || (this.#isAuthenticating && message.api === "SaslAuthenticate");
    this.#isPastAuthentication ||= !/^(?:ApiVersions|Sasl)/.test(message.api);
    if (message.api === UNKNOWN.api) return this.#unpaired(message, time);
    const request = this.#frame(message, time);
    if (requestOf("Produce", request)?.acks === 0) {
      this.#listener.onExchange?.({ request, time });
      return request;
    }
    this.#pending.push(request);
    this.#pendingBytes += bytes.length;
    while (this.#pending.length > (this.#pendingBytes > MAX_PENDING_BYTES ? MIN_PENDING : MAX_PENDING)) {
      this.#reportUnanswered("later requests piled up", time);
    }
    return request;
  }

  response(bytes: Uint8Array, time: number): Frame {
    const request = this.pendingRequest(correlationIdOf(bytes));
    if (!request) {
      if (this.#isAuthenticating) return this.#unpaired(blankedToken(bytes, "response"), time);
      return this.#unpaired(readResponse(bytes, UNKNOWN), time);
    }
    this.#removePending(request);
    const response = this.#frame(withoutSecrets(readResponse(bytes, request), request), time);
    const { by, time: leftAt = time } = this.#disconnect ?? {};
    const isTooLate = by === "request" && leftAt - request.time > HALF_CLOSE_MS;
    const ending = isTooLate ? ({ unanswered: "the client hung up", time: leftAt } as const) : { time };
    this.#listener.onExchange?.({ request, response, ...ending });
    return response;
  }

  /** The side that sends in this direction has closed. */
  disconnect(by: Direction, time: number): void {
    this.#disconnect ??= { by, time };
    this.#listener.onDisconnect?.(this.#connection, by, time);
  }

  lose(direction: Direction, length: number): void {
    this.#listener.onGap?.(this.#connection, direction, length);
    // Also for a gap in the requests: the response to a truncated request may already have arrived, unmatched.
    for (const request of this.#pending) this.#mayBeAnswered.add(request);
  }

  close(now: number): void {
    const { by, time = now } = this.#disconnect ?? {};
    const ending =
      by === undefined ? "the capture ended" : by === "request" ? "the client hung up" : "the broker hung up";
    while (this.#pending.length > 0) this.#reportUnanswered(ending, time);
    this.#listener.onClose?.(this.#connection, this.#disconnect?.time);
  }

  #reportUnanswered(ending: UnansweredReason, time: number): void {
    const request = this.#pending[0] as Frame;
    this.#removePending(request);
    const unanswered = this.#mayBeAnswered.has(request) ? "its answer was not captured" : ending;
    this.#listener.onExchange?.({ request, unanswered, time: Math.max(time, request.time) });
  }

  #removePending(request: Frame): void {
    this.#pending.splice(this.#pending.indexOf(request), 1);
    this.#pendingBytes -= request.bytes.length;
  }

  #unpaired(message: Message, time: number): Frame {
    const frame = this.#frame(message, time);
    this.#listener.onExchange?.({ [frame.direction]: frame, time });
    return frame;
  }

  #frame(message: Message, time: number): Frame {
    const frame = { time, connection: this.#connection, broker: this.#broker, ...message };
    this.#listener.onFrame?.(frame);
    return frame;
  }
}
