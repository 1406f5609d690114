import { describe, expect, onTestFinished, test, vi } from "vitest";
import { InMemoryKafka } from "../../src/testing/index.ts";
import { numbered, PROTOCOLS, pollUntil, take, valuesOf } from "../support/consumers.ts";
import { scene, timedScene } from "./support.ts";

const ORDERS_0 = { topic: "orders", partition: 0 };
const PATIENT = { timeoutMs: 25_000 };
const records = (values: string[]) => values.map((value) => ({ key: value, value }));
const refusal = (code: string, message: RegExp) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });

describe.each(PROTOCOLS)("a %s group", (protocol) => {
  const config = { "group.protocol": protocol, ...(protocol === "classic" && { "heartbeat.interval.ms": 20 }) };

  test("reads what a producer wrote to three brokers, and is drained, under fake timers", async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const { kafka, producer, consumer } = scene({ brokers: 3, topics: { orders: 6 } });
    await producer().send(records(numbered(60)).map((record) => ({ ...record, topic: "orders" })));
    const seen = [];
    const reader = consumer(config);
    const running = reader.run(({ value }) => void seen.push(value));
    await kafka.drained("billing", PATIENT);
    expect(seen.sort()).toEqual(numbered(60).sort());
    expect(kafka.committed("billing").reduce((sum, { offset }) => sum + offset, 0n)).toBe(60n);
    await reader.close();
    await running;
  });

  test("shares the partitions, and takes back those of a member that leaves", async () => {
    const { consumer } = scene({ topics: { orders: 4 } });
    const [one, two] = [consumer(config), consumer(config)];
    await pollUntil([one, two], () => one.assignment().length === 2 && two.assignment().length === 2);
    await two.close();
    await pollUntil(one, () => one.assignment().length === 4);
    expect(
      one
        .assignment()
        .map(({ partition }) => partition)
        .sort(),
    ).toEqual([0, 1, 2, 3]);
  });

  test("loses nothing while each broker in turn is stopped, and leaders and the coordinator move", async () => {
    const { kafka, producer, consumer, values } = scene({ brokers: 3 });
    const [writer, reader] = [producer(), consumer(config)];
    const changes = [
      ...[1, 2, 3].flatMap((id) => [() => kafka.stopBroker(id), () => kafka.startBroker(id)]),
      ...[2, 3].flatMap((id) => [() => kafka.moveLeader(ORDERS_0, id), () => kafka.moveCoordinator("billing", id)]),
    ];
    for (const [at, change] of changes.entries()) {
      change();
      await writer.send({ topic: "orders", value: String(at) });
      expect(valuesOf(await take(reader, 1))).toEqual([String(at)]);
      await reader.commitSync();
    }
    expect(values()).toEqual(numbered(changes.length));
    expect(kafka.committed("billing")).toEqual([{ ...ORDERS_0, offset: BigInt(changes.length) }]);
    expect(kafka.records("orders").at(-1).leaderEpoch).toBeGreaterThan(3);
  });
});

test.each([
  ["classic", "consumer"],
  ["consumer", "classic"],
])("a group changes from %s to %s members one at a time, and reads each record once", async (from, to) => {
  const { kafka, consumer, admin } = scene({ topics: { orders: 4 } });
  const start = (protocol: string) =>
    consumer({ "group.protocol": protocol, ...(protocol === "classic" && { "heartbeat.interval.ms": 20 }) });
  const settle = async (...members) => {
    await pollUntil(members, () => members.every((member) => member.assignment().length === 4 / members.length));
    const written = kafka.write(
      "orders",
      [0, 1, 2, 3].map((partition) => ({ partition, value: "a" })),
    );
    const read = (await take(members, 4)).map(({ topic, partition, offset }) => ({ topic, partition, offset }));
    expect(read.sort((a, b) => a.partition - b.partition)).toEqual(written);
    for (const member of members) await member.commitSync();
  };
  const old = start(from);
  await settle(old);
  const fresh = start(to);
  await settle(old, fresh);
  await old.close();
  await settle(fresh);
  expect(await admin().listConsumerGroups()).toMatchObject([{ type: expect.stringMatching(new RegExp(to, "i")) }]);
});

test.each([1, 2])("transactions of version %i show only what was committed", async (transactionVersion) => {
  const { kafka, producer, consumer, values } = scene({ transactionVersion });
  const writer = producer({ "transactional.id": "one" });
  await writer.initTransactions();
  for (const [value, end] of [["kept", "commitTransaction"], ["dropped", "abortTransaction"], ["open"]]) {
    writer.beginTransaction();
    await writer.send({ topic: "orders", value });
    await writer[end]?.();
  }
  expect(values()).toEqual(["kept"]);
  await producer({ "transactional.id": "one" }).initTransactions();
  await expect(writer.commitTransaction()).rejects.toMatchObject({ code: "PRODUCER_FENCED" });
  const reader = consumer({ "enable.auto.commit": false });
  expect(valuesOf(await take(reader, 1))).toEqual(["kept"]);
  // Markers and aborted records follow this offset.
  await reader.commitSync([{ ...ORDERS_0, offset: 1 }]);
  await kafka.drained("billing", PATIENT);
});

