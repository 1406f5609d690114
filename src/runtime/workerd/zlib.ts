import { type DeflateOptions, Gunzip, gzipSync } from "fflate";
import type { Zlib } from "../zlib.ts";

/** Deflate expands at most 1,032 times, so the output is stopped within 17 MB of its limit. */
const SLICE_BYTES = 16 * 1024;
const DEFAULT_LEVEL = 6;

export const gunzip: Zlib["gunzip"] = (input, _expectedBytes, maxBytes) => {
  const pieces: Uint8Array[] = [];
  let length = 0;
  const stream = new Gunzip((piece) => {
    pieces.push(piece);
    length += piece.length;
  });
  for (let at = 0; at < input.length; at += SLICE_BYTES) {
    stream.push(input.subarray(at, at + SLICE_BYTES), at + SLICE_BYTES >= input.length);
    if (length > maxBytes) return undefined;
  }
  const output = new Uint8Array(length);
  pieces.reduce((at, piece) => {
    output.set(piece, at);
    return at + piece.length;
  }, 0);
  return output;
};

export const gzip: Zlib["gzip"] = (level) => (input) =>
  gzipSync(input, { level: (level < 0 ? DEFAULT_LEVEL : level) as DeflateOptions["level"], mtime: 0 });

export const fasterFromBytes: Zlib["fasterFromBytes"] = Infinity;
export const unzstd: Zlib["unzstd"] = undefined;
export const zstd: Zlib["zstd"] = undefined;
