import type { Cursor } from "../cursor.ts";
import { corrupt } from "../errors.ts";

/** A decoding table of finite state entropy (RFC 8878, 4.1). A state is `base << 16 | bits to read << 8 | symbol`. */
export interface FseTable {
  accuracy: number;
  states: Int32Array;
}

/** Up to 25 bits from a little-endian stream. Bits past the end are zeros. */
export function bitsAt(bytes: Uint8Array, start: number, bit: number, count: number): number {
  const at = start + (bit >> 3);
  const word =
    (bytes[at] as number) |
    ((bytes[at + 1] as number) << 8) |
    ((bytes[at + 2] as number) << 16) |
    ((bytes[at + 3] as number) << 24);
  return (word >>> (bit & 7)) & ((1 << count) - 1);
}

/** A count of -1 marks a symbol whose probability is less than one state. */
export function buildTable(accuracy: number, counts: readonly number[]): FseTable {
  const size = 1 << accuracy;
  const states = new Int32Array(size);
  let free = size;
  counts.forEach((count, symbol) => {
    if (count === -1) states[--free] = symbol;
  });
  const step = (size >> 1) + (size >> 3) + 3;
  let slot = 0;
  counts.forEach((count, symbol) => {
    for (let placed = 0; placed < count; placed++) {
      states[slot] = symbol;
      do slot = (slot + step) & (size - 1);
      while (slot >= free);
    }
  });
  const ranks = counts.map(Math.abs);
  for (let state = 0; state < size; state++) {
    const symbol = states[state] as number;
    const rank = (ranks[symbol] as number)++;
    const bits = accuracy - (31 - Math.clz32(rank));
    states[state] = (((rank << bits) - size) << 16) | (bits << 8) | symbol;
  }
  return { accuracy, states };
}

export function readTable(cursor: Cursor, maxAccuracy: number, maxSymbol: number): FseTable {
  const { bytes, position: start } = cursor;
  const accuracy = bitsAt(bytes, start, 0, 4) + 5;
  if (accuracy > maxAccuracy) throw corrupt("zstd", "an entropy table is too large", start);
  const counts: number[] = [];
  let bit = 4;
  for (let left = 1 << accuracy; left > 0; ) {
    if (counts.length > maxSymbol) throw corrupt("zstd", "an entropy table has too many symbols", start);
    // Values run from 0 to left + 1, and the lowest values are encoded with one bit fewer.
    const width = 32 - Math.clz32(left + 1);
    const shortValues = (1 << width) - 2 - left;
    let value = bitsAt(bytes, start, bit, width - 1);
    if (value < shortValues) {
      bit += width - 1;
    } else {
      if (bitsAt(bytes, start, bit + width - 1, 1) === 1) value += (1 << (width - 1)) - shortValues;
      bit += width;
    }
    counts.push(value - 1);
    left -= Math.abs(value - 1);
    for (let more = value === 1; more && counts.length <= maxSymbol; bit += 2) {
      const zeros = bitsAt(bytes, start, bit, 2);
      for (let index = 0; index < zeros; index++) counts.push(0);
      more = zeros === 3;
    }
  }
  cursor.skip((bit + 7) >> 3, "an entropy table");
  return buildTable(accuracy, counts);
}
