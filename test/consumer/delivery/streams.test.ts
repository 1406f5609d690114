import { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { numbered, valuesOf } from "../../support/consumers.ts";
import { OrdersCluster } from "../../support/orders-cluster.ts";
import { hiddenStreamOf } from "../../support/streams.ts";

const sink = () => new Writable({ objectMode: true, write: (_record, _encoding, done) => done() });

function readableOf(records) {
  const read = () => records.next().then(({ value }) => stream.push(value), stream.destroy.bind(stream));
  const stream = new Readable({ objectMode: true, read });
  return stream;
}

const inSinkOf = (source, work) =>
  new Promise((resolve) => {
    void pipeline(source, new Writable({ objectMode: true, write: (_job, _encoding, done) => done(resolve(work())) }));
  });

async function* passOnLater(records) {
  await new Promise(setImmediate);
  yield* records;
}

test.each([
  ["Readable.from", (consumer) => pipeline(Readable.from(consumer), sink())],
  ["a stream's map", (consumer) => pipeline(Readable.from(consumer).map(String), sink())],
  ["pipeline", (consumer) => pipeline(consumer, sink())],
  ["a generator in between", (consumer) => pipeline(consumer, passOn, sink())],
  ["a generator that waits first", (consumer) => pipeline(consumer, passOnLater, sink())],
  ["a Readable of one's own", (consumer) => pipeline(readableOf(consumer[Symbol.asyncIterator]()), sink())],
  ["a web stream", (consumer) => ReadableStream.from(consumer).pipeTo(new WritableStream())],
])("with auto commit on, %s is refused before it gets a record", async (_, read) => {
  const broker = new OrdersCluster([batch(numbered(100))]);
  const consumer = broker.consumer({ "group.id": "g" });
  await expect(read(consumer)).rejects.toThrow(/A stream cannot read.*"enable.auto.commit"/);

  expect(valuesOf(await consumer.drain())).toEqual(numbered(100));
});

test.each([
  ["as a pipeline's last stage", (consumer, loop) => pipeline(consumer, loop)],
  [
    "in a stream's event",
    (consumer, loop) => new Promise((resolve) => Readable.from(["go"]).on("data", () => resolve(loop(consumer)))),
  ],
  ["in the sink of another stream", (consumer, loop) => inSinkOf(Readable.from(passOn(["go"])), () => loop(consumer))],
  ["in the sink of a generator", (consumer, loop) => inSinkOf(passOn(["go"]), () => loop(consumer))],
])("a for await loop %s is not taken for a stream", async (_, read) => {
  const broker = new OrdersCluster([batch(numbered(3))]);
  const first = async (records) => {
    for await (const { value } of records) return value;
  };
  expect(await broker.clock.until(read(broker.consumer({ "group.id": "g" }), first))).toBe("0");
});

/** Pipes the consumer into a sink that takes 10 ms for a record, and fails on its fourth. Gives what it handled. */
async function pipeUntilFailure(broker, consumer) {
  const handled = [];
  const write = (record, _, done) =>
    broker.clock.after(10, () =>
      handled.length === 3 ? done(new Error("disk full")) : done(void handled.push(record)),
    );
  const piped = pipeline(hiddenStreamOf(consumer), new Writable({ objectMode: true, write }));
  await expect(broker.clock.until(piped)).rejects.toThrow("disk full");
  return handled;
}

test.each([
  ["a long log", [numbered(100)]],
  ["a log that the stream has read to its end", [numbered(8)]],
  ["several partitions", [numbered(2), numbered(6), numbered(100)]],
])("when a hidden stream's sink fails on %s, nothing unhandled is committed", async (_, logs) => {
  const broker = new OrdersCluster(...logs.map((values) => [batch(values)]));
  const consumer = broker.consumer({ "group.id": "g" });
  const handled = await pipeUntilFailure(broker, consumer);
  await broker.clock.until(consumer.close());

  for (const at of logs.keys())
    expect(broker.committed.get(at) ?? 0).toBeLessThanOrEqual(handled.filter((r) => r.partition === at).length);
});

test("after a stream has failed, reading goes on from the committed offset", async () => {
  const broker = new OrdersCluster([batch(numbered(100))]);
  broker.commit(0, 50n);
  const consumer = broker.consumer({ "group.id": "g" });
  await pipeUntilFailure(broker, consumer);

  expect(valuesOf(await consumer.drain())).toEqual(numbered(50, "", 50));
});

test("a throw in a for await loop keeps what was finished before it", async () => {
  const broker = new OrdersCluster([batch(numbered(100))]);
  const consumer = broker.consumer({ "group.id": "g" });
  const loop = async () => {
    for await (const { value } of consumer) if (value === "3") throw new Error("disk full");
  };
  await expect(broker.clock.until(loop())).rejects.toThrow("disk full");
  await broker.clock.until(consumer.close());

  expect(broker.committed.get(0)).toBe(3n);
});

test.each([
  ["pipeline(consumer, sink)", (consumer) => [consumer]],
  ["a stream's map", (consumer) => [Readable.from(consumer).map((record) => record)]],
  ["a generator in between", (consumer) => [consumer, passOn]],
])("with auto commit off, a sink that commits its own records loses none through %s", async (_, sourceOf) => {
  const broker = new OrdersCluster([batch(numbered(100))]);
  const consumer = broker.consumer({ "group.id": "g", "enable.auto.commit": false });
  const write = (record, _, done) =>
    record.value === "3"
      ? broker.clock.after(20_000, () => done(new Error("disk full")))
      : consumer.commitRecords([record]).then(() => done(), done);
  const piped = pipeline([...sourceOf(consumer), new Writable({ objectMode: true, write })]);
  await expect(broker.clock.until(piped)).rejects.toThrow("disk full");
  await broker.clock.until(consumer.close());

  expect(broker.committed.get(0)).toBe(3n);
});

async function* passOn(records) {
  yield* records;
}
