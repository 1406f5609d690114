import { gzip, zstd } from "#zlib";
import type { CompressionType } from "./index.ts";
import { gzipInKernel } from "./kernels/compressors.ts";
import { compressLz4 } from "./lz4/compress.ts";
import { compressSnappy } from "./snappy/compress.ts";

type Compressor = (input: Uint8Array) => Uint8Array;

const DEFAULT_GZIP_LEVEL = -1;
/** The kernel always describes its Huffman codes, which would be a large part of a smaller output. */
const MIN_GZIP_KERNEL_BYTES = 4096;
/** Data that shrinks more is so repetitive that zlib finds much longer matches, and finds them quickly. */
const MAX_GZIP_KERNEL_RATIO = 16;
const DEFAULT_ZSTD_LEVEL = 3;

/**
 * Returns undefined if the runtime cannot compress `type`, as with zstd before Node 22.15.
 *
 * `level` is the validated `compression.gzip.level` (-1, or 1 to 9) or `compression.zstd.level` (-131072 to 22). Snappy
 * has no levels, and our LZ4 has only the fast level, which is Java's default.
 *
 * The output stays valid, but zlib's is a view of a buffer about as large as the input. Copy it to keep it for long.
 */
export function compressorFor(type: CompressionType, level: number | undefined): Compressor | undefined {
  switch (type) {
    case "gzip":
      return level === undefined || level === DEFAULT_GZIP_LEVEL ? defaultGzip() : gzip(level);
    case "snappy":
      return compressSnappy;
    case "lz4":
      return compressLz4;
    case "zstd":
      return zstd?.(level ?? DEFAULT_ZSTD_LEVEL);
  }
}

/** How a producer compresses its batches. */
export interface Compression {
  readonly type: CompressionType;
  /** If it gives a promise, `input` must stay as it is until that settles. */
  compress(input: Uint8Array): Uint8Array | Promise<Uint8Array>;
}

function defaultGzip(): Compressor {
  const inZlib = gzip(DEFAULT_GZIP_LEVEL);
  return (input) => {
    const output = input.length >= MIN_GZIP_KERNEL_BYTES ? gzipInKernel(input) : undefined;
    return output && output.length * MAX_GZIP_KERNEL_RATIO >= input.length ? output : inZlib(input);
  };
}
