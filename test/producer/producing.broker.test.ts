import { expect, test } from "vitest";
import { platform } from "#platform";
import { apis } from "../../src/protocol/index.ts";
import { runTool } from "../../tools/kafka/index.ts";
import { numbered, sharedBroker, take, valuesOf } from "../support/consumers.ts";
import { readInJava, testProducer } from "../support/producers.ts";

const { cluster, admin, consumer } = sharedBroker();
const producer = (config = {}) => testProducer(cluster.bootstrapServers, config);
const printing = (...names) => names.flatMap((name) => ["--formatter-property", `print.${name}=true`]);

async function readAll(topic, partitions = 1, config = {}) {
  const reader = consumer(config);
  const all = Array.from({ length: partitions }, (_, partition) => ({ topic, partition }));
  reader.assign(all);
  const ends = await reader.endOffsets(all);
  return take(reader, Number(ends.reduce((sum, { offset }) => sum + offset, 0n)));
}

/** Ends the connection in place of passing on the answer to the `nth` Produce, which the broker has thus written. */
function losingAnswer(nth: number) {
  const transport = {
    lost: 0,
    sent: 0,
    connect(address, listener) {
      let isDoomed = false;
      const socket = platform.transport.connect(address, {
        onConnect: () => listener.onConnect(),
        onClose: (error) => listener.onClose(error),
        nextBuffer: () => listener.nextBuffer(),
        onData(bytes) {
          if (!isDoomed) return listener.onData(bytes);
          transport.lost++;
          socket.close();
          listener.onClose(new Error("cut"));
        },
      });
      const write = (bytes) => {
        if (Buffer.from(bytes).readInt16BE(4) === apis.Produce.key && ++transport.sent === nth) isDoomed = true;
        socket.write(bytes);
      };
      return { write, close: socket.close };
    },
  };
  return transport;
}

test.each([0, 1, 4])("20 sends at once are each stored once, in order (answer lost: %i)", async (nth) => {
  const topic = await admin.createTopic();
  const transport = losingAnswer(nth);
  const writer = producer({ transport, "batch.size": 0 });
  const sent = await Promise.all(numbered(20).map((value) => writer.send({ topic, value })));
  expect(sent.map(({ offset }) => String(offset))).toEqual(numbered(20));
  expect(valuesOf(await readAll(topic))).toEqual(numbered(20));
  expect(transport.lost).toBe(nth ? 1 : 0);
});

test("without idempotence, the same fault writes a record twice", async () => {
  const topic = await admin.createTopic();
  await producer({ transport: losingAnswer(1), "enable.idempotence": false }).send({ topic, value: "a" });
  expect(valuesOf(await readAll(topic))).toEqual(["a", "a"]);
});

test("Java reads repeated and binary headers, and tells null from empty", async () => {
  const topic = await admin.createTopic();
  const headers = (...pairs) => pairs.map(([key, value]) => ({ key, value }));
  await producer().send([
    {
      topic,
      timestamp: 1,
      key: "k",
      value: "v",
      headers: headers(["a", "1"], ["b", "2"], ["a", "3"], ["__proto__", "p"]),
    },
    {
      topic,
      timestamp: 0,
      key: "",
      value: null,
      headers: headers(["n", null], ["e", ""], ["x", Uint8Array.of(0, 255, 128)]),
    },
    { topic, timestamp: 2, value: "" },
  ]);
  expect(await readInJava(cluster, topic, 3, printing("timestamp", "headers", "key"))).toEqual([
    "CreateTime:1\ta:1,b:2,a:3,__proto__:p\tk\tv",
    "CreateTime:0\tn:null,e:,x:\x00\xff\x80\t\tnull",
    "CreateTime:2\tNO_HEADERS\tnull\t",
  ]);
});

test("Java reads each codec that this runtime writes", async () => {
  const topic = await admin.createTopic();
  const expected = [];
  for (const codec of ["none", "gzip", "snappy", "lz4"]) {
    const values = numbered(3000, `${codec}-`);
    await producer({ "compression.type": codec }).send(values.map((value) => ({ topic, value })));
    expected.push(...values);
  }
  expect(await readInJava(cluster, topic, expected.length)).toEqual(expected);
});

