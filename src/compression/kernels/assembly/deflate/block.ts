// One block with codes of its own (RFC 1951, 3.2.5 and 3.2.7).
import { lowBits } from "../common";
import { buildCode, codeOf, countSymbol, lengthOf } from "./huffman";

export const MIN_MATCH: usize = 4;
/** 258 has a symbol of its own, which would be a special case. */
export const MAX_MATCH: usize = 257;
export const MAX_DISTANCE: usize = 32 * 1024;
export const MAX_SEQUENCES: usize = 6000;

const END_OF_BLOCK: u32 = 256;
const LITERAL_SYMBOLS: u32 = 286;
const DISTANCE_SYMBOLS: u32 = 30;
const LENGTH_SYMBOLS: u32 = 19;
const FEW_ZEROS: u32 = 17;
const MANY_ZEROS: u32 = 18;

/** The header lists the lengths of both as one run, so they are neighbours. */
const LITERALS = memory.data(4 * (LITERAL_SYMBOLS + DISTANCE_SYMBOLS), 16);
const DISTANCES = LITERALS + 4 * LITERAL_SYMBOLS;
const LENGTHS = memory.data(4 * LENGTH_SYMBOLS, 16);
const LENGTH_ORDER = memory.data<u8>([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]);
/** Each has the number of its literals in four bytes, then its match's length less 3, and its distance less 1. */
const SEQUENCES = memory.data(8 * <i32>MAX_SEQUENCES, 16);

/** The output is whole up to `to`. Then come `pendingCount` bits, which are fewer than 8 between calls. */
export let to: usize = 0;
let pending: u64 = 0;
let pendingCount: u32 = 0;

export function writeAt(address: usize, isNewStream: bool): void {
  to = address;
  if (isNewStream) pending = pendingCount = 0;
}

export function writeBits(bits: u64, count: u32): void {
  pending |= bits << pendingCount;
  pendingCount += count;
  store<u64>(to, pending);
  to += pendingCount >> 3;
  pending >>= pendingCount & ~7;
  pendingCount &= 7;
}

export function padToByte(): void {
  writeBits(0, -pendingCount & 7);
}

@inline
export function setSequence(index: usize, literals: usize, match: usize, distance: usize): void {
  store<u32>(index << 3, literals, SEQUENCES);
  store<u32>(index << 3, (match - 3) | ((distance - 1) << 16), SEQUENCES + 4);
}

// A symbol stands for the top three bits of a length, or the top two of a distance. The others follow it as they are.

@inline
function extraBitsOf(value: u32, topBits: u32): u32 {
  return 32 - topBits - clz(value | (1 << (topBits - 1)));
}

@inline
function symbolOf(value: u32, topBits: u32): u32 {
  const extra = extraBitsOf(value, topBits);
  return (extra << (topBits - 1)) + (value >> extra);
}

/** The input from `start` to `end` is `count` sequences, and then literals. */
export function writeBlock(start: usize, end: usize, count: usize, isLast: bool): void {
  memory.fill(LITERALS, 0, 4 * (LITERAL_SYMBOLS + DISTANCE_SYMBOLS));
  let at = start;
  for (let sequence = SEQUENCES; sequence < SEQUENCES + (count << 3); sequence += 8) {
    for (const stop = at + load<u32>(sequence); at < stop; at++) countSymbol(LITERALS, load<u8>(at));
    countSymbol(LITERALS, END_OF_BLOCK + 1 + symbolOf(load<u16>(sequence, 4), 3));
    countSymbol(DISTANCES, symbolOf(load<u16>(sequence, 6), 2));
    at += <usize>load<u16>(sequence, 4) + 3;
  }
  for (; at < end; at++) countSymbol(LITERALS, load<u8>(at));
  countSymbol(LITERALS, END_OF_BLOCK);
  buildCode(LITERALS, LITERAL_SYMBOLS, 15);
  buildCode(DISTANCES, DISTANCE_SYMBOLS, 15);
  writeHeader(isLast);

  for (at = writeSequences(start, count); at < end; at++) writeSymbol(LITERALS, load<u8>(at));
  writeSymbol(LITERALS, END_OF_BLOCK);
}

