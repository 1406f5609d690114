// What a new user meets in all three clients: stray arguments, results in a log, and the stack of an error.
import { describe, expect, test } from "vitest";
import { withCallerStack } from "../../src/common/caller-stack.ts";
import {
  AdminClient,
  createConsumerRecord,
  createConsumerRecords,
  KafkaConsumer,
  KafkaError,
  KafkaProducer,
} from "../../src/index.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { decodeRecords } from "../../src/protocol/index.ts";
import { testAdmin } from "../admin/test-admin.ts";
import { ProducerCluster } from "../producer/producer-cluster.ts";
import { batch } from "../support/batches.ts";
import { valuesOf } from "../support/consumers.ts";
import { OrdersCluster, partitionOf, TOPIC } from "../support/orders-cluster.ts";

const P0 = partitionOf();
const callback = () => {};
const failure = (code: string, text: string) => ({ code, message: expect.stringContaining(text) });
const invalid = (text: string) => failure("INVALID_ARGUMENT", text);
const attempt = async (call: () => unknown) => call();

describe("an argument that would be ignored is refused", () => {
  test.each(Object.entries({ KafkaConsumer, KafkaProducer, AdminClient }))("by new %s", async (_, Client) => {
    const construct = () => new Client({ "bootstrap.servers": "broker1.test:9092" }, { "client.id": "a" });
    await expect(attempt(construct)).rejects.toMatchObject(invalid("takes one argument"));
  });

  test.each([
    ["subscribe", [[TOPIC], { fromBeginning: true }], "auto.offset.reset"],
    ["subscribe", [{ topics: [TOPIC], fromBeginning: true }], "auto.offset.reset"],
    ["subscribe", [TOPIC], 'subscribe(["orders"])'],
    ["subscribe", [[TOPIC, /a/]], "one RegExp"],
    ["subscribe", [[TOPIC], { onPartitionAssigned: callback }], '"onPartitionsAssigned"'],
    ["subscribe", [[TOPIC], {}, callback], "then a rebalance listener"],
    ["unsubscribe", [[TOPIC]], "no arguments"],
    ["assign", [[P0], 5n], "call seek"],
    ["seek", [{ ...P0, offset: 5 }], "two arguments"],
    ["seek", [P0, 5, callback], "two arguments"],
    ["seekToBeginning", [[P0], [P0]], "one array"],
    ["seekToEnd", [[P0], callback], "one array"],
    ["pause", [[P0], 1000], "one array"],
    ["resume", [[P0], [P0]], "one array"],
    ["poll", [0, { maxRecords: 1 }], '"maxRecords"'],
    ["run", [{ eachMessage: callback }], "run(async (record)"],
    ["run", [{ eachBatch: callback }], "runBatches(async (records)"],
    ["run", [callback, { concurency: 2 }], '"concurrency"'],
    ["runBatches", [callback, { onerror: callback }], '"onError"'],
    ["commitSync", [undefined, { timeout: 5 }], '"timeoutMs"'],
    ["commitAsync", [callback], "no callback"],
    ["commitAsync", [[], callback], "no callback"],
    ["close", [5, callback], "one argument"],
  ])("by the consumer's %s, given %o", async (method, args, text) => {
    const consumer = new OrdersCluster([]).consumer({ "group.id": "g" });
    await expect(attempt(() => consumer[method](...args))).rejects.toMatchObject(invalid(text));
    expect([consumer.assignment(), consumer.paused()]).toEqual([[P0], []]);
  });

  test.each([
    ["send", [{ topic: TOPIC, Key: "a", value: "a" }], '"key"'],
    ["send", [{ topic: TOPIC, value: "a" }, callback], "send takes a record"],
    ["ready", [callback], "no arguments"],
    ["flush", [1000], "no arguments"],
    ["beginTransaction", [callback], "no arguments"],
    ["commitTransaction", [{ timeout: 5 }], '"timeoutMs"'],
    ["close", [5, callback], "one argument"],
  ])("by the producer's %s, given %o", async (method, args, text) => {
    const producer = new ProducerCluster().producer(method.endsWith("Transaction") ? { "transactional.id": "t" } : {});
    await expect(attempt(() => producer[method](...args))).rejects.toMatchObject(invalid(text));
  });

  test("by the admin's close, and by decodeRecords", async () => {
    await expect(testAdmin().admin.close(5, callback)).rejects.toMatchObject(invalid("one argument"));
    await expect(attempt(() => [...decodeRecords(null, { checkCrc: false })])).rejects.toMatchObject(
      invalid('"checkCrcs"'),
    );
  });
});

