import { getEventListeners } from "node:events";
import { expect, test } from "vitest";
import { batch } from "../support/batches.ts";
import { valuesOf } from "../support/consumers.ts";
import { OrdersCluster, partitionOf } from "../support/orders-cluster.ts";

const P0 = partitionOf(0);

test("the constructor, assign and seek do no I/O", async () => {
  const broker = new OrdersCluster([]);
  broker.consumer().seek(P0, 0);
  await broker.clock.advance(60_000);
  expect([broker.sockets.length, broker.clock.fired]).toEqual([0, 0]);
});

test.each([
  ["refuse", "Cannot reach bootstrap server broker1.test:9092: connect ECONNREFUSED"],
  ["ignore", "No answer yet from bootstrap server broker1.test:9092"],
])(
  "where connections meet %s, reading rejects after default.api.timeout.ms, with the address",
  async (outcome, text) => {
    const broker = new OrdersCluster([batch(["a"])]);
    broker.accept = () => outcome;
    const consumer = broker.consumer({ "default.api.timeout.ms": 2500 });
    expect([await consumer.next(1000), await consumer.next(1000)]).toEqual([[], []]);
    await expect(consumer.next(60_000)).rejects.toMatchObject({
      code: "TIMEOUT",
      message: expect.stringContaining(text),
    });
    expect(broker.clock.now()).toBe(2500);
    await expect(broker.clock.until(consumer.endOffsets([P0], { timeoutMs: 300 }))).rejects.toThrow(text);

    broker.accept = () => "accept";
    await broker.clock.advance(30_000);
    expect(valuesOf(await consumer.next())).toEqual(["a"]);
  },
);

test("an address that a broker gave us and that does not work names advertised.listeners", async () => {
  const broker = new OrdersCluster([batch(["a"])]);
  broker.accept = ({ host }) => (host === "boot.test" ? "accept" : "refuse");
  const consumer = broker.consumer({ "bootstrap.servers": "boot.test:9092" });
  const named = /broker 1 at broker1.test:9092.*advertised.listeners/;
  await expect(consumer.next(120_000)).rejects.toThrow(named);
  await expect(broker.clock.until(consumer.position(P0))).rejects.toThrow(named);
  await expect(broker.clock.until(consumer.endOffsets([P0]))).rejects.toThrow(named);
});

test("a later outage is warned of, now and then, and waited out", async () => {
  const broker = new OrdersCluster([batch(["a"])]);
  const consumer = broker.consumer();
  await consumer.next();
  broker.accept = () => "refuse";
  for (const socket of broker.openSockets) socket.hangUp();
  expect(await consumer.next(100_000)).toEqual([]);
  expect(consumer.warnings).toHaveLength(4);
  expect(broker.sockets.length).toBeLessThan(250);

  broker.accept = () => "accept";
  broker.append(0, ["b"]);
  expect(valuesOf(await consumer.next())).toEqual(["b"]);
});

test("an idle consumer arms timers only for real deadlines, within the legal range", async () => {
  const broker = new OrdersCluster([]);
  const consumer = broker.consumer({
    "metadata.max.age.ms": "9223372036854775807",
    "connections.max.idle.ms": "9223372036854775807",
  });
  await consumer.next(1000);
  const [fired, requests] = [broker.clock.fired, broker.requests.length];
  await consumer.next(10_000);
  // Each fetch costs the network and the broker three timers.
  const fetches = broker.requests.length - requests;
  expect(fetches).toBe(20);
  // Five of the rest check that the end offsets are fresh.
  expect(broker.clock.fired - fired - 3 * fetches).toBeLessThanOrEqual(9);
  // A lookup leaves a connection idle, whose timer is the longest.
  await broker.clock.until(consumer.listTopics());
  await consumer.next(40_000);
  expect(broker.clock.delays).toEqual({ min: 0, max: 2 ** 31 - 1 });
});

test("waits that have ended leave no timer, and no listener on the caller's signal", async () => {
  const broker = new OrdersCluster([]);
  const consumer = broker.consumer({ "fetch.max.wait.ms": 10 });
  const { signal } = new AbortController();
  for (let turn = 0; turn < 100; turn++) {
    await broker.clock.until(consumer.poll(20, { signal }));
    await broker.clock.until(consumer.endOffsets([P0], { signal }));
  }
  expect(getEventListeners(signal, "abort")).toEqual([]);
  expect(broker.clock.pendingTimers).toBeLessThan(6);
});

test("a lookup obeys its signal, wakeup and close", async () => {
  const broker = new OrdersCluster([]);
  broker.handlers.ListOffsets = () => {};
  const consumer = broker.consumer();
  const controller = new AbortController();
  const codeOf = (promise) => promise.catch(({ code }) => code);
  const aborted = codeOf(consumer.endOffsets([P0], { signal: controller.signal }));
  const woken = codeOf(consumer.position(P0));
  await broker.clock.advance(100);
  controller.abort();
  consumer.wakeup();
  const closed = codeOf(consumer.beginningOffsets([P0]));
  await broker.clock.until(consumer.close());
  expect(await Promise.all([aborted, woken, closed])).toEqual(["ABORTED", "WAKEUP", "CLOSED"]);
});

test.each(["ApiVersions", "Metadata", "FindCoordinator", "OffsetFetch", "ListOffsets", "Fetch", "OffsetCommit"])(
  "close ends everything within its timeout while %s goes unanswered",
  async (api) => {
    const broker = new OrdersCluster([batch(["a"])]);
    broker.handlers[api] = () => {};
    const consumer = broker.consumer({ "group.id": "g" });
    await consumer.next(100);
    const poll = consumer.poll(60_000);
    await broker.clock.advance(100);
    const startedAt = broker.clock.now();
    await broker.clock.until(Promise.all([consumer.close(2000), consumer.close(), poll]));
    expect(broker.clock.now() - startedAt).toBeLessThanOrEqual(2000);
    // What the network has in flight arrives within this.
    await broker.clock.advance(broker.latencyMs);
    expect([broker.openSockets.length, broker.clientTimers]).toEqual([0, 0]);
    const warning = expect.stringContaining("The last offsets of orders-0 were not committed");
    expect(consumer.warnings).toEqual(api === "OffsetCommit" ? [warning] : []);
  },
);

test("a later close with less time cuts an earlier one short", async () => {
  const broker = new OrdersCluster([batch(["a"])]);
  broker.handlers.OffsetCommit = () => {};
  const consumer = broker.consumer({ "group.id": "g" });
  await consumer.next();
  await broker.clock.until(Promise.all([consumer.close(), consumer.close(100)]), 100);
  expect(broker.openSockets).toEqual([]);
});
