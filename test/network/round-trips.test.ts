import { describe, expect, test } from "vitest";
import { ProducerCluster } from "../producer/producer-cluster.ts";
import { batch } from "../support/batches.ts";
import { OrdersCluster, partitionOf } from "../support/orders-cluster.ts";

const MIB = 1024 * 1024;

describe("a producer's first send", () => {
  const sequenceOf = (brokers) => brokers.requests.map(({ api }) => api.name);

  test("asks for its id with the metadata, and then writes on the same connection", async () => {
    const brokers = new ProducerCluster();
    expect(await brokers.clock.until(brokers.producer().outcomeOf("a"))).toMatchObject({ offset: 0n });
    expect(sequenceOf(brokers)).toEqual(["ApiVersions", "InitProducerId", "Metadata", "Produce"]);
    expect(brokers.requestsOf("InitProducerId")[0].time).toBe(brokers.requestsOf("Metadata")[0].time);
    expect(brokers.sockets).toHaveLength(1);
  });

  test("does not use an id from another bootstrap server than the one that gave the metadata", async () => {
    const brokers = new ProducerCluster();
    const isFirstAsked = ({ socket }) => socket.address.host === brokers.sockets[0].address.host;
    brokers.hook("InitProducerId", (request, usual) =>
      request.socket === brokers.sockets[0] ? { producerId: 4711n, producerEpoch: 0 } : usual(),
    );
    brokers.hook("Metadata", (request, usual) => (isFirstAsked(request) ? request.socket.hangUp() : usual()));
    const producer = brokers.producer({ "bootstrap.servers": "one.test:9092,two.test:9092" });
    expect(await brokers.clock.until(producer.outcomeOf("a"))).toMatchObject({ offset: 0n });
    expect(brokers.requestsOf("InitProducerId")).toHaveLength(2);
    expect([...brokers.topic.partitions[0].log.batches()][0].producerId).toBeLessThan(4711n);
  });

  test("opens its own connection if the lookup's has been silent for long", async () => {
    const brokers = new ProducerCluster();
    const producer = brokers.producer({ "enable.idempotence": false });
    await brokers.clock.until(producer.partitionsFor("orders"));
    await brokers.clock.advance(1001);
    await brokers.clock.until(producer.outcomeOf("a"));
    expect(brokers.requestsOf("Produce")[0].socket).toBe(brokers.sockets[1]);
  });
});

test("a lookup does not wait behind the fetch that took over its connection", async () => {
  const brokers = new OrdersCluster([]);
  const consumer = brokers.consumer({ "fetch.max.wait.ms": 20_000 });
  await consumer.next(100);
  expect(brokers.requestsOf("Fetch")[0].socket).toBe(brokers.sockets[0]);
  const askedAt = brokers.clock.now();
  await brokers.clock.until(consumer.endOffsets([partitionOf()]));
  expect(brokers.clock.now() - askedAt).toBeLessThan(20);
});

test.each([
  ["a broker nearby", 1, {}, MIB],
  ["50 ms away", 25, {}, 5_000_000],
  ["200 ms away, within the budget", 100, {}, 6 * MIB],
  ["50 ms away, with a small budget", 25, { "fetch.buffer.max.bytes": 8 * MIB }, 1.5 * MIB],
  ["50 ms away, with a size that is set", 25, { "max.partition.fetch.bytes": MIB }, MIB],
])("the largest fetch of a partition from %s", async (_, latencyMs, config, largest) => {
  const value = "x".repeat(100_000);
  const brokers = new OrdersCluster(Array.from({ length: 150 }, (_, at) => batch([value], { baseOffset: BigInt(at) })));
  brokers.latencyMs = latencyMs;
  const consumer = brokers.consumer(config);
  consumer.seek(partitionOf(), 0n);
  for (let count = 0; count < 150; ) count += (await consumer.next()).length;
  const asked = brokers.requestsOf("Fetch").flatMap(({ body }) => body.topics.flatMap(({ partitions }) => partitions));
  expect(Math.max(...asked.map(({ partitionMaxBytes }) => partitionMaxBytes))).toBe(largest);
});
