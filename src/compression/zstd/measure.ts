import { Cursor } from "../cursor.ts";
import { corrupt, tooLarge } from "../errors.ts";
import { BlockType, type Frame, forEachBlock, MAX_BLOCK_BYTES } from "./frame.ts";
import { bitsAt, buildTable, type FseTable, readTable } from "./fse.ts";

/** One of the three numbers of a sequence, and how it is coded (RFC 8878, 3.1.1.3.2). */
interface Field {
  maxAccuracy: number;
  maxSymbol: number;
  predefined: FseTable;
}

const times = (count: number, value: number): number[] => new Array<number>(count).fill(value);

const LITERAL_LENGTH: Field = {
  maxAccuracy: 9,
  maxSymbol: 35,
  predefined: buildTable(6, [4, 3, ...times(11, 2), 1, 1, 1, ...times(9, 2), 3, 2, ...times(5, 1), ...times(4, -1)]),
};
const OFFSET: Field = {
  maxAccuracy: 8,
  maxSymbol: 31,
  predefined: buildTable(5, [...times(6, 1), 2, 2, 2, ...times(15, 1), ...times(5, -1)]),
};
const MATCH_LENGTH: Field = {
  maxAccuracy: 9,
  maxSymbol: 52,
  predefined: buildTable(6, [1, 4, 3, ...times(6, 2), ...times(37, 1), ...times(7, -1)]),
};

