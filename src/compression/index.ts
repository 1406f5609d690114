import { fasterFromBytes } from "#zlib";
import { decompressGzip } from "./gzip.ts";
import { KERNEL_DECODERS } from "./kernels/decoders.ts";
import { decompressLz4 } from "./lz4/frame.ts";
import { decompressSnappy } from "./snappy.ts";
import { decompressZstd, nativeFrame } from "./zstd/index.ts";

export type CompressionType = "gzip" | "snappy" | "lz4" | "zstd";

export interface DecompressOptions {
  /** The most that the input may expand to. */
  maxBytes: number;
  /** For message format 0, whose writers got the checksum of the LZ4 frame header wrong (KIP-57). */
  legacyLz4Checksum?: boolean;
}

/**
 * Gives bytes that share their allocation with nothing else.
 * Throws `CORRUPT_MESSAGE` or `BATCH_TOO_LARGE`, in time and memory that the input and `maxBytes` bound.
 */
export function decompress(type: CompressionType, input: Uint8Array, options: DecompressOptions): Uint8Array {
  if (input.length >= fasterFromBytes && (type === "gzip" || (type === "zstd" && nativeFrame(input)))) {
    return decompressInJavaScript(type, input, options);
  }
  // The kernels only make the usual case fast. The JavaScript decoders judge whatever they decline, and word the errors.
  return KERNEL_DECODERS[type](input, options.maxBytes) ?? decompressInJavaScript(type, input, options);
}

/** With the runtime's own zlib, where it has one. */
export function decompressInJavaScript(
  type: CompressionType,
  input: Uint8Array,
  options: DecompressOptions,
): Uint8Array {
  switch (type) {
    case "gzip":
      return decompressGzip(input, options.maxBytes);
    case "snappy":
      return decompressSnappy(input, options.maxBytes);
    case "lz4":
      return decompressLz4(input, options.maxBytes, options.legacyLz4Checksum ?? false);
    case "zstd":
      return decompressZstd(input, options.maxBytes);
  }
}
