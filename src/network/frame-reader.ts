import { EMPTY_BYTES, getInt32, setInt32 } from "../common/bytes.ts";

/** A response begins with its size and its correlation id. Both are validated before its buffer is allocated. */
const PREFIX_BYTES = 8;
const SIZE_BYTES = 4;
const SCRATCH_BYTES = 16 * 1024;
/** Allocating a buffer costs more than decoding a small response, so those share one, as Node's Buffers do. */
const MAX_SMALL_FRAME_BYTES = 256;
const SLAB_BYTES = 4096;

export interface FrameHandler {
  /**
   * Throws to reject the frame. May return the buffer to read the frame into. `prefix` holds the first raw bytes, so
   * that an error can name the protocol that they look like.
   */
  onFrameStart(size: number, correlationId: number, prefix: Uint8Array): Uint8Array | undefined;
  /** The frame without its size field. It is in the buffer that `onFrameStart` returned, or else in new memory. */
  onFrame(frame: Uint8Array): void;
}

/** Splits a byte stream into responses. The body of a large response is read in place and never copied. */
export class FrameReader {
  readonly #handler: FrameHandler;
  readonly #scratch = new Uint8Array(SCRATCH_BYTES);
  readonly #prefix = new Uint8Array(PREFIX_BYTES);
  /** The buffer that is being filled: the prefix, or a frame. */
  #target: Uint8Array = this.#prefix;
  #filled = 0;
  /** The part of the current slab that no frame has yet. */
  #slab = EMPTY_BYTES;

  constructor(handler: FrameHandler) {
    this.#handler = handler;
  }

  /** How much of an unfinished response has arrived, for error messages. */
  get progress(): string | undefined {
    if (this.#target !== this.#prefix) return `${this.#filled} of ${this.#target.length} bytes`;
    return this.#filled > 0 ? `${this.#filled} bytes` : undefined;
  }

  nextBuffer(): Uint8Array {
    return this.#target === this.#prefix ? this.#scratch : this.#target.subarray(this.#filled);
  }

  push(chunk: Uint8Array): void {
    for (let at = 0; at < chunk.length; ) {
      const length = Math.min(chunk.length - at, this.#target.length - this.#filled);
      if (chunk.buffer !== this.#target.buffer) this.#target.set(chunk.subarray(at, at + length), this.#filled);
      at += length;
      this.#filled += length;
      if (this.#target === this.#prefix && this.#filled === PREFIX_BYTES) this.#startFrame();
      if (this.#filled === this.#target.length) this.#finishFrame();
    }
  }

  /** The first bytes of a stream that ended before a whole prefix came. */
  get partialPrefix(): Uint8Array {
    return this.#prefix.subarray(0, this.#target === this.#prefix ? this.#filled : 0);
  }

  #startFrame(): void {
    const size = getInt32(this.#prefix, 0);
    const correlationId = getInt32(this.#prefix, SIZE_BYTES);
    this.#target = this.#handler.onFrameStart(size, correlationId, this.#prefix) ?? this.#allocate(size);
    setInt32(this.#target, 0, correlationId);
    this.#filled = PREFIX_BYTES - SIZE_BYTES;
  }

  #allocate(size: number): Uint8Array {
    if (size > MAX_SMALL_FRAME_BYTES) return new Uint8Array(size);
    const slab = size > this.#slab.length ? new Uint8Array(SLAB_BYTES) : this.#slab;
    this.#slab = slab.subarray(size);
    return slab.subarray(0, size);
  }

  #finishFrame(): void {
    const frame = this.#target;
    this.#target = this.#prefix;
    this.#filled = 0;
    this.#handler.onFrame(frame);
  }
}
