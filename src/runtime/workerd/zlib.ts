import { type DeflateOptions, gzipSync, Inflate } from "fflate";
import type { Zlib } from "../zlib.ts";

/** Deflate expands at most 1,032 times, so the output is stopped within 17 MB of its limit. */
const SLICE_BYTES = 16 * 1024;
const DEFAULT_LEVEL = 6;

/** Private fields of fflate's `Inflate`, which has no public way to say where a stream ended. Its version is pinned. */
interface InflateState {
  /** The input that is not fully consumed yet. */
  p: Uint8Array;
  /** `f`: the last block has begun. `l`: a block is unfinished. `p`: how many bits of the next byte are consumed. */
  s: { f?: number; l?: unknown; p?: number };
}

export const inflate: Zlib["inflate"] = (input, maxBytes) => {
  const pieces: Uint8Array[] = [];
  let length = 0;
  const stream = new Inflate((piece) => {
    pieces.push(piece);
    length += piece.length;
  });
  const state = stream as unknown as InflateState;
  let pushed = 0;
  while (!state.s.f || state.s.l) {
    if (pushed === input.length) throw new Error("unexpected end of file");
    const slice = input.subarray(pushed, pushed + SLICE_BYTES);
    stream.push(slice);
    pushed += slice.length;
    if (length > maxBytes) return undefined;
  }
  const output = new Uint8Array(length);
  pieces.reduce((at, piece) => {
    output.set(piece, at);
    return at + piece.length;
  }, 0);
  return { output, inputBytes: pushed - state.p.length + (state.s.p ? 1 : 0) };
};

export const gzip: Zlib["gzip"] = (level) => (input) =>
  gzipSync(input, { level: (level < 0 ? DEFAULT_LEVEL : level) as DeflateOptions["level"], mtime: 0 });

export const fasterFromBytes: Zlib["fasterFromBytes"] = Infinity;
export const gunzip: Zlib["gunzip"] = undefined;
export const unzstd: Zlib["unzstd"] = undefined;
export const zstd: Zlib["zstd"] = undefined;
