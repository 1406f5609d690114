import { concatBytes, viewOf } from "../common/bytes.ts";
import { MAX_RESPONSE_BYTES } from "./channel.ts";

export const SIZE_BYTES = 4;
export const MAX_FRAME_BYTES = MAX_RESPONSE_BYTES;

export function isFrameSize(size: number, maxBytes = MAX_FRAME_BYTES): boolean {
  return size >= 0 && size <= maxBytes;
}

/** Splits a stream of requests or responses into frames. Each frame includes its size field and has its own buffer. */
export class FrameSplitter {
  /** The bytes from an invalid size field on. Once this is set, no more frames are returned. */
  invalidBytes: Uint8Array | undefined;
  readonly #size = new Uint8Array(SIZE_BYTES);
  #target = this.#size;
  #filled = 0;
  readonly #maxBytes: number;

  constructor(maxBytes = MAX_FRAME_BYTES) {
    this.#maxBytes = maxBytes;
  }

  /** The incomplete frame, and the number of bytes that it lacks, if its size field has arrived. */
  get unfinished(): { bytes: Uint8Array; missing: number | undefined } | undefined {
    if (this.#filled === 0) return undefined;
    const missing = this.#target === this.#size ? undefined : this.#target.length - this.#filled;
    return { bytes: this.#target.subarray(0, this.#filled), missing };
  }

  push(chunk: Uint8Array): Uint8Array[] {
    const frames: Uint8Array[] = [];
    for (let at = 0; at < chunk.length && !this.invalidBytes; ) {
      const piece = chunk.subarray(at, at + this.#target.length - this.#filled);
      this.#target.set(piece, this.#filled);
      this.#filled += piece.length;
      at += piece.length;
      if (this.#target === this.#size && this.#filled === SIZE_BYTES) this.#begin(chunk.subarray(at));
      if (this.#filled < this.#target.length) continue;
      frames.push(this.#target);
      this.#target = this.#size;
      this.#filled = 0;
    }
    return frames;
  }

  #begin(following: Uint8Array): void {
    const size = viewOf(this.#size).getInt32(0);
    if (isFrameSize(size, this.#maxBytes)) {
      this.#target = new Uint8Array(SIZE_BYTES + size);
      this.#target.set(this.#size);
    } else {
      this.invalidBytes = concatBytes([this.#size, following]);
      this.#filled = 0;
    }
  }
}
