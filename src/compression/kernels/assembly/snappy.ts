import { check, checkRoom, copyLiterals, copyMatch } from "./common";

export { free, full } from "./common";

const XERIAL_MAGIC: u64 = 0x00595050414e5382;
const XERIAL_HEADER_BYTES: usize = 16;

/** Streams in xerial's framing, or one raw block. */
export function decode(at: usize, end: usize, to: usize, limit: usize): usize {
  if (end - at < 8 || load<u64>(at) != XERIAL_MAGIC) return decodeBlock(at, end, to, limit);
  // As in Java, up to three stray bytes are ignored, and four bytes of the magic number identify a header.
  while (at + 4 <= end) {
    if (load<u32>(at) == <u32>XERIAL_MAGIC) {
      at += XERIAL_HEADER_BYTES;
    } else {
      const length = <usize>bswap(load<u32>(at));
      at += 4;
      check(at <= end && length <= end - at);
      to = decodeBlock(at, at + length, to, limit);
      at += length;
    }
  }
  check(at <= end);
  return to;
}

function decodeBlock(at: usize, end: usize, output: usize, limit: usize): usize {
  let size: u64 = 0;
  for (let shift: u64 = 0, byte: u64 = 0x80; byte > 0x7f; shift += 7) {
    check(at < end && shift < 35);
    byte = load<u8>(at++);
    size |= (byte & 0x7f) << shift;
  }
  checkRoom(size <= <u64>(limit - output));
  const stop = output + <usize>size;

  // A short element may pass either end by 64 bytes before the loop notices, so only long ones are checked first.
  let to = output;
  while (at < end && to < stop) {
    const tag = <usize>load<u8>(at);
    const trailer = <usize>load<u32>(at, 1);
    const kind = tag & 3;
    let length = (tag >> 2) + 1;
    if (kind == 0) {
      at++;
      if (length > 60) {
        const lengthBytes = length - 60;
        check(at + 4 <= end);
        at += lengthBytes;
        length = trailer & (<usize>-1 >> (32 - 8 * lengthBytes));
        check(length < end - at && length < stop - to);
        length++;
      }
      copyLiterals(to, at, length);
      at += length;
    } else {
      // The two usual kinds of copy alternate at random, so they are told apart without a branch.
      let distance = select(((tag >> 5) << 8) | (trailer & 0xff), trailer & 0xffff, kind == 1);
      length = select(((tag >> 2) & 7) + 4, length, kind == 1);
      at += kind + 1;
      if (kind == 3) {
        distance = trailer;
        at++;
      }
      check(distance - 1 < to - output);
      copyMatch(to, distance, length);
    }
    to += length;
  }
  check(at == end && to == stop);
  return to;
}
