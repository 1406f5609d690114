// A block's literals and their Huffman code (RFC 8878, 3.1.1.3.1 and 4.2).
import { bitsAt, check, lowBits } from "../common";
import { accuracy, baseValue, describeSymbol, nextState, readTable, STATE_BYTES, stateBits, topOfStream } from "./fse";

export const MAX_BLOCK_BYTES: usize = 128 * 1024;
/** Kept out of the static data, which must stay within 64 KiB. */
export const BUFFER: usize = 64 * 1024;

const RAW: u32 = 0;
const RLE: u32 = 1;
const WITH_NEW_CODE: u32 = 2;
const MAX_CODE_BITS: u32 = 11;

/** Indexed by the next `codeBits` bits. An entry is `symbol << 8 | code length`. */
const TABLE = memory.data((2 << MAX_CODE_BITS) + 16, 16);
const WEIGHTS = memory.data(256 + 2);
const WEIGHT_STATES = memory.data(64 * STATE_BYTES, 16);
const WEIGHT_SYMBOLS = memory.data((MAX_CODE_BITS + 1) * STATE_BYTES, 16);
/** A row of symbols for each weight, and how long each row is. */
const ROWS = memory.data(16 * 256);
const ROW_LENGTHS = memory.data(16 * 2, 16);

for (let weight: u32 = 0; weight <= MAX_CODE_BITS; weight++) describeSymbol(WEIGHT_SYMBOLS, weight, weight, 0);

/** 0 until the frame has defined a Huffman code. */
let codeBits: u32 = 0;
export let literalsStart: usize = 0;
export let literalsEnd: usize = 0;

export function forgetCode(): void {
  codeBits = 0;
}

/** Sets `literalsStart` and `literalsEnd`, and returns the end of the section. */
export function readLiterals(at: usize, end: usize): usize {
  const header = load<u64>(at);
  const type = <u32>header & 3;
  const format = (<u32>header >> 2) & 3;
  let count: usize;
  let size: usize;
  if (type <= RLE) {
    count = format & 1 ? lowBits(header >> 4, format == 1 ? 12 : 20) : lowBits(header >> 3, 5);
    at += format & 1 ? 2 + (format >> 1) : 1;
    size = type == RLE ? 1 : count;
  } else {
    const headerBytes = max<u32>(3, format + 2);
    const width = headerBytes * 4 - 2;
    count = lowBits(header >> 4, width);
    size = lowBits(header >> (4 + width), width);
    at += headerBytes;
  }
  check(count <= MAX_BLOCK_BYTES && at + size <= end);
  end = at + size;
  literalsStart = type == RAW ? at : BUFFER;
  literalsEnd = literalsStart + count;

  if (type == RLE) {
    memory.fill(BUFFER, load<u8>(at), count);
  } else if (type != RAW) {
    if (type == WITH_NEW_CODE) at = readCode(at, end);
    check(codeBits != 0 && count != 0);
    if (format == 0) finishStream(topOfStream(at, end), at, BUFFER, literalsEnd);
    else decodeFourStreams(at, end, count);
  }
  return end;
}

function readCode(at: usize, end: usize): usize {
  const header = <u32>load<u8>(at++);
  let count = header - 127;
  const next = at + (header < 128 ? header : (count + 1) >> 1);
  check(next <= end);
  if (header < 128) {
    count = decodeWeights(at, next);
  } else {
    for (let index: u32 = 0; index < count; index++) {
      store<u8>(index, (<u32>load<u8>(at + (index >> 1)) >> (index & 1 ? 0 : 4)) & 15, WEIGHTS);
    }
  }
  buildCode(count);
  return next;
}

/** Decodes with two alternating FSE states until the bits run out. Returns the number of weights. */
function decodeWeights(at: usize, end: usize): u32 {
  at = readTable(at, end, WEIGHT_STATES, WEIGHT_SYMBOLS, 6, MAX_CODE_BITS);
  const bottom = <u32>at << 3;
  let bit = topOfStream(at, end) - 2 * accuracy;
  check(bit >= bottom);
  let state = WEIGHT_STATES + lowBits(bitsAt(bit + accuracy), accuracy) * STATE_BYTES;
  let other = WEIGHT_STATES + lowBits(bitsAt(bit), accuracy) * STATE_BYTES;
  let count: u32 = 0;
  while (bit >= bottom) {
    check(count < 254);
    store<u8>(count++, baseValue(state), WEIGHTS);
    bit -= stateBits(state);
    const next = nextState(state, bitsAt(bit));
    state = other;
    other = next;
  }
  store<u8>(count, baseValue(state), WEIGHTS);
  return count + 1;
}

