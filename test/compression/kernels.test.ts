import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { gunzipSync, gzipSync } from "node:zlib";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { compressorFor } from "../../src/compression/compress.ts";
import { crc32c, crc32cInJavaScript } from "../../src/compression/crc32c.ts";
import { decompress } from "../../src/compression/index.ts";
import { KERNEL_DECODERS } from "../../src/compression/kernels/decoders.ts";
import { SEEDED } from "../support/properties.ts";
import { COMPRESSORS, checkCompressor } from "./compressors.ts";
import { noise } from "./inputs.ts";
import { SAMPLES } from "./samples.ts";
import { compareTwins, KERNELS, Tally } from "./twins.ts";

const MIB = 1024 * 1024;

test.each(KERNELS)("the %s kernel agrees with its twin", (kernel) => {
  const tally = new Tally();
  for (let round = 0; round < 100; round++) compareTwins(kernel, SEEDED.seed + round, tally);
  if (kernel !== "crc32c") expect(Math.min(tally.sameBytes, tally.bothRefused)).toBeGreaterThan(100);
});

test.each(COMPRESSORS)("another decoder reads what the %s kernel compresses", (type) => {
  for (let round = 0; round < 150; round++) expect(() => checkCompressor(type, SEEDED.seed + round)).not.toThrow();
});

test("gzip's codes stay within 15 bits for counts that would need more", () => {
  // Counts that grow by the golden ratio make the deepest tree. Noise between the bytes keeps them from forming matches.
  const counts = Array.from({ length: 20 }, (_, at) => Math.ceil(1.7 ** at));
  const skewed = counts.flatMap((count, byte) => Array(count).fill(byte));
  const filler = noise(2 * skewed.length);
  const plain = Buffer.from(skewed.flatMap((byte, at) => [byte, filler[2 * at] | 32, filler[2 * at + 1] | 32]));
  expect(gunzipSync(compressorFor("gzip", undefined)(plain)).equals(plain)).toBe(true);
});

test.each([crc32c, crc32cInJavaScript])("%o gives the check value of CRC-32C", (crc) => {
  expect(crc(Buffer.from("..123456789."), 2, 11) >>> 0).toBe(0xe3069283);
});

test("the CRC kernel is right at every length, around the fold's threshold and a chunk's end too", () => {
  const bytes = noise(67_000);
  const lengths = Array.from({ length: 1100 }, (_, length) => [length, 65_500 + length]).flat();
  expect(lengths.filter((end) => crc32c(bytes, 0, end) !== crc32cInJavaScript(bytes, 0, end))).toEqual([]);
});

test("the kernels decode every sample themselves", () => {
  const declined = SAMPLES.filter(({ type, compressed, plain }) => {
    const output = KERNEL_DECODERS[type](compressed, plain.length);
    return !output || !plain.equals(output);
  });
  expect(declined.map(({ writer }) => writer)).toEqual([]);
});

test("a limit below zero admits nothing", () => {
  for (const { type, compressed } of SAMPLES) expect(KERNEL_DECODERS[type](compressed, -1)).toBeUndefined();
});

describe.each(["gzip", "snappy", "lz4", "zstd"] as const)("a large batch in %s", (type) => {
  function compress(plain: Buffer): Uint8Array {
    if (type === "gzip") return gzipSync(plain, { level: 1 });
    if (type !== "zstd") return compressorFor(type, undefined)?.(plain) as Uint8Array;
    // Not every Node can write zstd, so: RLE blocks of 128 KiB, and an empty last one.
    return Buffer.from(`28b52ffd0058${"02001061".repeat(plain.length / (128 * 1024))}010000`, "hex");
  }

  test.each([
    [5, "the kernel"],
    [33, "JavaScript"],
  ])("of %i MiB is decoded by %s, within the limit", (size, decoder) => {
    const plain = Buffer.alloc(size * MIB, "a");
    const input = compress(plain);
    expect(KERNEL_DECODERS[type](input, Infinity) ? "the kernel" : "JavaScript").toBe(decoder);
    expect(plain.equals(decompress(type, input, { maxBytes: plain.length }))).toBe(true);
    expect(() => decompress(type, input, { maxBytes: plain.length - 1 })).toThrow("expands to more than");
  });
});

describe("in a process of its own", () => {
  async function report(flags: string[], prelude = "", conditions: string[] = []) {
    const { outputFiles } = await build({
      entryPoints: [fileURLToPath(new URL("kernel-process.ts", import.meta.url))],
      banner: { js: prelude },
      bundle: true,
      format: "esm",
      platform: "node",
      conditions,
      write: false,
    });
    const args = [...flags, "--expose-gc", "--input-type=module"];
    return JSON.parse(`${execFileSync(process.execPath, args, { input: outputFiles[0]?.text, stdio: "pipe" })}`);
  }
  const refusing = (name: string) => `WebAssembly.${name} = function () { throw new RangeError("Refused"); };`;

  test.each([
    ["without WebAssembly", ["--jitless"], ""],
    ["where nothing may be compiled", [], refusing("Module")],
    ["where an instance gets no memory", [], refusing("Instance")],
    ["where memory cannot grow", [], refusing("Memory.prototype.grow")],
  ])("JavaScript does the work %s", async (_, flags, prelude) => {
    expect(await report(flags, prelude)).toMatchObject({
      right: SAMPLES.length,
      byKernels: 0,
      roundTrips: 3,
      crc: 0x9f19ef6a,
    });
  });

  test.each([
    ["Node compiles each kernel once, at first use", [], { atImport: 0, later: 7 }],
    ["a Worker compiles only while it loads", ["workerd"], { atImport: 7, later: 0 }],
  ])("%s, and keeps no large memory", async (_, conditions, compiled) => {
    const spies = `
      globalThis.spied = { modules: 0, memories: [] };
      WebAssembly.Module = class extends WebAssembly.Module {
        constructor(bytes) { super(bytes); globalThis.spied.modules++; }
      };
      WebAssembly.Instance = class extends WebAssembly.Instance {
        constructor(module) { super(module); globalThis.spied.memories.push(new WeakRef(this.exports.memory)); }
      };`;
    const result = await report([], spies, conditions);
    expect(result).toMatchObject({ right: SAMPLES.length, byKernels: SAMPLES.length, crc: 0x9f19ef6a, compiled });
    expect(result.largestMemory.before).toBeGreaterThan(20 * MIB);
    expect(result.largestMemory.after).toBeLessThan(5 * MIB);
  });
});
