import zlib from "node:zlib";
import type { Compressor, Decompressor, Zlib } from "../zlib.ts";

type ZlibCall = (input: Uint8Array, options: { chunkSize: number; maxOutputLength: number }) => Buffer;

const MAX_OUTPUT_BYTES = 2 ** 31 - 1;

/** Returns undefined if zlib stops at the limit. */
function withLimit<T>(maxBytes: number, call: (maxOutputLength: number) => T): T | undefined {
  try {
    return call(Math.max(1, Math.min(maxBytes, MAX_OUTPUT_BYTES)));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") return undefined;
    throw error;
  }
}

function adapt(call: ZlibCall): Decompressor {
  return (input, expectedBytes, maxBytes) => {
    // A chunk that is filled exactly makes zlib allocate another, hence the spare byte.
    const chunkSize = Math.max(zlib.constants.Z_MIN_CHUNK, Math.min(expectedBytes, maxBytes) + 1);
    const output = withLimit(maxBytes, (maxOutputLength) => call(input, { chunkSize, maxOutputLength }));
    if (!output || output.length > maxBytes) return undefined;
    // Records are views that keep their whole buffer alive, so copy the output out of Buffer's pool or an oversized
    // chunk.
    const fillsAllocation = output.buffer.byteLength - output.length <= 1;
    return fillsAllocation ? new Uint8Array(output.buffer, output.byteOffset, output.length) : new Uint8Array(output);
  };
}

/** In Node, each zlib call has a high setup cost, so zlib is faster only for large batches. Bun has no such cost. */
export const fasterFromBytes: Zlib["fasterFromBytes"] = "Bun" in globalThis ? 0 : 64 * 1024;

export const gunzip: Zlib["gunzip"] = adapt(zlib.gunzipSync);

/** What a call returns with `info: true`, which Node's types leave out. */
interface InflateInfo {
  buffer: Buffer;
  engine: { bytesWritten: number };
}

/** Small, because the output keeps its chunk alive and a stream may hold thousands of tiny members. */
const INFLATE_CHUNK_BYTES = 1024;

export const inflate: Zlib["inflate"] = (input, maxBytes) => {
  const result = withLimit(maxBytes, (maxOutputLength) =>
    zlib.inflateRawSync(input, { info: true, chunkSize: INFLATE_CHUNK_BYTES, maxOutputLength }),
  ) as InflateInfo | undefined;
  if (!result || result.buffer.length > maxBytes) return undefined;
  return { output: result.buffer, inputBytes: result.engine.bytesWritten };
};

const { zstdDecompressSync } = zlib as { zstdDecompressSync?: ZlibCall };

/** Node has it from 22.15 on. */
export const unzstd: Zlib["unzstd"] = zstdDecompressSync && adapt(zstdDecompressSync);

/** Large enough for incompressible input, so that the output is one chunk and needs no concatenation. */
function chunkSizeFor(input: Uint8Array): number {
  return input.length + (input.length >> 7) + 128;
}

export function gzip(level: number): Compressor {
  return (input) => zlib.gzipSync(input, { level, chunkSize: chunkSizeFor(input) });
}

const { zstdCompressSync } = zlib as {
  zstdCompressSync?: (input: Uint8Array, options: { chunkSize: number; params: Record<number, number> }) => Buffer;
};
const ZSTD_C_COMPRESSION_LEVEL = 100;

/** Node has it from 22.15 on. */
export const zstd: Zlib["zstd"] =
  zstdCompressSync &&
  ((level) => {
    // Node treats a level of -1 as not set, and would use the slower default. The nearest level is -2.
    const params = { [ZSTD_C_COMPRESSION_LEVEL]: level === -1 ? -2 : level };
    return (input) => zstdCompressSync(input, { params, chunkSize: chunkSizeFor(input) });
  });
