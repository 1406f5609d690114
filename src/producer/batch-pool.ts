/** Enough for the batches that one round of answers frees. */
const MAX_SPARE_BYTES = 2 * 1024 * 1024;

/** The memory of acknowledged batches, used again. Fresh memory costs a page fault for every 4 KiB, and dies old. */
export class BatchPool {
  readonly #spare: Uint8Array[] = [];
  #bytes = 0;

  /** What is spare may be larger than was asked for, and is not zeroed. */
  take(size: number): Uint8Array {
    const memory = this.#spare.pop();
    this.#bytes -= memory?.length ?? 0;
    return memory && memory.length >= size ? memory : new Uint8Array(size);
  }

  give(memory: Uint8Array): void {
    if (this.#bytes + memory.length > MAX_SPARE_BYTES) return;
    this.#bytes += memory.length;
    this.#spare.push(memory);
  }
}
