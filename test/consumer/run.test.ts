import { describe, expect, test } from "vitest";
import { batch } from "../support/batches.ts";
import { numbered, valuesOf } from "../support/consumers.ts";
import { OrdersCluster, partitionOf } from "../support/orders-cluster.ts";

const P0 = partitionOf(0);

function setUp(logs, config = {}) {
  const broker = new OrdersCluster(...logs.map((values) => [batch(values)]));
  const { clock } = broker;
  const consumer = broker.consumer({ "group.id": "g", "auto.commit.interval.ms": 100, ...config });
  const sleep = (ms) => new Promise<void>((resolve) => clock.after(ms, resolve));
  const stop = new AbortController();
  return { broker, clock, consumer, sleep, stop, signal: stop.signal };
}

test("partitions run in parallel up to the concurrency, each in order, and all get a turn", async () => {
  const { clock, consumer, sleep, stop, signal } = setUp(
    [..."abcd"].map((prefix) => numbered(6, prefix)),
    { "max.poll.records": 2 },
  );
  const [seen, running] = [[], new Set()];
  let most = 0;
  const handler = async ({ value, partition }) => {
    expect(running).not.toContain(partition);
    most = Math.max(most, running.add(partition).size);
    await sleep(25);
    running.delete(partition);
    if (seen.push(value) === 24) stop.abort();
  };
  await clock.until(consumer.run(handler, { concurrency: 3, signal }));
  expect(most).toBe(3);
  for (const prefix of "abcd") expect(seen.filter((value) => value[0] === prefix)).toEqual(numbered(6, prefix));
  expect(seen.indexOf("d0")).toBeLessThan(9);
});

test.each([32 << 20, 60_000])("a slow partition holds up no other, with a budget of %i bytes", async (budget) => {
  const log = () => numbered(50).map((_, at) => batch(["x".repeat(5000)], { baseOffset: BigInt(at) }));
  const broker = new OrdersCluster(log(), log());
  const consumer = broker.consumer({ "fetch.buffer.max.bytes": budget, "max.partition.fetch.bytes": 11_000 });
  const counts = [0, 0];
  const run = consumer.run(
    ({ partition }) => {
      counts[partition]++;
      if (partition === 0) return new Promise(() => {});
    },
    { concurrency: 2 },
  );
  await broker.clock.advance(300);
  expect(counts).toEqual([1, 50]);
  await broker.clock.until(Promise.all([consumer.close(), run]));
});

test("only finished records are committed, by the timer, by commitSync and by close, which aborts the handler", async () => {
  const { broker, clock, consumer } = setUp([numbered(10)]);
  let aborted;
  const run = consumer.run(async ({ offset }, { signal }) => {
    if (offset < 5n) return;
    await consumer.commitSync();
    aborted = await new Promise((resolve) => signal.addEventListener("abort", () => resolve(offset)));
  });
  await clock.advance(1000);
  await clock.until(Promise.all([consumer.close(), run]));
  const commits = broker.requestsOf("OffsetCommit").map(({ body }) => body.topics[0].partitions[0].committedOffset);
  expect([aborted, new Set(commits)]).toEqual([5n, new Set([5n])]);
});

test("the run's own signal lets running handlers finish, and a poll goes on from there", async () => {
  const { clock, consumer, sleep, stop, signal } = setUp([numbered(4)]);
  const done = [];
  const handler = async ({ value }, context) => {
    if (value === "1") stop.abort();
    await sleep(50);
    done.push([value, context.signal.aborted]);
  };
  await clock.until(consumer.run(handler, { signal }));
  expect(done).toEqual([
    ["0", false],
    ["1", false],
  ]);
  expect(valuesOf(await consumer.next())).toEqual(["2", "3"]);
});

test("a handler that returns nothing is called for a whole chunk with no promise in between", async () => {
  const { clock, consumer, stop, signal } = setUp([numbered(100)]);
  let [calls, callsAtFirstMicrotask] = [0, 0];
  const handler = () => {
    if (calls++ === 0) queueMicrotask(() => (callsAtFirstMicrotask = calls));
    if (calls === 100) stop.abort();
  };
  await clock.until(consumer.run(handler, { signal }));
  expect(callsAtFirstMicrotask).toBe(100);
});

test("handlers that never yield still leave room for background work", async () => {
  const { broker, clock, consumer, stop, signal } = setUp([numbered(100)]);
  const handler = ({ value }) => {
    clock.jump(50);
    if (value === "99") stop.abort();
  };
  await clock.until(consumer.run(handler, { signal }));
  expect(broker.requestsOf("OffsetCommit").length).toBeGreaterThan(10);
});

test("a handler may seek and pause", async () => {
  const { broker, clock, consumer, stop, signal } = setUp([numbered(10)]);
  const seen = [];
  const handler = ({ value }) => {
    seen.push(value);
    if (value === "1") consumer.seek(P0, 6);
    if (value === "7") consumer.pause([P0]);
  };
  const run = consumer.run(handler, { signal });
  await clock.advance(5000);
  expect([seen.join(""), broker.committed.get(0)]).toEqual(["0167", 8n]);
  consumer.resume([P0]);
  await clock.advance(100);
  stop.abort();
  await clock.until(run);
  expect(seen.join("")).toBe("016789");
});

