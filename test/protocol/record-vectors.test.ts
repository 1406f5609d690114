import { expect, test } from "vitest";
import { decodeRecords } from "../../src/protocol/index.ts";
import { RecordSet } from "../../src/protocol/records/record-set.ts";
import { type RecordVector, readVectorFile, toBytes, toHex, type VectorBytes } from "./vector-files.ts";

const { vectors } = readVectorFile<{ vectors: RecordVector[] }>("records.json");

/** Bytes are compared as hex, which is far quicker for large values, and easier to read in a diff. */
const hex = (bytes: Uint8Array | VectorBytes | null) =>
  bytes === null ? null : toHex(bytes instanceof Uint8Array ? bytes : toBytes(bytes));

function withHex<Bytes extends Uint8Array | VectorBytes | null>(record: {
  key: Bytes;
  value: Bytes;
  headers: { key: string; value: Bytes }[];
}) {
  const headers = record.headers.map(({ key, value }) => ({ key, value: hex(value) }));
  return { ...record, key: hex(record.key), value: hex(record.value), headers };
}

function ours(bytes: Uint8Array) {
  return Array.from(decodeRecords(bytes), withHex);
}

function javas(batches: RecordVector["batches"]) {
  return batches
    .filter((batch) => !batch.isControl)
    .flatMap(({ records, timestampType, leaderEpoch }) =>
      records.map((record) => ({
        ...withHex(record),
        offset: BigInt(record.offset),
        timestamp: Number(record.timestamp),
        timestampType,
        leaderEpoch: leaderEpoch < 0 ? null : leaderEpoch,
      })),
    );
}

test("the vectors hold every format with every codec that it allows", () => {
  const kinds = vectors.flatMap(({ batches }) => batches.map(({ magic, compression }) => `${magic} ${compression}`));
  const legal = ["none", "gzip", "snappy", "lz4"].flatMap((codec) => [0, 1, 2].map((magic) => `${magic} ${codec}`));
  expect(new Set(kinds)).toEqual(new Set([...legal, "2 zstd"]));
});

test.each(vectors.map((vector) => [vector.case, vector] as const))("%s", (_, { bytes: text, batches }) => {
  // At an odd place in a larger buffer, as in a frame.
  const bytes = toBytes(`ff${text}ff`).subarray(1, -1);
  expect(ours(bytes), "records").toStrictEqual(javas(batches));
  expect(ours(bytes.subarray(0, -1)), "with the last batch cut off").toStrictEqual(javas(batches.slice(0, -1)));

  const set = new RecordSet(bytes, { topic: "t", partition: 0, checkCrcs: true, maxDecompressedBytes: 1 << 20 });
  expect(String(set.nextOffset()), "the offset to fetch next").toBe(batches.at(-1)?.nextOffset);
  for (const { nextOffset, isControl, isTransactional, producerId } of batches) {
    expect(set.next()).toMatchObject({
      nextOffset: BigInt(nextOffset),
      isControl,
      transactionalProducerId: isTransactional ? BigInt(producerId) : null,
    });
  }
  expect(set.next()).toBeUndefined();
});
