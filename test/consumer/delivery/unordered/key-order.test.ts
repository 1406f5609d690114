import { describe, expect, test } from "vitest";
import { batch, marker } from "../../../support/batches.ts";
import { numbered, valuesOf } from "../../../support/consumers.ts";
import { deferred } from "../../../support/deferred.ts";
import { OrdersCluster, partitionOf } from "../../../support/orders-cluster.ts";

const GROUP = { "group.id": "g" };
const FOR_EVER = { attempts: Infinity, backoffMs: 100, maxBackoffMs: 100 };

/** Records whose key is their value's first letter. */
const keyed = (values: string) => values.split(" ").map((value) => ({ key: value[0], value }));
const logOf = (records, size = 100) =>
  Array.from({ length: Math.ceil(records.length / size) }, (_, at) =>
    batch(records.slice(at * size, (at + 1) * size), { baseOffset: BigInt(at * size) }),
  );

/** A run whose handler throws on the values in `failing`, and waits for `release` on those in `held`. */
function start(broker, consumer, { failing = [], held = [], ...options } = {}) {
  const [started, done, gates] = [[], [], new Map(held.map((value) => [value, deferred()]))];
  const stopper = new AbortController();
  const handler = async ({ value }) => {
    started.push(value);
    await gates.get(value)?.promise;
    if (failing.includes(value)) throw new Error("failing");
    done.push(value);
  };
  const run = consumer.run(handler, { order: "key", retry: FOR_EVER, signal: stopper.signal, ...options });
  const release = async (value) => {
    gates.get(value).resolve();
    await broker.clock.advance(100);
  };
  const stop = () => {
    stopper.abort();
    return broker.clock.until(run);
  };
  return { started, done, run, release, stop };
}

/** Leaves a1 and a2 unfinished, with the commit at 1. */
async function stoppedHalfway(log = [batch(keyed("b0 a1 b1 c1 a2 c2"))]) {
  const broker = new OrdersCluster(log, { brokers: 2 });
  const consumer = broker.consumer(GROUP);
  const { stop } = start(broker, consumer, { failing: ["a1"] });
  await broker.clock.advance(1000);
  await stop();
  await broker.clock.until(consumer.commitSync());
  return { broker, consumer };
}

