import { expect, test, vi } from "vitest";
import { Scheduler } from "../../../src/common/time/scheduler.ts";
import { FramePool } from "../../../src/consumer/fetch/frame-pool.ts";
import { batch } from "../../support/batches.ts";
import { OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";

const KIB = 1024;
const batches = (count, size, options = {}) =>
  Array.from({ length: count }, (_, at) =>
    batch([{ value: new Uint8Array(size) }], { baseOffset: BigInt(at), ...options }),
  );

/** Counts what the broker has sent, apart from the consumer's own books. */
function metered(broker) {
  const sent = { bytes: 0 };
  broker.editFetch = (answer) => {
    sent.bytes += answer.records.length;
    return answer;
  };
  return sent;
}

test("100 partitions of large records stay within one budget behind a slow caller, and all get their turn", async () => {
  const log = batches(4, 64 * KIB);
  const broker = new OrdersCluster(...Array.from({ length: 100 }, () => log));
  const sent = metered(broker);
  const consumer = broker.consumer({
    "fetch.buffer.max.bytes": 1024 * KIB,
    "max.partition.fetch.bytes": 70 * KIB,
    "max.poll.records": 1,
  });
  // Until the caller has shown how slow it is, partitions may fetch ahead, and then have to give that up.
  const refetched = 12;
  const partitions = [];
  while (partitions.length < 400) {
    partitions.push(...(await consumer.next()).map(({ partition }) => partition));
    await broker.clock.advance(1000);
    expect(sent.bytes - (partitions.length + refetched) * log[0].length).toBeLessThanOrEqual(1024 * KIB);
    expect(consumer.metrics().bufferedBytes).toBeLessThanOrEqual(1024 * KIB);
  }
  expect(new Set(partitions.slice(0, 110)).size).toBe(100);
  expect(sent.bytes).toBeLessThanOrEqual((400 + refetched) * log[0].length);
});

test("decompressed data counts too, and one poll does not open it all", async () => {
  const broker = new OrdersCluster(batches(40, 256 * KIB, { gzip: true }), batches(40, 256 * KIB, { gzip: true }));
  const consumer = broker.consumer({ "fetch.buffer.max.bytes": 4096 * KIB, "value.deserializer": "bytes" });
  for (let total = 0; total < 80; ) {
    const { length } = await consumer.next();
    expect(length).toBeGreaterThan(0);
    expect(length).toBeLessThanOrEqual(4);
    expect(consumer.metrics().bufferedBytes).toBeGreaterThan(256 * KIB);
    expect(consumer.metrics().bufferedBytes).toBeLessThanOrEqual(4096 * KIB);
    total += length;
  }
});

test("a batch above the budget is still delivered", async () => {
  const broker = new OrdersCluster(batches(3, 100 * KIB), batches(3, 100 * KIB, { gzip: true }));
  expect(await broker.consumer({ "fetch.buffer.max.bytes": 1 }).drain()).toHaveLength(6);
});

test("while the caller works, the next fetch and one behind it are made ready, and no more", async () => {
  const broker = new OrdersCluster(batches(10, 10 * KIB));
  const consumer = broker.consumer({ "max.partition.fetch.bytes": 15 * KIB });
  await consumer.next();
  await broker.clock.advance(10_000);
  expect(broker.requestsOf("Fetch").map(({ body }) => body.topics[0].partitions[0].fetchOffset)).toEqual([0n, 1n, 2n]);
});

test("paused partitions that hold the budget give way to one that is being read, and lose nothing", async () => {
  const broker = new OrdersCluster(...Array.from({ length: 8 }, () => batches(20, 10 * KIB)));
  const consumer = broker.consumer({
    "fetch.buffer.max.bytes": 200 * KIB,
    "max.partition.fetch.bytes": 25 * KIB,
    "max.poll.records": 1,
  });
  const records = await consumer.next();
  await broker.clock.advance(1000);
  const others = [0, 1, 2, 3, 4, 5, 6].map(partitionOf);
  consumer.pause(others);
  const before = broker.requestsOf("Fetch").length;
  while (records.length < 21) records.push(...(await consumer.next()));
  expect(broker.requestsOf("Fetch").length - before).toBeLessThanOrEqual(12);

  consumer.resume(others);
  records.push(...(await consumer.drain()));
  expect(new Set(records.map(({ partition, offset }) => `${partition} ${offset}`)).size).toBe(160);
  expect(records).toHaveLength(160);
  await broker.clock.until(consumer.close());
  expect(consumer.metrics().bufferedBytes).toBe(0);
});

test("an idle partition's fetch does not keep a busy one waiting", async () => {
  const broker = new OrdersCluster(batches(50, 10 * KIB), []);
  const consumer = broker.consumer({ "max.partition.fetch.bytes": 15 * KIB, "fetch.max.wait.ms": 10_000 });
  for (let count = 0; count < 50; count += (await consumer.next()).length) await broker.clock.advance(10);
  expect(broker.clock.now()).toBeLessThan(1000);
});

test.each(["run", "poll and pause"])(
  "under %s, a decompressed batch in each of many partitions stays within the budget",
  async (style) => {
    const log = [batch(Array(50).fill({ value: new Uint8Array(2 * KIB) }), { gzip: true })];
    const broker = new OrdersCluster(...Array.from({ length: 60 }, () => log));
    const consumer = broker.consumer({ "fetch.buffer.max.bytes": 1024 * KIB, "max.poll.records": 10 });
    let [most, count] = [0, 0];
    const note = () => (most = Math.max(most, consumer.metrics().bufferedBytes));
    if (style === "run") {
      const stop = new AbortController();
      const handler = () => {
        note();
        if (++count === 3000) stop.abort();
        return Promise.resolve();
      };
      await broker.clock.until(consumer.run(handler, { signal: stop.signal }));
    } else {
      for (let polls = 0; polls < 60; polls++, note()) {
        const records = await consumer.next();
        count += records.length;
        consumer.pause([records[0]]);
      }
      consumer.resume(consumer.paused());
      count += (await consumer.drain()).length;
    }
    expect(count).toBe(3000);
    expect(most).toBeLessThanOrEqual(1024 * KIB);
  },
);

test("records stay valid while the memory of their fetch is used again, and keep at most 64 KiB alive", async () => {
  const values = Array.from({ length: 100 }, (_, at) => Buffer.alloc(20 * KIB, at));
  const broker = new OrdersCluster(values.map((value, at) => batch([{ value }], { baseOffset: BigInt(at) })));
  const reuse = vi.spyOn(FramePool.prototype, "give");
  const consumer = broker.consumer({ "value.deserializer": "bytes", "max.partition.fetch.bytes": 200 * KIB });
  const records = await consumer.drain();
  await broker.clock.until(consumer.close());
  expect(records.map(({ value }, at) => values[at].equals(value))).toEqual(values.map(() => true));
  expect(Math.max(...records.map(({ value }) => value.buffer.byteLength))).toBeLessThanOrEqual(64 * KIB);
  const frames = reuse.mock.calls.map(([memory]) => memory);
  reuse.mockRestore();
  expect(new Set(frames).size).toBeLessThan(frames.length / 2);
});

test("background work does not run once for each of many small fetches", async () => {
  const broker = new OrdersCluster(...Array.from({ length: 500 }, () => batches(1, 1)));
  const runs = vi.spyOn(Scheduler.prototype, "run");
  const iterator = broker.consumer()[Symbol.asyncIterator]();
  const readAll = async () => {
    for (let count = 0; count < 500; count++) await iterator.next();
  };
  await broker.clock.until(readAll());
  expect(runs.mock.calls.length).toBeLessThan(30);
  runs.mockRestore();
});

test("under run, a partition whose handler is stuck does not hold up another that shares its frames", async () => {
  const broker = new OrdersCluster(batches(100, 10 * KIB), batches(100, 10 * KIB));
  const consumer = broker.consumer({ "fetch.buffer.max.bytes": 256 * KIB, "max.partition.fetch.bytes": 55 * KIB });
  let handled = 0;
  void consumer.runBatches(async (records) => {
    await new Promise((resolve) => records[0].partition === 0 && broker.clock.after(10, resolve));
    handled += records.length;
  });
  await broker.clock.advance(2000);
  expect(handled).toBe(100);
});
