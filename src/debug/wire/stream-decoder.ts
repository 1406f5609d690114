import { formatAddress } from "../../common/transport.ts";
import { isTlsRecord } from "../../network/diagnosis.ts";
import { FrameSplitter, SIZE_BYTES } from "../../network/frame-splitter.ts";
import { SYN } from "../file/layouts.ts";
import { brokerIn, KAFKA_PORT } from "../file/pcapng-writer.ts";
import { addressOf, type Segment } from "../file/segment.ts";
import { opposite, type Side, type StreamListener } from "../file/tcp-connection.ts";
import { Conversation, type ConversationListener } from "./conversation.ts";
import { type FramePattern, FrameResync } from "./frame-resync.ts";
import { correlationIdOf, isText, mayBeRequest, REQUEST_PREFIX_BYTES, readRequest, readResponse } from "./message.ts";

/** What a capture held that could not be decoded. */
export interface Losses {
  tlsConnections: number;
  otherConnections: number;
  /** On Kafka connections, `missingBytes` were sent but not captured, and `skippedBytes` belong to no whole frame. */
  missingBytes: number;
  skippedBytes: number;
}

const REQUESTS: FramePattern = {
  prefixBytes: REQUEST_PREFIX_BYTES,
  mayBegin: mayBeRequest,
  isFrame(bytes) {
    // Extra bytes would let a false start swallow real frames, so allow only the four that old librdkafka sends.
    const { body, extraBytes = 0 } = readRequest(bytes);
    return body !== null && extraBytes <= 4;
  },
};

/** ZooKeeper's messages begin like requests with an empty client id, and PostgreSQL's like one that is not text. */
function isKafka(bytes: Uint8Array): boolean {
  if (!mayBeRequest(bytes)) return false;
  const { clientId } = readRequest(bytes);
  return (clientId !== "" && isText(clientId ?? "")) || REQUESTS.isFrame(bytes);
}

/**
 * Decodes one TCP connection of a capture. It detects whether it is Kafka, which side is the client, and where frames
 * begin.
 */
export class StreamDecoder implements StreamListener {
  readonly #number: number;
  readonly #first: Pick<Segment, "from" | "to" | "comment">;
  readonly #listener: ConversationListener;
  readonly #losses: Losses;
  /** For each side, a `FrameResync` until a frame boundary is known, and then a `FrameSplitter`. */
  readonly #streams: [FrameSplitter | FrameResync, FrameSplitter | FrameResync];
  /**
   * For each side, the bytes still to skip after a gap. They belong to a frame that was already reported as truncated.
   */
  readonly #toSkip: [number, number] = [0, 0];
  #client: Side | undefined;
  #conversation: Conversation | undefined;
  #isTls = false;
  #hasData = false;

  constructor(number: number, first: Segment, listener: ConversationListener, losses: Losses) {
    this.#number = number;
    this.#first = { from: first.from, to: first.to, comment: first.comment };
    this.#listener = listener;
    this.#losses = losses;
    if (first.flags & SYN) this.#client = first.acknowledged === undefined ? 0 : 1;
    this.#streams =
      first.flags & SYN
        ? [new FrameSplitter(), new FrameSplitter()]
        : [new FrameResync(REQUESTS), new FrameResync(REQUESTS)];
  }