function writeSymbol(table: usize, symbol: u32): void {
  writeBits(codeOf(table, symbol), lengthOf(table, symbol));
}

function writeHeader(isLast: bool): void {
  memory.fill(LENGTHS, 0, 4 * LENGTH_SYMBOLS);
  listLengths(false);
  buildCode(LENGTHS, LENGTH_SYMBOLS, 7);
  writeBits(0b100 | <u32>isLast, 3);
  writeBits((LITERAL_SYMBOLS - 257) | ((DISTANCE_SYMBOLS - 1) << 5) | ((LENGTH_SYMBOLS - 4) << 10), 14);
  for (let at: u32 = 0; at < LENGTH_SYMBOLS; at++) writeBits(lengthOf(LENGTHS, load<u8>(at, LENGTH_ORDER)), 3);
  listLengths(true);
}

/** Counts the symbols that describe the two codes, or writes them. */
function listLengths(writes: bool): void {
  const symbols = LITERAL_SYMBOLS + DISTANCE_SYMBOLS;
  for (let at: u32 = 0; at < symbols; ) {
    let zeros: u32 = 0;
    while (at + zeros < symbols && zeros < 138 && lengthOf(LITERALS, at + zeros) == 0) zeros++;
    const symbol = zeros >= 11 ? MANY_ZEROS : zeros >= 3 ? FEW_ZEROS : lengthOf(LITERALS, at);
    at += zeros >= 3 ? zeros : 1;
    if (!writes) {
      countSymbol(LENGTHS, symbol);
      continue;
    }
    writeSymbol(LENGTHS, symbol);
    if (symbol == FEW_ZEROS) writeBits(zeros - 3, 3);
    if (symbol == MANY_ZEROS) writeBits(zeros - 11, 7);
  }
}

/** The hot loop. It is `writeBits` with its state in registers. Gives the end of the input that it has written. */
function writeSequences(at: usize, count: usize): usize {
  let out = to;
  let bits = pending;
  let bitCount = pendingCount;
  for (let sequence = SEQUENCES, last = SEQUENCES + (count << 3); sequence < last; sequence += 8) {
    for (const stop = at + load<u32>(sequence); at < stop; at++) {
      const literal = <usize>load<u8>(at);
      bits |= codeOf(LITERALS, literal) << bitCount;
      bitCount += lengthOf(LITERALS, literal);
      store<u64>(out, bits);
      out += bitCount >> 3;
      bits >>= bitCount & ~7;
      bitCount &= 7;
    }
    // A match takes at most 48 bits.
    const length = <u32>load<u16>(sequence, 4);
    const distance = <u32>load<u16>(sequence, 6);
    const lengthSymbol = END_OF_BLOCK + 1 + symbolOf(length, 3);
    const distanceSymbol = symbolOf(distance, 2);
    bits |= codeOf(LITERALS, lengthSymbol) << bitCount;
    bitCount += lengthOf(LITERALS, lengthSymbol);
    bits |= (<u64>lowBits(length, extraBitsOf(length, 3))) << bitCount;
    bitCount += extraBitsOf(length, 3);
    bits |= codeOf(DISTANCES, distanceSymbol) << bitCount;
    bitCount += lengthOf(DISTANCES, distanceSymbol);
    bits |= (<u64>lowBits(distance, extraBitsOf(distance, 2))) << bitCount;
    bitCount += extraBitsOf(distance, 2);
    store<u64>(out, bits);
    out += bitCount >> 3;
    bits >>= bitCount & ~7;
    bitCount &= 7;
    at += length + 3;
  }
  to = out;
  pending = bits;
  pendingCount = bitCount;
  return at;
}
