// The block compressors of LZ4 and snappy. They find matches in the same way, and differ in how they write them. Each
// export reads a block of at most 64 KiB from `start` to `end`, writes from `to` on, and returns the end of what it wrote.
// Writes may overshoot that by up to 64 bytes.
import { copyLiterals } from "./common";
import { endOfMatch, hashBitsFor, hashOf, startOfMatch } from "./matches";

export { free } from "./common";

const MIN_MATCH: usize = 4;
// LZ4's decoders copy by words, and rely on these two margins at the end of a block.
const LAST_LITERALS: usize = 5;
const LAST_MATCH_START: usize = 12;
const MAX_HASH_BITS: u32 = 14;
/** The last position of each hash in the block. */
const LAST_SEEN = memory.data(2 << MAX_HASH_BITS, 16);

export function lz4(start: usize, end: usize, to: usize): usize {
  return compress(start, end, to, false);
}

export function snappy(start: usize, end: usize, to: usize): usize {
  let length = end - start;
  for (; length > 0x7f; length >>= 7) store<u8>(to++, length | 0x80);
  store<u8>(to++, length);
  return compress(start, end, to, true);
}

/** Of the low five bytes. Shorter matches save little, and each costs a mispredicted branch. */
@inline
function slotOf(word: u64, bits: u32): usize {
  return hashOf(word, 5, bits) << 1;
}

/** Greedy, with one table. */
@inline
function compress(start: usize, end: usize, to: usize, isSnappy: bool): usize {
  const bits = hashBitsFor(end - start, MAX_HASH_BITS);
  memory.fill(LAST_SEEN, 0, 2 << bits);
  let anchor = start;
  for (let at = start + 1; at + LAST_MATCH_START < end; ) {
    // Two positions at a time, so that the processor can overlap their look-ups.
    const word = load<u64>(at);
    const first = slotOf(word, bits);
    const second = slotOf(word >> 8, bits);
    let earlier = start + load<u16>(first, LAST_SEEN);
    const other = start + load<u16>(second, LAST_SEEN);
    store<u16>(first, at - start, LAST_SEEN);
    store<u16>(second, at + 1 - start, LAST_SEEN);
    if (load<u32>(earlier) != <u32>word) {
      if (load<u32>(other) != <u32>(word >> 8)) {
        // The stride grows, so that incompressible data is skipped quickly.
        at += 2 + ((at - anchor) >> 6);
        continue;
      }
      earlier = other;
      at++;
    }

    const distance = at - earlier;
    const stop = endOfMatch(at + MIN_MATCH, distance, end - LAST_LITERALS);
    at = startOfMatch(at, earlier, anchor, start);
    if (isSnappy) to = snappyCopy(snappyLiteral(to, anchor, at - anchor), distance, stop - at);
    else to = lz4Match(lz4Literals(to, anchor, at - anchor, stop - at - MIN_MATCH), distance, stop - at - MIN_MATCH);
    store<u16>(slotOf(load<u64>(stop - 2), bits), stop - 2 - start, LAST_SEEN);
    at = anchor = stop;
  }
  return isSnappy ? snappyLiteral(to, anchor, end - anchor) : lz4Literals(to, anchor, end - anchor, 0);
}

/** With the token, which has the first four bits of both lengths. */
@inline
function lz4Literals(to: usize, from: usize, length: usize, match: usize): usize {
  store<u8>(to, (min(length, 15) << 4) | min(match, 15));
  to = lz4Length(to + 1, length);
  copyLiterals(to, from, length);
  return to + length;
}

@inline
function lz4Match(to: usize, distance: usize, match: usize): usize {
  store<u16>(to, distance);
  return lz4Length(to + 2, match);
}

/** The part of a length that does not fit in the token. Whether there is one is hard to predict, so that is no branch. */
@inline
function lz4Length(to: usize, length: usize): usize {
  for (; length >= 15 + 255; length -= 255) store<u8>(to++, 255);
  store<u8>(to, length - 15);
  return to + <usize>(length >= 15);
}

/** Writes nothing if `length` is 0. */
@inline
function snappyLiteral(to: usize, from: usize, length: usize): usize {
  if (length <= 60) {
    store<u8>(to, (length - 1) << 2);
    to += <usize>(length != 0);
  } else {
    const isWide = <usize>(length > 256);
    store<u32>(to, ((length - 1) << 8) | ((60 + isWide) << 2));
    to += 2 + isWide;
  }
  copyLiterals(to, from, length);
  return to + length;
}

@inline
function snappyCopy(to: usize, distance: usize, length: usize): usize {
  // One copy has at most 64 bytes. Pieces of 60 leave at least 4 for the last, as its short form needs.
  for (; length > 64; length -= 60, to += 3) store<u32>(to, (distance << 8) | (59 << 2) | 2);
  const isShort = <usize>(length < 12) & <usize>(distance < 2048);
  const short = ((distance >> 8) << 5) | ((length - 4) << 2) | 1;
  store<u32>(to, (distance << 8) | select(short, ((length - 1) << 2) | 2, isShort));
  return to + 3 - isShort;
}
