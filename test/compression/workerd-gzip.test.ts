import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { gunzip, gzip } from "../../src/runtime/workerd/zlib.ts";
import { mutationsOf, SEEDED } from "../support/properties.ts";

const inputs = fc
  .tuple(fc.uint8Array({ maxLength: 40_000, size: "max" }), fc.integer({ min: 1, max: 5 }))
  .map(([bytes, times]) => Buffer.concat(Array(times).fill(bytes)));

test("a Worker's gzip and zlib's read each other, in one member or two", () => {
  fc.assert(
    fc.property(inputs, fc.constantFrom(-1, 1, 9), (input, level) => {
      expect(gunzipSync(gzip(level)(input)).equals(input)).toBe(true);
      const twice = Buffer.concat([gzipSync(input, { level }), gzipSync(input)]);
      expect(Buffer.concat([input, input]).equals(gunzip(twice, 0, Infinity))).toBe(true);
    }),
    { ...SEEDED, numRuns: 30 },
  );
});

test("it stops at the limit", () => {
  const bomb = gzipSync(Buffer.alloc(40 << 20));
  expect(gunzip(bomb, 0, 1 << 20)).toBeUndefined();
  expect(gunzip(gzipSync("four"), 0, 4)).toHaveLength(4);
});

test("damage gives an error, or output within the limit", () => {
  fc.assert(
    fc.property(mutationsOf(gzipSync("an order, another order, ".repeat(50))), (damaged) => {
      let outcome;
      try {
        outcome = (gunzip(damaged, 0, 2000)?.length ?? 0) <= 2000;
      } catch (error) {
        outcome = error instanceof Error;
      }
      expect(outcome).toBe(true);
    }),
    SEEDED,
  );
});
