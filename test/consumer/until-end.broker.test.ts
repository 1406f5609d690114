import { describe, expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { pollUntil, sharedBroker, take, valuesOf } from "../support/consumers.ts";

const { admin, consumer } = sharedBroker();

const GROUPS = {
  eager: {},
  cooperative: { "partition.assignment.strategy": "cooperative-sticky" },
  "KIP-848": { "group.protocol": "consumer" },
};

async function valuesUntilEnd(reader, each = async () => {}) {
  const values = [];
  for await (const { value } of reader.untilEnd()) {
    values.push(value);
    await each();
  }
  return values.sort();
}

test.each([...Object.keys(GROUPS), "assign"])(
  "%s: it passes all that is no record, and reading goes on",
  async (mode) => {
    const topic = await admin.createTopic({ partitions: 5 });
    await admin.produce(topic, 2, ["deleted"]);
    await admin.deleteRecords(topic, 2, 1n);
    const transactions = [];
    for (const [partition, outcome] of [
      [0, "commit"],
      [3, "abort"],
      [4, "open"],
    ] as const) {
      await admin.produce(topic, partition, [`plain ${partition}`]);
      const transaction = await admin.beginTransaction(topic, partition);
      await transaction.produce([outcome]);
      if (outcome === "open") transactions.push(transaction);
      else await transaction.end(outcome);
    }
    const reader = consumer(GROUPS[mode]);
    const partitions = await reader.partitionsFor(topic);
    // A transaction's marker is written after EndTxn is answered.
    const ends = async () => (await reader.endOffsets(partitions)).map(({ offset }) => offset);
    await expect.poll(ends, { timeout: 30_000 }).toEqual([3n, 0n, 1n, 3n, 1n]);
    if (mode === "assign") reader.assign(partitions);
    else reader.subscribe([topic]);

    const writeMore = async () => {
      if (transactions.length === 0) return;
      await transactions.pop().end("commit");
      for (const { partition } of partitions) await admin.produce(topic, partition, ["late"]);
    };
    expect(await valuesUntilEnd(reader, writeMore)).toEqual(["commit", "plain 0", "plain 3", "plain 4"]);
    await reader.commitSync();
    expect((await reader.committed(partitions)).map(({ offset }) => offset)).toEqual([3n, 0n, 1n, 3n, 1n]);
    expect(valuesOf(await take(reader, 6)).sort()).toEqual([...Array(5).fill("late"), "open"]);
  },
);

describe.each(Object.keys(GROUPS))("%s", (mode) => {
  test("a new member waits for the partitions that another has yet to hand over", async () => {
    const topic = await admin.createTopic({ partitions: 2 });
    for (const partition of [0, 1]) await admin.produce(topic, partition, [`of ${partition}`]);
    const config = { ...GROUPS[mode], "group.id": uniqueName("group"), "enable.auto.commit": false };
    const [first, second] = [consumer(config), consumer(config)];
    first.subscribe([topic]);
    await take(first, 2);
    second.subscribe([topic]);
    let values;
    const reading = valuesUntilEnd(second).then((read) => (values = read));
    await Promise.all([reading, pollUntil(first, () => values)]);
    expect(values).toEqual(second.assignment().map(({ partition }) => `of ${partition}`));
    expect(values).toHaveLength(1);
    expect(second.warnings).toEqual([]);
  });
});

test("seekToTime, in a listener and outside, with an open transaction at the end", async () => {
  const start = Date.now() - 60_000;
  const at = (second: number) => ({ value: String(second), timestamp: start + second * 1000 });
  const topic = await admin.createTopic({ partitions: 3 });
  await admin.produce(topic, 0, [at(1), at(5), at(6)]);
  await admin.produce(topic, 1, [at(2)]);
  const transaction = await admin.beginTransaction(topic, 1);
  await transaction.produce([at(9)]);
  const reader = consumer();
  reader.subscribe([topic], { onPartitionsAssigned: (given) => reader.seekToTime(new Date(start + 5000), given) });
  expect(await valuesUntilEnd(reader)).toEqual(["5", "6"]);
  await reader.seekToTime(0);
  expect(await valuesUntilEnd(reader)).toEqual(["1", "2", "5", "6"]);
  await reader.seekToTime(start + 7000);
  expect(await valuesUntilEnd(reader)).toEqual([]);
  await transaction.end("commit");
  expect(valuesOf(await take(reader, 1))).toEqual(["9"]);
});

test("a missing topic is an error", async () => {
  const reader = consumer();
  reader.subscribe([uniqueName("absent")]);
  await expect(valuesUntilEnd(reader)).rejects.toMatchObject({ code: "UNKNOWN_TOPIC_OR_PARTITION" });
});
