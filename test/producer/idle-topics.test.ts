import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { afterEach, expect, test, vi } from "vitest";
import { ClusterMetadata } from "../../src/cluster/metadata.ts";
import { PartitionQueue } from "../../src/producer/batching/partition-queue.ts";
import { numbered } from "../support/consumers.ts";
import { ProducerCluster, TOPIC, warmedUp } from "./producer-cluster.ts";

const IDLE = { "metadata.max.idle.ms": 5000 };

afterEach(() => vi.restoreAllMocks());

/** Lets the topic go idle. A producer forgets topics only when it next has work. */
async function idle({ brokers, producer }) {
  await brokers.clock.advance(6000);
  await brokers.clock.until(producer.partitionsFor("other"));
  await brokers.clock.advance(10);
}

const lookupsOfTopic = (brokers) =>
  brokers.requestsOf("Metadata").filter(({ body }) => body.topics.some(({ name }) => name === TOPIC)).length;

test("an idle topic's queues and metadata can be collected", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const held = [];
  const { sent } = PartitionQueue.prototype;
  const { leader } = ClusterMetadata.prototype;
  // Plain wrappers, since a spy would keep what it sees.
  PartitionQueue.prototype.sent = function (...args) {
    held.push(new WeakRef(this));
    return sent.apply(this, args);
  };
  ClusterMetadata.prototype.leader = function (...args) {
    held.push(new WeakRef(this.topic(TOPIC)));
    return leader.apply(this, args);
  };
  const parts = await warmedUp(IDLE).finally(() => {
    PartitionQueue.prototype.sent = sent;
    ClusterMetadata.prototype.leader = leader;
  });
  async function survivors() {
    await setImmediate();
    collect();
    return new Set(held.map((each) => each.deref()).filter(Boolean)).size;
  }
  expect(await survivors()).toBe(2);
  await idle(parts);
  expect(await survivors()).toBe(0);
});

test("a topic that is in use, or was within metadata.max.idle.ms, is not forgotten", async () => {
  const { brokers, producer, clock } = await warmedUp({ ...IDLE, "linger.ms": 20_000 });
  const lingering = producer.outcomeOf("a");
  await clock.until(lingering);
  await clock.advance(4000);
  await clock.until(producer.partitionsFor("other"));
  await clock.until(producer.outcomeOf("b"));
  expect(lookupsOfTopic(brokers)).toBe(1);
});

test.each([
  ["idempotent", {}, 2],
  ["in transaction version 1", { "transactional.id": "t" }, 1],
  ["in transaction version 2", { "transactional.id": "t" }, 2],
])("%s, no record is taken for a duplicate when a forgotten topic is used again", async (_, config, version) => {
  const brokers = new ProducerCluster(1, { transactionVersion: version });
  const [producer, { clock }] = [brokers.producer({ ...IDLE, ...config }), brokers];
  const isTransactional = "transactional.id" in config;
  if (isTransactional) await clock.until(producer.initTransactions());
  for (const round of ["ab", "cd"]) {
    if (isTransactional) producer.beginTransaction();
    for (const value of round) {
      await clock.until(producer.outcomeOf(value));
      await idle({ brokers, producer });
    }
    if (isTransactional) await clock.until(producer.commitTransaction());
  }
  expect(lookupsOfTopic(brokers)).toBe(4);
  expect(brokers.values()).toEqual(["a", "b", "c", "d"]);
  expect(brokers.arrivals.filter(({ answer }) => answer)).toEqual([]);
});

test("past a thousand forgotten partitions, a new producer id takes the place of their sequences", async () => {
  const brokers = new ProducerCluster(1100);
  const producer = brokers.producer(IDLE);
  const send = (value) =>
    brokers.clock.until(producer.send(numbered(1100).map((at) => ({ topic: TOPIC, partition: +at, value }))));
  await send("a");
  await idle({ brokers, producer });
  brokers.arrivals.length = 0;
  await send("b");

  expect(new Set(brokers.arrivals.map(({ producerId, sequence }) => `${producerId} ${sequence}`))).toEqual(
    new Set(["1 0"]),
  );
  expect(brokers.topic.partitions.every(({ log }) => log.endOffset === 2)).toBe(true);
});