  onData(side: Side, chunk: Uint8Array, time: number): void {
    const isOwnCapture = brokerIn(this.#first.comment) !== undefined;
    if (!this.#hasData) this.#isTls = !isOwnCapture && this.#client === side && isTlsRecord(chunk);
    this.#hasData = true;
    if (this.#isTls) return;
    const skipped = Math.min(this.#toSkip[side], chunk.length);
    this.#toSkip[side] -= skipped;
    for (let bytes: Uint8Array | undefined = chunk.subarray(skipped); bytes; ) bytes = this.#feed(side, bytes, time);
  }

  onGap(side: Side, length: number, time: number): void {
    const stream = this.#streams[side];
    const known = this.#toSkip[side] || (stream instanceof FrameSplitter ? (stream.unfinished?.missing ?? 0) : 0);
    this.#flushUnfinished(side, time);
    if (this.#conversation) this.#losses.missingBytes += length;
    this.#conversation?.lose(side === this.#client ? "request" : "response", length);
    this.#toSkip[side] = Math.max(0, known - length);
    this.#streams[side] = length <= known ? new FrameSplitter() : this.#newResync(side);
  }

  onDisconnect(side: Side, time: number): void {
    this.#conversation?.disconnect(side === this.#client ? "request" : "response", time);
  }

  onClose(time: number): void {
    for (const each of this.#client === 1 ? ([1, 0] as const) : ([0, 1] as const)) this.#flushUnfinished(each, time);
    this.#conversation?.close(time);
    if (!this.#conversation && this.#hasData) this.#losses[this.#isTls ? "tlsConnections" : "otherConnections"]++;
  }

  /** Returns the bytes to feed again, if the stream has switched between `FrameResync` and `FrameSplitter`. */
  #feed(side: Side, bytes: Uint8Array, time: number): Uint8Array | undefined {
    const stream = this.#streams[side];
    if (stream instanceof FrameResync) {
      const found = stream.push(bytes);
      if (!found) return undefined;
      this.#losses.skippedBytes += stream.skipped;
      if (!this.#conversation) this.#begin(side, this.#newResync(opposite(side), side));
      this.#streams[side] = new FrameSplitter();
      return found;
    }
    for (const frame of stream.push(bytes)) this.#frame(side, frame, time);
    if (!stream.invalidBytes) return undefined;
    this.#frame(side, stream.invalidBytes.subarray(0, SIZE_BYTES), time);
    this.#streams[side] = this.#newResync(side);
    return stream.invalidBytes.subarray(SIZE_BYTES);
  }

  #frame(side: Side, bytes: Uint8Array, time: number): void {
    const client = this.#client;
    if (!this.#conversation && client !== undefined) {
      // Traffic to Kafka's port is shown even if its first frame is malformed.
      const isExpected = brokerIn(this.#first.comment) || this.#serverFor(client).port === KAFKA_PORT;
      if (isExpected || (side === client && isKafka(bytes))) this.#begin(client, this.#streams[opposite(client)]);
    }
    this.#conversation?.[side === this.#client ? "request" : "response"](bytes, time);
  }

  #begin(client: Side, responses: FrameSplitter | FrameResync): void {
    const broker = formatAddress(brokerIn(this.#first.comment) ?? this.#serverFor(client));
    const replaced = this.#streams[opposite(client)];
    if (replaced !== responses && replaced instanceof FrameResync) this.#losses.skippedBytes += replaced.undecodedBytes;
    this.#client = client;
    this.#conversation = new Conversation(this.#number, broker, this.#listener);
    this.#streams[opposite(client)] = responses;
  }

  #serverFor(client: Side) {
    return addressOf(client === 0 ? this.#first.to : this.#first.from);
  }

  #flushUnfinished(side: Side, time: number): void {
    const stream = this.#streams[side];
    if (stream instanceof FrameResync) this.#losses.skippedBytes += this.#conversation ? stream.undecodedBytes : 0;
    else if (stream.unfinished) this.#frame(side, stream.unfinished.bytes, time);
  }

  #newResync(side: Side, client = this.#client): FrameResync {
    if (client === undefined || client === side) return new FrameResync(REQUESTS);
    const requestOf = (bytes: Uint8Array, at = 0) => this.#conversation?.pendingRequest(correlationIdOf(bytes, at));
    return new FrameResync({
      prefixBytes: 8,
      mayBegin: (bytes, at) => (bytes[at] as number) < 4 && requestOf(bytes, at) !== undefined,
      isFrame(bytes) {
        const request = requestOf(bytes);
        return request !== undefined && readResponse(bytes, request).body !== null;
      },
    });
  }
}
