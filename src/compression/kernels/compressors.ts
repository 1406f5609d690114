import { loadWasm } from "#wasm";
import { concatBytes, copyOf } from "../../common/bytes.ts";
import { COMPRESS, DEFLATE } from "./compiled.ts";
import { type Kernel, SLACK_BYTES, startKernel } from "./kernel.ts";

/** For LZ4 and snappy. A position in a block takes 16 bits. */
export const BLOCK_BYTES = 64 * 1024;
const GZIP_SEGMENT_BYTES = 256 * 1024;

/** The contract is described in assembly/compress.ts and assembly/deflate.ts. */
type Compress = (start: number, end: number, to: number, isFirst: boolean, isLast: boolean) => number;

/** Gives undefined in a runtime without WebAssembly. */
function compressorOf<Format extends string>(hex: string, maxBytes: number) {
  const instantiate = loadWasm(hex);
  let kernel: Kernel<Record<Format, Compress>> | null | undefined;
  return (format: Format, input: Uint8Array, isFirst = true, isLast = true): Uint8Array | undefined => {
    // No format makes its input twice as large.
    if (kernel === undefined) kernel = startKernel(instantiate, 3 * maxBytes + SLACK_BYTES);
    if (!kernel) return undefined;
    const { exports, bytes, start } = kernel;
    const output = start + maxBytes + SLACK_BYTES;
    bytes.set(input, start);
    return copyOf(bytes, output, exports[format](start, start + input.length, output, isFirst, isLast));
  };
}

/** One block, with no framing. */
export const compressBlockInKernel = /* @__PURE__ */ compressorOf<"lz4" | "snappy">(COMPRESS, BLOCK_BYTES);
const compressSegment = /* @__PURE__ */ compressorOf<"gzip">(DEFLATE, GZIP_SEGMENT_BYTES);

/** `input` is not empty. */
export function gzipInKernel(input: Uint8Array): Uint8Array | undefined {
  const parts = piecesOf(input, GZIP_SEGMENT_BYTES).map((piece, at, { length }) =>
    compressSegment("gzip", piece, at === 0, at === length - 1),
  );
  return parts.length > 1 && parts[0] ? concatBytes(parts as Uint8Array[]) : parts[0];
}

export function piecesOf(input: Uint8Array, size: number): Uint8Array[] {
  return Array.from({ length: Math.ceil(input.length / size) }, (_, at) => input.subarray(at * size, (at + 1) * size));
}
