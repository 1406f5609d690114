import { corrupt } from "./errors.ts";

/** Reads the headers of a compressed stream, and reports one that is cut off. */
export class Cursor {
  readonly bytes: Uint8Array;
  readonly end: number;
  position: number;
  /** Whether a read has failed because the input ended. */
  isCutOff = false;
  readonly #codec: string;

  constructor(codec: string, bytes: Uint8Array, start = 0, end = bytes.length) {
    this.#codec = codec;
    this.bytes = bytes;
    this.position = start;
    this.end = end;
  }

  get done(): boolean {
    return this.position >= this.end;
  }

  /** Skips `length` bytes, and returns the position at which they start. */
  skip(length: number, what: string): number {
    const start = this.position;
    if (length > this.end - start) {
      this.isCutOff = true;
      throw corrupt(this.#codec, `${what} is cut off: ${this.end - start} of ${length} bytes are there`, start);
    }
    this.position += length;
    return start;
  }

  /** Reads an unsigned integer. It is inexact above 2^53, which is far above any size that we accept. */
  littleEndian(length: number, what: string): number {
    const start = this.skip(length, what);
    let value = 0;
    for (let at = start + length - 1; at >= start; at--) value = value * 256 + (this.bytes[at] as number);
    return value;
  }
}