test("keys land where the Java producer puts them", async () => {
  const topic = await admin.createTopic({ partitions: 12 });
  const keys = [
    "",
    "é",
    "100:48069",
    "foobar",
    ...Array.from({ length: 200 }, (_, at) => `ü${at}`.repeat(1 + (at % 7))),
  ];
  const flags = ["--topic", topic, "--reader-property", "parse.key=true"];
  await runTool(cluster, "console-producer", flags, keys.map((key) => `${key}\tv\n`).join(""));
  const javas = new Map((await readAll(topic, 12, { "key.deserializer": "string" })).map((r) => [r.key, r.partition]));
  const sent = await producer().send(keys.map((key) => ({ topic, key, value: "v" })));
  expect(sent.map(({ partition }) => partition)).toEqual(keys.map((key) => javas.get(key)));
});

test("the result has the broker's timestamp where the topic asks for that", async () => {
  const topic = await admin.createTopic({ configs: { "message.timestamp.type": "LogAppendTime" } });
  const { timestamp } = await producer().send({ topic, value: "a", timestamp: 1 });
  expect(await readAll(topic)).toMatchObject([{ timestamp, timestampType: "LogAppendTime" }]);
  expect(timestamp).toBeGreaterThan(1);
});

test.each([
  ["MESSAGE_TOO_LARGE", {}, { value: new Uint8Array(2 ** 20) }, /max.request.size is 1048576/],
  ["MESSAGE_TOO_LARGE", { "max.message.bytes": "1000" }, { value: new Uint8Array(2000) }, /max.message.bytes/],
  ["INVALID_RECORD", { "cleanup.policy": "compact" }, { key: null }, /without key/],
  ["INVALID_TIMESTAMP", { "message.timestamp.before.max.ms": "600000" }, { timestamp: 1 }, /out of range/],
])("a record refused with %s fails alone: %o", async (code, configs, fault, message) => {
  const topic = await admin.createTopic({ configs });
  const writer = producer();
  const sends = numbered(9).map((value, at) => writer.send({ topic, key: "k", value, ...(at === 4 && fault) }));
  const outcomes = await Promise.allSettled(sends);
  expect(outcomes.splice(4, 1)).toMatchObject([
    { reason: { code, topic, retriable: false, message: expect.stringMatching(message) } },
  ]);
  expect(outcomes.map(({ value }) => String(value.offset))).toEqual(numbered(8));
  expect(valuesOf(await readAll(topic))).toEqual(numbered(9).toSpliced(4, 1));
});

test.each([0, 1])("with acks %i, all is there after close", async (acks) => {
  const topic = await admin.createTopic();
  const writer = producer({ acks });
  for (const value of numbered(5000)) void writer.send({ topic, value });
  await writer.close();
  const reader = consumer();
  reader.assign([{ topic, partition: 0 }]);
  expect(valuesOf(await take(reader, 5000))).toEqual(numbered(5000));
});

test("far more than buffer.memory goes through in order, and the buffer stays within it", async () => {
  const topic = await admin.createTopic({ partitions: 3 });
  const writer = producer({ "buffer.memory": 100_000 });
  let most = 0;
  for (const value of numbered(30_000)) {
    void writer.send({ topic, key: String(Number(value) % 7), value: value.padEnd(100) });
    if (Number(value) % 50 === 0) most = Math.max(most, writer.metrics().bufferedBytes);
    await writer.ready();
  }
  await writer.flush();
  expect(most).toBeLessThan(101_000);
  expect(writer.metrics()).toMatchObject({ records: { total: 30_000, failed: 0 }, bufferedBytes: 0 });
  const read = (await readAll(topic, 3)).map(({ value }) => Number(value));
  expect(read.filter((value) => value % 7 === 3)).toEqual(
    numbered(30_000)
      .map(Number)
      .filter((value) => value % 7 === 3),
  );
});

test("a topic that is deleted and made again is written to from its start", async () => {
  const topic = await admin.createTopic();
  const writer = producer();
  await writer.send(numbered(3).map((value) => ({ topic, value })));
  await admin.deleteTopic(topic);
  await admin.createTopic({ name: topic });
  expect(await writer.send({ topic, value: "again" })).toMatchObject({ offset: 0n });
});

test("a name that no topic can have fails at once", async () => {
  await expect(producer().send({ topic: "no spaces", value: "" })).rejects.toThrow(/no spaces/);
});
