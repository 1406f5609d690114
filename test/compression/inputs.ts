import { createHash } from "node:crypto";
import fc from "fast-check";

export const noise = (length: number, seed = 0) =>
  createHash("shake128", { outputLength: length }).update(`${seed}`).digest();
export const orders = (length: number) =>
  Buffer.from(Array.from({ length }, (_, n) => `{"order":${n},"total":${(n * n * 37) % 1000}}\n`).join(""));

/** Lengths that cross those at which a token, a chunk or a block is full. */
const length = fc.oneof(
  { arbitrary: fc.nat(40), weight: 4 },
  { arbitrary: fc.integer({ min: 250, max: 290 }), weight: 2 },
  fc.tuple(fc.constantFrom(32_768, 65_536), fc.integer({ min: -20, max: 20 })).map(([edge, off]) => edge + off),
);
const piece = fc.oneof(
  fc.tuple(length, fc.nat(3)).map(([size, seed]) => noise(size, seed)),
  fc.tuple(length, fc.uint8Array({ minLength: 1, maxLength: 9 })).map(([size, unit]) => Buffer.alloc(size, unit)),
  fc.nat(300).map(orders),
);
/** A view into the middle of an allocation, as a batch's records are. */
export const inputs = fc
  .array(piece, { maxLength: 6 })
  .map((pieces) => Buffer.concat([noise(61), ...pieces]).subarray(61));
