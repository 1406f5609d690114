// RFC 1952 and 1951. node:zlib spends longer on setting up a call than this does on a batch of a few kilobytes.
import { bitsAt, check, checkRoom, copyMatch, lowBits } from "./common";
import { buildTables, updateCrc32 } from "./crc";

export { free, full } from "./common";

/** The magic number, the method, and no flags: Kafka's clients write no name or comment. */
const PLAIN_HEADER: u32 = 0x00088b1f;
const HEADER_BYTES: usize = 10;
const TRAILER_BYTES: usize = 8;
const MAX_CODE_BITS: u32 = 15;

// An entry is `value << 16 | flags | the code's bits << 8 | those and the extra bits after it`.
const LITERAL: u32 = 0x2000;
const END_OF_BLOCK: u32 = 0x4000;
const INVALID: u32 = 0x8000;

// A Huffman code has three parts. First, a table indexed by the next few bits, in which 0 means a longer code. Then,
// for finding longer codes, the number of codes of each length, and their entries in order. The tables are small
// because every batch builds its own.
const LITERAL_TABLE_BITS: u32 = 10;
const DISTANCE_TABLE_BITS: u32 = 8;
const LENGTH_TABLE_BITS: u32 = 7;
const COUNTS: usize = 4 << LITERAL_TABLE_BITS;
const SORTED: usize = COUNTS + 16 * 4;
const LITERAL_CODE = memory.data(<i32>SORTED + 288 * 4, 16);
const DISTANCE_CODE = memory.data(<i32>SORTED + 32 * 4, 16);

/** For each symbol, its table entry without the code length. */
const LITERAL_SYMBOLS = memory.data(288 * 4, 4);
const DISTANCE_SYMBOLS = memory.data(32 * 4, 4);
/** The code lengths, with room for a repeat run that starts at the last one. */
const LENGTHS = memory.data(320 + 138);
const NEXT_PLACES = memory.data(16 * 4, 4);
const LENGTH_ORDER = memory.data<u8>([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]);

buildTables(0xedb88320);
describeSymbols();

function describeSymbols(): void {
  for (let byte: u32 = 0; byte < 256; byte++) store<u32>(byte << 2, (byte << 16) | LITERAL, LITERAL_SYMBOLS);
  store<u32>(LITERAL_SYMBOLS + 256 * 4, END_OF_BLOCK);
  describeRanges(LITERAL_SYMBOLS + 257 * 4, 28, 3, 2);
  store<u32>(LITERAL_SYMBOLS + 285 * 4, 258 << 16);
  store<u32>(LITERAL_SYMBOLS + 286 * 4, INVALID);
  store<u32>(LITERAL_SYMBOLS + 287 * 4, INVALID);
  // Distances 30 and 31 are invalid, and are left at 0, which no match may have.
  describeRanges(DISTANCE_SYMBOLS, 30, 1, 1);
}

/** Symbols come in groups of `1 << groupBits`, and each group after the second takes one more extra bit. */
function describeRanges(symbols: usize, count: i32, value: u32, groupBits: i32): void {
  for (let symbol = 0; symbol < count; symbol++) {
    const extraBits = <u32>max(0, (symbol >> groupBits) - 1);
    store<u32>(symbols + (symbol << 2), (value << 16) | extraBits);
    value += 1 << extraBits;
  }
}

/** One member, with nothing after it. */
export function decode(at: usize, end: usize, output: usize, limit: usize): usize {
  check(end - at > HEADER_BYTES + TRAILER_BYTES && load<u32>(at) == PLAIN_HEADER);
  end -= TRAILER_BYTES;
  position = <u32>(at + HEADER_BYTES) << 3;
  let to = output;
  for (let last: u32 = 0; !last; ) {
    last = read(1);
    const type = read(2);
    if (type == 0) {
      position = (position + 7) & ~7;
      const length = read(16);
      check((length ^ read(16)) == 0xffff && (position >> 3) + length <= end);
      checkRoom(length <= limit - to);
      memory.copy(to, position >> 3, length);
      position += length << 3;
      to += length;
    } else {
      check(type != 3);
      if (type == 1) useFixedCodes();
      else readCodes(end);
      to = decodeBlock(<u32>end << 3, output, to, limit);
    }
  }
  check((position + 7) >> 3 == end && load<u32>(end, 4) == to - output);
  check(load<u32>(end) == ~updateCrc32(~0, output, to));
  return to;
}

let position: u32 = 0;

function read(count: u32): u32 {
  position += count;
  return lowBits(bitsAt(position - count), count);
}

/** A block with fixed codes can be just ten bits long, so do not rebuild the tables for each such block. */
let hasFixedCodes = false;

function useFixedCodes(): void {
  if (hasFixedCodes) return;
  hasFixedCodes = true;
  memory.fill(LENGTHS, 8, 288);
  memory.fill(LENGTHS + 144, 9, 112);
  memory.fill(LENGTHS + 256, 7, 24);
  memory.fill(LENGTHS + 288, 5, 32);
  buildCodes(288, 32);
}

