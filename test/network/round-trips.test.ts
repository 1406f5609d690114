import { describe, expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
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

  /** Each cluster grants one producer id. */
  function withFailover(brokers) {
    const cluster = { clusterId: "one", producerId: 111n };
    brokers.versions = { ApiVersions: [0, 4] };
    brokers.hook("Metadata", async (_, usual) => ({ ...(await usual()), clusterId: cluster.clusterId }));
    brokers.handlers.InitProducerId = () => ({ producerId: cluster.producerId, producerEpoch: 0 });
    return () => Object.assign(cluster, { clusterId: "two", producerId: 222n });
  }

  test("does not use an id that the cluster before a failover granted", async () => {
    const brokers = new ProducerCluster();
    const failOver = withFailover(brokers);
    const producer = brokers.producer({ "max.block.ms": 5000, "bootstrap.servers": "alias.test:9092" });
    await brokers.clock.until(producer.outcomeOf("a", { topic: "missing" }));
    failOver();
    for (const socket of brokers.openSockets) socket.hangUp();
    await brokers.clock.until(producer.partitionsFor("orders", { timeoutMs: 60_000 }));
    await brokers.clock.until(producer.outcomeOf("b"));
    expect(brokers.arrivals.map(({ producerId }) => producerId)).toEqual([222n]);
  });

  test("leaves a connection that checks the cluster when it connects again", async () => {
    const brokers = new ProducerCluster();
    const failOver = withFailover(brokers);
    const producer = brokers.producer();
    await brokers.clock.until(producer.outcomeOf("a"));
    await brokers.clock.advance(5000);
    failOver();
    // The socket turns out to be closed while it is polled before the Produce.
    brokers.latencyMs = 0;
    brokers.clock.nextTurn = () => brokers.sleep(1);
    const outcome = producer.outcomeOf("b");
    brokers.clock.after(2, () => brokers.sockets[0].hangUp());
    await brokers.clock.until(outcome);
    expect(brokers.arrivals.map(({ producerId }) => producerId)).toEqual([111n, 222n]);
  });

  test("does not pass its refused authentication on to a later send", async () => {
    const brokers = new ProducerCluster();
    brokers.handlers.SaslHandshake = () => ({});
    brokers.handlers.SaslAuthenticate = () => ({ errorCode: errorCodes.SASL_AUTHENTICATION_FAILED });
    const login = { "sasl.mechanism": "PLAIN", "sasl.username": "a", "sasl.password": "b" };
    const producer = brokers.producer({ "security.protocol": "SASL_PLAINTEXT", ...login });
    expect(await brokers.clock.until(producer.outcomeOf("a"))).toMatchObject({ code: "SASL_AUTHENTICATION_FAILED" });
    brokers.handlers.SaslAuthenticate = () => ({});
    await brokers.clock.advance(60_000);
    expect(await brokers.clock.until(producer.outcomeOf("b"))).toMatchObject({ offset: 0n });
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
