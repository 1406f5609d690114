/// <reference path="./snappyjs.d.ts" />
import { SnappyCompressor } from "snappyjs/snappy_compressor.js";
import { concatBytes, setInt32 } from "../../common/bytes.ts";
import { BLOCK_BYTES, compressBlockInKernel, piecesOf } from "../kernels/compressors.ts";

/** The magic number, the version, and the oldest version that can read the stream. */
const XERIAL_HEADER = /* @__PURE__ */ Uint8Array.of(
  0x82,
  0x53,
  0x4e,
  0x41,
  0x50,
  0x50,
  0x59,
  0x00,
  0,
  0,
  0,
  1,
  0,
  0,
  0,
  1,
);

/** Writes xerial's framing, as Java does. */
export function compressSnappy(input: Uint8Array): Uint8Array {
  const parts: Uint8Array[] = [XERIAL_HEADER];
  for (const block of piecesOf(input, BLOCK_BYTES)) {
    const chunk = compressBlockInKernel("snappy", block) ?? compressBlock(block);
    const size = new Uint8Array(4);
    setInt32(size, 0, chunk.length);
    parts.push(size, chunk);
  }
  return concatBytes(parts);
}

function compressBlock(block: Uint8Array): Uint8Array {
  const compressor = new SnappyCompressor(block);
  const output = new Uint8Array(compressor.maxCompressedLength());
  return output.subarray(0, compressor.compressToBuffer(output));
}
