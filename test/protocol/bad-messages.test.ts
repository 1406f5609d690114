import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { apis, consumerProtocol } from "../../src/protocol/index.ts";
import { kafkaErrorOf, mutationsOf, SEEDED } from "../support/properties.ts";
import { readApiFiles, readRemovedFiles, toBytes } from "./vector-files.ts";

describe.each([...readApiFiles(), ...readRemovedFiles()])("$name up to v$maxVersion", ({ name, vectors }) => {
  const full = vectors
    .filter((vector) => vector.case === "full")
    .map((vector) => ({ ...vector, bytes: toBytes(vector.bytes) }));

  test("cut off anywhere, a message is refused with the byte at which it fails", () => {
    expect(full.length).toBeGreaterThan(0);
    for (const { direction, version, bytes } of full) {
      for (let length = 0; length < bytes.length; length++) {
        const error = kafkaErrorOf(() => apis[name][direction].decode(bytes.subarray(0, length), version));
        if (!error?.message.startsWith(`Malformed ${name} ${direction} v${version} at byte `)) {
          expect.fail(`${direction} v${version} cut to ${length} bytes gave ${error?.message}`);
        }
      }
    }
  });

  test("damaged or arbitrary bytes give a KafkaError, or a body that survives a round trip", () => {
    const cases = fc
      .constantFrom(...full)
      .chain((vector) => fc.tuple(fc.constant(vector), fc.oneof(mutationsOf(vector.bytes), fc.uint8Array())));
    fc.assert(
      fc.property(cases, ([{ direction, version }, bytes]) => {
        const codec = apis[name][direction];
        let body;
        const error = kafkaErrorOf(() => (body = codec.decode(bytes, version)));
        if (error) expect(error.code).toBe("MALFORMED_MESSAGE");
        else expect(codec.decode(codec.encode(body, version), version)).toEqual(body);
      }),
      { ...SEEDED, numRuns: 250 },
    );
  });
});

describe.each(["subscription", "assignment"])("the consumer protocol's %s", (kind) => {
  const codec = consumerProtocol[kind];
  const partitions = [{ topic: "t", partitions: [1, 2] }];
  const bytes = codec.encode({
    topics: ["t"],
    userData: Uint8Array.of(1),
    ownedPartitions: partitions,
    assignedPartitions: partitions,
  });

  test("damaged, it decodes or gives a KafkaError", () => {
    const codes = new Set();
    fc.assert(
      fc.property(mutationsOf(bytes), (damaged) => void codes.add(kafkaErrorOf(() => codec.decode(damaged))?.code)),
      SEEDED,
    );
    expect(codes).toEqual(new Set([undefined, "MALFORMED_MESSAGE"]));
  });

  test("a newer version is read as far as we know it", () => {
    expect(codec.decode(Uint8Array.of(0, 9, ...bytes.subarray(2), 1, 2, 3))).toEqual({
      ...codec.decode(bytes),
      version: 9,
    });
  });
});

test.each([
  ["a false count", "7fffffff", "at byte 4, in brokers: its count is 2147483647, and only 0 bytes remain"],
  ["a null that may not be", "0000000100000001ffff", "at byte 10, in brokers[0].host: it is null"],
  ["bytes after the end", "0000000000000000ff", "at byte 8: 1 bytes are left over"],
])("%s is named with its field", (_, hex, text) => {
  expect(() => apis.Metadata.response.decode(toBytes(hex), 0)).toThrow(text);
});

test.each([
  [{ maxWaitMs: "1" }, 12, "maxWaitMs must be an integer"],
  [{ topics: [{ partitions: [{}, { fetchOffset: 1 }] }] }, 12, "topics[0].partitions[1].fetchOffset must be a bigint"],
  [{ topics: null }, 12, "topics may not be null"],
  [{ topics: [{ topicId: "orders" }] }, 13, "topics[0].topicId must be a UUID"],
  [{ rackId: "é".repeat(20_000) }, 12, "rackId is longer than 32767 bytes"],
  [{}, 19, "Fetch request has versions 0 to 18, not 19"],
])("a body that cannot be encoded is refused by field (%#)", (body, version, text) => {
  expect(kafkaErrorOf(() => apis.Fetch.request.encode(body, version)).message).toContain(text);
});

test.each([-1, 65_536, 1.5, Number.NaN, "9092"])("the port %s is refused", (port) => {
  expect(() => apis.AddRaftVoter.request.encode({ listeners: [{ port }] }, 0)).toThrow(
    "listeners[0].port must be an integer from 0 to 65535",
  );
});

test("a quota that is no number is refused", () => {
  expect(() => apis.AlterClientQuotas.request.encode({ entries: [{ ops: [{ value: "1" }] }] }, 1)).toThrow(
    "entries[0].ops[0].value must be a number",
  );
});
