import { viewOf } from "../../common/bytes.ts";
import { SIZE_BYTES } from "../../network/frame-splitter.ts";

export interface FramePattern {
  /** How many bytes `mayBegin` looks at. */
  readonly prefixBytes: number;
  mayBegin(bytes: Uint8Array, at: number): boolean;
  isFrame(bytes: Uint8Array): boolean;
}

/**
 * A false candidate buffers as many bytes as it claims to have. So larger frames are not considered, and are skipped.
 */
const MAX_CANDIDATE_BYTES = 64 * 1024 * 1024;
const MAX_CANDIDATES = 64;

/**
 * Finds the next frame boundary when a capture starts or resumes in mid-stream. A candidate must look like a frame's
 * start, and must then decode.
 */
export class FrameResync {
  /** The number of bytes skipped so far. */
  skipped = 0;
  readonly #pattern: FramePattern;
  #buffer = new Uint8Array(0);
  #length = 0;
  #scanned = 0;
  #candidates: { start: number; end: number }[] = [];

  constructor(pattern: FramePattern) {
    this.#pattern = pattern;
  }

  get undecodedBytes(): number {
    return this.skipped + this.#length;
  }

  /** Returns the stream from the first whole frame on, or undefined if none is found yet. */
  push(chunk: Uint8Array): Uint8Array | undefined {
    const bytes = this.#append(chunk);
    const waiting = this.#candidates;
    this.#candidates = [];
    let found = waiting.find(({ start, end }) => this.#try(bytes, start, end))?.start;
    for (; found === undefined && this.#scanned + this.#pattern.prefixBytes <= bytes.length; this.#scanned++) {
      const start = this.#scanned;
      if (!this.#pattern.mayBegin(bytes, start)) continue;
      const size = viewOf(bytes).getInt32(start);
      if (size > 0 && size <= MAX_CANDIDATE_BYTES && this.#try(bytes, start, start + SIZE_BYTES + size)) found = start;
    }
    if (found === undefined) return undefined;
    this.skipped += found;
    return bytes.subarray(found);
  }

  #try(bytes: Uint8Array, start: number, end: number): boolean {
    if (end <= bytes.length) return this.#pattern.isFrame(bytes.subarray(start, end));
    if (this.#candidates.push({ start, end }) > MAX_CANDIDATES) this.#candidates.shift();
    return false;
  }

  #append(chunk: Uint8Array): Uint8Array {
    if (this.#length + chunk.length > this.#buffer.length) {
      const dropped = this.#candidates[0]?.start ?? this.#scanned;
      const kept = this.#buffer.subarray(dropped, this.#length);
      this.#buffer = new Uint8Array(2 * kept.length + chunk.length);
      this.#buffer.set(kept);
      this.#candidates = this.#candidates.map(({ start, end }) => ({ start: start - dropped, end: end - dropped }));
      this.#length = kept.length;
      this.#scanned -= dropped;
      this.skipped += dropped;
    }
    this.#buffer.set(chunk, this.#length);
    this.#length += chunk.length;
    return this.#buffer.subarray(0, this.#length);
  }
}
