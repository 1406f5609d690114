/** Counts the bytes of unacknowledged records against `buffer.memory`. */
export class BufferMemory {
  /** Bytes in batches. Only `RecordAccumulator` writes it. */
  used = 0;
  /** Bytes of sends that are not in a batch yet. Only `PendingSends` writes it. */
  waiting = 0;
  /** A send is waiting for memory, and later sends must wait behind it. Only `PendingSends` writes it. */
  isExhausted = false;
  readonly #limit: number;
  #room: { promise: Promise<void>; resolve(): void } | undefined;

  constructor(limit: number) {
    this.#limit = limit;
  }

  fits(bytes: number): boolean {
    return this.used + bytes <= this.#limit;
  }

  /** Resolves when the buffer is not full. */
  room(): Promise<void> {
    if (this.#hasRoom()) return Promise.resolve();
    if (!this.#room) {
      let resolve!: () => void;
      const promise = new Promise<void>((given) => {
        resolve = given;
      });
      this.#room = { promise, resolve };
    }
    return this.#room.promise;
  }

  advance(): number {
    if (this.#room && this.#hasRoom()) {
      this.#room.resolve();
      this.#room = undefined;
    }
    return Infinity;
  }

  #hasRoom(): boolean {
    return !this.isExhausted && this.used + this.waiting < this.#limit;
  }
}