@inline
function addToRow(weight: u32, symbol: u32): void {
  const length = <u32>load<u16>(weight << 1, ROW_LENGTHS);
  store<u16>(weight << 1, length + 1, ROW_LENGTHS);
  store<u8>((weight << 8) + length, symbol, ROWS);
}

function buildCode(count: u32): void {
  memory.fill(ROW_LENGTHS, 0, 16 * 2);
  let total: u32 = 0;
  for (let symbol: u32 = 0; symbol < count; symbol++) {
    const weight = <u32>load<u8>(symbol, WEIGHTS);
    addToRow(weight, symbol);
    total += (1 << weight) >> 1;
  }
  // The last symbol's weight is not given: it makes the total a power of two.
  const bits: u32 = 32 - clz(total);
  const rest = (1 << bits) - total;
  check(total != 0 && bits <= MAX_CODE_BITS && popcnt(rest) == 1);
  addToRow(32 - clz(rest), count);
  check(load<u16>(ROW_LENGTHS + 2) != 0);
  codeBits = bits;

  // The table is filled in order, so a wide store may overshoot: the next store overwrites the excess.
  let to = TABLE;
  for (let weight: u32 = 1; weight <= bits; weight++) {
    for (let index: u32 = 0; index < load<u16>(weight << 1, ROW_LENGTHS); index++) {
      const symbol = <u32>load<u8>((weight << 8) + index, ROWS);
      const entries = i16x8.splat(<i16>((symbol << 8) | (bits + 1 - weight)));
      const stop = to + (1 << weight);
      for (; to < stop; to += 16) v128.store(to, entries);
      to = stop;
    }
  }
}

/** At least the 56 bits below `bit`, at the top of the word. */
@inline
function bitsBelow(bit: u32): u64 {
  return load<u64>((bit >> 3) - 7) << (8 - (bit & 7));
}

@inline
function entryFor(bits: u64, shift: u64): u32 {
  return load<u16>(<usize>(bits >> shift) << 1, TABLE);
}

/** Five codes fit in one load. A shift uses only the low six bits of its count, so an entry needs no mask. */
@inline
function decodeFive(bit: u32, to: usize, shift: u64): u32 {
  let bits = bitsBelow(bit);
  const a = entryFor(bits, shift);
  const b = entryFor((bits <<= a), shift);
  const c = entryFor((bits <<= b), shift);
  const d = entryFor((bits <<= c), shift);
  const e = entryFor(bits << d, shift);
  store<u8>(to, a >> 8);
  store<u8>(to, b >> 8, 1);
  store<u8>(to, c >> 8, 2);
  store<u8>(to, d >> 8, 3);
  store<u8>(to, e >> 8, 4);
  return bit - ((a + b + c + d + e) & 0xff);
}

/** Each code depends on the one before it, so the streams are interleaved to let the processor overlap them. */
function decodeFourStreams(at: usize, end: usize, count: usize): void {
  const start1 = at + 6;
  const start2 = start1 + load<u16>(at);
  const start3 = start2 + load<u16>(at, 2);
  const start4 = start3 + load<u16>(at, 4);
  check(start4 < end && count >= 6);
  let bit1 = topOfStream(start1, start2);
  let bit2 = topOfStream(start2, start3);
  let bit3 = topOfStream(start3, start4);
  let bit4 = topOfStream(start4, end);
  const quarter = (count + 3) >> 2;
  const shift = <u64>(64 - codeBits);
  let to = BUFFER;
  for (const stop = BUFFER + count - 3 * quarter; to + 5 <= stop; to += 5) {
    bit1 = decodeFive(bit1, to, shift);
    bit2 = decodeFive(bit2, to + quarter, shift);
    bit3 = decodeFive(bit3, to + 2 * quarter, shift);
    bit4 = decodeFive(bit4, to + 3 * quarter, shift);
  }
  finishStream(bit1, start1, to, BUFFER + quarter);
  finishStream(bit2, start2, to + quarter, BUFFER + 2 * quarter);
  finishStream(bit3, start3, to + 2 * quarter, BUFFER + 3 * quarter);
  finishStream(bit4, start4, to + 3 * quarter, BUFFER + count);
}

/** A stream that is too short reads the bytes before its start. That is detected and rejected here. */
function finishStream(bit: u32, start: usize, to: usize, stop: usize): void {
  for (; to < stop; to++) {
    const entry = entryFor(bitsBelow(bit), 64 - codeBits);
    store<u8>(to, entry >> 8);
    bit -= entry & 0xff;
  }
  check(bit == <u32>start << 3);
}
