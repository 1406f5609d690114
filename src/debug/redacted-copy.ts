import { viewOf } from "../common/bytes.ts";
import { type Address, parseAddress } from "../common/transport.ts";
import { isFrameSize, SIZE_BYTES } from "../network/frame-splitter.ts";
import type { ConnectionWriter, PcapngWriter } from "./file/pcapng-writer.ts";
import type { ConversationListener } from "./wire/conversation.ts";
import type { Direction, Frame } from "./wire/frame.ts";
import { redact } from "./wire/redact.ts";

interface Connection {
  readonly writer: ConnectionWriter;
  /** For each direction, the bytes that its last frame lacks. */
  readonly missing: Record<Direction, number>;
  /** Of its last frame. */
  time: number;
}

/**
 * Writes the frames that are read from one capture to another, redacted. No packet is copied, so whatever is not a
 * Kafka frame is left out: other protocols, TLS, retransmissions and the bytes between frames.
 */
export class RedactedCopy implements ConversationListener {
  frames = 0;
  readonly #file: () => PcapngWriter;
  readonly #connections = new Map<number, Connection>();

  /** `file` is called for each new connection, so nothing need be created for a capture that has none. */
  constructor(file: () => PcapngWriter) {
    this.#file = file;
  }

  onFrame(frame: Frame): void {
    const { connection: number, broker, direction, time } = frame;
    const connection = this.#connections.get(number) ?? {
      writer: this.#file().open(parseAddress(broker) ?? UNKNOWN_BROKER, time),
      missing: { request: 0, response: 0 },
      time,
    };
    this.#connections.set(number, connection);
    const bytes = redact(frame);
    connection.writer.write(direction, bytes, time);
    const size = bytes.length < SIZE_BYTES ? -1 : viewOf(bytes).getInt32(0);
    connection.missing[direction] = isFrameSize(size) ? SIZE_BYTES + size - bytes.length : 0;
    connection.time = time;
    this.frames++;
  }

  /** The rest of a frame that was cut off is never delivered, so the gap must cover it. */
  onGap(number: number, direction: Direction, length: number): void {
    const connection = this.#connections.get(number);
    if (!connection) return;
    const { writer, missing, time } = connection;
    const endsInFrame = length < missing[direction];
    writer.skip(direction, endsInFrame ? missing[direction] - 1 : length);
    // A reader notices a gap only at the byte after it, and must do so before the frame's response.
    if (endsInFrame) writer.write(direction, Uint8Array.of(0), time);
    missing[direction] = 0;
  }

  onDisconnect(number: number, by: Direction, time: number): void {
    this.#connections.get(number)?.writer.disconnect(by, time);
  }

  onClose(number: number): void {
    this.#connections.delete(number);
  }
}

/** For port 0, which only a damaged file has. */
const UNKNOWN_BROKER: Address = { host: "unknown", port: 1 };
