import { describe, expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { numbered, valuesOf } from "../../support/consumers.ts";
import { OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";
import { pipeline, without } from "../transactions/pipeline.ts";
import { DeadLetterCluster } from "./dead-letter-cluster.ts";

const retry = { attempts: 3, backoffMs: 10 };
const STYLES = [
  ["run", {}],
  ["run", { order: "key" }],
  ["runBatches", {}],
] as const;

/** What a handler might do to make a record fit JSON. */
function flatten(record) {
  record.offset = String(record.offset);
  record.headers = Object.fromEntries(record.headers.map(({ key, value }) => [key, value]));
}

describe.each(STYLES)("%s with %o", (method, options) => {
  test.each([
    ["json", (value) => value[0]++],
    ["bytes", (value) => value[1]++ - 48],
    [async (bytes) => JSON.parse(`${bytes}`), (value) => value[0]++],
  ])("a retry does not see what the handler did to a value from %s", async (deserializer, increment) => {
    const broker = new OrdersCluster([batch(["[1]"])]);
    const seen = [];
    const handler = (unit) => {
      if (seen.push(increment([unit].flat()[0].value)) < 3) throw new Error("not yet");
    };
    void broker.consumer({ "value.deserializer": deserializer })[method](handler, { ...options, retry });
    await broker.clock.advance(1000);
    expect(seen).toEqual([1, 1, 1]);
  });

  test("a handler that changes offsets and headers loses no record", async () => {
    const broker = new DeadLetterCluster([batch(numbered(12))]);
    const [consumer, done] = [broker.consumer({ "group.id": "g" }), []];
    const handler = (unit) => {
      const records = [unit].flat();
      records.forEach(flatten);
      if (valuesOf(records).includes("1")) throw new Error("poison");
      done.push(...valuesOf(records));
    };
    void consumer[method](handler, { ...options, retry, deadLetter: { producer: broker.producer() } });
    await broker.clock.advance(1000);
    await broker.clock.until(consumer.commitSync());
    expect([done, broker.letterValues, broker.committed.get(0)]).toEqual([numbered(12).toSpliced(1, 1), ["1"], 12n]);
  });

  test("after a failed run, the next read gets the record as it was", async () => {
    const broker = new OrdersCluster([batch(numbered(3))]);
    const consumer = broker.consumer();
    const handler = (unit) => {
      Object.assign([unit].flat()[0], { offset: 7n, value: "changed" });
      throw new Error("failing");
    };
    const run = consumer[method](handler, { ...options, concurrency: 1 });
    await expect(broker.clock.until(run)).rejects.toMatchObject({ code: "HANDLER_FAILED", offset: 0n });
    expect(await broker.clock.until(consumer.position(partitionOf(0)))).toBe(0n);
    expect(valuesOf(await consumer.drain())).toEqual(numbered(3));
  });
});

test("finish goes by the offset that the record had", async () => {
  const broker = new OrdersCluster([batch(numbered(5))]);
  const [consumer, stop] = [broker.consumer({ "group.id": "g" }), new AbortController()];
  const handler = (records, { finish }) => {
    for (const record of records) record.offset += 2n;
    finish(records[0]);
    stop.abort();
  };
  await broker.clock.until(consumer.runBatches(handler, { signal: stop.signal }));
  await broker.clock.until(consumer.commitSync());
  expect([broker.committed.get(0), await broker.clock.until(consumer.position(partitionOf(0)))]).toEqual([1n, 1n]);
});

test("a loop that changes a record and breaks goes back to that record", async () => {
  const broker = new OrdersCluster([batch(numbered(3))]);
  const consumer = broker.consumer();
  const loop = async () => {
    for await (const record of consumer) return flatten(record);
  };
  await broker.clock.until(loop());
  expect(await broker.clock.until(consumer.position(partitionOf(0)))).toBe(0n);
  expect(valuesOf(await consumer.drain())).toEqual(numbered(3));
});

/** What a handler might do to forward a record. */
const readdress = (record) => Object.assign(record, { topic: "other", partition: 3, offset: 99n });

test.each([
  ...STYLES,
  ["run", { order: "none" }],
  ["run", { transaction: true }],
  ["runBatches", { transaction: true }],
])("%s with %o: a handler that readdresses its records and throws stalls no commit", async (method, options) => {
  const { broker, consumer, producer, drained, copies, inputs, ...runs } = pipeline(2, [4, 2]);
  const writer = options.transaction ? producer : broker.producer({ "transactional.id": undefined });
  const handler = async (unit) => {
    const values = valuesOf([unit].flat().map(readdress));
    if (options.transaction) for (const value of values) void writer.send({ topic: "out", value });
    if (values.includes("a1")) throw new Error("poison");
    if (!options.transaction) await writer.send(values.map((value) => ({ topic: "out", value })));
  };
  void runs[method](handler, {
    ...options,
    transaction: options.transaction && producer,
    retry,
    deadLetter: { producer: writer },
  });
  await drained();
  expect(copies().map((values) => values.sort())).toEqual(without(inputs, "a1"));
  const origin = (letter) => String(Buffer.from(letter.header("kafka_dlt-original-topic")));
  expect([broker.output["orders-dlt"], broker.kafka.records("orders-dlt").map(origin)]).toEqual([["a1"], ["orders"]]);
  expect(consumer.warnings.at(-1)).toContain("offset 1 of orders-0");
  expect(consumer.warnings.join()).not.toMatch(/offset 99|other-3/);
});

test("under a transaction, a batch whose offsets were shifted does not blame a good record", async () => {
  const { broker, producer, runBatches, send, drained } = pipeline(2, [3]);
  const handler = (records, { finish }) => {
    for (const record of records) record.offset = record.value === "a1" ? 2n : 0n;
    for (const record of records) {
      void send(record.value);
      if (record.value === "a1") throw new Error("poison");
      finish(record);
    }
  };
  void runBatches(handler, { deadLetter: { producer } });
  await drained();
  expect(broker.output).toEqual({ out: ["a0", "a2"], "orders-dlt": ["a1"] });
});
