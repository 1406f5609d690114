import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { RECORD_TYPES } from "../../src/protocol/consumer-offsets/record-types.ts";
import { decodeConsumerOffsetsRecord as decode } from "../../src/protocol/index.ts";
import { kafkaErrorOf, mutationsOf, SEEDED } from "../support/properties.ts";
import { readConsumerOffsetsFiles, revive, toBytes } from "./vector-files.ts";

const files = readConsumerOffsetsFiles();

test("there are vectors for exactly the types that we decode", () => {
  const ours = Object.values(RECORD_TYPES).flatMap(({ typeIds }) => typeIds);
  expect(new Set(files.map(({ typeId }) => typeId))).toEqual(new Set(ours));
});

describe.each(files)("$name", ({ name, typeId, maxVersion, types, vectors }) => {
  const isLegacy = name === "LegacyOffsetCommit";
  const type = isLegacy ? "OffsetCommit" : name;
  const keys = vectors.filter(({ direction }) => direction === "key");
  const values = vectors.filter(({ direction }) => direction === "value");
  const key = toBytes(keys.find((vector) => vector.case === "full").bytes);
  const full = values.filter((vector) => vector.case === "full").map(({ bytes }) => toBytes(bytes));

  test("a tombstone has Java's key", () => {
    for (const { bytes, body } of keys) {
      const expected = { type, typeId, key: body, value: null, valueVersion: -1 };
      expect(decode({ key: toBytes(bytes), value: null })).toStrictEqual(expected);
    }
  });

  test("every version has Java's values", () => {
    expect(full).toHaveLength(maxVersion + 1);
    const later = isLegacy && { leaderEpoch: -1, expireTimestamp: -1n, topicId: "AAAAAAAAAAAAAAAAAAAAAA" };
    for (const { bytes, body, version, case: kind } of values) {
      const { value, valueVersion } = decode({ key, value: toBytes(bytes) });
      expect(value, `v${version} ${kind}`).toStrictEqual({ ...revive(body, types.value), ...later });
      expect(valueVersion).toBe(version);
    }
  });

  test("a newer value is skipped", () => {
    const newest = files.find((file) => file.name === type).maxVersion;
    expect(decode({ key, value: Uint8Array.of(0, newest + 1, 0xff) })).toBeUndefined();
  });

  test("cut off anywhere, a key or a value is refused", () => {
    const cuts = (bytes: Uint8Array) => Array.from(bytes, (_, length) => bytes.subarray(0, length));
    for (const cut of cuts(key)) expect(() => decode({ key: cut, value: null })).toThrow("__consumer_offsets key at");
    for (const value of full.flatMap(cuts)) expect(() => decode({ key, value })).toThrow(`Malformed ${type} value at`);
  });

  test("damaged, it decodes, is skipped, or is refused", () => {
    const outcomes = new Set();
    const records = fc.oneof(
      fc.record({ key: mutationsOf(key), value: fc.constantFrom(...full) }),
      fc.record({ key: fc.constant(key), value: fc.oneof(...full.map(mutationsOf), fc.uint8Array()) }),
    );
    fc.assert(
      fc.property(records, (record) => {
        outcomes.add(kafkaErrorOf(() => outcomes.add(typeof decode(record)))?.code ?? "object");
      }),
      SEEDED,
    );
    expect(outcomes).toEqual(new Set(["object", "undefined", "MALFORMED_MESSAGE"]));
  });
});

test.each([
  ["no key", null],
  ["a share group's type", toBytes("000b000167")],
  ["a type of the future", toBytes("7fff")],
])("a record with %s is skipped", (_, key) => {
  expect(decode({ key, value: Uint8Array.of(1) })).toBeUndefined();
});

test.each([[undefined], [{}], [{ key: "\0\x01", value: null }], [{ key: null, value: "text" }]])(
  "%j is no record of bytes",
  (record) => expect(() => decode(record)).toThrow('leave both deserializers at "bytes"'),
);
