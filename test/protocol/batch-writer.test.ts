import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeRecords } from "../../src/protocol/index.ts";
import { BatchWriter, sizeOfFields } from "../../src/protocol/records/batch-writer.ts";
import { SEEDED } from "../support/properties.ts";
import { type RecordVector, readVectorFile, toBytes, toHex } from "./vector-files.ts";

const { vectors } = readVectorFile<{ vectors: RecordVector[] }>("records.json");
const NOBODY = { producerId: -1n, producerEpoch: -1 };

function writerOf(records, isTransactional = false) {
  const writer = new BatchWriter(
    { compression: undefined, isTransactional, memory: { take: (size) => new Uint8Array(size).fill(0xff), give() {} } },
    0,
  );
  for (const record of records) {
    const fields = { ...record, headers: record.headers.map(({ key, value }) => ({ key: Buffer.from(key), value })) };
    writer.append(fields, sizeOfFields(fields), record.timestamp);
  }
  return writer;
}

test.each(["plain", "null and empty", "unordered times", "headers", "transactions"])(
  "the bytes are those that Java writes: %s",
  (name) => {
    const { bytes, batches } = vectors.find((vector) => vector.case === `format 2, none: ${name}`);
    const [{ size, records, isTransactional }] = batches;
    const javas = Buffer.from(toBytes(bytes).subarray(0, size));
    // The broker sets the base offset and the leader epoch, which is why the CRC leaves them out.
    javas.writeBigInt64BE(0n, 0);
    javas.writeInt32BE(-1, 12);
    const orNull = (bytes) => (bytes === null ? null : toBytes(bytes));
    const given = records.map(({ timestamp, key, value, headers }) => ({
      timestamp: Number(timestamp),
      key: orNull(key),
      value: orNull(value),
      headers: headers.map(({ key, value }) => ({ key, value: orNull(value) })),
    }));
    const identity = { producerId: javas.readBigInt64BE(43), producerEpoch: javas.readInt16BE(51) };
    expect(toHex(writerOf(given, isTransactional).finish(identity, javas.readInt32BE(53)))).toBe(toHex(javas));
  },
);

const data = fc.option(fc.uint8Array({ maxLength: 200, size: "max" }));
const records = fc.array(
  fc.record({
    timestamp: fc.oneof(fc.nat(100), fc.maxSafeNat()),
    key: data,
    value: data,
    headers: fc.array(fc.record({ key: fc.string({ unit: "grapheme" }), value: data }), { maxLength: 3 }),
  }),
  { minLength: 1, maxLength: 80, size: "max" },
);

test("any records are read back, and a part of a batch is what those records alone would make", () => {
  fc.assert(
    fc.property(records, (given) => {
      const whole = writerOf(given);
      const parts = [writerOf([]), writerOf([])];
      whole.distribute((index) => parts[index % 2]);
      expect([...decodeRecords(whole.finish(NOBODY, -1))]).toMatchObject(given);
      const evens = writerOf(given.filter((_, index) => index % 2 === 0));
      expect(toHex(parts[0].finish(NOBODY, -1))).toBe(toHex(evens.finish(NOBODY, -1)));
    }),
    { ...SEEDED, numRuns: 50 },
  );
});

test.each([
  [63, "7e"],
  [-64, "7f"],
  [64, "8001"],
  [-65, "8101"],
  [8191, "fe7f"],
  [-8192, "ff7f"],
  [8192, "808001"],
  [-8193, "818001"],
])("a timestamp delta of %i, at the edge of a varint's size, is %s", (delta, varint) => {
  const given = [10_000, 10_000 + delta].map((timestamp) => ({ timestamp, key: null, value: null, headers: [] }));
  const length = toHex(Uint8Array.of(2 * (5 + varint.length / 2)));
  // The second record's length, attributes, timestamp, offset, key, value and header count.
  expect(toHex(writerOf(given).finish(NOBODY, -1))).toMatch(new RegExp(`${length}00${varint}02010100$`));
});
