// Run by kernels.test.ts, which may first take WebAssembly away, or spy on it.
import { setImmediate } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { compressorFor } from "../../src/compression/compress.ts";
import { crc32c } from "../../src/compression/crc32c.ts";
import { decompress } from "../../src/compression/index.ts";
import { KERNEL_DECODERS } from "../../src/compression/kernels/decoders.ts";
import { noise, orders } from "./inputs.ts";
import { SAMPLES } from "./samples.ts";

const { spied = { modules: 0, memories: [] }, gc } = globalThis as unknown as {
  spied?: { modules: number; memories: WeakRef<{ buffer: ArrayBuffer }>[] };
  gc(): void;
};
const largest = () => Math.max(0, ...spied.memories.map((memory) => memory.deref()?.buffer.byteLength ?? 0));
const atImport = spied.modules;

const maxBytes = 2 ** 28;
const right = SAMPLES.filter(({ type, plain, compressed }) => plain.equals(decompress(type, compressed, { maxBytes })));
const byKernels = SAMPLES.filter(({ type, compressed }) => KERNEL_DECODERS[type](compressed, maxBytes));
const crc = crc32c(Buffer.alloc(1000, "a"), 0, 1000) >>> 0;
const text = Buffer.concat([orders(9000), noise(70_000), orders(9000)]);
const roundTrips = (["gzip", "snappy", "lz4"] as const).filter((type) => {
  const compressed = compressorFor(type, undefined)(text);
  return compressed.length < text.length * 0.6 && text.equals(decompress(type, compressed, { maxBytes }));
});

decompress("gzip", gzipSync(Buffer.alloc(20 * 1024 * 1024)), { maxBytes });
const before = largest();
// A WeakRef holds its target until the end of the turn.
await setImmediate();
gc();

console.log(
  JSON.stringify({
    right: right.length,
    byKernels: byKernels.length,
    roundTrips: roundTrips.length,
    crc,
    compiled: { atImport, later: spied.modules - atImport },
    largestMemory: { before, after: largest() },
  }),
);
