import { afterEach, describe, expect, test, vi } from "vitest";
import { ClusterMetadata } from "../../src/cluster/metadata.ts";
import { PartitionQueue } from "../../src/producer/batching/partition-queue.ts";
import { numbered } from "../support/consumers.ts";
import { ProducerCluster, TOPIC } from "./producer-cluster.ts";

const SENDS = 50;

afterEach(() => vi.restoreAllMocks());

/** Counts the times that the producer looks at a topic or a partition during `work`. */
async function lookupsDuring(work) {
  const spies = [
    ...["topic", "leader", "expiresAt"].map((method) => vi.spyOn(ClusterMetadata.prototype, method)),
    vi.spyOn(PartitionQueue.prototype, "next"),
  ];
  await work();
  const count = spies.reduce((sum, { mock }) => sum + mock.calls.length, 0);
  vi.restoreAllMocks();
  return count;
}

/** Broker 1 leads the usual topic. Broker 2 leads the others, and never answers a Produce. */
function withOtherTopics(names: string[], { partitionCount = 1, leaderId = 2 } = {}) {
  const brokers = new ProducerCluster();
  for (const name of new Set(names)) {
    for (const { partition } of brokers.createTopic(name, partitionCount).partitions)
      brokers.elect(partition, leaderId, name);
  }
  brokers.hook("Produce", ({ brokerId }, usual) => (brokerId === 1 ? usual() : undefined));
  return brokers;
}

const neverSerialized = (value) => (value === "other" ? new Promise(() => {}) : value);

describe.each([
  ["topics have batches for a silent broker", "topics", {}, {}],
  ["partitions have batches for a silent broker", "partitions", {}, {}],
  ["partitions have no leader", "partitions", { leaderId: -1 }, {}],
  ["topics do not exist", "topics", { exist: false }, {}],
  ["topics wait for a serializer", "topics", {}, { "value.serializer": neverSerialized }],
])("while other %s", (_, kind, { exist = true, leaderId }, config) => {
  async function lookupsBeside(count) {
    const others = numbered(count).map((n) =>
      kind === "topics" ? { topic: `other${n}` } : { topic: "other", partition: +n },
    );
    const names = exist ? others.map(({ topic }) => topic) : [];
    const brokers = withOtherTopics(names, { leaderId, partitionCount: kind === "partitions" ? count : 1 });
    const { clock } = brokers;
    // A metadata response is a reason to look at everything, so the backoff keeps refreshes out of the count.
    const producer = brokers.producer({ "linger.ms": 0, "retry.backoff.ms": 10_000, ...config });
    for (const fields of others) void producer.outcomeOf("other", fields);
    await clock.until(producer.outcomeOf("first"));
    await clock.advance(50);

    const lookups = await lookupsDuring(async () => {
      for (const value of numbered(SENDS)) await clock.until(producer.outcomeOf(value));
    });
    expect(brokers.values()).toEqual(["first", ...numbered(SENDS)]);
    return lookups;
  }

  test("a send takes the same work with 300 of them as with 3", async () => {
    const few = await lookupsBeside(3);
    expect(few).toBeGreaterThanOrEqual(SENDS);
    expect(await lookupsBeside(300)).toBe(few);
  });
});

test.each([
  ["batches linger", { "linger.ms": 10_000 }, 1],
  ["sends wait for memory", { "buffer.memory": 1000 }, 800],
])("while %s, a send takes the same work with 300 topics as with 3", async (_, config, valueSize) => {
  async function lookupsWith(count) {
    const [used, added] = [numbered(count, "other"), numbered(SENDS, "other-added")];
    const brokers = withOtherTopics([...used, ...added]);
    const producer = brokers.producer(config);
    const send = (topic) => void producer.outcomeOf("x".repeat(valueSize), { topic });
    // A topic's first send needs a metadata response, which is not what is counted.
    await brokers.clock.until(Promise.all(added.map((topic) => producer.partitionsFor(topic))));
    for (const topic of used) send(topic);
    await brokers.clock.advance(50);
    return lookupsDuring(async () => {
      for (const topic of added) {
        send(topic);
        await brokers.clock.advance(1);
      }
    });
  }

  const few = await lookupsWith(3);
  expect(few).toBeGreaterThanOrEqual(SENDS);
  expect(await lookupsWith(300)).toBe(few);
});

test("a batch that waits behind a silent broker follows its partition to a new leader", async () => {
  const brokers = new ProducerCluster(2);
  const producer = brokers.producer({
    "linger.ms": 0,
    "max.in.flight.requests.per.connection": 1,
    "metadata.max.age.ms": 1000,
  });
  brokers.script("silent");
  void producer.outcomeOf("stuck", { partition: 0 });
  await brokers.clock.advance(50);
  const waiting = producer.outcomeOf("moved", { partition: 1 });
  await brokers.clock.advance(50);
  brokers.elect(1, 2);

  expect(await brokers.clock.until(waiting, 2000)).toMatchObject({ partition: 1, offset: 0n });
});

test("sends that wait for memory get it in the order of the calls, and each topic's times out on time", async () => {
  const brokers = withOtherTopics(["other0", "other1"]);
  const { clock } = brokers;
  const producer = brokers.producer({ "buffer.memory": 1000, "max.block.ms": 1000 });
  await clock.until(Promise.all([TOPIC, "other0", "other1"].map((topic) => producer.partitionsFor(topic))));
  void producer.outcomeOf("x".repeat(500), { topic: "other0" });
  const large = ["other0", "other1"].map((topic) => producer.outcomeOf("x".repeat(800), { topic }));
  await clock.advance(500);
  const small = producer.outcomeOf("fits");
  await clock.advance(499);
  expect(brokers.values()).toEqual([]);

  expect(await clock.until(Promise.all(large), 1)).toMatchObject([{ code: "TIMEOUT" }, { code: "TIMEOUT" }]);
  expect(await clock.until(small, 50)).toMatchObject({ offset: 0n });
});
