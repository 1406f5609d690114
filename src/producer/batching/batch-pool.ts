/** Enough for the batches that one round of answers frees. */
const MAX_SPARE_BYTES = 4 * 1024 * 1024;

/** The memory of acknowledged batches, used again. Fresh memory costs a page fault for every 4 KiB, and dies old. */
export class BatchPool {
  /** By exact size, so that a small batch never holds much. Batches double from one size, so there are few. */
  readonly #spare = new Map<number, Uint8Array[]>();
  #bytes = 0;

  take(size: number): Uint8Array {
    const spare = this.#spare.get(size)?.pop();
    if (spare) this.#bytes -= size;
    return spare ?? new Uint8Array(size);
  }

  give(memory: Uint8Array): void {
    const { length } = memory;
    // Sizes that are never asked for again must not fill it for good.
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
