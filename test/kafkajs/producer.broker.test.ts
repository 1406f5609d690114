import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { KafkaProducer } from "../../src/index.ts";
import { CompressionCodecs, CompressionTypes, Kafka, logLevel, Partitioners } from "../../src/kafkajs/index.ts";
import { uniqueName } from "../support/admin.ts";
import { sharedBroker, take } from "../support/consumers.ts";

const { cluster, admin, consumer } = sharedBroker({ "auto.offset.reset": "earliest", "value.deserializer": "string" });
const kafka = new Kafka({ brokers: cluster.bootstrapServers.split(","), logLevel: logLevel.NOTHING });
const messagesOf = (values: Iterable<string>) => [...values].map((value) => ({ value }));

async function connected(config = {}) {
  const producer = kafka.producer(config);
  onTestFinished(() => producer.disconnect());
  await producer.connect();
  return producer;
}

async function topicWith(numPartitions: number, configEntries = []): Promise<string> {
  const [topic, client] = [uniqueName("kafkajs"), kafka.admin()];
  await client.createTopics({ topics: [{ topic, numPartitions, configEntries }] });
  await client.disconnect();
  return topic;
}

function read(topic: string, count: number) {
  const reader = consumer();
  reader.assign([{ topic, partition: 0 }]);
  return take(reader, count);
}

const lettersIn = async (topic: string, count: number) => (await read(topic, count)).map(({ value }) => value).join("");

test("a send gives each partition's first offset, the log's start and the broker's time", async () => {
  const topic = await topicWith(3, [{ name: "message.timestamp.type", value: "LogAppendTime" }]);
  const { send } = await connected();
  const messages = [2, 0, 2].map((partition) => ({ value: "a", partition }));
  await send({ topic, messages });
  const common = {
    topicName: topic,
    errorCode: 0,
    logStartOffset: "0",
    logAppendTime: expect.stringMatching(/^\d{13}$/),
  };
  expect(await send({ topic, messages, acks: 1 })).toEqual([
    { ...common, partition: 0, baseOffset: "1" },
    { ...common, partition: 2, baseOffset: "2" },
  ]);
  expect(await send({ topic, messages, acks: 0 })).toEqual([]);
});

test("keys, headers and timestamps arrive as they were given", async () => {
  const topic = await admin.createTopic();
  const producer = await connected();
  const headers = { key: "k", value: [Buffer.from("1"), "2"], unset: undefined };
  await producer.send({ topic, messages: [{ key: "é", value: null, headers, timestamp: `${Date.now() - 5000}` }] });
  const [record] = await read(topic, 1);
  expect([`${Buffer.from(record.key)}`, record.value]).toEqual(["é", null]);
  expect(record.headers.map(({ key, value }) => `${key}=${Buffer.from(value)}`)).toEqual([
    "key=k",
    "value=1",
    "value=2",
  ]);
  expect(record.timestamp).toBeLessThanOrEqual(Date.now() - 5000);
});

test("sends that are not awaited keep their order through every codec and a slow plug-in", async () => {
  const topic = await admin.createTopic();
  const original = CompressionCodecs[CompressionTypes.GZIP];
  onTestFinished(() => void Object.assign(CompressionCodecs, { [CompressionTypes.GZIP]: original }));
  const producer = await connected({ idempotent: true });
  const send = (letters: string, compression: CompressionTypes) =>
    producer.send({ topic, messages: messagesOf(letters), compression });
  const sends = [send("ab", CompressionTypes.GZIP), send("c", CompressionTypes.None)];
  let calls = 0;
  CompressionCodecs[CompressionTypes.GZIP] = () => ({
    async compress({ buffer }) {
      calls++;
      await new Promise(setImmediate);
      return gzipSync(buffer);
    },
  });
  sends.push(send("de", CompressionTypes.GZIP), send("f", CompressionTypes.Snappy), send("g", CompressionTypes.LZ4));
  await producer.disconnect();
  expect((await Promise.all(sends)).map(([{ baseOffset }]) => baseOffset)).toEqual(["0", "2", "3", "5", "6"]);
  expect([await lettersIn(topic, 7), calls]).toEqual(["abcdefg", 1]);
});