describe.each(["seekToBeginning", "seekToEnd"])("%s", (method) => {
  test("says what to do while there is no assignment yet", async () => {
    const broker = new OrdersCluster([batch(["a"])]);
    await expect(attempt(() => broker.unassignedConsumer()[method]())).rejects.toMatchObject(
      failure("NOT_ASSIGNED", "Call assign first"),
    );
    const member = broker.member();
    for (const args of [[], [member.assignment()]]) {
      await expect(attempt(() => member[method](...args))).rejects.toMatchObject(
        failure("NOT_ASSIGNED", "onPartitionsAssigned"),
      );
    }
  });

  test("works in the listener", async () => {
    const config = { "auto.offset.reset": "none" };
    const member = new OrdersCluster([batch(["a"])]).member(config, { onPartitionsAssigned: () => member[method]() });
    expect(valuesOf(await member.next(20_000))).toEqual(method === "seekToEnd" ? [] : ["a"]);
  });

  test("does nothing in a member that the group has given no partitions", async () => {
    const broker = new OrdersCluster([]);
    broker.deleteTopic();
    const assignments = [];
    const member = broker.member({}, { onPartitionsAssigned: (partitions) => assignments.push(partitions) });
    await member.next(20_000);
    expect(assignments).toEqual([[]]);
    expect(() => member[method]()).not.toThrow();
  });
});

describe("JSON.stringify writes the results", () => {
  const json = (value: unknown) => JSON.parse(JSON.stringify(value));

  test("of the producer", async () => {
    const brokers = new ProducerCluster();
    const producer = brokers.producer();
    const record = { topic: TOPIC, value: "a", timestamp: 7 };
    const sent = await brokers.clock.until(Promise.all([producer.send(record), producer.send([record])]));
    expect(sent[0]).toEqual({ ...P0, offset: 0n, timestamp: 7 });
    expect(json(sent)).toEqual([{ ...P0, offset: "0", timestamp: 7 }, [{ ...P0, offset: "1", timestamp: 7 }]]);
  });

  test("of the consumer", async () => {
    const broker = new OrdersCluster([batch(["a"])]);
    const consumer = broker.consumer({ "group.id": "g" });
    const jsonOf = async (call: Promise<unknown>) => json(await broker.clock.until(call));
    const records = await broker.clock.until(consumer.poll(5000));
    await broker.clock.until(consumer.commitSync());
    const [start, end] = ["0", "1"].map((offset) => [{ ...P0, offset }]);
    expect(json(records)).toMatchObject([{ ...P0, offset: "0", value: "a" }]);
    expect(json(records.nextOffsets())).toMatchObject(end);
    expect(await jsonOf(consumer.committed([P0]))).toMatchObject(end);
    expect(await jsonOf(consumer.beginningOffsets([P0]))).toEqual(start);
    expect(await jsonOf(consumer.endOffsets([P0]))).toEqual(end);
    expect(await jsonOf(consumer.offsetsForTimes([{ ...P0, timestamp: 0 }]))).toMatchObject(start);
    expect(await jsonOf(consumer.listTopics())).toMatchObject({ [TOPIC]: [P0] });
    expect(json(consumer.metrics()).partitions).toEqual([{ ...P0, lag: 0 }]);
    expect(json(consumer.groupMetadata())).toMatchObject({ groupId: "g" });
  });

  test("of the admin client", async () => {
    const { admin, cluster, kafka, clock } = testAdmin({ [TOPIC]: 1 });
    kafka.write(TOPIC, Array(5).fill({ value: "a" }));
    await clock.until(admin.alterConsumerGroupOffsets("g", [{ ...P0, offset: 5 }]));
    // No log in memory is this long.
    cluster.handlers.ListOffsets = () => ({ topics: [{ name: TOPIC, partitions: [{ offset: 2n ** 60n }] }] });
    const results = Promise.all([
      admin.listOffsets([{ ...P0, timestamp: "latest" }]),
      admin.deleteRecords([{ ...P0, beforeOffset: 4 }]),
      admin.listConsumerGroupOffsets("g"),
      admin.listConsumerGroupOffsets("g", { partitions: [P0] }),
    ]);
    expect(json(await clock.until(results)).flat()).toMatchObject([
      { offset: "1152921504606846976" },
      { lowWatermark: "4" },
      { offset: "5" },
      { offset: "5" },
    ]);
  });
});

