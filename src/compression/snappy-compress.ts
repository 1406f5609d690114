/// <reference path="./snappyjs.d.ts" />
import { SnappyCompressor } from "snappyjs/snappy_compressor.js";
import { viewOf } from "../common/bytes.ts";

/** The magic number, the version, and the oldest version that can read the stream. */
const XERIAL_HEADER = [0x82, 0x53, 0x4e, 0x41, 0x50, 0x50, 0x59, 0x00, 0, 0, 0, 1, 0, 0, 0, 1];
const CHUNK_BYTES = 32 * 1024;

/** Writes xerial's framing, in chunks of the size that Java uses. */
export function compressSnappy(input: Uint8Array): Uint8Array {
  const chunks: SnappyCompressor[] = [];
  for (let start = 0; start < input.length; start += CHUNK_BYTES) {
    chunks.push(new SnappyCompressor(input.subarray(start, start + CHUNK_BYTES)));
  }
  const output = new Uint8Array(
    chunks.reduce((size, chunk) => size + 4 + chunk.maxCompressedLength(), XERIAL_HEADER.length),
  );
  const view = viewOf(output);
  output.set(XERIAL_HEADER);
  let to = XERIAL_HEADER.length;
  for (const chunk of chunks) {
    const size = chunk.compressToBuffer(output.subarray(to + 4));
    view.setUint32(to, size);
    to += 4 + size;
  }
  return output.subarray(0, to);
}
