/// <reference path="./snappyjs.d.ts" />
import { SnappyDecompressor } from "snappyjs/snappy_decompressor.js";
import { viewOf } from "../../common/bytes.ts";
import { Cursor } from "../cursor.ts";
import { corrupt, tooLarge } from "../errors.ts";

const XERIAL_MAGIC = [0x82, 0x53, 0x4e, 0x41, 0x50, 0x50, 0x59, 0x00];
const XERIAL_HEADER_BYTES = 16;
const REACHES_OUTSIDE = "a copy in this block reaches outside the output";

/** Java writes xerial's framing; librdkafka and others write one raw block. */
export function decompressSnappy(input: Uint8Array, maxBytes: number): Uint8Array {
  let size = 0;
  forEachBlock(input, (start, end) => {
    size += measureBlock(input, start, end);
    if (size > maxBytes) throw tooLarge("snappy", maxBytes);
  });

  const output = new Uint8Array(size);
  let written = 0;
  forEachBlock(input, (start, end) => {
    const block = new SnappyDecompressor(input.subarray(start, end));
    const length = block.readUncompressedLength();
    if (!block.uncompressToBuffer(output.subarray(written, written + length))) {
      throw corrupt("snappy", REACHES_OUTSIDE, start);
    }
    written += length;
  });
  return output;
}

function forEachBlock(input: Uint8Array, visit: (start: number, end: number) => void): void {
  if (!XERIAL_MAGIC.every((byte, index) => input[index] === byte)) {
    visit(0, input.length);
    return;
  }
  const view = viewOf(input);
  const cursor = new Cursor("snappy", input);
  // As in Java, stray bytes that are too few to hold a chunk's length are ignored.
  while (cursor.end - cursor.position >= 4) {
    // Streams may be concatenated, so a header can stand wherever a chunk can. Java knows it by its first four bytes.
    if (view.getUint32(cursor.position) === view.getUint32(0)) {
      cursor.skip(XERIAL_HEADER_BYTES, "the xerial header");
    } else {
      const start = cursor.skip(view.getUint32(cursor.skip(4, "a chunk's length")), "a chunk");
      visit(start, cursor.position);
    }
  }
}

/**
 * Validates a block and returns its decompressed size. snappyjs trusts the declared length, so it would silently pad or
 * cut the output. It also loops forever on a literal of 2 GiB or more, and copies zeros for a distance that large.
 */
function measureBlock(input: Uint8Array, start: number, end: number): number {
  let at = start;
  let declared = 0;
  for (let scale = 1, more = true; more; scale *= 128) {
    if (at === end || at === start + 5) throw corrupt("snappy", "a block's length is cut off or too long", start);
    const byte = input[at++] as number;
    declared += (byte & 0x7f) * scale;
    more = byte > 0x7f;
  }

  let size = 0;
  while (at < end) {
    const tag = input[at++] as number;
    const kind = tag & 3;
    if (kind === 1) {
      size += ((tag >> 2) & 7) + 4;
      at += 1;
    } else if (kind !== 0) {
      size += (tag >> 2) + 1;
      at += kind === 2 ? 2 : 4;
      if (kind === 3 && at <= end && (input[at - 1] as number) > 0x7f) throw corrupt("snappy", REACHES_OUTSIDE, start);
    } else {
      let length = tag >> 2;
      if (length >= 60) {
        const lengthBytes = length - 59;
        length = 0;
        for (let index = lengthBytes - 1; index >= 0; index--) length = length * 256 + (input[at + index] ?? 0);
        at += lengthBytes;
      }
      size += length + 1;
      at += length + 1;
    }
  }
  if (at > end) throw corrupt("snappy", "a block's last element is cut off", end);
  if (size !== declared) throw corrupt("snappy", `a block declares ${declared} bytes but holds ${size}`, start);
  return size;
}
