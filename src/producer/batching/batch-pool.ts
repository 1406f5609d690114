/** Enough to hold the buffers that one round of Produce responses frees. */
const MAX_SPARE_BYTES = 4 * 1024 * 1024;

/** Reuses the buffers of acknowledged batches. A new one costs a page fault per 4 KiB, and is slow to collect. */
export class BatchPool {
  /** By exact size, so a small batch never gets a large buffer. Buffers grow by doubling, so there are few sizes. */
  readonly #spare = new Map<number, Uint8Array[]>();
  #bytes = 0;

  take(size: number): Uint8Array {
    const spare = this.#spare.get(size)?.pop();
    if (spare) this.#bytes -= size;
    return spare ?? new Uint8Array(size);
  }

  give(memory: Uint8Array): void {
    const { length } = memory;
    // Empty a full pool, or buffers of sizes that are no longer used would stay in it for ever.
    if (this.#bytes + length > MAX_SPARE_BYTES) this.#clear();
    if (length > MAX_SPARE_BYTES) return;
    this.#bytes += length;
    this.#spare.get(length)?.push(memory) ?? this.#spare.set(length, [memory]);
  }

  #clear(): void {
    this.#spare.clear();
    this.#bytes = 0;
  }
}
