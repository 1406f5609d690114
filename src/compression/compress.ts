import { gzip, zstd } from "#zlib";
import type { CompressionType } from "./index.ts";
import { compressLz4 } from "./lz4/compress.ts";
import { compressSnappy } from "./snappy-compress.ts";

const DEFAULT_GZIP_LEVEL = -1;
const DEFAULT_ZSTD_LEVEL = 3;

/**
 * Undefined where the runtime cannot compress `type`: zstd before Node 22.15.
 *
 * `level` is that of `compression.gzip.level` (-1, or 1 to 9) or `compression.zstd.level` (-131072 to 22), already
 * checked. Snappy has no levels, and our LZ4 has only the fast one, which is what Java uses by default.
 *
 * The output stays valid, but may be a view of an allocation about as large as the input: copy it to keep it long.
 */
export function compressorFor(
  type: CompressionType,
  level: number | undefined,
): ((input: Uint8Array) => Uint8Array) | undefined {
  switch (type) {
    case "gzip":
      return gzip(level ?? DEFAULT_GZIP_LEVEL);
    case "snappy":
      return compressSnappy;
    case "lz4":
      return compressLz4;
    case "zstd":
      return zstd?.(level ?? DEFAULT_ZSTD_LEVEL);
  }
}