describe("scheduling", () => {
  test("equal keys run one after another, and all others side by side", async () => {
    const broker = new OrdersCluster([batch([...keyed("a1 a2 b1"), "x", "y"])], [batch(keyed("a9"))]);
    const { started, release } = start(broker, broker.consumer(), { held: ["a1", "b1", "x"] });
    await broker.clock.advance(1000);
    expect(started).toEqual(["a1", "b1", "x", "y", "a9"]);
    await release("a1");
    expect(started.slice(5)).toEqual(["a2"]);
  });

  test.each([
    [{ order: "none" }, 64],
    [{ order: "none", concurrency: 200 }, 200],
    [{ order: "key", concurrency: 200 }, 1],
  ])("%o runs %i records of one key at once", async (options, count) => {
    const values = numbered(300, "a");
    const broker = new OrdersCluster(logOf(keyed(values.join(" "))));
    const { started } = start(broker, broker.consumer(GROUP), { held: values, ...options });
    await broker.clock.advance(1000);
    expect(started).toEqual(values.slice(0, count));
  });

  test.each(["string", () => ({}), async () => "same"])(
    "keys compare by their bytes, with %s",
    async (deserializer) => {
      const keys = [[0xfe], [0xff], [], [0xfe], []].map((bytes) => Uint8Array.from(bytes));
      const broker = new OrdersCluster([batch(keys.map((key, at) => ({ key, value: `${at}` })))]);
      const { started } = start(broker, broker.consumer({ "key.deserializer": deserializer }), { held: numbered(5) });
      await broker.clock.advance(1000);
      expect(started).toEqual(["0", "1", "2"]);
    },
  );

  test("records that an earlier poll decoded ahead keep their order", async () => {
    const broker = new OrdersCluster([batch(keyed("x0 a1 a2 b1"))]);
    const consumer = broker.consumer({ "key.deserializer": () => ({}) });
    await broker.clock.until(consumer[Symbol.asyncIterator]().next());
    const { started } = start(broker, consumer, { held: ["a1"] });
    await broker.clock.advance(1000);
    expect(started).toEqual(["a1", "b1"]);
  });

  test("a record that waits for its retry holds its key, and no handler", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 a2 b1 b2"))]);
    const failing = ["a1"];
    const { done } = start(broker, broker.consumer(), { failing, concurrency: 1 });
    await broker.clock.advance(1000);
    failing.pop();
    await broker.clock.advance(1000);
    expect(done).toEqual(["b1", "b2", "a1", "a2"]);
  });

  test.each([false, true])("a deserializer's retries hold up only their key (async: %s)", async (isAsync) => {
    const broker = new OrdersCluster([batch(keyed("a1 a2 a3 b1"))]);
    let isDown = true;
    const read = (bytes) => (isDown && /a[12]/.test(`${bytes}`) ? JSON.parse("") : `${bytes}`);
    const consumer = broker.consumer({ "value.deserializer": isAsync ? async (bytes) => read(bytes) : read });
    const { done } = start(broker, consumer);
    await broker.clock.advance(1000);
    isDown = false;
    await broker.clock.advance(1000);
    expect(done).toEqual(["b1", "a1", "a2", "a3"]);
  });

  test("a deserializer that hangs holds up only its key, and no stop", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 a2 b1"))]);
    const read = (bytes) => (`${bytes}` === "a1" ? new Promise(() => {}) : `${bytes}`);
    const { done, stop } = start(broker, broker.consumer({ "value.deserializer": read }));
    await broker.clock.advance(1000);
    await stop();
    expect(done).toEqual(["b1"]);
  });

  test.each([
    ["a pause", (consumer) => consumer.pause([partitionOf(0)])],
    ["a seek", (consumer) => consumer.seek(partitionOf(0), 1)],
  ])("%s holds back a record that is with its deserializer", async (_, move) => {
    const broker = new OrdersCluster([batch(keyed("a1"))]);
    const consumer = broker.consumer({ "value.deserializer": (bytes) => broker.sleep(500).then(() => `${bytes}`) });
    const { started } = start(broker, consumer);
    await broker.clock.advance(100);
    move(consumer);
    await broker.clock.advance(1000);
    expect(started).toEqual([]);
  });

  test("the read after a run gets deserialized records", async () => {
    const broker = new OrdersCluster([batch(numbered(3))]);
    const [consumer, stop] = [broker.consumer(), new AbortController()];
    await broker.clock.until(consumer.run(() => stop.abort(), { order: "key", signal: stop.signal }));
    expect(valuesOf(await consumer.drain())).toEqual(["1", "2"]);
  });

  test("busy keys do not starve another partition", async () => {
    const broker = new OrdersCluster(logOf(keyed(numbered(1000, "a").join(" "))), []);
    const handled = [];
    const handler = ({ value }) => handled.push(value) && broker.sleep(100);
    void broker.consumer().run(handler, { order: "key", concurrency: 1 });
    await broker.clock.advance(1000);
    broker.append(1, ["late"]);
    await broker.until(() => handled.includes("late"), 1500);
  });

  test("a pause holds back the records that wait for their key", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 a2 a3"))]);
    const consumer = broker.consumer();
    const { done, release } = start(broker, consumer, { held: ["a1"] });
    await broker.clock.advance(1000);
    consumer.pause([partitionOf(0)]);
    await release("a1");
    expect(done).toEqual(["a1"]);
    consumer.resume([partitionOf(0)]);
    await broker.clock.advance(100);
    expect(done).toEqual(["a1", "a2", "a3"]);
  });

  test.each([
    ["a seek", (consumer) => consumer.seek(partitionOf(0), 0)],
    ["a new assignment", (consumer) => void consumer.unsubscribe().then(() => consumer.assign([partitionOf(0)]))],
  ])("after %s, a key waits for its handler from before", async (_, move) => {
    const broker = new OrdersCluster([batch(keyed("a1 a2 b1"))]);
    const consumer = broker.consumer();
    const { started, release } = start(broker, consumer, { held: ["a1"] });
    await broker.clock.advance(1000);
    move(consumer);
    await broker.clock.advance(1000);
    expect(started).toEqual(["a1", "b1", "b1"]);
    await release("a1");
    expect(started.slice(3)).toEqual(["a1", "a2"]);
  });

  test("a failure lets no record of its key overtake it, and the next read goes on from it", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 b1 a2"))]);
    const consumer = broker.consumer();
    const { run, done } = start(broker, consumer, { failing: ["a1"], retry: undefined });
    await expect(broker.clock.until(run)).rejects.toMatchObject({ code: "HANDLER_FAILED", offset: 0n });
    expect([done, valuesOf(await consumer.drain())]).toEqual([["b1"], ["a1", "a2"]]);
  });

  test("the records before a corrupt batch are finished before the run rejects", async () => {
    const corrupt = batch(["bad"], { baseOffset: 2n });
    corrupt[corrupt.length - 2] ^= 1;
    const broker = new OrdersCluster([batch(keyed("a1 a2")), corrupt]);
    const done = [];
    const run = broker.consumer().run(({ value }) => broker.sleep(100).then(() => done.push(value)), { order: "key" });
    await expect(broker.clock.until(run)).rejects.toMatchObject({ code: "CORRUPT_MESSAGE" });
    expect(done).toEqual(["a1", "a2"]);
  });

  test("each handler has signals of its own, which survive spreading, and a close aborts them", async () => {
    const broker = new OrdersCluster([batch(numbered(20))]);
    const [consumer, signals] = [broker.consumer(), new Set<AbortSignal>()];
    const handler = (_, context) => {
      for (const signal of Object.values<AbortSignal>({ ...context })) signals.add(signal);
      return new Promise(() => {});
    };
    const run = consumer.run(handler, { order: "none" });
    await broker.clock.advance(1000);
    await broker.clock.until(Promise.all([consumer.close(), run]));
    expect([...signals].map(({ aborted }) => aborted)).toEqual(Array(40).fill(true));
  });

  test.each(["key", "none"] as const)("runBatches refuses the order %s", async (order) => {
    const run = new OrdersCluster([]).consumer().runBatches(() => {}, { order });
    await expect(run).rejects.toMatchObject({ code: "INVALID_ARGUMENT", message: expect.stringMatching("needs run") });
  });
});

