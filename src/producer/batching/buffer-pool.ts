import type { Memory } from "../../common/bytes.ts";

/** Enough to hold the buffers that one round of Produce responses frees. */
const MAX_SPARE_BYTES = 8 * 1024 * 1024;
/** A larger buffer is rare, and is not worth rounding up. */
const MAX_POOLED_BYTES = 2 * 1024 * 1024;

/** Reuses the buffers of batches and requests. A new one costs a page fault per 4 KiB, and is slow to collect. */
export class BufferPool implements Memory {
  /** By size, which is a power of two. So a small batch never gets a large buffer. */
  readonly #spare = new Map<number, Uint8Array[]>();
  #bytes = 0;

  take(size: number): Uint8Array {
    if (size > MAX_POOLED_BYTES) return new Uint8Array(size);
    const length = 1 << (32 - Math.clz32(size - 1));
    const spare = this.#spare.get(length)?.pop();
    if (spare) this.#bytes -= length;
    return spare ?? new Uint8Array(length);
  }

  give({ buffer }: Uint8Array): void {
    const length = buffer.byteLength;
    if (length > MAX_POOLED_BYTES) return;
    const memory = new Uint8Array(buffer);
    this.#spare.get(length)?.push(memory) ?? this.#spare.set(length, [memory]);
    this.#bytes += length;
    while (this.#bytes > MAX_SPARE_BYTES) this.#dropSome();
  }

  /** Half of those of the size that holds most, so that a size that is no longer used cannot keep the room. */
  #dropSome(): void {
    const [[length, buffers]] = [...this.#spare].sort(([a, as], [b, bs]) => b * bs.length - a * as.length) as [
      [number, Uint8Array[]],
    ];
    this.#bytes -= length * buffers.splice(buffers.length >> 1).length;
  }
}
