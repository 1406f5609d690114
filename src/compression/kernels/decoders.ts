import { loadWasm } from "#wasm";
import { copyOf } from "../../common/bytes.ts";
import { GZIP, LZ4, SNAPPY, ZSTD } from "./compiled.ts";
import { type Kernel, SLACK_BYTES, startKernel } from "./kernel.ts";

/** Room for input and output together. WebAssembly's memory cannot shrink, so only the smaller instance is kept. */
const KEPT_BYTES = 4 * 1024 * 1024;
const ONE_USE_BYTES = 32 * 1024 * 1024;
const NO_ROOM = Symbol();

/** assembly/common.ts has the contract. */
interface Functions {
  decode(at: number, end: number, output: number, limit: number): number;
  full: { value: number };
}

/**
 * Gives undefined for all that it cannot decode: damaged input, output above `maxBytes` or above its own memory, a rare
 * form of the format, or anything at all where there is no WebAssembly. It never says why.
 */
type Decoder = (input: Uint8Array, maxBytes: number) => Uint8Array | undefined;

function decoderOf(hex: string): Decoder {
  const instantiate = loadWasm(hex);
  let kept: Kernel<Functions> | null | undefined;
  return (input, maxBytes) => {
    if (kept === undefined) kept = startKernel(instantiate, KEPT_BYTES);
    let result = run(kept, KEPT_BYTES, input, maxBytes);
    if (result === NO_ROOM) result = run(startKernel(instantiate, ONE_USE_BYTES), ONE_USE_BYTES, input, maxBytes);
    return result === NO_ROOM ? undefined : result;
  };
}

function run(kernel: Kernel<Functions> | null, room: number, input: Uint8Array, maxBytes: number) {
  if (!kernel || !(maxBytes >= 0)) return undefined;
  const { exports, start } = kernel;
  const output = start + input.length + SLACK_BYTES;
  const outputRoom = start + room - output;
  if (outputRoom < 0) return NO_ROOM;
  kernel.bytes.set(input, start);
  let end: number;
  try {
    end = exports.decode(start, start + input.length, output, output + Math.min(maxBytes, outputRoom));
  } catch {
    const moreMayHelp = exports.full.value !== 0 && outputRoom < maxBytes;
    exports.full.value = 0;
    return moreMayHelp ? NO_ROOM : undefined;
  }
  return copyOf(kernel.bytes, output, end);
}

export const KERNEL_DECODERS = {
  gzip: /* @__PURE__ */ decoderOf(GZIP),
  snappy: /* @__PURE__ */ decoderOf(SNAPPY),
  lz4: /* @__PURE__ */ decoderOf(LZ4),
  zstd: /* @__PURE__ */ decoderOf(ZSTD),
};
