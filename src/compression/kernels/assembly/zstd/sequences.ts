// A block's sequences (RFC 8878, 3.1.1.3.2), each of which copies some literals and then a match.
import { bitsAt, check, checkRoom, copyLiterals, copyMatch, lowBits } from "../common";
import {
  accuracy,
  buildTable,
  describeSymbol,
  extraBits,
  nextState,
  readTable,
  NORMALIZED_COUNTS,
  setState,
  STATE_BYTES,
  stateBits,
  topOfStream,
  valueOf,
} from "./fse";
import { literalsEnd, literalsStart } from "./literals";

const PREDEFINED: u32 = 0;
const RLE: u32 = 1;
const DESCRIBED: u32 = 2;
const NO_TABLE: u32 = 0xff;
/** The same limit as in the JavaScript decoder. It lets the extra bits of a sequence fit in one load. */
const MAX_OFFSET_BITS: u32 = 25;

// Each of a sequence's three numbers has a table of states, then what its symbols stand for, then the table's accuracy.
const SYMBOLS: usize = 512 * STATE_BYTES;
const ACCURACY: usize = SYMBOLS + 53 * STATE_BYTES;
const LITERAL_LENGTH = memory.data(<i32>ACCURACY + 1, 16);
const OFFSET = memory.data(<i32>ACCURACY + 1, 16);
const MATCH_LENGTH = memory.data(<i32>ACCURACY + 1, 16);

// The predefined tables, as in `NORMALIZED_COUNTS`.
const LITERAL_COUNTS = memory.data<u8>([
  5, 4, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 3, 2, 2, 2, 2, 2, 0, 0, 0, 0,
]);
const OFFSET_COUNTS = memory.data<u8>([
  2, 2, 2, 2, 2, 2, 3, 3, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 0, 0, 0, 0, 0,
]);
const MATCH_COUNTS = memory.data<u8>([
  2, 5, 4, 3, 3, 3, 3, 3, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
  2, 2, 2, 2, 2, 2, 2, 0, 0, 0, 0, 0, 0, 0,
]);
// The extra bits of the lengths that have some.
const LITERAL_BITS = memory.data<u8>([1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]);
const MATCH_BITS = memory.data<u8>([1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]);

/** The three repeat offsets, and a candidate. They are in memory so that one can be picked by index. */
const RECENT_OFFSETS = memory.data(4 * 4, 4);

describeLengths(LITERAL_LENGTH, 0, 16, 36, LITERAL_BITS);
describeLengths(MATCH_LENGTH, 3, 32, 53, MATCH_BITS);
for (let bits: u32 = 0; bits < 32; bits++) {
  // An offset that is too wide gets a value that no output reaches.
  if (bits <= MAX_OFFSET_BITS) describeSymbol(OFFSET + SYMBOLS, bits, 1 << bits, bits);
  else describeSymbol(OFFSET + SYMBOLS, bits, 1 << 31, 0);
}

function describeLengths(field: usize, base: u32, exact: u32, count: u32, extras: usize): void {
  for (let symbol: u32 = 0; symbol < count; symbol++) {
    const extra: u32 = symbol < exact ? 0 : load<u8>(extras + symbol - exact);
    describeSymbol(field + SYMBOLS, symbol, base, extra);
    base += 1 << extra;
  }
}

export function forgetSequences(): void {
  store<u8>(LITERAL_LENGTH, NO_TABLE, ACCURACY);
  store<u8>(OFFSET, NO_TABLE, ACCURACY);
  store<u8>(MATCH_LENGTH, NO_TABLE, ACCURACY);
  store<u32>(RECENT_OFFSETS, 1);
  store<u32>(RECENT_OFFSETS, 4, 4);
  store<u32>(RECENT_OFFSETS, 8, 8);
}

/** Writes the block's output at `to`, and returns its end. Matches may reach back to `history`. */
export function decodeSequences(at: usize, end: usize, history: usize, to: usize, limit: usize): usize {
  let count = <u32>load<u8>(at++);
  if (count == 255) {
    count = 0x7f00 + <u32>load<u16>(at);
    at += 2;
  } else if (count >= 128) {
    count = ((count - 128) << 8) + load<u8>(at++);
    check(count != 0);
  }
  if (count == 0) {
    check(at == end);
    return copyLastLiterals(literalsStart, to, limit);
  }
  const modes = <u32>load<u8>(at++);
  check((modes & 3) == 0);
  at = selectTable(at, end, modes >> 6, LITERAL_LENGTH, LITERAL_COUNTS, 36);
  at = selectTable(at, end, (modes >> 4) & 3, OFFSET, OFFSET_COUNTS, 29);
  at = selectTable(at, end, (modes >> 2) & 3, MATCH_LENGTH, MATCH_COUNTS, 53);
  return execute(at, end, count, history, to, limit);
}

