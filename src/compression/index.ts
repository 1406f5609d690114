import { fasterFromBytes } from "#zlib";
import { decompressGzip } from "./gzip.ts";
import { KERNEL_DECODERS } from "./kernels/decoders.ts";
import { decompressLz4 } from "./lz4/frame.ts";
import { decompressSnappy } from "./snappy/decompress.ts";
import { decompressZstd, nativeFrame } from "./zstd/index.ts";

export type CompressionType = "gzip" | "snappy" | "lz4" | "zstd";

export interface DecompressOptions {
  /** The maximum size of the decompressed output. */
  maxBytes: number;
  /** Skips the LZ4 header checksum. Writers of message format 0 computed it wrongly (KIP-57). */
  legacyLz4Checksum?: boolean;
}

/**
 * Returns bytes that do not share their buffer with anything else. Throws `CORRUPT_MESSAGE` or `BATCH_TOO_LARGE`. Time
 * and memory are bounded by the input's size and `maxBytes`.
 */
export function decompress(type: CompressionType, input: Uint8Array, options: DecompressOptions): Uint8Array {
  if (input.length >= fasterFromBytes && (type === "gzip" || (type === "zstd" && nativeFrame(input)))) {
    return decompressInJavaScript(type, input, options);
  }
  // The WebAssembly kernels handle only the usual case. For any other input, the JavaScript decoder decides whether it
  // is valid and builds the error.
  return KERNEL_DECODERS[type](input, options.maxBytes) ?? decompressInJavaScript(type, input, options);
}

/** Decompresses without the WebAssembly kernels. Uses the runtime's own zlib, if it has one. */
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