describe("the stack of an error has the caller", () => {
  async function placeOrder(call: () => unknown) {
    try {
      await call();
    } catch (error) {
      return error;
    }
  }
  const withStack = (code: string) => ({ code, stack: expect.stringContaining("async placeOrder") });
  const record = { topic: TOPIC, value: "a" };

  test.each([
    ["a send that waited for metadata", record, false, "TOPIC_AUTHORIZATION_FAILED"],
    ["a send that joined a batch at once", record, true, "TOPIC_AUTHORIZATION_FAILED"],
    ["a send of an array", [record, record], true, "TOPIC_AUTHORIZATION_FAILED"],
    ["a send that never joined a batch", { ...record, topic: "missing" }, false, "TIMEOUT"],
  ])("from %s", async (_, given, isWarm, code) => {
    const brokers = new ProducerCluster();
    const producer = brokers.producer({ "max.block.ms": 1000 });
    if (isWarm) await brokers.clock.until(producer.send(record));
    brokers.fateOf = () => "TOPIC_AUTHORIZATION_FAILED";
    expect(await brokers.clock.until(placeOrder(() => producer.send(given)))).toMatchObject(withStack(code));
  });

  test.each([
    ["initTransactions", "InitProducerId"],
    ["commitTransaction", "EndTxn"],
    ["abortTransaction", "EndTxn"],
  ])("from %s", async (method, api) => {
    const brokers = new ProducerCluster();
    const producer = brokers.producer({ "transactional.id": "t" });
    if (api === "EndTxn") {
      await brokers.clock.until(producer.initTransactions());
      producer.beginTransaction();
      await brokers.clock.until(producer.send(record));
    }
    const code = "TRANSACTIONAL_ID_AUTHORIZATION_FAILED";
    brokers.handlers[api] = () => ({ errorCode: errorCodes[code] });
    expect(await brokers.clock.until(placeOrder(() => producer[method]()))).toMatchObject(withStack(code));
  });

  test.each([
    ["poll", (consumer) => consumer.poll(5000)],
    ["for await", (consumer) => consumer[Symbol.asyncIterator]().next()],
    ["run", (consumer) => consumer.run(callback)],
    ["position", (consumer) => consumer.position(P0)],
    ["committed", (consumer) => consumer.committed([P0])],
    ["commitSync", (consumer) => consumer.commitSync([{ ...P0, offset: 1n }])],
    ["commitAsync", (consumer) => consumer.commitAsync([{ ...P0, offset: 1n }])],
    ["commitRecords", (consumer) => consumer.commitRecords([{ ...P0, offset: 1n }])],
  ])("from %s", async (_, call) => {
    const broker = new OrdersCluster([batch(["a"])]);
    const code = "GROUP_AUTHORIZATION_FAILED";
    broker.handlers.FindCoordinator = () => ({ coordinators: [{ key: "g", errorCode: errorCodes[code] }] });
    const consumer = broker.consumer({ "group.id": "g", "enable.auto.commit": false });
    expect(await broker.clock.until(placeOrder(() => call(consumer)))).toMatchObject(withStack(code));
  });

  test("from the admin client", async () => {
    const { admin, clock, handlers } = testAdmin();
    const code = "GROUP_AUTHORIZATION_FAILED";
    handlers.DeleteGroups = () => ({ results: [{ groupId: "g", errorCode: errorCodes[code] }] });
    const error = await clock.until(placeOrder(() => admin.deleteConsumerGroups(["g"])));
    expect(error).toMatchObject(withStack(code));
    expect(error.results).toMatchObject([{ status: "rejected" }]);
  });

  test("until one failure has rejected 1,000 calls", () => {
    const error = new KafkaError("TIMEOUT", "a", { retriable: true, topic: TOPIC, offset: 1n, cause: "b" });
    const errors = Array.from({ length: 1500 }, () => withCallerStack(error));
    expect(errors.filter((each) => each !== error)).toHaveLength(1000);
    expect(errors[0]).toEqual(error);
  });

  test("and what onError throws passes through as it is", async () => {
    const broker = new OrdersCluster([batch(["a"])]);
    const mine = new KafkaError("MINE", "a");
    const fail = () => Promise.reject(mine);
    await expect(broker.clock.until(broker.consumer().run(fail, { onError: fail }))).rejects.toBe(mine);
  });
});

describe("records for a test", () => {
  test("are like those that a consumer delivers", async () => {
    const [real] = await new OrdersCluster([batch(["a"])]).consumer().next();
    const { timestamp, leaderEpoch } = real;
    expect(createConsumerRecord({ topic: TOPIC, value: "a", timestamp, leaderEpoch })).toStrictEqual(real);
    expect(createConsumerRecord(real)).toStrictEqual(real);
    const headers = [{ key: "h", value: "a" }];
    expect(createConsumerRecord({ topic: TOPIC, value: null, headers }).header("h")).toEqual(Uint8Array.of(97));
  });

  test("make the result of a poll", () => {
    const fields = [0, 1, 0].map((partition, offset) => ({ topic: TOPIC, partition, offset, value: offset }));
    const records = createConsumerRecords(fields);
    expect(valuesOf(records.records(P0))).toEqual([0, 2]);
    expect(records.nextOffsets().map(({ offset }) => offset)).toEqual([3n, 2n]);
  });

  test.each([
    [{ topic: TOPIC }, "needs a value"],
    [{ topic: TOPIC, value: "a", ofset: 1 }, '"offset"'],
    [{ topic: TOPIC, value: "a", offset: -1 }, "The offset"],
    [{ topic: TOPIC, value: "a", headers: { h: "a" } }, "an array of headers"],
  ])("refuse %j", async (fields, text) => {
    await expect(attempt(() => createConsumerRecord(fields))).rejects.toMatchObject(invalid(text));
  });
});
