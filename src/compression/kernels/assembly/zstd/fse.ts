// Finite state entropy (RFC 8878, 4.1).
import { bitsAt, check, lowBits } from "../common";

// A state is the address of 16 bytes that hold all that a decoder needs of it, so that no look-up waits for another:
//   0: the first of the next states   2: the bits that choose among them   4: their mask
//   8: the symbol's base value        3: the extra bits to add to it      12: their mask
// Masks are stored because making one takes V8 five instructions. The tables lie in the first 64 KiB of memory, so an
// address takes two bytes.
export const STATE_BYTES = 16;

@inline
export function stateBits(state: usize): u32 {
  return load<u8>(state, 2);
}

@inline
export function extraBits(state: usize): u32 {
  return load<u8>(state, 3);
}

@inline
export function baseValue(state: usize): u32 {
  return load<u32>(state, 8);
}

@inline
export function valueOf(state: usize, bits: u64): u32 {
  return baseValue(state) + (<u32>bits & load<u32>(state, 12));
}

@inline
export function nextState(state: usize, bits: u64): usize {
  return <usize>load<u16>(state) + (<u32>bits & load<u32>(state, 4)) * STATE_BYTES;
}

/** Sets what a symbol stands for, in the layout of a state. */
export function describeSymbol(symbols: usize, symbol: u32, base: u32, extra: u32): void {
  const at = symbols + symbol * STATE_BYTES;
  store<u8>(at, extra, 3);
  store<u32>(at, base, 8);
  store<u32>(at, (1 << extra) - 1, 12);
}

@inline
export function setState(state: usize, symbols: usize, symbol: u32, firstNext: usize, bits: u32): void {
  v128.store(state, v128.load(symbols + symbol * STATE_BYTES));
  store<u16>(state, firstNext);
  store<u8>(state, bits, 2);
  store<u32>(state, (1 << bits) - 1, 4);
}

/** A stream is read backwards, from below its highest bit that is set. */
export function topOfStream(start: usize, end: usize): u32 {
  check(start < end);
  const last = <u32>load<u8>(end - 1);
  check(last != 0);
  return (<u32>end << 3) + 23 - clz(last);
}

/** For each symbol, its number of states plus one. 0 marks a symbol whose probability is less than one state. */
export const NORMALIZED_COUNTS = memory.data(64 * 2, 2);
const RANKS = memory.data(64 * 2, 2);
const IN_ORDER = memory.data(512 + 16);
const SPREAD = memory.data(512);

/** The accuracy log of the table that was built last. */
export let accuracy: u32 = 0;

/** Reads a table description, and returns the address of its end. */
export function readTable(at: usize, end: usize, table: usize, symbols: usize, maxAccuracy: u32, maxSymbol: u32): usize {
  let bit = <u32>at << 3;
  const tableBits = lowBits(bitsAt(bit), 4) + 5;
  check(tableBits <= maxAccuracy);
  bit += 4;
  let count: u32 = 0;
  for (let left: u32 = 1 << tableBits; left > 0; ) {
    check(count <= maxSymbol);
    // Values run from 0 to left + 1, and the lowest values are encoded with one bit fewer.
    const width = 31 - clz(left + 1);
    const shortValues: u32 = (2 << width) - 2 - left;
    const bits = bitsAt(bit);
    const short = lowBits(bits, width);
    const isLong = short >= shortValues;
    const value = short + select((1 << width) - shortValues, 0, <u32>isLong & <u32>(bits >> width));
    bit += width + <u32>isLong;
    store<u16>(count++ << 1, value, NORMALIZED_COUNTS);
    left -= select(value - 1, 1, value);
    if (value != 1) continue;
    for (let zeros: u32 = 3; zeros == 3; bit += 2) {
      check(count <= maxSymbol);
      zeros = lowBits(bitsAt(bit), 2);
      store<u64>(count << 1, 0x0001000100010001, NORMALIZED_COUNTS);
      count += zeros;
    }
  }
  at = (bit + 7) >> 3;
  check(at <= end);
  buildTable(table, symbols, tableBits, count);
  return at;
}

/** Builds a table from `NORMALIZED_COUNTS`. Every batch builds three, so the loops avoid data-dependent branches. */
export function buildTable(table: usize, symbols: usize, tableBits: u32, count: u32): void {
  accuracy = tableBits;
  const size: u32 = 1 << tableBits;
  let common: u32 = 0;
  for (let symbol: u32 = 0; symbol < count; symbol++) {
    const normalized = <i32>load<u16>(symbol << 1, NORMALIZED_COUNTS) - 1;
    store<u16>(symbol << 1, abs(normalized), RANKS);
    let done = 0;
    do v128.store(common + done, i8x16.splat(<i8>symbol), IN_ORDER);
    while ((done += 16) < normalized);
    common += max(normalized, 0);
  }
  const step = (size >> 1) + (size >> 3) + 3;
  for (let left = size, slot: u32 = 0, next: u32 = 0; left; left--) {
    store<u8>(slot, load<u8>(next, IN_ORDER), SPREAD);
    next += <u32>(slot < common);
    slot = (slot + step) & (size - 1);
  }
  // The rare symbols take the last states.
  for (let symbol: u32 = 0, slot = size; slot > common; symbol++) {
    store<u8>(slot - 1, symbol, SPREAD);
    slot -= <u32>(load<u16>(symbol << 1, NORMALIZED_COUNTS) == 0);
  }
  const origin = table - size * STATE_BYTES;
  const leadingZeros = clz(size);
  for (let state: u32 = 0; state < size; state++) {
    const symbol = <u32>load<u8>(state, SPREAD);
    const rank = <u32>load<u16>(symbol << 1, RANKS);
    store<u16>(symbol << 1, rank + 1, RANKS);
    const bits = clz(rank) - leadingZeros;
    setState(table + state * STATE_BYTES, symbols, symbol, origin + (rank << bits) * STATE_BYTES, bits);
  }
}