describe("limits", () => {
  test("a stuck key fills only its partition's part of the budget, and a warning names it", async () => {
    const large = (key) => numbered(2000).map((value) => ({ key: key ?? value, value: value.padEnd(1000) }));
    const broker = new OrdersCluster(logOf(large("a"), 10), logOf(large(undefined), 10));
    const consumer = broker.consumer({ "fetch.buffer.max.bytes": 2 ** 20 });
    const gate = deferred();
    let [count, peak] = [0, 0];
    const handler = async ({ partition }) => {
      peak = Math.max(peak, consumer.metrics().bufferedBytes);
      if (partition === 0) await gate.promise;
      count++;
    };
    void consumer.run(handler, { order: "key" });
    await broker.clock.advance(31_000);
    expect(count).toBe(2000);
    expect(await broker.clock.until(consumer.position(partitionOf(0)))).toBeLessThan(131);
    expect(consumer.warnings).toEqual([expect.stringMatching(/orders-0 is held up by offset 0: .*max.bytes/)]);
    gate.resolve();
    await broker.until(() => count === 4000);
    expect(peak).toBeLessThanOrEqual(2 ** 20);
    await broker.clock.until(consumer.close());
    expect(consumer.metrics().bufferedBytes).toBe(0);
  });

  test("a reset that waits for a stuck key says so", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 b1"))]);
    const consumer = broker.consumer();
    const { done, release } = start(broker, consumer, { held: ["a1"] });
    await broker.clock.advance(1000);
    broker.plant(0, [batch(keyed("c1"), { baseOffset: 10n })]);
    broker.kafka.deleteRecords(partitionOf(0), 10);
    await broker.clock.advance(40_000);
    expect(consumer.warnings).toContainEqual(expect.stringMatching(/out of range.*waits for offset 0/));
    await release("a1");
    await broker.until(() => done.includes("c1"));
  });

  test("when every handler fails, the pool is passed by a record for each handler and partition at most", async () => {
    const log = logOf(Array(64).fill("x".repeat(10_000)), 1);
    const broker = new OrdersCluster(...Array(20).fill(log));
    const failed = new Set();
    const handler = (record) => broker.sleep(10).then(() => Promise.reject(failed.add(record)));
    const retry = { attempts: Infinity, backoffMs: 30_000 };
    void broker.consumer({ "fetch.buffer.max.bytes": 2 ** 20 }).run(handler, { order: "none", concurrency: 16, retry });
    await broker.clock.advance(20_000);
    expect(new Set([...failed].map(({ partition }) => partition)).size).toBe(20);
    expect(failed.size).toBeLessThanOrEqual(Math.ceil(2 ** 18 / 10_000) + 16 + 20);
  });

  test("a record that waits does not keep its batch in memory, whatever its deserializer keeps", async () => {
    const broker = new OrdersCluster([batch([...keyed("a1"), { key: "a", value: "a2", headers: [["h", "v"]] }])]);
    const sizes = [];
    const handler = ({ key, value, headers }) => {
      sizes.push([key, value.bytes, headers[0]?.value].map((bytes) => bytes?.buffer.byteLength));
      return broker.sleep(100);
    };
    void broker.consumer({ "value.deserializer": (bytes) => ({ bytes }) }).run(handler, { order: "key" });
    await broker.clock.advance(1000);
    expect(Math.max(...sizes[1])).toBeLessThanOrEqual("aa2v".length);
  });

  /** Every other record waits behind the first. */
  const alternating = (count) => logOf(numbered(count).map((value) => ({ key: +value % 2 ? null : "a", value })));

  test("a partition stops where its metadata would not fit, so a restart repeats nothing", async () => {
    const broker = new OrdersCluster(alternating(14_000));
    const consumer = broker.consumer(GROUP);
    const { done, stop } = start(broker, consumer, { failing: ["0"] });
    await broker.clock.advance(31_000);
    await stop();
    await broker.clock.until(consumer.close());
    expect(done.length).toBeGreaterThan(6000);
    expect(done.length).toBeLessThan(7000);
    expect(consumer.warnings).toContainEqual(expect.stringMatching(/held up by offset 0: a commit's metadata/));
    expect(broker.committedMetadata.get(0).length).toBeLessThanOrEqual(4096);
    expect([...done, ...valuesOf(await broker.consumer(GROUP).drain())].sort()).toEqual(numbered(14_000).sort());
  });

  test.each([100, 0])("with offset.metadata.max.bytes %i, commits succeed and lose nothing", async (limit) => {
    const broker = new OrdersCluster([batch(["first"]), ...alternating(1000).slice(1)], {
      brokerConfigs: { "offset.metadata.max.bytes": limit },
    });
    const consumer = broker.consumer({ ...GROUP, "enable.auto.commit": false });
    const { done } = start(broker, consumer, { held: ["100"] });
    await broker.clock.advance(1000);
    await broker.clock.until(consumer.commitSync());
    expect(broker.committed.get(0)).toBe(100n);
    expect(consumer.warnings).toEqual([expect.stringMatching("offset.metadata.max.bytes is below")]);
    const rest = valuesOf(await broker.consumer(GROUP).drain());
    expect([new Set([...done, ...rest]).size, rest.length < 900]).toEqual([901, limit > 0]);
  });
});

describe("commits", () => {
  test.each([
    ["poll", (consumer, seen) => consumer.poll(100).then((records) => seen.push(...valuesOf(records)))],
    ["run", (consumer, seen) => consumer.run(({ value }) => seen.push(value))],
    ["runBatches", (consumer, seen) => consumer.runBatches((records) => seen.push(...valuesOf(records)))],
    ["run by key", (consumer, seen) => consumer.run(({ value }) => seen.push(value), { order: "key" })],
  ])("the next owner gets only the unfinished records, with %s", async (_, read) => {
    const { broker } = await stoppedHalfway();
    expect(broker.committed.get(0)).toBe(1n);
    const [next, seen] = [broker.consumer(GROUP), []];
    void read(next, seen);
    await broker.clock.advance(1000);
    await broker.clock.until(next.commitSync());
    expect([seen, broker.committed.get(0), broker.committedMetadata.get(0)]).toEqual([["a1", "a2"], 6n, ""]);
  });

  test.each([
    ["commitSync()", (consumer) => consumer.commitSync()],
    ["commitRecords", (consumer, records) => consumer.commitRecords(records)],
    ["nextOffsets", (consumer, records) => consumer.commitSync(records.nextOffsets())],
  ])("an owner that polls passes the rest of the metadata on, with %s", async (_, commit) => {
    const { broker } = await stoppedHalfway();
    const next = broker.consumer({ ...GROUP, "max.poll.records": 1, "enable.auto.commit": false });
    await broker.clock.until(commit(next, await broker.clock.until(next.poll(1000))));
    expect(valuesOf(await broker.consumer(GROUP).drain())).toEqual(["a2"]);
  });

  test("markers and compacted gaps need no record to be finished", async () => {
    const compacted = keyed("b1 a2 c1").map((record, at) => ({ ...record, offsetDelta: at * 1000 }));
    const { broker } = await stoppedHalfway([
      batch(keyed("a1"), { baseOffset: 5n, transaction: { producerId: 1n } }),
      marker("commit", 1n, { baseOffset: 6n }),
      batch(compacted, { baseOffset: 2n ** 40n, lastOffsetDelta: 5000 }),
    ]);
    expect([broker.committed.get(0), valuesOf(await broker.consumer(GROUP).drain())]).toEqual([5n, ["a1", "a2"]]);
  });

  test("what finishes behind a stuck record is committed, though the offset stays", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 b1 c1"))]);
    const consumer = broker.consumer({ ...GROUP, "enable.auto.commit": false });
    const { release } = start(broker, consumer, { held: ["a1", "b1", "c1"] });
    await broker.clock.advance(100);
    await release("b1");
    const { OffsetCommit } = broker.handlers;
    broker.handlers.OffsetCommit = (request) => broker.sleep(500).then(() => OffsetCommit(request));
    const inFlight = consumer.commitSync();
    await release("c1");
    await broker.clock.until(inFlight);
    await broker.clock.until(consumer.commitSync());
    expect(valuesOf(await broker.consumer(GROUP).drain())).toEqual(["a1"]);
  });

  test("commitRecords speaks only for its own record, during the run and after it", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 b1 a2 c1"))]);
    const consumer = broker.consumer({ ...GROUP, "enable.auto.commit": false });
    const stop = new AbortController();
    const handler = (record) => (record.value === "a1" ? JSON.parse("") : consumer.commitRecords([record]));
    const run = consumer.run(handler, { order: "key", retry: FOR_EVER, signal: stop.signal });
    await broker.clock.advance(1000);
    const unread = async () => valuesOf(await broker.consumer({ ...GROUP, "enable.auto.commit": false }).drain());
    expect(await unread()).toEqual(["a1", "a2"]);
    stop.abort();
    await broker.clock.until(run);
    await broker.clock.until(consumer.commitRecords([{ ...partitionOf(0), offset: 3n }]));
    expect(await unread()).toEqual(["a1", "a2"]);
  });

  test("a late commitRecords cannot pass unfinished records of a partition that has gone, or has come back", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 b1"))], []);
    const consumer = broker.consumer(GROUP);
    start(broker, consumer, { failing: ["a1"], held: ["b1"] });
    await broker.clock.advance(1000);
    const commitLate = () => broker.clock.until(consumer.commitRecords([{ ...partitionOf(0), offset: 1n }]));
    consumer.assign([partitionOf(1)]);
    await expect(commitLate()).rejects.toMatchObject({ code: "COMMIT_FAILED" });
    consumer.assign([partitionOf(0)]);
    await commitLate();
    await broker.clock.advance(1000);
    await commitLate();
    expect(broker.committed.get(0)).toBe(0n);
  });

  test("nor can one after the run has stopped and the partition has gone", async () => {
    const { broker, consumer } = await stoppedHalfway();
    await broker.clock.until(consumer.unsubscribe());
    const commit = consumer.commitRecords([{ ...partitionOf(0), offset: 5n }]);
    await expect(broker.clock.until(commit)).rejects.toMatchObject({ code: "COMMIT_FAILED" });
  });

  test("the caller's own metadata is kept", async () => {
    const { broker, consumer } = await stoppedHalfway();
    await broker.clock.until(consumer.commitSync([{ ...partitionOf(0), offset: 1n, metadata: "mine" }]));
    expect(broker.committedMetadata.get(0)).toBe("mine");
    expect(await broker.consumer(GROUP).drain()).toHaveLength(5);
  });

  test.each([
    ["a seek to the same offset", (consumer) => consumer.seek(partitionOf(0), 0)],
    ["a reset to the same offset", (consumer) => consumer.seekToBeginning()],
  ])("after %s, every record comes, here and for the next owner", async (_, move) => {
    const { broker, consumer } = await stoppedHalfway([batch(keyed("a1 b1 c1"))]);
    move(consumer);
    await broker.clock.until(consumer.position(partitionOf(0)));
    await broker.clock.until(consumer.commitSync());
    expect([broker.committedMetadata.get(0), (await consumer.drain()).length]).toEqual(["", 3]);
  });

  test("an offset that another tool has moved does not take the metadata along", async () => {
    const { broker } = await stoppedHalfway();
    broker.commit(0, 0n, broker.committedMetadata.get(0));
    expect(await broker.consumer(GROUP).drain()).toHaveLength(6);
  });

  test("the metadata does not apply to a recreated topic", async () => {
    const { broker, consumer } = await stoppedHalfway();
    await broker.clock.until(consumer.close());
    const metadata = broker.committedMetadata.get(0);
    broker.recreate([batch(numbered(6))]);
    broker.commit(0, 1n, metadata);
    expect(valuesOf(await broker.consumer(GROUP).drain())).toEqual(numbered(5, "", 1));
  });

  test("records that replace finished ones after a truncation are delivered", async () => {
    const { broker } = await stoppedHalfway([batch(keyed("a1 b1")), batch(keyed("c1 d1"), { baseOffset: 2n })]);
    broker.elect(0, 2);
    broker.append(0, keyed("e1 f1"));
    expect(valuesOf(await broker.consumer(GROUP).drain())).toEqual(["a1", "e1", "f1"]);
  });
});

