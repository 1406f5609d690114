// No client can make the in-memory Kafka grow without bound, or stop it for the others.
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { errorName } from "../../src/protocol/index.ts";
import { batch, withCrc } from "../support/batches.ts";
import { timedScene } from "./support.ts";

const ORDERS_0 = { topic: "orders", partition: 0 };
const errorOf = ({ errorCode }) => errorName(errorCode);
const longId = (at: number) => String(at).padEnd(32_000, "x");

async function produce(ask, records: Uint8Array, fields = {}) {
  const body = { acks: -1, topicData: [{ name: "orders", partitionData: [{ records }] }], ...fields };
  return errorOf((await ask("Produce", body, 12)).responses[0].partitionResponses[0]);
}

/** Repeats a request until it is refused, and gives the error and the number of those that were not. */
async function untilRefused(most: number, request: (at: number) => Promise<string>) {
  for (let accepted = 0; accepted < most; accepted++) {
    const error = await request(accepted);
    if (error !== "NONE") return { error, accepted };
  }
  return { error: "NONE", accepted: most };
}

test("a small batch that expands to millions of headers is refused", async () => {
  const { ask, values } = timedScene();
  const headers = Array(100_000).fill(["", null]);
  const record = Buffer.from(batch([{ headers, timestamp: 1 }]).subarray(61));
  // The offset delta follows three bytes of length, the attributes and the timestamp.
  const plain = Buffer.concat(Array.from({ length: 20 }, (_, at) => Buffer.from(record).fill(2 * at, 5, 6)));
  const records = batch(Array(20).fill({ timestamp: 1 }), { codec: { type: "gzip", compress: () => gzipSync(plain) } });
  expect([await produce(ask, records), values()]).toEqual(["MESSAGE_TOO_LARGE", []]);
});

test("a request with too many list items closes its connection", async () => {
  const { ask, warnings } = timedScene();
  expect((await ask("Metadata", { topics: Array(100_001).fill({ name: "" }) }, 9)) === "disconnected").toBe(true);
  expect(warnings).toEqual([expect.stringMatching(/more than 100000 items/)]);
});

test("the limit on new partitions is for a whole request", async () => {
  const { ask } = timedScene();
  const topics = ["a", "b"].map((name) => ({ name, numPartitions: 5001, replicationFactor: 1 }));
  expect((await ask("CreateTopics", { topics, validateOnly: true })).topics.map(errorOf)).toEqual([
    "POLICY_VIOLATION",
    "POLICY_VIOLATION",
  ]);
});

test("transactions cannot fill it past its cap with markers, and an open one can still end", async () => {
  const { kafka, ask } = timedScene({ maxBytes: 10_000 });
  await ask("FindCoordinator", { keyType: 1, coordinatorKeys: ["one"] });
  const transactionalId = "one";
  let producer = await ask("InitProducerId", { transactionalId, transactionTimeoutMs: 1000 });
  const tooBig = [{ value: "x".repeat(10_000), timestamp: 1 }];
  for (let round = 0; round < 40; round++) {
    expect(
      await produce(ask, batch(tooBig, { transaction: { ...producer, baseSequence: 0 } }), { transactionalId }),
    ).toBe("POLICY_VIOLATION");
    producer = await ask("EndTxn", { ...producer, transactionalId, committed: false }, 5);
    expect(errorOf(producer)).toBe("NONE");
  }
  const { log } = kafka.server.model.topics.partition({ name: "orders" }, 0);
  expect(log.endOffset).toBeLessThan(10_000 / 512);
});

test("what it remembers of producers counts, until their topic is deleted", async () => {
  const { kafka, ask } = timedScene({ maxBytes: 10_000 });
  const write = (at: number) => {
    kafka.deleteRecords(ORDERS_0);
    const records = Buffer.from(
      batch([{ timestamp: 1 }], { transaction: { producerId: BigInt(at), baseSequence: 0 } }),
    );
    return produce(ask, withCrc(records.fill(0, 21, 23)));
  };
  const first = await untilRefused(100, write);
  expect(first.error).toBe("POLICY_VIOLATION");
  await ask("DeleteTopics", { topics: [{ name: "orders" }] });
  kafka.createTopic("orders");
  expect(await untilRefused(100, write)).toEqual(first);
});

test("groups and their offsets have a cap of their own, and deleting a group frees all that it took", async () => {
  const { kafka, ask } = timedScene({ brokerConfigs: { "offset.metadata.max.bytes": 32_000 }, topics: { orders: 20 } });
  kafka.moveCoordinator("any", 1);
  const partitions = Array.from({ length: 20 }, (_, at) => ({ partitionIndex: at, committedMetadata: longId(at) }));
  const commit = async (at: number) => {
    const { topics } = await ask("OffsetCommit", { groupId: `g${at}`, topics: [{ name: "orders", partitions }] }, 8);
    return errorOf(topics[0].partitions.at(-1));
  };
  const first = await untilRefused(100, commit);
  expect(first.error).toBe("POLICY_VIOLATION");
  // It replaces offsets of the same size.
  expect(await commit(0)).toBe("NONE");
  kafka.write("orders", [{ value: "a" }]);
  await ask("DeleteGroups", { groupsNames: Array.from({ length: 100 }, (_, at) => `g${at}`) });
  expect(await untilRefused(100, commit)).toEqual(first);
});

test("transactional ids count against that cap", () => {
  const { transactions } = timedScene().kafka.server.model;
  expect(() => {
    for (let at = 0; at < 2000; at++) transactions.init(longId(at), 1000, undefined);
  }).toThrow(/is full/);
});
