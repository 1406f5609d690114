import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { KafkaError } from "../../src/common/errors.ts";
import { decompressGzip } from "../../src/compression/gzip.ts";
import { gzip } from "../../src/runtime/workerd/zlib.ts";
import { mutationsOf, SEEDED } from "../support/properties.ts";
import { READ_BY_JAVA, REJECTED_BY_JAVA } from "./irregular.ts";
import { ORDERS } from "./samples.ts";

vi.mock("#zlib", () => import("../../src/runtime/workerd/zlib.ts"));

const failing = (code: string) => expect.objectContaining({ code });
const isGzip = ({ type }: { type: string }) => type === "gzip";

const inputs = fc
  .tuple(fc.uint8Array({ maxLength: 40_000, size: "max" }), fc.integer({ min: 1, max: 5 }))
  .map(([bytes, times]) => Buffer.concat(Array(times).fill(bytes)));

test("a Worker's gzip and zlib's read each other, in one member or two", () => {
  fc.assert(
    fc.property(inputs, fc.constantFrom(-1, 0, 1, 9), (input, level) => {
      expect(gunzipSync(gzip(level)(input)).equals(input)).toBe(true);
      const twice = Buffer.concat([gzipSync(input, { level }), gzipSync(input)]);
      expect(Buffer.concat([input, input]).equals(decompressGzip(twice, Infinity))).toBe(true);
    }),
    { ...SEEDED, numRuns: 30 },
  );
});

test.each(READ_BY_JAVA.filter(isGzip))("it reads a stream with $name, as Java does", ({ compress }) => {
  expect(Buffer.from(decompressGzip(compress(ORDERS), ORDERS.length))).toEqual(ORDERS);
});

test.each(REJECTED_BY_JAVA.filter(isGzip))("it rejects a stream with $name, as Java does", ({ compress }) => {
  expect(() => decompressGzip(compress(ORDERS), Infinity)).toThrow(failing("CORRUPT_MESSAGE"));
});

test("it finds the end of a member wherever that falls in a slice of the input", () => {
  for (let length = 16_360; length < 16_400; length++) {
    const member = gzipSync(Buffer.alloc(length, "a"), { level: 0 });
    expect(decompressGzip(Buffer.concat([member, member]), Infinity)).toHaveLength(2 * length);
  }
});

test("it stops at the limit", () => {
  const bomb = gzipSync(Buffer.alloc(40 << 20));
  expect(() => decompressGzip(bomb, 1 << 20)).toThrow(failing("BATCH_TOO_LARGE"));
  expect(decompressGzip(gzipSync("four"), 4)).toHaveLength(4);
});

test("damage gives an error, or the original bytes", () => {
  const plain = Buffer.from("an order, another order, ".repeat(50));
  fc.assert(
    fc.property(mutationsOf(gzipSync(plain)), (damaged) => {
      try {
        return plain.equals(decompressGzip(damaged, 2000));
      } catch (error) {
        return error instanceof KafkaError;
      }
    }),
    SEEDED,
  );
});
