import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { KafkaError } from "../../src/common/errors.ts";
import { type CompressionType, decompress, decompressInJavaScript } from "../../src/compression/index.ts";
import { decompressPortably } from "../../src/compression/zstd/portable.ts";
import { READ_BY_JAVA, REJECTED_BY_JAVA } from "./irregular.ts";
import { LEGACY_LZ4, ORDERS, SAMPLES } from "./samples.ts";

const MIB = 1024 * 1024;
const hex = (...parts: string[]) => Buffer.from(parts.join("").replaceAll(" ", ""), "hex");
const corrupt = (text: string) =>
  expect.objectContaining({ code: "CORRUPT_MESSAGE", message: expect.stringContaining(text) });
const TOO_LARGE = expect.objectContaining({ code: "BATCH_TOO_LARGE" });

const PATHS = [
  { path: "with the kernels", decompress },
  { path: "in JavaScript", decompress: decompressInJavaScript },
];

const decoders = SAMPLES.flatMap((sample) => {
  const name = `${sample.type} of ${sample.plain.length} bytes by ${sample.writer}`;
  const usual = PATHS.map(({ path, decompress }) => {
    const run = (input: Uint8Array, maxBytes = MIB) => decompress(sample.type, input, { maxBytes });
    return { ...sample, name: `${name}, ${path}`, run };
  });
  // Where Node has zstd, those would leave the decoder of older versions untested.
  const portably = (input: Uint8Array, maxBytes = MIB) => decompressPortably(input, maxBytes);
  const portable = sample.type === "zstd" ? [{ ...sample, name: `${name}, without node:zlib`, run: portably }] : [];
  return [...usual, ...portable];
});

