import { expect, test } from "vitest";
import { numbered } from "../../support/consumers.ts";
import { logOf, OrdersCluster } from "../../support/orders-cluster.ts";

const BLOCKING_HANDLERS = {
  synchronous: (block) => block,
  "async, blocking first": (block) => async () => block(),
  "async, blocking after an await": (block) => () => Promise.resolve().then(block),
};

test.each(Object.keys(BLOCKING_HANDLERS))("with a handler that is %s, the event loop turns", async (kind) => {
  const brokerConfigs = { "group.min.session.timeout.ms": 3000 };
  const broker = new OrdersCluster(...Array(60).fill(logOf(1, ["a", "b"])), { brokerConfigs });
  const { clock } = broker;
  const config = { "auto.offset.reset": "earliest", "session.timeout.ms": 3000, "heartbeat.interval.ms": 500 };
  const consumer = broker.member(config);
  let [calls, callsInARow, most] = [0, 0, 0];
  // Like a socket's data, this timer is served only once all that was due before it has run.
  const tick = () => {
    callsInARow = 0;
    if (calls < 120) clock.after(50, tick);
  };
  tick();
  const block = () => {
    most = Math.max(most, ++callsInARow);
    clock.jump(100);
    calls++;
  };
  void consumer.run(BLOCKING_HANDLERS[kind](block));
  await broker.until(() => calls >= 120, 20_000);

  expect(most).toBeLessThanOrEqual(3);
  expect([calls, consumer.warnings, broker.group.generation]).toEqual([120, [], 1]);
});

test("runBatches takes all that is buffered, so a slow handler keeps up with a trickle", async () => {
  const broker = new OrdersCluster([]);
  for (let at = 0; at < 150; at++) broker.clock.after(at * 10, () => broker.append(0, [String(at)]));
  const lags = [];
  void broker.consumer({ "fetch.max.wait.ms": 5 }).runBatches((records) => {
    lags.push(Number(broker.endOf(0) - records.at(-1).offset - 1n));
    return broker.sleep(250);
  });
  await broker.clock.advance(2000);

  expect(Math.max(...lags)).toBeLessThanOrEqual(3);
  expect(lags.at(-1)).toBe(0);
});

test("runBatches fills a batch across fetches, up to max.poll.records", async () => {
  const broker = new OrdersCluster([]);
  const sizes = [];
  void broker.consumer({ "max.poll.records": 10, "fetch.max.wait.ms": 5 }).runBatches((records) => {
    sizes.push(records.length);
    return broker.sleep(1000);
  });
  broker.append(0, ["first"]);
  for (let at = 1; at <= 8; at++) broker.clock.after(at * 50, () => broker.append(0, numbered(3)));
  await broker.clock.advance(5000);

  expect(sizes).toEqual([1, 10, 10, 4]);
});

test.each(["poll", "iterate", "run"])("%s: a quiet partition is not kept waiting by a hot one", async (style) => {
  const broker = new OrdersCluster(logOf(400, numbered(10)), []);
  const consumer = broker.consumer({ "max.poll.records": 50, "max.partition.fetch.bytes": 20_000 });
  const writeQuiet = () => broker.append(1, [String(broker.clock.now())]);
  for (let at = 1; at <= 30; at++) broker.clock.after(at * 100, writeQuiet);
  const delays = [];
  const handle = ({ partition, value }) => {
    if (partition === 1) delays.push(broker.clock.now() - Number(value));
    return broker.sleep(2);
  };
  if (style === "run") void consumer.run(handle, { concurrency: 1 });
  else
    void (async () => {
      if (style === "iterate") for await (const record of consumer) await handle(record);
      else while (delays.length < 30) for (const record of await consumer.poll(1000)) await handle(record);
    })();
  await broker.until(() => delays.length === 30, 5000);

  expect(Math.max(...delays)).toBeLessThan(1000);
});

test.each(["run", "runBatches"])("%s reads a compressed backlog that is far above the budget", async (style) => {
  const broker = new OrdersCluster(...Array(48).fill(logOf(2, Array(10).fill("x".repeat(10_000)), { gzip: true })));
  let [count, flush] = [0, undefined];
  void broker.consumer({ "fetch.buffer.max.bytes": 400_000 })[style](async (unit) => {
    // One bulk write for all that wait, so they finish together and nothing else wakes the consumer.
    flush ??= broker.sleep(5).then(() => (flush = undefined));
    await flush;
    count += [unit].flat().length;
  });
  await broker.until(() => count >= 960, 2000);

  expect(count).toBe(960);
});

test.each([false, true])("slow partitions cost the fast ones little time (gzip: %s)", async (gzip) => {
  const timeWith = async (slowCount) => {
    const broker = new OrdersCluster(...Array(12).fill(logOf(5, Array(20).fill("x".repeat(6000)), { gzip })));
    const config = { "fetch.buffer.max.bytes": 400_000, "max.partition.fetch.bytes": 150_000 };
    let count = 0;
    void broker.consumer(config).run(({ partition }) => {
      if (partition < slowCount) return broker.sleep(10_000);
      if (partition >= 4) count++;
    });
    await broker.until(() => count === 800, 4000);
    return broker.clock.now();
  };

  expect(await timeWith(4)).toBeLessThanOrEqual((await timeWith(0)) + 1000);
});
