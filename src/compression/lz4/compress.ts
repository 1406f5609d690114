import { viewOf } from "../../common/bytes.ts";

/** The magic number; version 1 with independent blocks; blocks of 64 KiB; the checksum of those two bytes. */
const HEADER = [0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82];
const BLOCK_BYTES = 64 * 1024;
const STORED = 0x80000000;
const MIN_MATCH = 4;
// Decoders copy by words and rely on these two margins at the end of a block.
const LAST_LITERALS = 5;
const LAST_MATCH_START = 12;
const HASH_BITS = 13;

/**
 * The last position of each hash in the block. Reused, since allocating it costs more than compressing a small batch.
 */
const lastSeen = new Uint16Array(1 << HASH_BITS);

/** Writes the frame that Java writes. It has no checksum of the content, since the batch has one. */
export function compressLz4(input: Uint8Array): Uint8Array {
  const blocks = Math.ceil(input.length / BLOCK_BYTES);
  // A block that grows is first written compressed, then replaced by an uncompressed one. Leave room for that growth.
  const growth = Math.ceil(Math.min(input.length, BLOCK_BYTES) / 255) + 16;
  const output = new Uint8Array(HEADER.length + 4 * blocks + input.length + growth + 4);
  const source = viewOf(input);
  const target = viewOf(output);
  output.set(HEADER);
  let to = HEADER.length;
  for (let start = 0; start < input.length; start += BLOCK_BYTES) {
    const end = Math.min(start + BLOCK_BYTES, input.length);
    const size = compressBlock(input, source, start, end, output, target, to + 4) - (to + 4);
    if (size < end - start) {
      target.setUint32(to, size, true);
      to += 4 + size;
    } else {
      target.setUint32(to, STORED + end - start, true);
      output.set(input.subarray(start, end), to + 4);
      to += 4 + end - start;
    }
  }
  target.setUint32(to, 0);
  return output.subarray(0, to + 4);
}

/** Greedy compression with one hash table. Returns the position at which the output ends. */
function compressBlock(
  input: Uint8Array,
  source: DataView,
  start: number,
  end: number,
  output: Uint8Array,
  target: DataView,
  written: number,
): number {
  const table = lastSeen.fill(0);
  const matchLimit = end - LAST_LITERALS;
  let to = written;
  let anchor = start;
  let misses = 0;
  for (let at = start + 1; at <= end - LAST_MATCH_START; ) {
    const word = source.getInt32(at, true);
    const slot = hash(word);
    let earlier = start + (table[slot] as number);
    table[slot] = at - start;
    if (source.getInt32(earlier, true) !== word) {
      // The stride grows, so that incompressible data is skipped quickly.
      at += 1 + (misses++ >> 6);
      continue;
    }

    const distance = at - earlier;
    let stop = at + MIN_MATCH;
    while (stop + 4 <= matchLimit && source.getInt32(stop, true) === source.getInt32(stop - distance, true)) stop += 4;
    while (stop < matchLimit && input[stop] === input[stop - distance]) stop++;
    for (; at > anchor && earlier > start && input[at - 1] === input[earlier - 1]; earlier--) at--;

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

    table[hash(source.getInt32(stop - 2, true))] = stop - 2 - start;
    at = stop;
    anchor = stop;
    misses = 0;
  }
  to = writeToken(output, to, end - anchor, 0);
  output.set(input.subarray(anchor, end), to);
  return to + end - anchor;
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
