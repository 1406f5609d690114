import zlib from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compressorFor } from "../../src/compression/compress.ts";
import { type CompressionType, decompress, decompressInJavaScript } from "../../src/compression/index.ts";
import { SEEDED } from "../support/properties.ts";
import { inputs, noise, orders } from "./inputs.ts";
import { SAMPLES } from "./samples.ts";

const RUNTIME_HAS_ZSTD = "zstdCompressSync" in zlib;
const TYPES: CompressionType[] = ["gzip", "snappy", "lz4", ...(RUNTIME_HAS_ZSTD ? (["zstd"] as const) : [])];

function compress(type: CompressionType, input: Uint8Array, level?: number): Buffer {
  const compressor = compressorFor(type, level);
  if (!compressor) throw new Error(`No compressor for ${type}`);
  const output = compressor(input);
  return Buffer.from(output.buffer, output.byteOffset, output.length);
}

describe.each(TYPES)("%s", (type) => {
  test("gives back any input through our decoder, and hardly grows it", () => {
    const property = fc.property(inputs, (plain) => {
      const compressed = compress(type, plain);
      expect(compressed.length).toBeLessThanOrEqual(plain.length * 1.02 + 32);
      for (const decode of [decompress, decompressInJavaScript]) {
        expect(plain.equals(decode(type, compressed, { maxBytes: plain.length }))).toBe(true);
      }
    });
    fc.assert(property, SEEDED);
  });

  test("gives the same bytes whatever came before, and leaves earlier output alone", () => {
    const first = compress(type, orders(3000));
    const copy = Buffer.from(first);
    compress(type, Buffer.concat([noise(999), orders(3000)]));
    expect(first.equals(copy)).toBe(true);
    expect(compress(type, orders(3000)).equals(copy)).toBe(true);
  });

  test("shrinks about as well as Java does", () => {
    const samples = SAMPLES.filter((sample) => sample.type === type && sample.writer.includes("Java client"));
    expect(samples).not.toHaveLength(0);
    for (const { plain, compressed } of samples) {
      expect(compress(type, plain).length).toBeLessThanOrEqual(compressed.length * 1.1);
    }
  });
});

test.each([
  ["snappy", 16],
  ["lz4", 7],
] as const)("%s starts with the header that Java writes", (type, bytes) => {
  const java = SAMPLES.find((sample) => sample.type === type && sample.writer.includes("Java client"));
  expect(compress(type, orders(5000)).subarray(0, bytes)).toEqual(java?.compressed.subarray(0, bytes));
});

test("lz4 stores a block that does not shrink, and compresses the next", () => {
  const frame = compress("lz4", Buffer.concat([noise(65_536), Buffer.alloc(65_536)]));
  expect(frame.readUint32LE(7)).toBe(0x80000000 + 65_536);
  expect(frame.readUint32LE(11 + 65_536)).toBeLessThan(300);
});

test("gzip follows its level", () => {
  const plain = orders(5000);
  expect(compress("gzip", plain, 9).length).toBeLessThan(compress("gzip", plain, 1).length);
  expect(compress("gzip", plain, 6)).toEqual(zlib.gzipSync(plain, { level: 6 }));
  expect(compress("gzip", plain, -1)).toEqual(compress("gzip", plain));
});

test.each([
  ["orders", orders(9000)],
  [
    "padding",
    Buffer.from(Array.from({ length: 60 }, (_, id) => JSON.stringify({ id, pad: " ".repeat(4000) })).join("")),
  ],
  [
    "line items",
    Buffer.from(
      Array.from(
        { length: 6000 },
        (_, at) => `{"sku":"sku-${(at + 7 * Math.floor(at / 50)) % 60}","qty":1,"currency":"EUR"}`,
      ).join(),
    ),
  ],
])("the default gzip of %s is little larger than zlib's", (_, plain) => {
  expect(compress("gzip", plain).length).toBeLessThanOrEqual(1.12 * zlib.gzipSync(plain).length);
});

test("zstd is offered just where the runtime has it", () => {
  expect(compressorFor("zstd", undefined) !== undefined).toBe(RUNTIME_HAS_ZSTD);
});