function readCodes(end: usize): void {
  hasFixedCodes = false;
  const literals = read(5) + 257;
  const distances = read(5) + 1;
  const given = read(4) + 4;
  check(literals <= 286 && distances <= 30);
  for (let index: u32 = 0; index < 19; index++) {
    store<u8>(load<u8>(index, LENGTH_ORDER), index < given ? read(3) : 0, LENGTHS);
  }
  // The code-length code is built in the distance code's memory. It reuses the literal entries, whose values are the
  // symbol numbers.
  check(buildCode(DISTANCE_CODE, LENGTH_TABLE_BITS, LENGTHS, 19, LITERAL_SYMBOLS));

  let count: u32 = 0;
  while (count < literals + distances) {
    check(position >> 3 < end);
    const entry = load<u32>(lowBits(bitsAt(position), LENGTH_TABLE_BITS) << 2, DISTANCE_CODE);
    position += entry & 0xff;
    let length = entry >> 16;
    let times: u32 = 1;
    if (length == 16) {
      check(count > 0);
      length = load<u8>(count - 1, LENGTHS);
      times = 3 + read(2);
    } else if (length > 16) {
      times = length == 17 ? 3 + read(3) : 11 + read(7);
      length = 0;
    }
    do store<u8>(count++, length, LENGTHS);
    while (--times);
  }
  check(count == literals + distances);
  buildCodes(literals, distances);
}

function buildCodes(literals: u32, distances: u32): void {
  buildCode(LITERAL_CODE, LITERAL_TABLE_BITS, LENGTHS, literals, LITERAL_SYMBOLS);
  buildCode(DISTANCE_CODE, DISTANCE_TABLE_BITS, LENGTHS + literals, distances, DISTANCE_SYMBOLS);
}

/** Returns whether the code is complete. As in zlib, an incomplete code must be empty or be a single one-bit code. */
function buildCode(code: usize, tableBits: u32, lengths: usize, count: u32, symbols: usize): bool {
  memory.fill(code + COUNTS, 0, 16 * 4);
  for (let symbol: u32 = 0; symbol < count; symbol++) {
    const counter = code + (<usize>load<u8>(lengths + symbol) << 2);
    store<u32>(counter, load<u32>(counter, COUNTS) + 1, COUNTS);
  }
  let unused = 1;
  let used: u32 = 0;
  for (let length: u32 = 1; length <= MAX_CODE_BITS; length++) {
    const codes = load<u32>(code + (length << 2), COUNTS);
    store<u32>(length << 2, code + (used << 2), NEXT_PLACES);
    used += codes;
    unused = 2 * unused - codes;
  }
  check(unused == 0 || (used <= 1 && used == load<u32>(code + 4, COUNTS)));
  for (let symbol: u32 = 0; symbol < count; symbol++) {
    const length = <u32>load<u8>(lengths + symbol);
    if (length == 0) continue;
    const place = load<u32>(length << 2, NEXT_PLACES);
    store<u32>(length << 2, place + 4, NEXT_PLACES);
    store<u32>(place, load<u32>(symbols + (symbol << 2)) + length * 0x101, SORTED);
  }

  // The table for n bits is two copies of that for n - 1, and the codes of n bits. The stream has codes reversed.
  store<u32>(code, 0);
  let next = code;
  let reversed: u32 = 0;
  for (let length: u32 = 1; length <= tableBits; length++) {
    const half = <usize>2 << length;
    for (let done: usize = 0; done < half; done += 16) v128.store(code + half + done, v128.load(code + done));
    for (let left = load<u32>(code + (length << 2), COUNTS); left; left--) {
      store<u32>(code + (reversed << 2), load<u32>(next, SORTED));
      next += 4;
      const highestZero = <u32>0x80000000 >> clz(reversed ^ ((1 << length) - 1));
      reversed = (reversed & (highestZero - 1)) | highestZero;
    }
  }
  return unused == 0;
}

function findLongCode(code: usize, bits: u64): u32 {
  let rank: u32 = 0;
  let shorter: u32 = 0;
  for (let length: u32 = 1; length <= MAX_CODE_BITS; length++) {
    const codes = load<u32>(code + (length << 2), COUNTS);
    rank = (rank << 1) | (<u32>bits & 1);
    if (rank < codes) return load<u32>(code + ((shorter + rank) << 2), SORTED);
    rank -= codes;
    shorter += codes;
    bits >>= 1;
  }
  return unreachable();
}

@inline
function literalEntry(bits: u64): u32 {
  return load<u32>(lowBits(bits, LITERAL_TABLE_BITS) << 2, LITERAL_CODE);
}

@inline
function valueOf(entry: u32, bits: u64): usize {
  return (entry >> 16) + (lowBits(bits, entry) >> (entry >> 8));
}

/**
 * The next entry is looked up from the bits left over, so it does not wait for the next load. A shift uses only the low
 * bits of its count, so an entry can be used as a shift count without a mask.
 */
function decodeBlock(endBit: u32, output: usize, to: usize, limit: usize): usize {
  let bit = position;
  let entry = literalEntry(bitsAt(bit));
  while (true) {
    // The inner loop calls nothing, or its variables would be kept on the stack.
    while (true) {
      check(bit <= endBit);
      let bits = bitsAt(bit);
      if (entry & LITERAL) {
        checkRoom(to < limit);
        store<u8>(to++, entry >> 16);
        bit += entry & 0xff;
        entry = literalEntry(bits >> entry);
        continue;
      }
      if (entry < 0x10000) break;
      const length = valueOf(entry, bits);
      bit += entry & 0xff;
      bits >>= entry;
      entry = load<u32>(lowBits(bits, DISTANCE_TABLE_BITS) << 2, DISTANCE_CODE);
      if (entry == 0) {
        bits = bitsAt(bit);
        entry = inline.always(findLongCode(DISTANCE_CODE, bits));
      }
      const distance = valueOf(entry, bits);
      bit += entry & 0xff;
      entry = literalEntry(bits >> entry);
      check(distance - 1 < to - output);
      checkRoom(to + length <= limit);
      copyMatch(to, distance, length);
      to += length;
    }
    if (entry != 0) break;
    entry = findLongCode(LITERAL_CODE, bitsAt(bit));
  }
  check((entry & END_OF_BLOCK) != 0);
  position = bit + (entry & 0xff);
  return to;
}
