// Writes one gzip member (RFC 1952), a segment at a time. zlib follows a chain of earlier positions for each match. This
// tries only two: the last with the same 5 bytes, and the last with the same 12.
import { buildTables, updateCrc32 } from "./crc";
import {
  MAX_DISTANCE,
  MAX_MATCH,
  MAX_SEQUENCES,
  MIN_MATCH,
  padToByte,
  setSequence,
  to,
  writeAt,
  writeBits,
  writeBlock,
} from "./deflate/block";
import { endOfMatch, hashBitsFor, hashOf, startOfMatch } from "./matches";

export { free } from "./common";

const MAX_HASH_BITS: u32 = 14;
// The low 16 bits of the last position with each hash. Every candidate is compared, so a stale one does no harm.
const BY_SHORT = memory.data(2 << MAX_HASH_BITS, 16);
const BY_LONG = memory.data(2 << MAX_HASH_BITS, 16);

buildTables(0xedb88320);

let crc: u32 = 0;
let size: u32 = 0;

/** Reads from `start` to `end`, and writes from `output` on. Gives the end of that, and may overshoot it by 8 bytes. */
export function gzip(start: usize, end: usize, output: usize, isFirst: bool, isLast: bool): usize {
  writeAt(output, isFirst);
  if (isFirst) {
    // The magic number and the method; no flags and no time; an unknown system.
    writeBits(0x088b1f, 32);
    writeBits(<u64>0xff << 40, 48);
    crc = -1;
    size = 0;
  }
  crc = updateCrc32(crc, start, end);
  size += end - start;
  compress(start, end, isLast);
  if (isLast) {
    padToByte();
    writeBits(~crc, 32);
    writeBits(size, 32);
  }
  return to;
}

@inline
function shortSlot(at: usize, bits: u32): usize {
  return BY_SHORT + (hashOf(load<u64>(at), 5, bits) << 1);
}

@inline
function longSlot(at: usize, bits: u32): usize {
  return BY_LONG + (hashOf(load<u64>(at) + rotl<u64>(load<u64>(at, 4), 29), 8, bits) << 1);
}

@inline
function insert(at: usize, bits: u32): void {
  store<u16>(shortSlot(at, bits), at);
  store<u16>(longSlot(at, bits), at);
}

/** Puts `at` in the slot. Gives `length << 16 | 0xffff - distance` for the position that was there, so more is better. */
@inline
function tryMatch(slot: usize, at: usize, start: usize, limit: usize): u32 {
  const distance = (at - load<u16>(slot)) & 0xffff;
  store<u16>(slot, at);
  if (distance - 1 >= min(at - start, MAX_DISTANCE)) return 0;
  // `startOfMatch` may add 8 bytes.
  return ((endOfMatch(at, distance, min(at + MAX_MATCH - 8, limit)) - at) << 16) | (0xffff - distance);
}

function compress(start: usize, end: usize, isLast: bool): void {
  const bits = hashBitsFor(end - start, MAX_HASH_BITS);
  memory.fill(BY_SHORT, 0, 2 << bits);
  memory.fill(BY_LONG, 0, 2 << bits);
  // No hash may read beyond the input.
  const limit = end - 16;
  let blockStart = start;
  let anchor = start;
  let count: usize = 0;
  for (let at = start; at + MIN_MATCH < limit; ) {
    let match = max(tryMatch(shortSlot(at, bits), at, start, limit), tryMatch(longSlot(at, bits), at, start, limit));
    if (match >> 16 < MIN_MATCH) {
      // The stride grows, so that incompressible data is skipped quickly.
      at += 1 + ((at - anchor) >> 7);
      continue;
    }
    const next = tryMatch(longSlot(at + 1, bits), at + 1, start, limit);
    const isNextLonger = next >> 16 > match >> 16;
    at += <usize>isNextLonger;
    match = select(next, match, isNextLonger);

    const distance = 0xffff - (match & 0xffff);
    const stop = at + (match >> 16);
    at = startOfMatch(at, at - distance, anchor, start);
    setSequence(count++, at - anchor, stop - at, distance);
    // Later matches mostly begin near the ends of this one.
    for (let step: usize = 1; step <= 3; step++) insert(at + step, bits);
    for (let step: usize = 3; step > 0; step--) insert(stop - step, bits);
    at = anchor = stop;
    if (count < MAX_SEQUENCES) continue;
    writeBlock(blockStart, anchor, count, false);
    blockStart = anchor;
    count = 0;
  }
  writeBlock(blockStart, end, count, isLast);
}
