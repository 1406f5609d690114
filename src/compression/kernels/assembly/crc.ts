// A CRC without the processor's instruction for it, which WebAssembly lacks. Adding a multiple of the polynomial to a
// message leaves its CRC alone, so a multiple with few terms can fold the message onto its last few hundred bytes with
// nothing but XOR, 16 bytes at a time. Only those last bytes go through tables.

const CHUNK_BYTES: usize = 64 * 1024;
const MAX_DISTANCE: usize = 1024;
const TABLES = memory.data(8 * 1024, 16);
/** The bytes before this buffer stay zero. Folding reads them as the terms of a message's first bytes. */
const FOLDED = memory.data(<i32>(MAX_DISTANCE + CHUNK_BYTES + 16), 16) + MAX_DISTANCE;
const TAIL = memory.data(<i32>MAX_DISTANCE + 32, 16);

/** Table n holds the CRC of each byte with n zeros after it. */
export function buildTables(polynomial: u32): void {
  for (let byte: u32 = 0; byte < 256; byte++) {
    let crc = byte;
    for (let bit: u32 = 0; bit < 64; bit++) {
      crc = (crc >> 1) ^ (crc & 1 ? polynomial : 0);
      store<u32>(((bit >> 3) << 10) + (byte << 2), crc, TABLES);
    }
  }
}

@inline
function lookUp(table: usize, word: u32): u32 {
  return (
    load<u32>(table + ((word & 0xff) << 2), 3072) ^
    load<u32>(table + (((word >> 8) & 0xff) << 2), 2048) ^
    load<u32>(table + (((word >> 16) & 0xff) << 2), 1024) ^
    load<u32>(table + ((word >> 24) << 2))
  );
}

function byTables(crc: u32, at: usize, end: usize): u32 {
  for (; at + 8 <= end; at += 8) crc = lookUp(TABLES, load<u32>(at, 4)) ^ lookUp(TABLES + 4096, load<u32>(at) ^ crc);
  for (; at < end; at++) crc = (crc >> 8) ^ load<u32>(((crc ^ load<u8>(at)) & 0xff) << 2, TABLES);
  return crc;
}

@inline
function termsAt(index: usize, a: usize, b: usize, c: usize, d: usize, e: usize): v128 {
  const near = v128.xor(v128.load(index + (FOLDED - b)), v128.load(index + (FOLDED - c)));
  const far = v128.xor(v128.load(index + (FOLDED - d)), v128.load(index + (FOLDED - e)));
  return a ? v128.xor(v128.xor(near, far), v128.load(index + (FOLDED - a))) : v128.xor(near, far);
}

/**
 * Updates `crc` with more bytes, with no inversion at either end. The constants `a` to `e` ascend: each is the distance
 * from the multiple's highest term to one of its other terms. `a` is 0 if there are only four other terms.
 */
@inline
export function updateCrc(crc: u32, at: usize, end: usize, a: usize, b: usize, c: usize, d: usize, e: usize): u32 {
  while (end - at >= e + 64) {
    const length = min(end - at, CHUNK_BYTES);
    const body = (length - e) & ~15;
    v128.store(FOLDED, v128.xor(v128.load(at), i32x4.replace_lane(i32x4.splat(0), 0, crc)));
    for (let index: usize = 16; index < body; index += 16) {
      v128.store(index, v128.xor(v128.load(at + index), termsAt(index, a, b, c, d, e)), FOLDED);
    }
    // Terms from the body are folded into the tail. The tail itself is not folded further.
    for (let index = body; index < length; index += 16) {
      v128.store(index - body, v128.xor(v128.load(at + index), termsAt(index, a, b, c, d, e)), TAIL);
      v128.store(index, i32x4.splat(0), FOLDED);
    }
    crc = byTables(0, TAIL, TAIL + length - body);
    at += length;
  }
  return byTables(crc, at, end);
}

/** gzip's CRC. x^300 + x^155 + x^117 + x^89 + 1 is a multiple of its polynomial. */
export function updateCrc32(crc: u32, at: usize, end: usize): u32 {
  return updateCrc(crc, at, end, 0, 145, 183, 211, 300);
}
