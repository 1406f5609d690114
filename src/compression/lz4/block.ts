import { viewOf } from "../../common/bytes.ts";
import { corrupt } from "../errors.ts";

const MIN_MATCH = 4;
/** Longer runs are quicker through the runtime's own copy. */
const WORD_COPY_MAX = 64;

/** Checks a block and gives the size of its output. Matches may reach `history` bytes back before the block. */
export function measureBlock(input: Uint8Array, start: number, end: number, history: number): number {
  let at = start;
  let size = 0;
  while (at < end) {
    const token = input[at++] as number;
    let literals = token >> 4;
    if (literals === 15) {
      for (let byte = 255; byte === 255 && at < end; literals += byte) byte = input[at++] as number;
    }
    at += literals;
    size += literals;
    if (at === end) return size;
    if (at + 2 > end) break;

    const distance = (input[at] as number) | ((input[at + 1] as number) << 8);
    if (distance === 0 || distance > history + size) {
      throw corrupt("lz4", `a match at distance ${distance} reaches outside the output`, at);
    }
    at += 2;
    let match = token & 15;
    if (match === 15) {
      for (let byte = 255; byte === 255 && at < end; match += byte) byte = input[at++] as number;
    }
    size += match + MIN_MATCH;
  }
  throw corrupt("lz4", "a block's last sequence is cut off", end);
}

/** Decodes a block that `measureBlock` has accepted into `output` from `written` on, and returns where it stopped. */
export function decodeBlock(
  input: Uint8Array,
  start: number,
  end: number,
  output: Uint8Array,
  written: number,
): number {
  const source = viewOf(input);
  const target = viewOf(output);
  // Copying by words overshoots by up to 7 bytes, which the next copy overwrites; near an end there is no room for it.
  const sourceLimit = input.length - 8;
  const targetLimit = output.length - 8;
  let at = start;
  let to = written;
  for (;;) {
    const token = input[at++] as number;
    let literals = token >> 4;
    if (literals === 15) for (let byte = 255; byte === 255; literals += byte) byte = input[at++] as number;
    if (literals <= WORD_COPY_MAX && at + literals <= sourceLimit && to + literals <= targetLimit) {
      for (let index = 0; index < literals; index += 8) {
        target.setInt32(to + index, source.getInt32(at + index, true), true);
        target.setInt32(to + index + 4, source.getInt32(at + index + 4, true), true);
      }
    } else {
      output.set(input.subarray(at, at + literals), to);
    }
    at += literals;
    to += literals;
    if (at === end) return to;

    const distance = source.getUint16(at, true);
    at += 2;
    let match = token & 15;
    if (match === 15) for (let byte = 255; byte === 255; match += byte) byte = input[at++] as number;
    const stop = to + match + MIN_MATCH;
    if (distance >= 4 && stop <= targetLimit) {
      for (; to < stop; to += 8) {
        target.setInt32(to, target.getInt32(to - distance, true), true);
        target.setInt32(to + 4, target.getInt32(to + 4 - distance, true), true);
      }
    } else {
      for (; to < stop; to++) output[to] = output[to - distance] as number;
    }
    to = stop;
  }
}
