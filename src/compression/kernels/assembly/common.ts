// AssemblyScript, compiled by scripts/kernels.mjs. Each decoder is a module of its own, which exports
// `decode(at, end, output, limit)`: it reads memory from `at` to `end`, writes from `output` up to `limit`, and returns the
// end of what it wrote. It traps on whatever it does not accept, and the JavaScript decoder then says what is wrong.
//
// Reads and writes are wide, and may overshoot the input and the limit by up to 64 bytes, for which the caller leaves
// room. What lies there is left from earlier calls, so a decoder must reject any input whose result depends on it.

/** Where the kernel's own tables end. */
export const free: usize = __heap_base;
/** Tells the caller that a trap was for lack of room, and that more may help. */
export let full = false;

@inline
export function check(condition: bool): void {
  if (!condition) unreachable();
}

@inline
export function checkRoom(condition: bool): void {
  if (!condition) {
    full = true;
    unreachable();
  }
}

/** Reads at least 57 bits of a little-endian stream. `bit` counts from address 0, so it is a reader's whole state. */
@inline
export function bitsAt(bit: u32): u64 {
  return load<u64>(bit >> 3) >> (bit & 7);
}

@inline
export function lowBits(bits: u64, count: u32): u32 {
  return <u32>bits & ~(<u32>-1 << count);
}

@inline
export function copy16(to: usize, from: usize): void {
  v128.store(to, v128.load(from));
}

/** Most runs are short, and for them one wide copy costs less than finding out how short. */
@inline
export function copyLiterals(to: usize, from: usize, length: usize): void {
  copy16(to, from);
  if (length > 16) for (let done: usize = 16; done < length; done += 16) copy16(to + done, from + done);
}

/** Repeats the output from `distance` back, which is not 0. */
@inline
export function copyMatch(to: usize, distance: usize, length: usize): void {
  const end = to + length;
  const from = to - distance;
  // A pattern that is shorter than one copy is doubled until it is not.
  for (; distance < 16; distance <<= 1) {
    copy16(to, from);
    to += distance;
  }
  copy16(to, from);
  v128.store(to, v128.load(from, 16), 16);
  for (to += 32; to < end; to += 16) copy16(to, to - distance);
}
