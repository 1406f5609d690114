import { loadWasm } from "#wasm";
import { CRC32C } from "./kernels/compiled.ts";
import { type Kernel, startKernel } from "./kernels/kernel.ts";

const POLYNOMIAL = 0x82f63b78;
/** Below this, copying the bytes to the kernel costs more than it saves. */
const MIN_KERNEL_BYTES = 100;
/** Small enough to be still in the processor's cache when the kernel reads it. */
const CHUNK_BYTES = 64 * 1024;

const instantiate = /* @__PURE__ */ loadWasm(CRC32C);
let kernel: Kernel<{ update(crc: number, at: number, end: number): number }> | null | undefined;
let tables: Int32Array | undefined;

/** The CRC-32C of `bytes` from `start` to `end`, as a signed number. */
export function crc32c(bytes: Uint8Array, start: number, end: number): number {
  if (end - start < MIN_KERNEL_BYTES) return crc32cInJavaScript(bytes, start, end);
  if (kernel === undefined) kernel = startKernel(instantiate, CHUNK_BYTES);
  if (!kernel) return crc32cInJavaScript(bytes, start, end);
  let crc = -1;
  for (let at = start; at < end; at += CHUNK_BYTES) {
    const length = Math.min(end - at, CHUNK_BYTES);
    kernel.bytes.set(bytes.subarray(at, at + length), kernel.start);
    crc = kernel.exports.update(crc, kernel.start, kernel.start + length);
  }
  return ~crc;
}

/** Processes eight bytes per step. Their table lookups are independent, so the processor can overlap them. */
export function crc32cInJavaScript(bytes: Uint8Array, start: number, end: number): number {
  tables ??= buildTables();
  const table = tables;
  let crc = -1;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    crc =
      (table[bytes[at + 7] as number] as number) ^
      (table[0x100 + (bytes[at + 6] as number)] as number) ^
      (table[0x200 + (bytes[at + 5] as number)] as number) ^
      (table[0x300 + (bytes[at + 4] as number)] as number) ^
      (table[0x400 + ((bytes[at + 3] as number) ^ (crc >>> 24))] as number) ^
      (table[0x500 + ((bytes[at + 2] as number) ^ ((crc >>> 16) & 0xff))] as number) ^
      (table[0x600 + ((bytes[at + 1] as number) ^ ((crc >>> 8) & 0xff))] as number) ^
      (table[0x700 + ((bytes[at] as number) ^ (crc & 0xff))] as number);
  }
  for (; at < end; at++) crc = (crc >>> 8) ^ (table[(crc ^ (bytes[at] as number)) & 0xff] as number);
  return ~crc;
}

/** Table n holds the CRC of each byte with n zeros after it. */
function buildTables(): Int32Array {
  const table = new Int32Array(8 * 256);
  for (let byte = 0; byte < 256; byte++) {
    for (let bit = 0, crc = byte; bit < 64; bit++) {
      crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
      table[(bit >> 3) * 256 + byte] = crc;
    }
  }
  return table;
}
