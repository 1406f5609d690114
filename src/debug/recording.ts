import { type Address, formatAddress } from "../common/transport.ts";
import { FrameSplitter, SIZE_BYTES } from "../network/frame-splitter.ts";
import type { ConnectionWriter, PcapngWriter } from "./file/pcapng-writer.ts";
import { Conversation, type ConversationListener } from "./wire/conversation.ts";
import type { Direction, Frame } from "./wire/frame.ts";
import { redact } from "./wire/redact.ts";

const now = () => performance.timeOrigin + performance.now();

/** Records one live connection in a capture file. Frames are written whole, with their secrets blanked. */
export class Recording {
  readonly #conversation: Conversation;
  readonly #writer: ConnectionWriter;
  readonly #redacts: boolean;
  readonly #splitters = { request: new FrameSplitter(), response: new FrameSplitter() };
  readonly #ended = new Set<Direction>();

  constructor(number: number, broker: Address, file: PcapngWriter, redacts: boolean, listener: ConversationListener) {
    this.#conversation = new Conversation(number, formatAddress(broker), listener);
    this.#writer = file.open(broker, now());
    this.#redacts = redacts;
  }

  /** The first bytes of data that is not a Kafka frame, if any was seen. Recording stops in that direction. */
  invalidPrefix(direction: Direction): Uint8Array | undefined {
    return this.#splitters[direction].invalidBytes?.subarray(0, SIZE_BYTES);
  }

  /** Returns the frames that this chunk completes, each with its original, unblanked bytes. */
  push(direction: Direction, chunk: Uint8Array): { frame: Frame; original: Uint8Array }[] {
    if (this.#ended.has(direction) || this.invalidPrefix(direction)) return [];
    const frames = this.#splitters[direction].push(chunk);
    const recorded = frames.map((original) => ({ frame: this.#record(direction, original), original }));
    const invalidPrefix = this.invalidPrefix(direction);
    if (invalidPrefix) this.#record(direction, invalidPrefix);
    return recorded;
  }

  /** The side that sends in this direction has closed. */
  disconnect(by: Direction): void {
    if (this.#ended.has(by)) return;
    this.#end(by);
    this.#writer.disconnect(by, now());
    this.#conversation.disconnect(by, now());
  }

  close(): void {
    for (const direction of ["request", "response"] as const) if (!this.#ended.has(direction)) this.#end(direction);
    this.#conversation.close(now());
  }

  #end(direction: Direction): void {
    this.#ended.add(direction);
    const { unfinished } = this.#splitters[direction];
    if (unfinished) this.#record(direction, unfinished.bytes);
  }

  #record(direction: Direction, bytes: Uint8Array): Frame {
    const frame = this.#conversation[direction](bytes, now());
    this.#writer.write(direction, this.#redacts ? redact(frame) : frame.bytes, frame.time);
    return frame;
  }
}
