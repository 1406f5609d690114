import { viewOf } from "../../common/bytes.ts";
import { Cursor } from "../cursor.ts";
import { corrupt, tooLarge } from "../errors.ts";
import { decodeBlock, measureBlock } from "./block.ts";
import { xxHash32 } from "./xxhash32.ts";

const MAGIC = 0x184d2204;
const STORED = 0x80000000;

interface FrameHeader {
  linkedBlocks: boolean;
  blockChecksums: boolean;
  contentChecksum: boolean;
  maxBlockBytes: number;
}

/**
 * Reads one frame. As in Java, the content size, the content checksum and any bytes after the frame are ignored: the
 * batch's CRC guards the data. The first pass checks and measures; the second writes.
 */
export function decompressLz4(input: Uint8Array, maxBytes: number, legacyChecksum: boolean): Uint8Array {
  const view = viewOf(input);
  const cursor = new Cursor("lz4", input);
  const header = readHeader(cursor, view, legacyChecksum);
  const firstBlock = cursor.position;

  let size = 0;
  forEachBlock(cursor, header, (start, end, stored) => {
    if (header.blockChecksums && view.getUint32(end, true) !== xxHash32(view, start, end)) {
      throw corrupt("lz4", "a block's checksum does not match", end);
    }
    const blockSize = stored ? end - start : measureBlock(input, start, end, header.linkedBlocks ? size : 0);
    if (blockSize > header.maxBlockBytes) {
      throw corrupt(
        "lz4",
        `a block holds ${blockSize} bytes, above the frame's limit of ${header.maxBlockBytes}`,
        start,
      );
    }
    size += blockSize;
    if (size > maxBytes) throw tooLarge("lz4", maxBytes);
  });
  if (header.contentChecksum) cursor.skip(4, "the content checksum");

  const output = new Uint8Array(size);
  let written = 0;
  cursor.position = firstBlock;
  forEachBlock(cursor, header, (start, end, stored) => {
    if (stored) {
      output.set(input.subarray(start, end), written);
      written += end - start;
    } else {
      written = decodeBlock(input, start, end, output, written);
    }
  });
  return output;
}

function readHeader(cursor: Cursor, view: DataView, legacyChecksum: boolean): FrameHeader {
  if (cursor.littleEndian(4, "the magic number") !== MAGIC) throw corrupt("lz4", "this is not an LZ4 frame", 0);
  const flags = cursor.littleEndian(1, "the frame header");
  if ((flags & 0xc2) !== 0x40) throw corrupt("lz4", "unknown frame version, or a reserved flag is set", 4);
  if (flags & 0x01) throw corrupt("lz4", "the frame needs a dictionary", 4);
  const descriptor = cursor.littleEndian(1, "the frame header");
  if ((descriptor & 0xcf) !== 0x40) throw corrupt("lz4", "unknown maximum block size", 5);
  if (flags & 0x08) cursor.skip(8, "the content size");

  const checksumAt = cursor.position;
  const checksum = cursor.littleEndian(1, "the header checksum");
  if (!legacyChecksum && checksum !== ((xxHash32(view, 4, checksumAt) >>> 8) & 0xff)) {
    throw corrupt("lz4", "the header checksum does not match", checksumAt);
  }
  return {
    linkedBlocks: (flags & 0x20) === 0,
    blockChecksums: (flags & 0x10) !== 0,
    contentChecksum: (flags & 0x04) !== 0,
    maxBlockBytes: 1 << (8 + 2 * (descriptor >> 4)),
  };
}

function forEachBlock(
  cursor: Cursor,
  header: FrameHeader,
  visit: (start: number, end: number, stored: boolean) => void,
): void {
  for (;;) {
    const word = cursor.littleEndian(4, "a block's size or the end mark");
    // Java takes an empty uncompressed block as the end mark too.
    if (word % STORED === 0) return;
    const start = cursor.skip(word % STORED, "a block");
    const end = cursor.position;
    if (header.blockChecksums) cursor.skip(4, "a block's checksum");
    visit(start, end, word >= STORED);
  }
}
