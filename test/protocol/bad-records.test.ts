import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeRecords } from "../../src/protocol/index.ts";
import { batch, concat, withCrc } from "../support/batches.ts";
import { kafkaErrorOf, mutationsOf, SEEDED } from "../support/properties.ts";
import { readVectorFile, toBytes } from "./vector-files.ts";

const { vectors } = readVectorFile("records.json");
const smallSets = vectors.map(({ bytes }) => toBytes(bytes)).filter(({ length }) => length > 0 && length < 2000);
const errorOf = (bytes, options?) => kafkaErrorOf(() => [...decodeRecords(bytes, options)]);

function edited(bytes, edit) {
  const copy = Buffer.from(bytes);
  edit(copy);
  return withCrc(copy);
}

test("any records survive the trip, timestamps far apart included", () => {
  const data = fc.option(fc.uint8Array({ maxLength: 200, size: "max" }));
  const record = fc.record({
    key: data,
    value: data,
    timestamp: fc.maxSafeNat(),
    headers: fc.array(fc.tuple(fc.string({ unit: "grapheme" }), data), { maxLength: 3 }),
  });
  fc.assert(
    fc.property(
      fc.array(record, { maxLength: 5 }),
      fc.bigInt(0n, 2n ** 62n),
      fc.boolean(),
      (records, baseOffset, gzip) => {
        expect([...decodeRecords(batch(records, { baseOffset, gzip }))]).toEqual(
          records.map(({ key, value, timestamp, headers }, at) => ({
            offset: baseOffset + BigInt(at),
            timestamp,
            timestampType: "CreateTime",
            key,
            value,
            headers: headers.map(([key, value]) => ({ key, value })),
            leaderEpoch: null,
          })),
        );
      },
    ),
    SEEDED,
  );
});

test.each([true, false])(
  "damage to any format or codec gives records or an error with its place (checkCrcs %s)",
  (checkCrcs) => {
    let errors = 0;
    fc.assert(
      fc.property(fc.constantFrom(...smallSets).chain(mutationsOf), (bytes) => {
        const error = errorOf(bytes, { checkCrcs, maxDecompressedBytes: 1 << 20 });
        if (error)
          expect(error.message).toMatch(/^Cannot read the batch at offset -?\d+ \(byte \d+ of the record set\): ./);
        if (error) errors++;
      }),
      { ...SEEDED, numRuns: 3000 },
    );
    expect(errors).toBeGreaterThan(500);
  },
);

test("every changed bit that the CRC covers is caught", () => {
  const good = batch([{ key: "k", value: "v", headers: [["h", "x"]] }], { baseOffset: 7n });
  for (let bit = 17 * 8; bit < good.length * 8; bit++) {
    const bad = Uint8Array.from(good);
    bad[bit >> 3] ^= 1 << (bit & 7);
    expect(errorOf(bad)).toMatchObject({
      code: "CORRUPT_MESSAGE",
      offset: 7n,
      message: expect.stringContaining("its CRC is"),
    });
  }
});

test.each([
  [
    "a count that is too high",
    (bytes) => bytes.writeInt32BE(2 ** 31 - 1, 57),
    "its count is 2147483647, and 36 bytes cannot hold",
  ],
  ["a count that is one too high", (bytes) => bytes.writeInt32BE(4, 57), "record 4 of 4"],
  ["a count that is too low", (bytes) => bytes.writeInt32BE(2, 57), "its count is 2, and 12 bytes follow"],
  ["a negative count", (bytes) => bytes.writeInt32BE(-1, 57), "its count is -1"],
  [
    "a last offset before the last record",
    (bytes) => bytes.writeInt32BE(1, 23),
    "record 3 of 3 has an offset delta of 2",
  ],
  ["a value longer than its record", (bytes) => bytes.writeInt8(40, 66), "record 1 of 3 has a field of 20 bytes"],
  ["an unknown format", (bytes) => bytes.writeInt8(3, 16), "its format (magic) is 3"],
  ["an unknown codec", (bytes) => bytes.writeInt16BE(7, 21), "its compression type, 7, is unknown"],
  ["a length that no batch has", (bytes) => bytes.writeInt32BE(-5, 8), "its length, -5, is less"],
])("%s is named", (_, edit, text) => {
  expect(errorOf(edited(batch(["first", "other", "third"]), edit)).message).toContain(text);
});

test("the records before a bad batch are given first", () => {
  const records = decodeRecords(
    concat(
      batch(["good"]),
      edited(batch(["bad"], { baseOffset: 1n }), (bytes) => bytes.writeInt8(9, 16)),
    ),
  );
  expect(records.next().value.offset).toBe(0n);
  expect(() => records.next()).toThrow("at offset 1 (byte 72 of");
});

test("a batch that expands past the limit is refused", () => {
  const bomb = batch([{ value: new Uint8Array(8 << 20) }], { gzip: true });
  expect(errorOf(bomb, { maxDecompressedBytes: 1 << 20 })).toMatchObject({ code: "BATCH_TOO_LARGE", offset: 0n });
  expect(errorOf(bomb)).toBeUndefined();
});
