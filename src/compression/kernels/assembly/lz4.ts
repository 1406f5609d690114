import { check, checkRoom, copyLiterals, copyMatch } from "./common";
import { xxHash32 } from "./xxhash";

export { free, full } from "./common";

const MAGIC: u32 = 0x184d2204;
const INDEPENDENT_BLOCKS: u32 = 0x20;
const BLOCK_CHECKSUMS: u32 = 0x10;
const CONTENT_SIZE: u32 = 0x08;
const CONTENT_CHECKSUM: u32 = 0x04;
const STORED: u32 = 0x80000000;
const MIN_MATCH: usize = 4;

/** One frame. As in Java, the content size, the content checksum and any bytes after the frame are ignored. */
export function decode(start: usize, end: usize, output: usize, limit: usize): usize {
  const flags = <u32>load<u8>(start, 4);
  const descriptor = <u32>load<u8>(start, 5);
  check(load<u32>(start) == MAGIC && (flags & 0xc3) == 0x40 && (descriptor & 0xcf) == 0x40);
  const maxBlockBytes = <usize>1 << (8 + 2 * (descriptor >> 4));
  let at = start + (flags & CONTENT_SIZE ? 14 : 6);
  check(<u32>load<u8>(at) == ((xxHash32(start + 4, at) >> 8) & 0xff));
  at++;

  let to = output;
  while (true) {
    const word = load<u32>(at);
    const length = <usize>(word & ~STORED);
    at += 4;
    // No valid block is so long, and in one that is, a length could overflow.
    check(at + length <= end && length < 2 * maxBlockBytes);
    if (length == 0) break;
    const blockOutput = to;
    if (word & STORED) {
      checkRoom(length <= limit - to);
      memory.copy(to, at, length);
      to += length;
    } else {
      to = decodeBlock(at, at + length, flags & INDEPENDENT_BLOCKS ? to : output, to, limit);
    }
    check(to - blockOutput <= maxBlockBytes);
    at += length;
    if (flags & BLOCK_CHECKSUMS) {
      check(load<u32>(at) == xxHash32(at - length, at));
      at += 4;
    }
  }
  if (flags & CONTENT_CHECKSUM) check(at + 4 <= end);
  return to;
}

/** Matches may reach back to `history`. */
function decodeBlock(at: usize, end: usize, history: usize, to: usize, limit: usize): usize {
  while (true) {
    const token = <usize>load<u8>(at++);
    let literals = token >> 4;
    if (literals == 15) {
      for (let byte: usize = 255; byte == 255; literals += byte) {
        check(at < end);
        byte = load<u8>(at++);
      }
      check(at + literals <= end);
      checkRoom(to + literals <= limit);
    }
    copyLiterals(to, at, literals);
    at += literals;
    to += literals;
    if (at >= end) break;

    const distance = <usize>load<u16>(at);
    at += 2;
    let match = (token & 15) + MIN_MATCH;
    if (match == 15 + MIN_MATCH) {
      for (let byte: usize = 255; byte == 255; match += byte) {
        check(at < end);
        byte = load<u8>(at++);
      }
    }
    check(distance - 1 < to - history);
    checkRoom(to + match <= limit);
    copyMatch(to, distance, match);
    to += match;
  }
  check(at == end);
  checkRoom(to <= limit);
  return to;
}