function selectTable(at: usize, end: usize, mode: u32, field: usize, counts: usize, count: u32): usize {
  const isOffset = field == OFFSET;
  const maxSymbol: u32 = isOffset ? 31 : count - 1;
  if (mode == PREDEFINED) {
    for (let symbol: u32 = 0; symbol < count; symbol++) store<u16>(symbol << 1, load<u8>(counts + symbol), NORMALIZED_COUNTS);
    buildTable(field, field + SYMBOLS, isOffset ? 5 : 6, count);
    store<u8>(field, accuracy, ACCURACY);
  } else if (mode == RLE) {
    const symbol = <u32>load<u8>(at++);
    check(symbol <= maxSymbol);
    setState(field, field + SYMBOLS, symbol, field, 0);
    store<u8>(field, 0, ACCURACY);
  } else if (mode == DESCRIBED) {
    at = readTable(at, end, field, field + SYMBOLS, isOffset ? 8 : 9, maxSymbol);
    store<u8>(field, accuracy, ACCURACY);
  }
  check(<u32>load<u8>(field, ACCURACY) != NO_TABLE);
  return at;
}

@inline
function firstState(field: usize, bit: u32): usize {
  return field + lowBits(bitsAt(bit), load<u8>(field, ACCURACY)) * STATE_BYTES;
}

/**
 * The states give every bit width in advance. So one load reads a sequence's extra bits and one reads its next states,
 * with no refill check. If the stream or the literals run out, it reads past them and rejects the block at the end.
 */
function execute(at: usize, end: usize, count: u32, history: usize, to: usize, limit: usize): usize {
  let bit = topOfStream(at, end);
  let literalState = firstState(LITERAL_LENGTH, (bit -= load<u8>(LITERAL_LENGTH, ACCURACY)));
  let offsetState = firstState(OFFSET, (bit -= load<u8>(OFFSET, ACCURACY)));
  let matchState = firstState(MATCH_LENGTH, (bit -= load<u8>(MATCH_LENGTH, ACCURACY)));
  let literal = literalsStart;
  do {
    bit -= extraBits(offsetState) + extraBits(matchState) + extraBits(literalState);
    let extras = bitsAt(bit);
    const literals = valueOf(literalState, extras);
    extras >>= extraBits(literalState);
    const match = valueOf(matchState, extras);
    extras >>= extraBits(matchState);
    const distance = resolveOffset(valueOf(offsetState, extras), literals);

    if (--count) {
      bit -= stateBits(literalState) + stateBits(matchState) + stateBits(offsetState);
      const forOffset = bitsAt(bit);
      const forMatch = forOffset >> stateBits(offsetState);
      literalState = nextState(literalState, forMatch >> stateBits(matchState));
      matchState = nextState(matchState, forMatch);
      offsetState = nextState(offsetState, forOffset);
    }

    checkRoom(to + literals + match <= limit);
    copyLiterals(to, literal, literals);
    to += literals;
    literal += literals;
    check(distance - 1 < to - history);
    copyMatch(to, distance, match);
    to += match;
  } while (count);
  check(bit == <u32>at << 3 && literal <= literalsEnd);
  return copyLastLiterals(literal, to, limit);
}

/**
 * Values 1 to 3 select a repeat offset, shifted by one if there are no literals. Branch-free, as it is hard to predict.
 */
@inline
function resolveOffset(value: u32, literals: u32): u32 {
  const latest = load<u32>(RECENT_OFFSETS);
  const second = load<u32>(RECENT_OFFSETS, 4);
  const choice = min<u32>(value - <u32>(literals != 0), 3);
  store<u32>(RECENT_OFFSETS, select(value - 3, latest - 1, value > 3), 12);
  const offset = load<u32>(choice << 2, RECENT_OFFSETS);
  store<u32>(RECENT_OFFSETS, select(second, load<u32>(RECENT_OFFSETS, 8), choice > 1), 8);
  store<u32>(RECENT_OFFSETS, select(latest, second, choice > 0), 4);
  store<u32>(RECENT_OFFSETS, offset);
  return offset;
}

function copyLastLiterals(from: usize, to: usize, limit: usize): usize {
  const length = literalsEnd - from;
  checkRoom(length <= limit - to);
  memory.copy(to, from, length);
  return to + length;
}
