import { Cursor } from "../cursor.ts";
import { corrupt } from "../errors.ts";

export const MAGIC = 0xfd2fb528;
export const MAX_BLOCK_BYTES = 128 * 1024;
const SKIPPABLE_MAGIC = 0x184d2a50;

/** Where the parts of a frame lie (RFC 8878, 3.1.1). */
export interface Frame {
  start: number;
  firstBlock: number;
  end: number;
  windowBytes: number;
  contentSize: number | undefined;
  hasChecksum: boolean;
}

export const BlockType = { raw: 0, rle: 1, compressed: 2 } as const;

/** Skips one frame, reading only its headers. Returns undefined for a skippable frame. */
export function readFrame(cursor: Cursor): Frame | undefined {
  const start = cursor.position;
  const magic = cursor.littleEndian(4, "the magic number");
  if (magic >>> 4 === SKIPPABLE_MAGIC >>> 4) {
    cursor.skip(cursor.littleEndian(4, "a skippable frame's size"), "a skippable frame");
    return undefined;
  }
  if (magic !== MAGIC) throw corrupt("zstd", "this is not a zstd frame", start);

  const flags = cursor.littleEndian(1, "the frame header");
  if (flags & 0x08) throw corrupt("zstd", "a reserved flag is set", start + 4);
  const singleSegment = (flags & 0x20) !== 0;
  const window = singleSegment ? 0 : cursor.littleEndian(1, "the window size");
  if (cursor.littleEndian((1 << (flags & 3)) >> 1, "the dictionary id") !== 0) {
    throw corrupt("zstd", "the frame needs a dictionary", start + 4);
  }
  let contentSize: number | undefined;
  if (singleSegment || flags >> 6 !== 0) {
    const sizeBytes = 1 << (flags >> 6);
    contentSize = cursor.littleEndian(sizeBytes, "the content size") + (sizeBytes === 2 ? 256 : 0);
  }
  const windowBytes = singleSegment ? (contentSize as number) : 2 ** (7 + (window >> 3)) * (8 + (window & 7));

  const firstBlock = cursor.position;
  forEachBlock(cursor, () => {});
  const hasChecksum = (flags & 0x04) !== 0;
  if (hasChecksum) cursor.skip(4, "the content checksum");
  return { start, firstBlock, end: cursor.position, windowBytes, contentSize, hasChecksum };
}

/** Whether the rest of the input is the start of a frame, but not a whole one. */
export function isCutOffFrame(input: Uint8Array, start: number): boolean {
  const magicBytes = Math.min(4, input.length - start);
  const found = new Cursor("zstd", input, start).littleEndian(magicBytes, "the magic number");
  const range = 256 ** magicBytes;
  if (found !== MAGIC % range && found >>> 4 !== (SKIPPABLE_MAGIC % range) >>> 4) return false;
  const cursor = new Cursor("zstd", input, start);
  try {
    readFrame(cursor);
    return false;
  } catch {
    return cursor.isCutOff;
  }
}

/** `size` is the output size for a raw or RLE block, and the input size for a compressed block. */
export function forEachBlock(cursor: Cursor, visit: (type: number, start: number, size: number) => void): void {
  for (let last = false; !last; ) {
    const header = cursor.littleEndian(3, "a block header");
    const type = (header >> 1) & 3;
    const size = header >> 3;
    if (type > BlockType.compressed || size > MAX_BLOCK_BYTES) {
      throw corrupt("zstd", "a block has a reserved type or is larger than 128 KiB", cursor.position - 3);
    }
    visit(type, cursor.skip(type === BlockType.rle ? 1 : size, "a block"), size);
    last = (header & 1) === 1;
  }
}