const LITERAL_BITS = [...times(16, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
const MATCH_BITS = [...times(32, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
const LITERAL_BASES = basesOf(LITERAL_BITS, 0);
const MATCH_BASES = basesOf(MATCH_BITS, 3);
/** fzstd misreads wider offsets, which stand for matches over 64 MiB back. */
const MAX_OFFSET_BITS = 25;

function basesOf(extraBits: number[], first: number): number[] {
  let next = first;
  return extraBits.map((bits) => {
    next += 1 << bits;
    return next - (1 << bits);
  });
}

/** The state that a block inherits from earlier blocks of the frame. */
interface FrameState {
  size: number;
  tables: Map<Field, FseTable>;
  recentOffsets: [number, number, number];
}

/**
 * Returns the exact size of a frame's output, by reading its sequences without copying. fzstd does not validate
 * sequences: a block of 12 bytes can keep it copying for minutes, and an out-of-range match yields zeros.
 */
export function measureFrame(input: Uint8Array, frame: Frame, sizeBefore: number, maxBytes: number): number {
  const state: FrameState = { size: 0, tables: new Map(), recentOffsets: [1, 4, 8] };
  forEachBlock(new Cursor("zstd", input, frame.firstBlock), (type, start, size) => {
    state.size +=
      type === BlockType.compressed ? measureBlock(new Cursor("zstd", input, start, start + size), state) : size;
    if (sizeBefore + state.size > maxBytes) throw tooLarge("zstd", maxBytes);
  });
  if (frame.contentSize !== undefined && frame.contentSize !== state.size) {
    throw corrupt("zstd", `the frame declares ${frame.contentSize} bytes but holds ${state.size}`, frame.start);
  }
  return state.size;
}

function measureBlock(cursor: Cursor, state: FrameState): number {
  const start = cursor.position;
  const literals = skipLiterals(cursor);
  let count = cursor.littleEndian(1, "the number of sequences");
  if (count === 255) count = 0x7f00 + cursor.littleEndian(2, "the number of sequences");
  else if (count >= 128) count = (count - 128) * 256 + cursor.littleEndian(1, "the number of sequences");
  const size = literals + (count === 0 ? 0 : sumMatches(cursor, count, literals, state));
  if (size > MAX_BLOCK_BYTES) throw corrupt("zstd", "a block expands to more than 128 KiB", start);
  return size;
}

/** Returns the number of literals. */
function skipLiterals(cursor: Cursor): number {
  const first = cursor.bytes[cursor.position] ?? 0;
  const type = first & 3;
  const format = (first >> 2) & 3;
  if (type <= BlockType.rle) {
    const count =
      format & 1
        ? cursor.littleEndian(format === 1 ? 2 : 3, "the literals' header") >> 4
        : cursor.littleEndian(1, "the literals' header") >> 3;
    cursor.skip(type === BlockType.rle ? 1 : count, "a run of literals");
    return count;
  }
  const headerBytes = Math.max(3, format + 2);
  const sizes = Math.floor(cursor.littleEndian(headerBytes, "the literals' header") / 16);
  const scale = 1 << (headerBytes * 4 - 2);
  const start = cursor.skip(Math.floor(sizes / scale), "a run of literals");
  if (type === BlockType.compressed) checkHuffmanWeights(new Cursor("zstd", cursor.bytes, start, cursor.position));
  return sizes % scale;
}

/** fzstd reads weights until their bits run out. It would loop forever if no state in their table consumes a bit. */
function checkHuffmanWeights(cursor: Cursor): void {
  const start = cursor.position;
  const entropyCoded = cursor.littleEndian(1, "a Huffman table") < 128;
  if (entropyCoded && readTable(cursor, 6, 255).states.every((state) => (state & 0xff00) === 0)) {
    throw corrupt("zstd", "a Huffman table has no end", start);
  }
}

function selectTable(cursor: Cursor, mode: number, field: Field, state: FrameState): FseTable {
  const start = cursor.position;
  let table = state.tables.get(field);
  if (mode === 0) {
    table = field.predefined;
  } else if (mode === 1) {
    const symbol = cursor.littleEndian(1, "an entropy table");
    table = symbol > field.maxSymbol ? undefined : { accuracy: 0, states: Int32Array.of(symbol) };
  } else if (mode === 2) {
    table = readTable(cursor, field.maxAccuracy, field.maxSymbol);
  }
  if (table === undefined) throw corrupt("zstd", "an entropy table is missing or out of range", start);
  state.tables.set(field, table);
  return table;
}

function sumMatches(cursor: Cursor, count: number, literals: number, state: FrameState): number {
  const modes = cursor.littleEndian(1, "the sequences' header");
  const literalTable = selectTable(cursor, modes >> 6, LITERAL_LENGTH, state);
  const offsetTable = selectTable(cursor, (modes >> 4) & 3, OFFSET, state);
  const matchTable = selectTable(cursor, (modes >> 2) & 3, MATCH_LENGTH, state);

  // The stream is read backwards, from below the highest bit that is set.
  const { bytes, position: start, end } = cursor;
  let bit = (end - start - 1) * 8 + 31 - Math.clz32(bytes[end - 1] as number);
  const read = (width: number): number => {
    bit -= width;
    return width === 0 ? 0 : bitsAt(bytes, start, bit, width);
  };
  const advance = (table: FseTable, from: number): number =>
    table.states[(from >> 16) + read((from >> 8) & 0xff)] as number;

  let literalState = literalTable.states[read(literalTable.accuracy)] as number;
  let offsetState = offsetTable.states[read(offsetTable.accuracy)] as number;
  let matchState = matchTable.states[read(matchTable.accuracy)] as number;
  let [latest, second, third] = state.recentOffsets;
  let literalsUsed = 0;
  let matched = 0;
  for (let left = count; left > 0; left--) {
    const offsetBits = offsetState & 0xff;
    if (offsetBits > MAX_OFFSET_BITS) throw corrupt("zstd", "a match reaches more than 64 MiB back", start);
    const offsetCode = (1 << offsetBits) + read(offsetBits);
    const matchLength = (MATCH_BASES[matchState & 0xff] as number) + read(MATCH_BITS[matchState & 0xff] as number);
    const literalLength =
      (LITERAL_BASES[literalState & 0xff] as number) + read(LITERAL_BITS[literalState & 0xff] as number);

    // Codes 1 to 3 repeat a recent offset, shifted by one after no literals.
    const choice = offsetCode > 3 ? 4 : offsetCode - (literalLength === 0 ? 0 : 1);
    if (choice > 0) {
      const offset = choice === 4 ? offsetCode - 3 : choice === 3 ? latest - 1 : choice === 2 ? third : second;
      if (choice > 1) third = second;
      second = latest;
      latest = offset;
    }
    literalsUsed += literalLength;
    if (latest === 0 || latest > state.size + literalsUsed + matched) {
      throw corrupt("zstd", `a match at distance ${latest} reaches outside the output`, start);
    }
    matched += matchLength;
    if (matched > MAX_BLOCK_BYTES) return matched;
    if (left > 1) {
      literalState = advance(literalTable, literalState);
      matchState = advance(matchTable, matchState);
      offsetState = advance(offsetTable, offsetState);
    }
  }
  if (bit !== 0 || literalsUsed > literals) throw corrupt("zstd", "the sequences do not fit their block", start);
  state.recentOffsets = [latest, second, third];
  return matched;
}
