import { loadWasm } from "#wasm";
import { copyOf } from "../../common/bytes.ts";
import { GZIP, LZ4, SNAPPY, ZSTD } from "./compiled.ts";
import { type Kernel, SLACK_BYTES, startKernel } from "./kernel.ts";

/** Memory for input and output together. WebAssembly memory cannot shrink, so only the smaller instance is reused. */
const KEPT_BYTES = 4 * 1024 * 1024;
const ONE_USE_BYTES = 32 * 1024 * 1024;
const NO_ROOM = Symbol();

/** The contract is described in assembly/common.ts. */
interface Functions {
  decode(at: number, end: number, output: number, limit: number): number;
  full: { value: number };
}

/**
 * Returns undefined, with no reason, if the kernel cannot decode the input. The causes are damaged input, output larger
 * than `maxBytes` or than the kernel's memory, a rare form of the format, or a runtime without WebAssembly.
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