test("write puts a key where a producer does, and records gives every field back as a copy", async () => {
  const { kafka, producer } = scene({ topics: { orders: 7 } });
  const keyed = records(numbered(20));
  const sent = await producer().send(keyed.map((record) => ({ ...record, topic: "orders" })));
  expect(kafka.write("orders", keyed).map(({ partition }) => partition)).toEqual(
    sent.map(({ partition }) => partition),
  );

  kafka.createTopic("other", 2);
  const record = { key: "k", value: '{"a":1}', headers: { h: "v" }, partition: 1, timestamp: 5 };
  expect(kafka.write("other", [record, { value: null }])).toEqual([
    { topic: "other", partition: 1, offset: 0n },
    { topic: "other", partition: 0, offset: 0n },
  ]);
  kafka.records("other")[1].value.fill(0);
  expect(kafka.records("other", { "key.deserializer": "string", "value.deserializer": "json" })).toMatchObject([
    { key: null, value: null },
    { key: "k", value: { a: 1 }, timestamp: 5, headers: [{ key: "h", value: Uint8Array.of(118) }] },
  ]);
});

test("write makes batches that fit the topic's limit", () => {
  const { kafka, values } = scene({ topics: { orders: { configs: { "max.message.bytes": 200 } } } });
  kafka.write("orders", records(numbered(100)));
  expect(values()).toEqual(numbered(100));
  expect(() => kafka.write("orders", [{ value: "x".repeat(200) }])).toThrow(refusal("MESSAGE_TOO_LARGE", /is 200/));
});

test.each(["none", "gzip", "snappy", "lz4"])(
  "compaction of %s batches keeps each key's last record and its offset",
  async (codec) => {
    const { kafka, producer, consumer } = scene({ topics: { orders: { configs: { "cleanup.policy": "compact" } } } });
    const writer = producer({ "compression.type": codec });
    const send = (...pairs) => writer.send(pairs.map(([key, value]) => ({ topic: "orders", key, value })));
    await send(["a", "1"], ["b", "2"]);
    await send(["a", "3"], ["c", "4"], ["b", "5"]);
    await send(["c", null]);
    kafka.compact("orders");
    await send(["d", "6"]);
    const read = await take(consumer(), 4);
    expect(read.map(({ offset, value }) => [offset, value])).toEqual([
      [2n, "3"],
      [4n, "5"],
      [5n, null],
      [6n, "6"],
    ]);
  },
);

test("past its cap it refuses writes at once, is still read, and has room again when records are deleted", async () => {
  const { kafka, producer, consumer, values } = scene({ maxBytes: 20_000 });
  const writer = producer();
  const big = { topic: "orders", value: "x".repeat(10_000) };
  await writer.send(big);
  await expect(writer.send(big)).rejects.toEqual(refusal("POLICY_VIOLATION", /full.*20000 bytes.*maxBytes/));
  expect(() => kafka.createTopic("wide", 100)).toThrow(refusal("POLICY_VIOLATION", /full/));
  expect(await take(consumer(), 1)).toHaveLength(1);
  kafka.deleteRecords(ORDERS_0);
  await writer.send(big);
  expect(values()).toHaveLength(1);
});

test("a client that has the transport, but other addresses, is told which to use", async () => {
  const { transport } = scene().kafka.config;
  const error = await new Promise((onClose) => transport.connect({ host: "kafka.invalid", port: 9092 }, { onClose }));
  expect(error.message).toMatch(/no such broker.*"bootstrap.servers" of kafka.config/);
});

test.each(PROTOCOLS)(
  "a closed cluster fails a producer and a %s consumer at once, and says why",
  async (protocol) => {
    const { kafka, producer, consumer } = scene();
    const [writer, reader] = [producer(), consumer({ "group.protocol": protocol })];
    await writer.send({ topic: "orders", value: "a" });
    const running = reader.run(() => {}).catch((error) => error);
    await kafka.drained("billing", PATIENT);
    await kafka.close();
    const closed = { message: expect.stringContaining("The in-memory Kafka is closed") };
    await expect(writer.send({ topic: "orders", value: "b" })).rejects.toMatchObject(closed);
    expect(await running).toMatchObject(closed);
    await Promise.all([writer.close(), reader.close()]);
  },
  20_000,
);