test("a run, and an iteration that is waiting, carry on across unsubscribe and a new assignment", async () => {
  const { clock, consumer, stop, signal } = setUp([["a"]], { "group.id": null });
  const startOver = async () => {
    await clock.advance(100);
    await clock.until(consumer.unsubscribe());
    await clock.advance(100);
    consumer.assign([P0]);
  };
  const seen = [];
  const run = consumer.run(({ value }) => seen.push(value) === 2 && stop.abort(), { signal });
  await startOver();
  await clock.until(run);
  const next = consumer[Symbol.asyncIterator]().next();
  await startOver();
  expect([...seen, (await clock.until(next)).value.value]).toEqual(["a", "a", "a"]);
});

test("runBatches gives a partition's records as arrays, and one that fails comes again whole", async () => {
  const { clock, consumer } = setUp([numbered(7)], { "max.poll.records": 3 });
  const batches = [];
  const run = consumer.runBatches((records) => {
    if (batches.push(valuesOf(records.splice(0))) === 2) throw new RangeError("mine");
  });
  await expect(clock.until(run)).rejects.toMatchObject({
    code: "HANDLER_FAILED",
    message: "The handler failed on the batch that starts at offset 3 of orders-0: mine",
    offset: 3n,
    cause: expect.any(RangeError),
  });
  expect(batches).toEqual([numbered(3), numbered(3, "", 3)]);
  expect(valuesOf(await consumer.drain())).toEqual(numbered(4, "", 3));
});

describe("errors", () => {
  test("a handler's error rejects the run with its record's place, once the other handlers have finished", async () => {
    const { broker, clock, consumer, sleep } = setUp([numbered(3, "a"), numbered(3, "b")]);
    const mine = new RangeError("mine");
    const run = consumer.run(({ value }) => (value === "a1" ? Promise.reject(mine) : sleep(value === "b0" ? 500 : 1)));
    const error = await clock.until(run.catch((error) => error));
    expect(error).toMatchObject({ code: "HANDLER_FAILED", topic: "orders", partition: 0, offset: 1n });
    expect(error.cause).toBe(mine);
    await clock.until(consumer.close());
    expect([...broker.committed.values()]).toEqual([1n, 1n]);
  });

  test("onError retries with a backoff, skips, or gives up", async () => {
    const { clock, consumer } = setUp([["flaky", "poison", "fine", "fatal"]]);
    const calls = [];
    const handler = ({ value }) => {
      calls.push({ value, time: clock.now() });
      if (value !== "fine" && calls.length !== 3) throw new Error(value);
    };
    const asked = [];
    const onError = async (error, record, attempt) => {
      asked.push(`${error.message} ${record.offset} ${attempt}`);
      return { flaky: "retry", poison: "skip" }[record.value];
    };
    await expect(clock.until(consumer.run(handler, { onError }))).rejects.toThrow("fatal");
    expect(asked).toEqual(["flaky 0 1", "flaky 0 2", "poison 1 1", "fatal 3 1"]);
    expect([calls[1].time - calls[0].time, calls[2].time - calls[1].time]).toEqual([100, 200]);
    expect(await consumer.position(P0)).toBe(3n);
  });

  test("stopping cuts endless retries short, and the record is not finished", async () => {
    const { broker, clock, consumer, stop, signal } = setUp([["bad"]]);
    const run = consumer.run(() => Promise.reject(new Error("no")), { onError: () => "retry", signal });
    await clock.advance(5000);
    stop.abort();
    await clock.until(run, 1);
    expect([await consumer.position(P0), broker.committed.get(0)]).toEqual([0n, 0n]);
  });

  test.each([
    ["at once", (bytes) => JSON.parse(Buffer.from(bytes).toString())],
    ["async", async (bytes) => JSON.parse(Buffer.from(bytes).toString())],
  ])("onError also gets records that will not deserialize (%s), raw", async (_, deserializer) => {
    const { broker, clock, consumer } = setUp([["1", "{", "2", "}", "3", "]"]], { "value.deserializer": deserializer });
    const [values, asked] = [[], []];
    const onError = (error, { value }, attempt) => {
      const text = Buffer.from(value).toString();
      asked.push(`${error.code} ${text} ${attempt}`);
      return text === "]" ? "throw" : text === "}" && attempt === 1 ? "retry" : "skip";
    };
    await expect(clock.until(consumer.run(({ value }) => void values.push(value), { onError }))).rejects.toMatchObject({
      offset: 5n,
    });
    await clock.until(consumer.close());
    expect(asked).toEqual(["{ 1", "} 1", "} 2", "] 1"].map((text) => `DESERIALIZATION_FAILED ${text}`));
    expect([values, broker.committed.get(0)]).toEqual([[1, 2, 3], 5n]);
  });

  test("an error from the broker, or wakeup, rejects the run", async () => {
    const { broker, clock, consumer } = setUp([["a"]]);
    const run = consumer.run(() => consumer.wakeup());
    await expect(clock.until(run)).rejects.toMatchObject({ code: "WAKEUP" });
    broker.editFetch = () => ({ partitionIndex: 0, errorCode: 29 });
    await expect(clock.until(consumer.run(() => {}, { onError: () => "skip" }))).rejects.toMatchObject({
      code: "TOPIC_AUTHORIZATION_FAILED",
    });
  });
});
