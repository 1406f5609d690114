import { gunzip } from "#zlib";
import { viewOf } from "../common/bytes.ts";
import { corrupt, rejected, tooLarge } from "./errors.ts";

const HEADER_AND_TRAILER_BYTES = 18;
const MAX_DEFLATE_RATIO = 1032;

export function decompressGzip(input: Uint8Array, maxBytes: number): Uint8Array {
  if (input.length < HEADER_AND_TRAILER_BYTES) throw corrupt("gzip", "the stream is cut off", input.length);
  // The trailer may lie: too high would waste memory, too low would make millions of small chunks.
  const declared = viewOf(input).getUint32(input.length - 4, true);
  const expected = Math.max(input.length, Math.min(declared, input.length * MAX_DEFLATE_RATIO));
  let output: Uint8Array | undefined;
  try {
    output = gunzip(input, expected, maxBytes);
  } catch (error) {
    throw rejected("gzip", error);
  }
  if (output === undefined) throw tooLarge("gzip", maxBytes);
  return output;
}