describe("drained", () => {
  test("says why it gave up", async () => {
    const { kafka, clock } = timedScene();
    const outcome = (options) => clock.until(kafka.drained("billing", options));
    await expect(outcome({})).rejects.toEqual(refusal("TIMEOUT", /4000 ms: it has no offsets, and no member/));
    await outcome({ topics: ["orders"] });
    kafka.write("orders", records(["a"]));
    await expect(outcome({ topics: ["orders"], timeoutMs: 5 })).rejects.toEqual(
      refusal("TIMEOUT", /last record of orders-0/),
    );
    await expect(outcome({ signal: AbortSignal.abort() })).rejects.toMatchObject({ code: "ABORTED" });
  });

  describe.each(PROTOCOLS)("waits for a new %s member that reads another topic", (protocol) => {
    test.each(["has left", "stays"])("when the old member %s", async (old) => {
      const { kafka, consumer } = scene({ topics: { orders: 1, refunds: 1 } });
      const config = { "group.protocol": protocol, ...(protocol === "classic" && { "heartbeat.interval.ms": 20 }) };
      const seen = [];
      for (const topic of ["orders", "refunds"]) {
        const reader = consumer(config);
        reader.subscribe([topic]);
        reader.run(({ value }) => void seen.push(value));
        kafka.write(topic, [{ value: topic }]);
        await kafka.drained("billing", PATIENT);
        expect(seen.at(-1)).toBe(topic);
        if (old === "has left") await reader.close();
      }
    });
  });

  test("names the group or the topic that was meant", async () => {
    const { kafka, clock, ask } = timedScene();
    kafka.write("orders", records(["a"]));
    kafka.moveCoordinator("billing", 1);
    await ask("Metadata", { topics: [{ name: "order" }], allowAutoTopicCreation: true });
    const joining = { memberId: "m", rebalanceTimeoutMs: 1, subscribedTopicNames: ["order"], topicPartitions: [] };
    await ask("ConsumerGroupHeartbeat", { groupId: "billing", ...joining });
    await expect(clock.until(kafka.drained("biling"))).rejects.toThrow('Did you mean "billing"');
    await expect(clock.until(kafka.drained("billing"))).rejects.toThrow(/"order".*Did you mean "orders"/);
    await clock.until(kafka.drained("billing", { topics: ["order"] }));
  });

  test("ends when the cluster is closed, which leaves no timer", async () => {
    const { kafka, clock, ask } = timedScene();
    await ask("FindCoordinator", { coordinatorKeys: ["billing"] });
    await ask(
      "JoinGroup",
      { groupId: "billing", sessionTimeoutMs: 10_000, protocolType: "x", protocols: [{ name: "y" }] },
      3,
    );
    const drained = expect(kafka.drained("billing")).rejects.toMatchObject({ code: "CLOSED" });
    await kafka.close();
    await drained;
    await clock.advance(0);
    expect(clock.pendingTimers).toBe(0);
    expect(() => kafka.write("orders", [])).toThrow(refusal("CLOSED", /closed/));
    expect(kafka.records("orders")).toEqual([]);
  });
});

test.each([
  [{ broker: 3 }, /Did you mean "brokers"/],
  [{ brokers: 0 }, /from 1 to 100/],
  [{ topics: ["orders"] }, /plain object/],
  [{ topics: { orders: 0 } }, /partitions of topic "orders"/],
  [{ topics: { orders: 1e6 } }, /At most 10000/],
  [{ topics: { "no good": 1 } }, /name is invalid/],
  [{ topics: { orders: { replicationFactor: 2 } } }, /1 broker/],
  [{ topics: { orders: { configs: { "cleanup.polcy": "compact" } } } }, /Did you mean "cleanup.policy"/],
  [{ brokerConfigs: { "num.partitions": "many" } }, /"num.partitions" must be a whole number/],
  [{ maxBytes: "1" }, /"maxBytes"/],
  [{ transactionVersion: 3 }, /from 1 to 2/],
  [{ clusterId: 1 }, /"clusterId"/],
])("the options %j are refused", (options, message) => {
  expect(() => new InMemoryKafka(options)).toThrow(message);
});

test.each([
  ["write", ["order", []], /no topic "order". Did you mean "orders"/],
  ["write", ["orders", [{ value: {} }]], /JSON.stringify/],
  ["write", ["orders", [{ key: "a" }]], /value must be/],
  ["write", ["orders", [{ value: "", partition: 1 }]], /from 0 to 0/],
  ["records", ["orders", { "value.deserializer": "text" }], /name of a deserializer/],
  ["createTopic", ["orders"], /already exists/],
  ["compact", ["orders"], /not compacted/],
  ["deleteRecords", [ORDERS_0, 1], /ends at offset 0/],
  ["fail", [{ api: "Produce", topic: "order", error: "INVALID_RECORD" }], /no topic "order". Did you mean "orders"/],
  ["stopBroker", [0], /from 1 to 2/],
  ["moveLeader", [ORDERS_0, 2], /replicas are \[1\]/],
])("%s(%j) is refused", (method, args, message) => {
  const { kafka } = scene({ brokers: 2, topics: { orders: { replicationFactor: 1 } } });
  expect(() => kafka[method](...args)).toThrow(message);
});
