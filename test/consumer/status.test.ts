import { expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { batch, marker } from "../support/batches.ts";
import { deferred } from "../support/deferred.ts";
import { OrdersCluster, partitionOf, TOPIC } from "../support/orders-cluster.ts";
import { pipeline } from "./transactions/pipeline.ts";

const CONFIG = { "auto.offset.reset": "earliest", "request.timeout.ms": 6000, "max.poll.interval.ms": 20_000 };

function setUp({ inGroup = true, config = {}, logs = [[batch(["a", "b"])], [batch(["c"])]] } = {}) {
  const broker = new OrdersCluster(...logs);
  const consumer = inGroup ? broker.member({ ...CONFIG, ...config }) : broker.consumer({ ...CONFIG, ...config });
  /** The states that a probe sees in the next `ms`, without repeats. */
  async function watch(ms: number) {
    const states = [];
    for (let passed = 0; passed < ms; passed += 500) {
      await broker.clock.advance(500);
      const { state } = consumer.status();
      if (state !== states.at(-1)) states.push(state);
    }
    return states;
  }
  return { broker, consumer, watch, clock: broker.clock };
}

/** The brokers take these requests and do not answer. Returns the cure. */
function freeze(broker, names = Object.keys(broker.handlers)) {
  const working = { ...broker.handlers };
  for (const name of names) broker.handlers[name] = () => undefined;
  return () => Object.assign(broker.handlers, working);
}

test("a consumer's life, in plain JSON and with no I/O of its own", async () => {
  const { broker, consumer, watch, clock } = setUp();
  const created = clock.wallTime();
  expect(await watch(60_000)).toEqual(["idle"]);
  expect(consumer.status()).toEqual({ state: "idle", healthy: true, since: created, reason: null });
  expect([broker.sockets, clock.pendingTimers]).toEqual([[], 0]);

  void consumer.run(() => {});
  expect(consumer.status()).toMatchObject({ state: "rebalancing", healthy: true });
  await clock.advance(60_000);
  expect(consumer.status().state).toBe("running");
  expect(consumer.status().since).toBeLessThan(clock.wallTime() - 50_000);

  const closing = consumer.close();
  const closed = { state: "closed", healthy: false, since: clock.wallTime(), reason: "The client is closed." };
  await clock.until(closing);
  expect(JSON.parse(JSON.stringify(consumer.status()))).toEqual(closed);
});

test.each([100, 30_000])("with no records, and fetches that wait %i ms, it stays healthy", async (waitMs) => {
  const logs = [[], [marker("commit", 1n)]];
  const { consumer, watch } = setUp({ inGroup: false, config: { "fetch.max.wait.ms": waitMs }, logs });
  void consumer.run(() => {});
  expect(await watch(60_000)).toEqual(["running"]);
});

test("a paused backlog is healthy, even with no broker, and its time does not count after resume", async () => {
  const { broker, consumer, watch } = setUp({ inGroup: false });
  consumer.pause(consumer.assignment());
  void consumer.run(() => broker.sleep(3000));
  expect(await watch(30_000)).toEqual(["paused"]);
  const thaw = freeze(broker);
  expect(await watch(30_000)).toEqual(["paused"]);
  thaw();
  await watch(40_000);
  consumer.resume([partitionOf(0)]);
  expect(await watch(30_000)).toEqual(["running"]);
});

test.each([
  ["all requests", undefined, /^The brokers have not answered for [\d.]+ s\. .*broker1\.test:9092/],
  ["the coordinator's", ["Heartbeat", "OffsetCommit"], /^The group coordinator has not answered for/],
  ["the leader's", ["Fetch", "ListOffsets"], /^No broker has served orders-\d for/],
])("when %s go unanswered, it is disconnected, and then recovers", async (_, names, reason) => {
  const { broker, consumer, watch, clock } = setUp();
  void consumer.run(() => {});
  await clock.advance(10_000);
  const thaw = freeze(broker, names);
  expect(await watch(5000)).toEqual(["running"]);
  await watch(7000);
  expect(await watch(20_000)).toEqual(["disconnected"]);
  expect(consumer.status()).toMatchObject({ healthy: false, reason: expect.stringMatching(reason) });
  thaw();
  expect((await watch(45_000)).at(-1)).toBe("running");
});

test("a consumer that never reaches a broker is disconnected", async () => {
  const { broker, consumer, watch } = setUp();
  broker.accept = () => "refuse";
  void consumer.run(() => {});
  expect(await watch(15_000)).toEqual(["rebalancing", "disconnected"]);
  expect(consumer.status().reason).toContain("ECONNREFUSED");
});

test("a join that the coordinator holds is no silence", async () => {
  const { broker, consumer, watch } = setUp();
  const { JoinGroup } = broker.handlers;
  broker.handlers.JoinGroup = (request) =>
    broker.sleep(request.body.memberId ? 15_000 : 0).then(() => JoinGroup(request));
  void consumer.run(() => {});
  expect(await watch(25_000)).toEqual(["rebalancing", "running"]);
});

test("a record that is retried for ever stalls it, while other records go on", async () => {
  const { broker, consumer, watch } = setUp();
  let isBroken = true;
  const handler = ({ value }) => {
    if (value === "b" && isBroken) throw new Error("no");
  };
  void consumer.run(handler, { onError: () => "retry" });
  expect((await watch(19_000)).at(-1)).toBe("running");
  broker.append(1, ["d"]);
  expect(await watch(20_000)).toEqual(["running", "stalled"]);
  expect(consumer.status().reason).toMatch(
    /^orders-0 has had a backlog for [\d.]+ s, and offset 1 is still not finished/,
  );
  isBroken = false;
  expect((await watch(2000)).at(-1)).toBe("running");
});

test.each(["key", "none"])("one stuck record under order %s stalls it, while its partition goes on", async (order) => {
  const { broker, consumer, watch } = setUp({ logs: [[batch([{ key: "stuck", value: "a" }])]] });
  const handled = [];
  let isBroken = true;
  const handler = ({ value }) => {
    if (value === "a" && isBroken) throw new Error("no");
    handled.push(value);
  };
  void consumer.run(handler, { order, retry: { attempts: Infinity, maxBackoffMs: 1000 } });
  await watch(19_000);
  broker.append(0, [{ key: "other", value: "b" }]);
  expect(await watch(20_000)).toEqual(["running", "stalled"]);
  expect([handled, consumer.status().reason]).toEqual([["b"], expect.stringContaining("offset 0 is still not")]);
  isBroken = false;
  expect((await watch(3000)).at(-1)).toBe("running");
});

test("a handler that hangs keeps it stalled through the rebalances that follow", async () => {
  const { consumer, watch } = setUp();
  const hang = deferred();
  void consumer.run(({ value }) => value === "b" && hang.promise);
  await watch(28_000);
  expect(await watch(70_000)).toEqual(["stalled"]);
  hang.resolve();
  expect((await watch(10_000)).at(-1)).toBe("running");
});

test("slow handlers that make progress are healthy, and so is a process that was suspended", async () => {
  const { broker, consumer, watch, clock } = setUp({ inGroup: false, logs: [[batch(["a", "b", "c", "d"])]] });
  void consumer.run(() => broker.sleep(12_000));
  expect(await watch(38_000)).toEqual(["running"]);
  clock.jump(600_000);
  expect(consumer.status().state).toBe("running");
});

test("a member whose loop has stopped reading is stalled", async () => {
  const { consumer, watch } = setUp({ logs: [[]] });
  await consumer.next(10_000);
  expect(await watch(60_000)).toEqual(["running", "rebalancing", "stalled"]);
  expect(consumer.status().reason).toContain("It waits for the application to ask for records.");
});

test("a failed run shows until the next read, and a stopped one does not", async () => {
  const { consumer, clock } = setUp();
  await expect(clock.until(consumer.run(() => Promise.reject(new Error("no database"))))).rejects.toThrow();
  expect(consumer.status()).toMatchObject({
    state: "failed",
    healthy: false,
    reason: "run has failed with HANDLER_FAILED at offset 0 of orders-0.",
  });
  const run = consumer.run(() => consumer.wakeup());
  expect(consumer.status().state).toBe("running");
  await expect(clock.until(run)).rejects.toMatchObject({ code: "WAKEUP" });
  expect(consumer.status().state).toBe("running");
});

test.each([
  ["a handler", {}, {}],
  ["a deserializer", { "value.deserializer": (bytes) => JSON.parse(bytes) }, {}],
  ["onError", {}, { onError: (error) => Promise.reject(error) }],
])("the reason never has the message of an error from %s, which may quote a record", async (_, config, options) => {
  const { consumer, clock } = setUp({ config, logs: [[batch(["card 4111"])]] });
  await expect(clock.until(consumer.run(({ value }) => JSON.parse(value), options))).rejects.toThrow("4111");
  expect(consumer.status()).toMatchObject({ state: "failed", reason: expect.not.stringContaining("4111") });
});

test("a static member that was replaced has failed", async () => {
  const { broker, consumer, watch } = setUp({ config: { "group.instance.id": "one" } });
  await consumer.next(10_000);
  broker.handlers.Heartbeat = () => ({ errorCode: errorCodes.FENCED_INSTANCE_ID });
  expect((await watch(5000)).at(-1)).toBe("failed");
});

test("an assigned topic that does not exist is named", async () => {
  const { broker, consumer, watch } = setUp({ inGroup: false });
  broker.deleteTopic();
  void consumer.run(() => {});
  expect(await watch(10_000)).toEqual(["running", "disconnected"]);
  expect(consumer.status().reason).toMatch(new RegExp(`${TOPIC}.*UNKNOWN_TOPIC_OR_PARTITION`));
});

test("transactions that all abort stall it, and a single abort does not", async () => {
  const { broker, consumer, run, send, drained } = pipeline(2, [3], CONFIG);
  broker.fates.TxnOffsetCommit = ["TRANSACTION_ABORTABLE"];
  void run(({ value }) => send(value));
  await drained();
  for (let probes = 0; probes < 30; probes++) {
    await broker.clock.advance(1000);
    expect(consumer.status().state).toBe("running");
  }
  broker.fates.TxnOffsetCommit = Array(1000).fill("TRANSACTION_ABORTABLE");
  broker.append(0, ["a3"]);
  await broker.clock.advance(25_000);
  for (let probes = 0; probes < 30; probes++) {
    await broker.clock.advance(107);
    expect(consumer.status().state).toBe("stalled");
  }
  broker.fates.TxnOffsetCommit = [];
  await drained();
  expect(consumer.status().state).toBe("running");
});

test("a commit of a transaction that never gets through stalls it, even with no more records", async () => {
  const { broker, consumer, run, send, drained } = pipeline(2, [3], CONFIG, { "max.block.ms": 4000 });
  broker.fates.EndTxn = Array(1000).fill("CONCURRENT_TRANSACTIONS");
  void run(({ value }) => void send(value));
  await broker.until(() => consumer.status().state === "stalled", 30_000);
  broker.fates.EndTxn = [];
  await drained();
  await broker.until(() => consumer.status().state === "running");
});

test.each([[["typo"]], [[TOPIC, "typo"]]])("a subscription to %j is stalled until the topic exists", async (topics) => {
  const { broker, consumer, watch } = setUp();
  consumer.subscribe(topics);
  void consumer.run(() => {});
  await watch(10_000);
  expect(consumer.status()).toMatchObject({ state: "stalled", reason: expect.stringContaining('topic "typo"') });
  broker.kafka.createTopic("typo", 1);
  expect((await watch(10_000)).at(-1)).toBe("running");
});

test.each(["consumer", "producer"])(
  "a %s whose connect has failed is disconnected until a broker answers",
  async (kind) => {
    const broker = new OrdersCluster([]);
    const client = broker[kind]();
    broker.accept = () => "refuse";
    await expect(broker.clock.until(client.connect())).rejects.toMatchObject({ code: "TIMEOUT" });
    const disconnected = { state: "disconnected", reason: expect.stringContaining("ECONNREFUSED") };
    expect(client.status()).toMatchObject(disconnected);
    await broker.clock.advance(120_000);
    expect(client.status()).toMatchObject(disconnected);
    broker.accept = () => "accept";
    await broker.clock.until(client.connect());
    expect(client.status().healthy).toBe(true);
  },
);
