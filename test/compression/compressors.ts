// Holds each compressing kernel to a decoder that shares no code with it: zlib for gzip, snappyjs for snappy, and ours in
// JavaScript for lz4. peers/compression.slow.test.ts gives the same inputs to Java's decoders.
import { gunzipSync } from "node:zlib";
import { compressorFor } from "../../src/compression/compress.ts";
import { decompressInJavaScript } from "../../src/compression/index.ts";
import { gzipInKernel } from "../../src/compression/kernels/compressors.ts";
import { Dice } from "./dice.ts";
import { plainBytes } from "./streams.ts";

export const COMPRESSORS = ["gzip", "snappy", "lz4"] as const;

export function inputToCompress(seed: number): Buffer {
  const dice = new Dice(seed);
  const bytes = plainBytes(dice, dice.pick([8, 13, 13, 15, 19]));
  // Near the end of a block or a segment.
  const edge = dice.pick([2 ** 16, 2 ** 18]) - 24 + dice.below(48);
  return bytes.subarray(0, dice.oneIn(2) ? edge : undefined);
}

/** Throws if the output is wrong, too large, or depends on what the kernel's memory held before. */
export function checkCompressor(type: (typeof COMPRESSORS)[number], seed: number): void {
  // The kernel itself, since zlib takes over the small inputs and the very repetitive ones.
  const compress = type === "gzip" ? gzipInKernel : compressorFor(type, undefined);
  const plain = Buffer.concat([Buffer.from("."), inputToCompress(seed)]);
  const fail = (reason: string, cause?: unknown) => {
    throw new Error(`Compressing ${type} with seed ${seed} ${reason}`, { cause });
  };
  const compressed = compress(plain);
  try {
    const output =
      type === "gzip" ? gunzipSync(compressed) : decompressInJavaScript(type, compressed, { maxBytes: 2 ** 28 });
    if (!plain.equals(output)) throw new Error("The bytes differ.");
  } catch (cause) {
    fail("cannot be undone", cause);
  }
  if (compressed.length > plain.length * 1.02 + 128) fail(`makes ${compressed.length} bytes of ${plain.length}`);
  // This leaves what could continue the last match just behind the input.
  compress(Buffer.concat([plain, plain.subarray(-100)]));
  if (Buffer.compare(compress(plain), compressed) !== 0) fail("depends on the call before");
}