describe.each(decoders)("$name", ({ type, plain, compressed, run }) => {
  test("decodes into a plain array with an allocation of its own", () => {
    const output = run(compressed, plain.length);
    run(compressed).fill(0);
    expect(plain.equals(output)).toBe(true);
    expect(output.constructor).toBe(Uint8Array);
    expect(output.buffer.byteLength).toBeLessThanOrEqual(plain.length + 16);
  });

  test("is refused when the limit is one byte less", () => {
    expect(() => run(compressed, plain.length - 1)).toThrow(TOO_LARGE);
  });

  test("is corrupt wherever it is cut off", () => {
    const accepted: number[] = [];
    for (let length = 1; length < compressed.length; length++) {
      try {
        accepted.push(run(compressed.subarray(0, length)).length);
      } catch (error) {
        expect(error).toEqual(corrupt(type));
      }
    }
    // xerial's framing has no end mark, so a cut before a chunk or within its 4-byte length is left to the batch's record count.
    const chunks = type === "snappy" && compressed[0] === 0x82 ? Math.ceil(plain.length / 32768) : 0;
    expect(accepted).toEqual(Array.from({ length: chunks * 4 }, (_, cut) => (cut >> 2) * 32768));
  });

  test("gives output within the limit or a KafkaError, however it is damaged", () => {
    const edits = fc.array(fc.tuple(fc.nat(compressed.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
    const property = fc.property(edits, fc.uint8Array(), fc.nat(compressed.length * 4), (changes, tail, keep) => {
      const damaged = Uint8Array.from(compressed);
      for (const [at, byte] of changes) damaged[at] = byte;
      try {
        return run(keep < damaged.length ? Buffer.concat([damaged.subarray(0, keep), tail]) : damaged).length <= MIB;
      } catch (error) {
        return error instanceof KafkaError && ["CORRUPT_MESSAGE", "BATCH_TOO_LARGE"].includes(error.code);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe.each(PATHS)("$path", ({ decompress }) => {
  const open = (type: CompressionType, input: Uint8Array, maxBytes = MIB) =>
    Buffer.from(decompress(type, input, { maxBytes }));

  test.each(["gzip", "snappy", "lz4", "zstd"] as const)("no bytes at all are not %s", (type) => {
    expect(() => open(type, hex())).toThrow(corrupt("at byte 0"));
  });

  test.each(READ_BY_JAVA)("reads $type with $name, as Java does", ({ type, compress }) => {
    expect(open(type, compress(ORDERS), ORDERS.length)).toEqual(ORDERS);
    expect(() => open(type, compress(ORDERS), ORDERS.length - 1)).toThrow(TOO_LARGE);
  });

  test.each(REJECTED_BY_JAVA)("rejects $type with $name, as Java does", ({ type, compress }) => {
    expect(() => open(type, compress(ORDERS))).toThrow(corrupt(type));
  });

  describe("gzip", () => {
    test("stops a bomb that follows a header which zlib rejects", () => {
      const bomb = gzipSync(Buffer.alloc(8 * MIB));
      bomb[3] = 0x80;
      expect(() => open("gzip", bomb)).toThrow(TOO_LARGE);
    });

    test("reads every member, though the last trailer tells only its own size", () => {
      expect(open("gzip", Buffer.concat([gzipSync(ORDERS), gzipSync("!")])).toString()).toBe(`${ORDERS}!`);
    });

    test.each([0, 0xffffffff])("stops a bomb whose trailer claims %i bytes", (claim) => {
      const bomb = gzipSync(Buffer.alloc(8 * MIB));
      bomb.writeUInt32LE(claim, bomb.length - 4);
      expect(() => open("gzip", bomb)).toThrow(TOO_LARGE);
    });
  });

  describe("snappy", () => {
    const XERIAL = "82534e4150505900 00000001 00000001";

    test.each([
      ["05 0061", "declares 5 bytes but holds 1"],
      ["01 046162", "declares 1 bytes but holds 2"],
      ["ffffffff0f 0061", "declares 4294967295 bytes"],
      ["05 0061 0102", "reaches outside"],
      ["05 0061 0f ffffffff", "reaches outside"],
      // A literal whose length, read as signed, leads back to its own tag.
      ["01 fc faffffff 00", "cut off"],
      [`${XERIAL} ffffffff 010061`, "at byte 20: a chunk is cut off"],
    ])("refuses %s", (input, reason) => {
      expect(() => open("snappy", hex(input))).toThrow(corrupt(reason));
    });

    test("reads concatenated streams and many tiny chunks, and counts them all against the limit", () => {
      const input = hex(XERIAL, "00000003 010061".repeat(50_000), XERIAL, "00000003 010062");
      expect(open("snappy", input).toString()).toBe(`${"a".repeat(50_000)}b`);
      expect(() => open("snappy", input, 50_000)).toThrow(TOO_LARGE);
    });
  });

  describe("lz4", () => {
    const INDEPENDENT = "04224d18 60 40 82";
    const LINKED = "04224d18 40 40 c0";
    const END = "00000000";

    test("accepts the wrong header checksum of message format 0 only when asked", () => {
      expect(ORDERS.equals(decompress("lz4", LEGACY_LZ4, { maxBytes: MIB, legacyLz4Checksum: true }))).toBe(true);
      expect(() => open("lz4", LEGACY_LZ4)).toThrow(corrupt("at byte 6: the header checksum"));
    });

    test("lets a match reach into the block before only where blocks are linked", () => {
      const blocks = "04000080 61626364 05000000 00 0400 10 21";
      expect(open("lz4", hex(LINKED, blocks, END)).toString()).toBe("abcdabcd!");
      expect(() => open("lz4", hex(INDEPENDENT, blocks, END))).toThrow(corrupt("at byte 20: a match at distance 4"));
    });

    test.each([1, 2, 3, 4, 5, 6, 7, 8, 9])("repeats a match that overlaps itself at distance %i", (distance) => {
      const digits = "123456789";
      const block = hex("9f", Buffer.from(digits).toString("hex"), `0${distance}00 02`, "c0", "2e".repeat(12));
      const input = hex(INDEPENDENT, `${block.length.toString(16)}000000`, block.toString("hex"), END);
      expect(open("lz4", input).toString()).toBe(digits + "".padEnd(21, digits.slice(-distance)) + ".".repeat(12));
    });

    test.each([
      [-9, "a block's checksum"],
      [6, "the header checksum"],
    ])("finds a changed byte at %i by %s", (at, reason) => {
      const damaged = Buffer.from(SAMPLES.find(({ writer }) => writer.includes("-BX"))?.compressed ?? []);
      const index = (at + damaged.length) % damaged.length;
      damaged.writeUInt8(damaged.readUInt8(index) ^ 1, index);
      expect(() => open("lz4", damaged)).toThrow(corrupt(reason));
    });

    test("holds blocks to the frame's maximum, which may be 4 MiB", () => {
      const block = `06400000 1f 61 0100 ${"ff".repeat(16_384)} 00 00`;
      const LARGEST_BLOCKS = "04224d18 60 70 73";
      expect(open("lz4", hex(LARGEST_BLOCKS, block, END), 4 * MIB).equals(Buffer.alloc(4_177_940, "a"))).toBe(true);
      expect(() => open("lz4", hex(INDEPENDENT, block, END), 4 * MIB)).toThrow(corrupt("limit of 65536"));
      expect(() => open("lz4", hex(LARGEST_BLOCKS, block.repeat(50), END), 8 * MIB)).toThrow(TOO_LARGE);
    });
  });

  describe("zstd", () => {
    const MAGIC = "28b52ffd";
    const LAST_BLOCK_OF_A = "090000 61";

    test("reads many frames and skips skippable ones, with no regard for windows of 1 GiB", () => {
      const input = hex("502a4d18 02000000 ffff", `${MAGIC} 00 a0 ${LAST_BLOCK_OF_A}`.repeat(20_000));
      expect(open("zstd", input).toString()).toBe("a".repeat(20_000));
      expect(() => open("zstd", input, 19_999)).toThrow(TOO_LARGE);
    });

    test("reads many tiny blocks under a large window", () => {
      const input = hex(MAGIC, "00 88", "080000 61".repeat(100_000), LAST_BLOCK_OF_A);
      expect(open("zstd", input).toString()).toBe("a".repeat(100_001));
    });

    test("stops a bomb of 12 GiB", () => {
      expect(() => open("zstd", hex(MAGIC, "00 58", "020010 00".repeat(100_000), LAST_BLOCK_OF_A))).toThrow(TOO_LARGE);
    });

    test.each([
      ["a false size", `a0 00000070 ${LAST_BLOCK_OF_A}`],
      ["a dictionary", `01 58 07 ${LAST_BLOCK_OF_A}`],
      ["98,047 matches of 64 KiB in one block", "00 58 400000 6162636465666768 4d0000 00 ffffff 54 000034 01"],
      ["Huffman weights that take no bits", "00 58 550000 128001 04 f003 ffff 01 00"],
      ["a match before the start", "00 58 3d0000 00 01 54 000000 01"],
      ["bytes after the frame", `00 58 ${LAST_BLOCK_OF_A} 61626364`],
    ])("refuses %s", (_, frame) => {
      expect(() => open("zstd", hex(MAGIC, frame))).toThrow(corrupt("zstd"));
      expect(() => decompressPortably(hex(MAGIC, frame), MIB)).toThrow(corrupt("zstd data at byte"));
    });
  });
});
