// The checksums of LZ4 and zstd frames, with seed 0.

const SMALL_1: u32 = 0x9e3779b1;
const SMALL_2: u32 = 0x85ebca77;
const SMALL_3: u32 = 0xc2b2ae3d;
const SMALL_4: u32 = 0x27d4eb2f;
const SMALL_5: u32 = 0x165667b1;

function round32(lane: u32, word: u32): u32 {
  return rotl(lane + word * SMALL_2, 13) * SMALL_1;
}

export function xxHash32(at: usize, end: usize): u32 {
  const length = <u32>(end - at);
  let hash = SMALL_5;
  if (length >= 16) {
    let a = SMALL_1 + SMALL_2;
    let b = SMALL_2;
    let c: u32 = 0;
    let d = 0 - SMALL_1;
    for (; at + 16 <= end; at += 16) {
      a = round32(a, load<u32>(at));
      b = round32(b, load<u32>(at, 4));
      c = round32(c, load<u32>(at, 8));
      d = round32(d, load<u32>(at, 12));
    }
    hash = rotl(a, 1) + rotl(b, 7) + rotl(c, 12) + rotl(d, 18);
  }
  hash += length;
  for (; at + 4 <= end; at += 4) hash = rotl(hash + load<u32>(at) * SMALL_3, 17) * SMALL_4;
  for (; at < end; at++) hash = rotl(hash + <u32>load<u8>(at) * SMALL_5, 11) * SMALL_1;
  hash = (hash ^ (hash >> 15)) * SMALL_2;
  hash = (hash ^ (hash >> 13)) * SMALL_3;
  return hash ^ (hash >> 16);
}

const LARGE_1: u64 = 0x9e3779b185ebca87;
const LARGE_2: u64 = 0xc2b2ae3d27d4eb4f;
const LARGE_3: u64 = 0x165667b19e3779f9;
const LARGE_4: u64 = 0x85ebca77c2b2ae63;
const LARGE_5: u64 = 0x27d4eb2f165667c5;

function round64(lane: u64, word: u64): u64 {
  return rotl(lane + word * LARGE_2, 31) * LARGE_1;
}

function merge64(hash: u64, lane: u64): u64 {
  return (hash ^ round64(0, lane)) * LARGE_1 + LARGE_4;
}

export function xxHash64(at: usize, end: usize): u64 {
  const length = <u64>(end - at);
  let hash = LARGE_5;
  if (length >= 32) {
    let a = LARGE_1 + LARGE_2;
    let b = LARGE_2;
    let c: u64 = 0;
    let d = 0 - LARGE_1;
    for (; at + 32 <= end; at += 32) {
      a = round64(a, load<u64>(at));
      b = round64(b, load<u64>(at, 8));
      c = round64(c, load<u64>(at, 16));
      d = round64(d, load<u64>(at, 24));
    }
    hash = rotl(a, 1) + rotl(b, 7) + rotl(c, 12) + rotl(d, 18);
    hash = merge64(merge64(merge64(merge64(hash, a), b), c), d);
  }
  hash += length;
  for (; at + 8 <= end; at += 8) hash = rotl(hash ^ round64(0, load<u64>(at)), 27) * LARGE_1 + LARGE_4;
  for (; at + 4 <= end; at += 4) hash = rotl(hash ^ (<u64>load<u32>(at) * LARGE_1), 23) * LARGE_2 + LARGE_3;
  for (; at < end; at++) hash = rotl(hash ^ (<u64>load<u8>(at) * LARGE_5), 11) * LARGE_1;
  hash = (hash ^ (hash >> 33)) * LARGE_2;
  hash = (hash ^ (hash >> 29)) * LARGE_3;
  return hash ^ (hash >> 32);
}
