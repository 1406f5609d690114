/** Smaller frames are cheap to allocate, and die young. */
const MIN_POOLED_BYTES = 64 * 1024;
/** After this many small responses in a row the backlog has been read, and the memory goes back. */
const MAX_MISSES = 4;

/** A frame may be this many times as large as the response in it. */
export const MAX_FRAME_SLACK = 1.25;

type Memory = ArrayBufferLike & { transfer?(length: number): unknown };

/**
 * The memory of fetch responses, used again. A fresh allocation of megabytes costs a page fault for every 4 KiB, and
 * dead ones pile up until a full collection. It is safe because records are copied out, and are never views of a frame.
 */
export class FramePool {
  #spare: Memory[] = [];
  #misses = 0;

  readonly take = (size: number): Uint8Array => {
    if (size < MIN_POOLED_BYTES) {
      if (++this.#misses >= MAX_MISSES) this.trim(0);
      return new Uint8Array(size);
    }
    this.#misses = 0;
    const at = this.#spare.findIndex(({ byteLength }) => byteLength >= size && byteLength <= size * MAX_FRAME_SLACK);
    if (at < 0) this.trim(0);
    // With a little to spare, since the next response of a backlog is nearly, but not quite, as large.
    const [memory = new ArrayBuffer(size + (size >> 4))] = at < 0 ? [] : this.#spare.splice(at, 1);
    return new Uint8Array(memory, 0, size);
  };

  give(memory: ArrayBufferLike): void {
    if (memory.byteLength >= MIN_POOLED_BYTES) this.#spare.push(memory);
  }

  /** Frees what is spare beyond `maxBytes`. Node 20 has no `transfer`, and leaves that to the garbage collector. */
  trim(maxBytes: number): void {
    let bytes = this.#spare.reduce((sum, { byteLength }) => sum + byteLength, 0);
    while (bytes > maxBytes && this.#spare.length > 0) {
      const memory = this.#spare.shift() as Memory;
      bytes -= memory.byteLength;
      memory.transfer?.(0);
    }
  }
}
