import { getInt32, type Memory, setInt32 } from "../common/bytes.ts";
import type { Context } from "../common/context.ts";
import { KafkaError, messageOf } from "../common/errors.ts";
import type { Transport, TransportSocket } from "../common/transport.ts";
import { ApiVersions } from "../protocol/apis/api-versions.ts";
import { CORRELATION_ID_AT, responseBodyOf } from "../protocol/headers.ts";
import { recogniseProtocol } from "./diagnosis.ts";
import { FrameReader } from "./frame-reader.ts";
import { type InFlightRequest, InFlightRequests } from "./in-flight-requests.ts";
import { describeNode, type Node } from "./node.ts";
import { decodeApiVersions } from "./versions.ts";

/**
 * Larger than the largest batch that a broker accepts (100 MiB). Smaller than the first four bytes of TLS or HTTP, read
 * as a frame size.
 */
export const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
/** A smaller limit for the first response, because the peer is not yet known to be Kafka. */
const MAX_API_VERSIONS_BYTES = 1024 * 1024;

export interface ChannelListener {
  onConnect(): void;
  onResponse(request: InFlightRequest, response: unknown): void;
  /** The socket failed or ended. */
  onDisconnect(reason: string, cause: unknown): void;
  /** The peer sent bytes that are not a valid response, so the socket cannot be used any more. */
  onBadResponse(error: KafkaError): void;
}

/** One socket: it frames requests, and matches and decodes their responses. */
export class Channel {
  readonly inFlight = new InFlightRequests();
  readonly #context: Context;
  readonly #node: Node;
  readonly #listener: ChannelListener;
  readonly #frames: FrameReader;
  readonly #socket: TransportSocket;
  #open = true;

  constructor(context: Context, transport: Transport, node: Node, listener: ChannelListener) {
    this.#context = context;
    this.#node = node;
    this.#listener = listener;
    this.#frames = new FrameReader({
      onFrameStart: (size, correlationId, prefix) => this.#validateFrame(size, correlationId, prefix),
      onFrame: (frame) => this.#receive(frame),
    });
    this.#socket = transport.connect(
      { host: node.host, port: node.port },
      {
        onConnect: () => this.#open && listener.onConnect(),
        onData: (bytes) => this.#open && this.#read(bytes),
        onClose: (error) => this.#open && this.#ended(error),
        nextBuffer: () => this.#frames.nextBuffer(),
      },
    );
  }

  /** Writes a request and tracks it as in flight. Returns the correlation id that was written into the frame. */
  write(request: InFlightRequest, frame: Uint8Array, frameMemory?: Memory): number {
    const correlationId = this.inFlight.add(request);
    setInt32(frame, CORRELATION_ID_AT, correlationId);
    this.#socket.write(frame, frameMemory && (() => frameMemory.give(frame)));
    return correlationId;
  }

  close(): void {
    this.#open = false;
    this.#socket.close();
  }

  #read(bytes: Uint8Array): void {
    try {
      this.#frames.push(bytes);
    } catch (error) {
      if (!(error instanceof KafkaError)) throw error;
      if (this.#open) this.#listener.onBadResponse(error);
    }
  }

  #validateFrame(size: number, correlationId: number, prefix: Uint8Array): Uint8Array | undefined {
    const request = this.inFlight.get(correlationId);
    const limit = request?.api === ApiVersions ? MAX_API_VERSIONS_BYTES : MAX_RESPONSE_BYTES;
    if (size < 4 || size > limit) {
      throw (
        this.#wrongProtocol(prefix) ?? this.#malformed(`Its size is ${size} bytes, and must be from 4 to ${limit}.`)
      );
    }
    if (!request) throw this.#malformed(`Its correlation id, ${correlationId}, is not that of a request in flight.`);
    return request.allocate?.(size);
  }

  #receive(frame: Uint8Array): void {
    const correlationId = getInt32(frame, 0);
    const request = this.inFlight.get(correlationId);
    if (!request) return; // The connection was closed by an earlier response in the same read.
    const { api, version } = request;
    let response: unknown;
    try {
      const body = responseBodyOf(api, version, frame);
      response = api === ApiVersions ? decodeApiVersions(body, version) : api.response.decode(body, version);
    } catch (error) {
      throw this.#malformed(messageOf(error), error);
    }
    this.inFlight.delete(correlationId);
    this.#context.observer?.onResponse(this.#node, request, frame.length);
    this.#listener.onResponse(request, response);
  }

  #ended(error: unknown): void {
    // A TLS alert is only seven bytes long, so it never fills the eight-byte prefix of a frame.
    const wrongProtocol = this.#wrongProtocol(this.#frames.partialPrefix);
    const { progress } = this.#frames;
    const reason = error === undefined ? "it closed the connection" : messageOf(error);
    if (wrongProtocol) this.#listener.onBadResponse(wrongProtocol);
    else this.#listener.onDisconnect(progress ? `${reason}, ${progress} into a response` : reason, error);
  }

  #wrongProtocol(firstBytes: Uint8Array): KafkaError | undefined {
    const reason = recogniseProtocol(firstBytes, this.#context.settings["security.protocol"]);
    return reason
      ? new KafkaError("WRONG_PROTOCOL", `Cannot talk to ${describeNode(this.#node)}: ${reason}`)
      : undefined;
  }

  #malformed(reason: string, cause?: unknown): KafkaError {
    return new KafkaError("MALFORMED_MESSAGE", `Bad response from ${describeNode(this.#node)}. ${reason}`, { cause });
  }
}
