import { expect, test } from "vitest";
import { runTool } from "../../tools/kafka/index.ts";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker, take, valuesOf } from "../support/consumers.ts";
import { deferred } from "../support/deferred.ts";

const { admin, cluster, consumer } = sharedBroker({ "key.deserializer": "string" });
const WAIT = { timeout: 30_000 };
const FOR_EVER = { attempts: Infinity, backoffMs: 50, maxBackoffMs: 50 };

const keyed = (values: string) => values.split(" ").map((value) => ({ key: value[0], value }));

function member(groupId, topic, config = {}, listener = {}) {
  const reader = consumer({ "group.id": groupId, ...config });
  reader.subscribe([topic], listener);
  return reader;
}

/** Finishes `count` records, while those with the key "a" fail, and then stops cleanly. */
async function finishOthers(reader, count: number) {
  const stop = new AbortController();
  const handler = ({ key }) => {
    if (key === "a") throw new Error("stuck");
    if (--count === 0) stop.abort();
  };
  await reader.run(handler, { order: "key", retry: FOR_EVER, signal: stop.signal });
  await reader.close();
}

test("Java sees an ordinary commit, and a commit of Java's ends the skipping", async () => {
  const [topic, groupId] = [await admin.createTopic(), uniqueName("group")];
  await admin.produce(topic, 0, keyed("b0 a1 b1"));
  const transaction = await admin.beginTransaction(topic, 0);
  await transaction.produce(keyed("c1 a2"));
  await transaction.end("commit");
  await admin.produce(topic, 0, keyed("c2 a3 c3"));
  await finishOthers(member(groupId, topic), 5);

  async function unread(count: number) {
    const reader = consumer({ "group.id": groupId, "enable.auto.commit": false });
    reader.assign([{ topic, partition: 0 }]);
    return valuesOf(await take(reader, count));
  }
  expect(await unread(3)).toEqual(["a1", "a2", "a3"]);

  const java = async (tool, ...flags) => `${(await runTool(cluster, tool, ["--group", groupId, ...flags])).stdout}`;
  expect(await java("consumer-groups", "--describe")).toMatch(new RegExp(`${topic} +0 +1 +9 +8 `));
  expect(await java("console-consumer", "--topic", topic, "--max-messages", "2")).toBe("a1\nb1\n");
  expect(await unread(5)).toEqual(["c1", "a2", "c2", "a3", "c3"]);
}, 120_000);

test("the broker stores the largest metadata that a partition reaches", async () => {
  const [topic, groupId] = [await admin.createTopic(), uniqueName("group")];
  // A distance of 16 takes 9 of the 10 bits that are allowed for it.
  const records = numbered(40_000).map((value) => ({ key: Number(value) % 16 ? null : "a", value }));
  for (let at = 0; at < records.length; at += 10_000) await admin.produce(topic, 0, records.slice(at, at + 10_000));
  const first = member(groupId, topic);
  await finishOthers(first, 2400 * 15);
  expect(first.warnings.filter((warning) => !warning.includes("Retrying"))).toEqual([]);

  const next = member(groupId, topic);
  const [{ offset, metadata }] = await next.committed([{ topic, partition: 0 }]);
  expect([offset, metadata.length > 3600]).toEqual([0n, true]);
  const expected = records.filter(({ key }, at) => key === "a" || at >= 2400 * 16);
  expect(valuesOf(await take(next, expected.length))).toEqual(valuesOf(expected));
}, 60_000);

test.each([
  ["eager", { "partition.assignment.strategy": "range" }],
  ["cooperative", { "partition.assignment.strategy": "cooperative-sticky" }],
  ["KIP-848", { "group.protocol": "consumer" }],
])(
  "a rebalance with a stuck key repeats nothing, and keeps each key's order: %s",
  async (_, mode) => {
    const [topic, groupId] = [await admin.createTopic({ partitions: 2 }), uniqueName("group")];
    const records = numbered(200).map((value) => ({ key: `${Number(value) % 10}`, value }));
    for (const partition of [0, 1]) await admin.produce(topic, partition, records);
    const handled = [];
    let isStuck = true;
    async function handler({ partition, key, value }) {
      if (isStuck && key === "3") throw new Error("stuck");
      await Promise.resolve();
      handled.push({ partition, key, value });
    }
    const first = member(groupId, topic, mode);
    void first.run(handler, { order: "key", retry: FOR_EVER });
    await expect.poll(() => handled.length, WAIT).toBe(360);

    const assigned = deferred();
    const second = member(groupId, topic, mode, {
      onPartitionsAssigned: (added) => added.length && assigned.resolve(),
    });
    void second.run(handler, { order: "key", retry: FOR_EVER });
    await assigned.promise;
    isStuck = false;
    const partitions = [0, 1].map((partition) => ({ topic, partition }));
    await expect.poll(() => handled.length, WAIT).toBeGreaterThanOrEqual(400);
    await Promise.all([first.commitSync(), second.commitSync()]);
    expect(await first.committed(partitions)).toMatchObject(partitions.map(() => ({ offset: 200n, metadata: "" })));
    const byKey = (list) => list.map(({ key, value }) => ({ key, value })).sort((a, b) => a.key - b.key);
    for (const partition of [0, 1])
      expect(byKey(handled.filter((each) => each.partition === partition))).toEqual(byKey(records));
  },
  60_000,
);
