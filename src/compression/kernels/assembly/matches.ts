// What the compressors share. Reads are wide, and may go 64 bytes outside the input. No result depends on what lies there.

/** The top bits of a hash of the low `bytes` bytes of `word`. */
@inline
export function hashOf(word: u64, bytes: u64, bits: u32): usize {
  return <usize>(((word << (64 - 8 * bytes)) * 0x9e3779b185ebca87) >> (64 - bits));
}

/** So that a small input clears only a small table. */
@inline
export function hashBitsFor(length: usize, most: u32): u32 {
  return min<u32>(32 - clz(<u32>length | 0xff), most);
}

/** The first byte from `at` on that differs from the one `distance` before it, or `limit`. Most end within one step. */
@inline
export function endOfMatch(at: usize, distance: usize, limit: usize): usize {
  while (true) {
    const low = i8x16.bitmask(i8x16.eq(v128.load(at), v128.load(at - distance)));
    const high = i8x16.bitmask(i8x16.eq(v128.load(at, 16), v128.load(at - distance, 16)));
    const equal = <usize>ctz(~(low | (high << 16)));
    at += equal;
    if (equal < 32 || at >= limit) return min(at, limit);
  }
}

/** A match may begin before where it was found, at a position that was skipped or whose slot was taken. */
@inline
export function startOfMatch(at: usize, earlier: usize, anchor: usize, start: usize): usize {
  const equal = <usize>(clz(load<u64>(at - 8) ^ load<u64>(earlier - 8)) >> 3);
  return at - min(equal, min(at - anchor, earlier - start));
}
