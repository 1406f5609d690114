import { expect, onTestFinished, test } from "vitest";
import { CompressionCodecs, CompressionTypes, Kafka, logLevel } from "../../src/kafkajs/index.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";

const topic = "orders";

async function setUp(config = {}) {
  const broker = new InMemoryKafka({ topics: { orders: 1 } });
  const brokers = (await broker.listen()).split(",");
  const producer = new Kafka({ brokers, logLevel: logLevel.NOTHING, retry: { initialRetryTime: 1 } }).producer(config);
  onTestFinished(() => producer.disconnect().then(() => broker.close()));
  await producer.connect();
  const values = () => broker.records(topic).map(({ value }) => `${Buffer.from(value)}`);
  return { broker, producer, values };
}

test.each([
  [{ value: undefined }, "Invalid message without value"],
  [{ value: { id: 1 } }, "Invalid value in a message"],
  [{ key: 7, value: "" }, "Invalid key in a message"],
  [{ value: "", headers: { count: 1 } }, 'Invalid header "count"'],
  [{ value: "", timestamp: "noon" }, "Invalid timestamp noon"],
  [{ value: "", partition: -1 }, "Invalid partition -1"],
])("with the message %j, none of the send is written", async (message, text) => {
  const { producer, values } = await setUp();
  const sent = producer.send({ topic, messages: [{ value: "good" }, message] });
  await expect(sent).rejects.toMatchObject({
    name: "KafkaJSNonRetriableError",
    message: expect.stringContaining(text),
  });
  await producer.disconnect();
  expect(values()).toEqual([]);
});

test.each([
  [{ acks: 2 }, "Invalid acks 2"],
  [{ compression: 9 }, "Invalid compression 9"],
  [{ timeout: "soon" }, "Invalid timeout"],
])("a send refuses %j", async (options, text) => {
  const { producer } = await setUp();
  await expect(producer.send({ topic, messages: [{ value: "a" }], ...options })).rejects.toThrow(text);
});

test("a retry keeps the order of a send that takes several batches", async () => {
  const { broker, producer, values } = await setUp();
  const messages = [..."abcd"].map((letter) => ({ value: letter.repeat(400_000) }));
  broker.fail({ api: "Produce", error: "NOT_ENOUGH_REPLICAS", times: 1 });
  await producer.send({ topic, messages });
  expect(values().map(([letter]) => letter)).toEqual([..."abcd"]);
});

test("an idempotent producer writes once what a lost response makes it send twice", async () => {
  const { broker, producer, values } = await setUp({ idempotent: true });
  broker.fail({ api: "Produce", disconnect: "after", times: 1 });
  await producer.send({ topic, messages: [{ value: "a" }] });
  expect(values()).toEqual(["a"]);
});

test("a send fails once its retries are used up, with the broker's error as the cause", async () => {
  const { broker, producer, values } = await setUp({ retry: { retries: 2 } });
  broker.fail({ api: "Produce", error: "NOT_LEADER_OR_FOLLOWER", times: 3 });
  await expect(producer.send({ topic, messages: [{ value: "a" }] })).rejects.toMatchObject({
    name: "KafkaJSNumberOfRetriesExceeded",
    retriable: false,
    retryCount: 2,
    cause: { name: "KafkaJSProtocolError", type: "NOT_LEADER_FOR_PARTITION", code: 6, retriable: true },
  });
  await producer.send({ topic, messages: [{ value: "b" }] });
  expect(values()).toEqual(["b"]);
});

test("a plug-in that fails rejects its own send alone", async () => {
  const { producer, values } = await setUp({ idempotent: true });
  const original = CompressionCodecs[CompressionTypes.ZSTD];
  onTestFinished(() => void Object.assign(CompressionCodecs, { [CompressionTypes.ZSTD]: original }));
  CompressionCodecs[CompressionTypes.ZSTD] = () => ({ compress: () => Promise.reject(new Error("no binary")) });
  const failed = producer.send({ topic, messages: [{ value: "a" }], compression: CompressionTypes.ZSTD });
  const next = producer.send({ topic, messages: [{ value: "b" }] });
  await expect(failed).rejects.toThrow("The zstd plug-in failed: no binary");
  await next;
  expect(values()).toEqual(["b"]);
});

test("disconnect waits for sends of every kind, refuses new ones, and can be undone", async () => {
  const { producer, values } = await setUp();
  const send = (value: string, acks = -1) => producer.send({ topic, messages: [{ value }], acks });
  const sends = [send("a"), send("b", 1), send("c", 0)];
  const disconnected = producer.disconnect();
  await expect(send("x")).rejects.toThrow("The producer is disconnecting");
  await Promise.all([disconnected, ...sends]);
  await expect(send("x")).rejects.toThrow("The producer is disconnected");
  await Promise.all([producer.connect(), producer.connect()]);
  await send("d");
  expect(values().sort()).toEqual([..."abcd"]);
});

test("sends to a topic keep their order, whatever their acks and compression", async () => {
  const { broker, producer, values } = await setUp();
  broker.fail({ api: "Produce", error: "NOT_ENOUGH_REPLICAS", times: 1 });
  const options = [{ acks: 1 }, {}, { compression: CompressionTypes.GZIP }, { acks: 1 }, { acks: 1 }, {}];
  const sends = options.map((each, at) => producer.send({ topic, messages: [{ value: `${at}` }], ...each }));
  await Promise.all([producer.disconnect(), ...sends]);
  expect(values().join("")).toBe("012345");
});

test("the error for a message without a value shows neither its headers nor its data", async () => {
  const { producer } = await setUp();
  const message = { key: "k", body: "a long secret", headers: { token: "secret" } };
  await expect(producer.send({ topic, messages: [message as never] })).rejects.toThrow(
    '{"key":"k","body":"...","headers":"..."}',
  );
});

test("a producer that another has fenced can neither commit nor begin again", async () => {
  const { broker, producer } = await setUp({ transactionalId: "t" });
  const brokers = (await broker.listen()).split(",");
  const transaction = await producer.transaction();
  await transaction.send({ topic, messages: [{ value: "a" }] });
  const successor = new Kafka({ brokers }).producer({ transactionalId: "t" });
  await successor.connect();
  await (await successor.transaction()).abort();
  await successor.disconnect();
  const fenced = { name: "KafkaJSProtocolError", type: "PRODUCER_FENCED" };
  await expect(transaction.commit()).rejects.toMatchObject(fenced);
  await expect(transaction.abort()).rejects.toMatchObject(fenced);
  await expect(producer.transaction()).rejects.toMatchObject(fenced);
});

test("without allowAutoTopicCreation, a send to a missing topic fails and creates none", async () => {
  await using broker = new InMemoryKafka();
  const brokers = (await broker.listen()).split(",");
  const kafka = new Kafka({ brokers, logLevel: logLevel.NOTHING });
  const producer = kafka.producer({ allowAutoTopicCreation: false, retry: { initialRetryTime: 1 } });
  await producer.connect();
  await expect(producer.send({ topic, messages: [{ value: "a" }] })).rejects.toMatchObject({
    name: "KafkaJSNumberOfRetriesExceeded",
    cause: { type: "UNKNOWN_TOPIC_OR_PARTITION" },
  });
  await producer.disconnect();
  const admin = kafka.admin();
  expect(await admin.listTopics()).not.toContain(topic);
  await admin.disconnect();
});
