import { refuse } from "./refusal.ts";

/** What things take on the heap, beside their bytes or text. All are rounded up. */
export const OVERHEAD_BYTES = {
  batch: 512,
  partition: 2048,
  producerState: 512,
  group: 2048,
  offset: 256,
  transactionalId: 1024,
};

/** Text may take two bytes for each character. */
export function memoryOfText(text: string): number {
  return 2 * text.length;
}

/** Counts bytes against a cap. */
export class Memory {
  readonly #maxBytes: number;
  readonly #advice: string;
  #usedBytes = 0;

  /** `advice` tells the user how to make room. */
  constructor(maxBytes: number, advice: string) {
    this.#maxBytes = maxBytes;
    this.#advice = advice;
  }

  /** The error is one that no client retries, so that a test fails at once and with the reason. */
  checkRoomFor(bytes: number): void {
    if (this.#usedBytes + bytes <= this.#maxBytes || bytes <= 0) return;
    refuse(
      "POLICY_VIOLATION",
      `The in-memory Kafka is full: it holds ${this.#usedBytes} of at most ${this.#maxBytes} bytes, and this needs ` +
        `${bytes} more. ${this.#advice}`,
    );
  }

  /** Adds bytes, or refuses if there is no room for them. */
  take(bytes: number): void {
    this.checkRoomFor(bytes);
    this.add(bytes);
  }

  /** Negative to free. */
  add(bytes: number): void {
    this.#usedBytes += bytes;
  }
}
