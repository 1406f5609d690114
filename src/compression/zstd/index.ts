import { unzstd } from "#zlib";
import { Cursor } from "../cursor.ts";
import { rejected, tooLarge } from "../errors.ts";
import { type Frame, readFrame } from "./frame.ts";
import { decompressPortably } from "./portable.ts";

/** libzstd allocates the declared window at once. This is the largest window of compression levels up to 19. */
const MAX_NATIVE_WINDOW_BYTES = 8 * 1024 * 1024;
const USUAL_RATIO = 8;
const MAX_TRUSTED_RATIO = 1024;

/** The input's only frame, if the runtime's own decoder can decode it. */
export function nativeFrame(input: Uint8Array): Frame | undefined {
  // This also rejects a truncated frame, for which node:zlib may return partial output and no error.
  const frame = readFrame(new Cursor("zstd", input));
  // node:zlib stops after one frame, and a call for each of many tiny ones would be slow.
  return unzstd && frame?.end === input.length && frame.windowBytes <= MAX_NATIVE_WINDOW_BYTES ? frame : undefined;
}

export function decompressZstd(input: Uint8Array, maxBytes: number): Uint8Array {
  const frame = nativeFrame(input);
  if (!unzstd || !frame) return decompressPortably(input, maxBytes);
  const expected = Math.min(frame.contentSize ?? input.length * USUAL_RATIO, input.length * MAX_TRUSTED_RATIO);
  let output: Uint8Array | undefined;
  try {
    output = unzstd(input, Math.max(expected, input.length), maxBytes);
  } catch (error) {
    throw rejected("zstd", error);
  }
  if (output === undefined) throw tooLarge("zstd", maxBytes);
  return output;
}
