// Frames and blocks (RFC 8878, 3.1).
import { check, checkRoom } from "./common";
import { xxHash64 } from "./xxhash";
import { BUFFER, forgetCode, MAX_BLOCK_BYTES, readLiterals } from "./zstd/literals";
import { decodeSequences, forgetSequences } from "./zstd/sequences";

export { full } from "./common";
export const free: usize = BUFFER + MAX_BLOCK_BYTES + 64;

const MAGIC: u32 = 0xfd2fb528;
const SKIPPABLE_MAGIC: u32 = 0x184d2a50;
const SINGLE_SEGMENT: u32 = 0x20;
const RESERVED: u32 = 0x08;
const CHECKSUM: u32 = 0x04;
const RAW: u32 = 0;
const RLE: u32 = 1;
const COMPRESSED: u32 = 2;

check(__heap_base <= BUFFER);

let position: usize = 0;

/** Up to 8 bytes. */
function read(length: u32, end: usize): u64 {
  const word = load<u64>(position);
  position += length;
  check(position <= end);
  return length == 8 ? word : word & ~(<u64>-1 << (8 * length));
}

/** Any number of frames. The whole output is at hand, so the size of their window does not matter. */
export function decode(at: usize, end: usize, to: usize, limit: usize): usize {
  position = at;
  do {
    const magic = <u32>read(4, end);
    if (magic == MAGIC) {
      to = decodeFrame(end, to, limit);
    } else {
      const length = <usize>read(4, end);
      check(magic >> 4 == SKIPPABLE_MAGIC >> 4 && length <= end - position);
      position += length;
    }
  } while (position < end);
  return to;
}

function decodeFrame(end: usize, output: usize, limit: usize): usize {
  const flags = <u32>read(1, end);
  if (!(flags & SINGLE_SEGMENT)) position++;
  const dictionary = read((1 << (flags & 3)) >> 1, end);
  check(!(flags & RESERVED) && dictionary == 0);
  const sizeBytes: u32 = flags & SINGLE_SEGMENT || flags >> 6 ? 1 << (flags >> 6) : 0;
  const contentSize = read(sizeBytes, end) + (sizeBytes == 2 ? 256 : 0);

  forgetCode();
  forgetSequences();
  let to = output;
  for (let header: u32 = 0; !(header & 1); ) {
    header = <u32>read(3, end);
    const type = (header >> 1) & 3;
    const size = <usize>(header >> 3);
    const at = position;
    position += type == RLE ? 1 : size;
    check(type <= COMPRESSED && size <= MAX_BLOCK_BYTES && position <= end);
    if (type == COMPRESSED) {
      const start = to;
      to = decodeSequences(readLiterals(at, position), position, output, to, limit);
      check(to - start <= MAX_BLOCK_BYTES);
    } else {
      checkRoom(size <= limit - to);
      if (type == RAW) memory.copy(to, at, size);
      else memory.fill(to, load<u8>(at), size);
      to += size;
    }
  }
  if (sizeBytes) check(contentSize == <u64>(to - output));
  if (flags & CHECKSUM) check(<u32>read(4, end) == <u32>xxHash64(output, to));
  return to;
}