describe("a change of leader", () => {
  async function withStuckKey(endOffset: number) {
    const broker = new OrdersCluster(logOf(keyed("a1 b1 b2"), 2), { brokers: 2 });
    const run = start(broker, broker.consumer({ "metadata.max.age.ms": 500 }), { held: ["a1"] });
    await broker.clock.advance(1000);
    broker.elect(0, endOffset);
    await broker.clock.advance(1000);
    broker.append(0, keyed("c1"));
    await broker.clock.advance(2000);
    return { broker, ...run };
  }

  test("does not make the other keys wait for a stuck one", async () => {
    expect((await withStuckKey(3)).done).toEqual(["b1", "b2", "c1"]);
  });

  test("that truncates the log moves the position once the earlier records are finished", async () => {
    const { broker, done, release } = await withStuckKey(2);
    await release("a1");
    await broker.clock.advance(2000);
    expect(done).toEqual(["b1", "b2", "a1", "c1"]);
  });
});

describe("in a group", () => {
  const EARLIEST = { "auto.offset.reset": "earliest", "partition.assignment.strategy": "range" };

  test("a revocation tells the running handlers, waits only for them, and repeats nothing", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 a2 b1 c1 b2"))]);
    const events = [];
    const consumer = broker.member(EARLIEST, { onPartitionsRevoked: () => events.push("revoked") });
    const handler = async ({ value }, { stopping }) => {
      if (value === "a1") await new Promise((resolve) => stopping.addEventListener("abort", resolve));
      if (value === "b1" && !events.includes("revoked")) throw new Error("not yet");
      events.push(value);
    };
    void consumer.run(handler, { order: "key", retry: FOR_EVER });
    await broker.until(() => events.length > 0);
    consumer.enforceRebalance();
    await broker.clock.advance(10_000);
    expect(events).toEqual(["c1", "a1", "revoked", "a2", "b1", "b2"]);
  });

  test("a handler that outlasts max.poll.interval.ms keeps its key, and the other keys go on", async () => {
    const broker = new OrdersCluster([batch(keyed("a1 a2 b1"))]);
    const consumer = broker.member({ ...EARLIEST, "max.poll.interval.ms": 10_000 });
    const { started, release } = start(broker, consumer, { held: ["a1"] });
    await broker.clock.advance(20_000);
    broker.append(0, keyed("c1"));
    await broker.clock.advance(20_000);
    expect(consumer.warnings).toEqual([expect.stringMatching("handler for offset 0 of orders-0 has not finished")]);
    await release("a1");
    expect(started).toEqual(["a1", "b1", "c1", "a1", "a2"]);
  });
});
