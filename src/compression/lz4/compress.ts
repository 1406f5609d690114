import { concatBytes, viewOf } from "../../common/bytes.ts";
import { BLOCK_BYTES, compressBlockInKernel, piecesOf } from "../kernels/compressors.ts";

/** The magic number; version 1 with independent blocks; blocks of 64 KiB; the checksum of those two bytes. */
const HEADER = /* @__PURE__ */ Uint8Array.of(0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82);
const STORED = 0x80000000;
const MIN_MATCH = 4;
// Decoders copy by words and rely on these two margins at the end of a block.
const LAST_LITERALS = 5;
const LAST_MATCH_START = 12;
const HASH_BITS = 13;

/**
 * The last position of each hash in the block. Reused, since allocating it costs more than compressing a small batch.
 */
const lastSeen = /* @__PURE__ */ new Uint16Array(1 << HASH_BITS);

/** Writes the frame that Java writes. It has no checksum of the content, since the batch has one. */
export function compressLz4(input: Uint8Array): Uint8Array {
  const parts: Uint8Array[] = [HEADER];
  for (const block of piecesOf(input, BLOCK_BYTES)) {
    const compressed = compressBlockInKernel("lz4", block) ?? compressBlock(block);
    if (compressed.length < block.length) parts.push(littleEndian(compressed.length), compressed);
    else parts.push(littleEndian(STORED + block.length), block);
  }
  parts.push(littleEndian(0));
  return concatBytes(parts);
}

function littleEndian(word: number): Uint8Array {
  return Uint8Array.of(word, word >>> 8, word >>> 16, word >>> 24);
}

/** For a runtime without WebAssembly. Greedy, with one hash table. */
function compressBlock(input: Uint8Array): Uint8Array {
  const end = input.length;
  const output = new Uint8Array(end + Math.ceil(end / 255) + 16);
  const source = viewOf(input);
  const target = viewOf(output);
  const table = lastSeen.fill(0);
  const matchLimit = end - LAST_LITERALS;
  let to = 0;
  let anchor = 0;
  let misses = 0;
  for (let at = 1; at <= end - LAST_MATCH_START; ) {
    const word = source.getInt32(at, true);
    const slot = hash(word);
    let earlier = table[slot] as number;
    table[slot] = at;
    if (source.getInt32(earlier, true) !== word) {
      // The stride grows, so that incompressible data is skipped quickly.
      at += 1 + (misses++ >> 6);
      continue;
    }

    const distance = at - earlier;
    let stop = at + MIN_MATCH;
    while (stop + 4 <= matchLimit && source.getInt32(stop, true) === source.getInt32(stop - distance, true)) stop += 4;
    while (stop < matchLimit && input[stop] === input[stop - distance]) stop++;
    for (; at > anchor && earlier > 0 && input[at - 1] === input[earlier - 1]; earlier--) at--;

    const literals = at - anchor;
    const match = stop - at - MIN_MATCH;
    to = writeToken(output, to, literals, match);
    if (literals <= 64) {
      // Writes up to 3 bytes too many, which the next write overwrites.
      for (let index = 0; index < literals; index += 4) {
        target.setInt32(to + index, source.getInt32(anchor + index, true), true);
      }
    } else {
      output.set(input.subarray(anchor, at), to);
    }
    target.setUint16(to + literals, distance, true);
    to = writeLongLength(output, to + literals + 2, match);

    table[hash(source.getInt32(stop - 2, true))] = stop - 2;
    at = stop;
    anchor = stop;
    misses = 0;
  }
  to = writeToken(output, to, end - anchor, 0);
  output.set(input.subarray(anchor, end), to);
  return output.subarray(0, to + end - anchor);
}

function hash(word: number): number {
  return Math.imul(word, 0x9e3779b1 | 0) >>> (32 - HASH_BITS);
}

function writeToken(output: Uint8Array, to: number, literals: number, match: number): number {
  output[to] = (Math.min(literals, 15) << 4) | Math.min(match, 15);
  return writeLongLength(output, to + 1, literals);
}

/** Writes the part of a length that does not fit in the token's four bits. */
function writeLongLength(output: Uint8Array, written: number, length: number): number {
  if (length < 15) return written;
  let to = written;
  let rest = length - 15;
  for (; rest >= 255; rest -= 255) output[to++] = 255;
  output[to] = rest;
  return to + 1;
}