test("keys land where our own producer puts them, and messages with no key go to each partition in turn", async () => {
  const topic = await topicWith(5);
  const keys = ["", "a", "ab", "abc", "abcd", "ключ"];
  const wrapped = () => Partitioners.LegacyPartitioner();
  const cases = [
    [undefined, "murmur2"],
    [Partitioners.LegacyPartitioner, "kafkajs-legacy"],
    [wrapped, "kafkajs-legacy"],
  ];
  for (const [createPartitioner, name] of cases) {
    const producer = await connected({ createPartitioner });
    await using ours = new KafkaProducer({ "bootstrap.servers": cluster.bootstrapServers, "partitioner.class": name });
    for (const key of keys) {
      const [{ partition }] = await producer.send({ topic, messages: [{ key, value: "" }] });
      expect(partition).toBe((await ours.send({ topic, key, value: "" })).partition);
    }
    expect(await producer.send({ topic, messages: messagesOf("abcde") })).toHaveLength(5);
  }
});

test("a custom partitioner gets the message itself, and a partition that does not exist fails the send", async () => {
  const topic = await topicWith(2);
  const seen = [];
  const createPartitioner = () => (args) => {
    seen.push(args);
    return args.message.value;
  };
  const producer = await connected({ createPartitioner });
  const message = { value: "1", partition: 0 };
  expect(await producer.send({ topic, messages: [message] })).toMatchObject([{ partition: 1 }]);
  expect(seen).toMatchObject([{ topic, partitionMetadata: [{ partitionId: 0 }, { partitionId: 1 }] }]);
  expect(seen[0].message).toBe(message);
  await expect(producer.send({ topic, messages: [{ value: "2" }] })).rejects.toThrow("from 0 to 1");
});

test("a transaction commits or aborts its messages and offsets, and other sends stay outside it", async () => {
  const [topic, groupId] = [await admin.createTopic(), uniqueName("group")];
  const producer = await connected({ transactionalId: uniqueName("txn") });
  for (const [end, letters, offset] of [
    ["commit", "ab", "1"],
    ["abort", "xy", "2"],
  ]) {
    const transaction = await producer.transaction();
    await expect(producer.transaction()).rejects.toThrow("already an ongoing transaction");
    await transaction.send({ topic, messages: messagesOf(letters), compression: CompressionTypes.LZ4 });
    await producer.send({ topic, messages: messagesOf("-") });
    await transaction.sendOffsets({
      consumerGroupId: groupId,
      topics: [{ topic, partitions: [{ partition: 0, offset }] }],
    });
    await transaction[end]();
    expect(transaction.isActive()).toBe(false);
    await expect(transaction.commit()).rejects.toThrow("once ended");
  }
  expect(await lettersIn(topic, 4)).toBe("ab--");
  const [committed] = await consumer({ "group.id": groupId }).committed([{ topic, partition: 0 }]);
  expect(committed.offset).toBe(1n);
});

test("a transaction with a failed send cannot be committed", async () => {
  const topic = await topicWith(1, [{ name: "max.message.bytes", value: "1000" }]);
  const producer = await connected({ transactionalId: uniqueName("txn") });
  const failed = await producer.transaction();
  await expect(failed.send({ topic, messages: messagesOf(["a".repeat(2000)]) })).rejects.toMatchObject({
    name: "KafkaJSProtocolError",
    type: "MESSAGE_TOO_LARGE",
    code: 10,
  });
  await expect(failed.commit()).rejects.toThrow("MESSAGE_TOO_LARGE");
  await failed.abort();
  const next = await producer.transaction();
  await next.send({ topic, messages: messagesOf("b") });
  await next.commit();
  expect(await lettersIn(topic, 1)).toBe("b");
});
