import { usageError } from "../flags.ts";

/** Larger than a broker's default request limit, with room for a large value in base64. */
export const MAX_LINE_BYTES = 128 * 1024 * 1024;

const LF = 0x0a;
const CR = 0x0d;
const UTF8_BOM = Buffer.of(0xef, 0xbb, 0xbf);

/**
 * Splits input into lines as Java does: at LF, CRLF or CR. The lines stay bytes, so no decoding can change them. An
 * error refers to the line after the last one that was yielded.
 */
export class LineSplitter {
  /** The start of a line whose end has not come yet. */
  #pieces: Buffer[] = [];
  #piecesBytes = 0;
  #afterCr = false;
  #isFirst = true;

  *push(chunk: Buffer): Generator<Buffer> {
    if (chunk.length === 0) return;
    let start = this.#afterCr && chunk[0] === LF ? 1 : 0;
    this.#afterCr = chunk.at(-1) === CR;
    // Cache the next LF and CR positions. Otherwise a chunk with no CR would be scanned to its end for every line.
    let lf = -1;
    let cr = -1;
    for (;;) {
      if (lf < start) lf = find(chunk, LF, start);
      if (cr < start) cr = find(chunk, CR, start);
      const end = Math.min(lf, cr);
      if (this.#piecesBytes + end - start > MAX_LINE_BYTES) {
        throw usageError(`It is longer than the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB.`);
      }
      if (end === chunk.length) break;
      yield this.#complete(chunk.subarray(start, end));
      start = end === cr && chunk[end + 1] === LF ? end + 2 : end + 1;
    }
    if (start < chunk.length) {
      this.#pieces.push(chunk.subarray(start));
      this.#piecesBytes += chunk.length - start;
    }
  }

  /** The last line, if no line end follows it. */
  *end(): Generator<Buffer> {
    const line = this.#complete(Buffer.alloc(0));
    if (line.length > 0) yield line;
  }

  #complete(last: Buffer): Buffer {
    let line = last;
    if (this.#piecesBytes > 0) {
      line = Buffer.concat([...this.#pieces, last]);
      this.#pieces = [];
      this.#piecesBytes = 0;
    }
    if (!this.#isFirst) return line;
    this.#isFirst = false;
    return UTF8_BOM.equals(line.subarray(0, 3)) ? line.subarray(3) : line;
  }
}

function find(chunk: Buffer, byte: number, start: number): number {
  const at = chunk.indexOf(byte, start);
  return at === -1 ? chunk.length : at;
}
