import { refuse } from "./refusal.ts";

/** What the objects around a batch, and an empty partition, take on the heap. Both are rounded up. */
export const BATCH_OVERHEAD_BYTES = 512;
export const PARTITION_BYTES = 2048;

/** Counts what the logs hold, against the cap. */
export class Memory {
  readonly maxBytes: number;
  #usedBytes = 0;

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes;
  }

  /** The error is one that no client retries, so that a test fails at once and with the reason. */
  checkRoomFor(bytes: number): void {
    if (this.#usedBytes + bytes <= this.maxBytes) return;
    refuse(
      "POLICY_VIOLATION",
      `The in-memory Kafka is full: it holds ${this.#usedBytes} of at most ${this.maxBytes} bytes, and this needs ` +
        `${bytes} more. Delete records or topics, or raise maxBytes (--max-bytes).`,
    );
  }

  /** Negative to free. */
  add(bytes: number): void {
    this.#usedBytes += bytes;
  }
}
