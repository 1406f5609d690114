import { describe, expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { numbered, valuesOf } from "../../support/consumers.ts";
import { OrdersCluster, partitionOf, valuesFrom } from "../../support/orders-cluster.ts";

const NEVER = new Promise(() => {});

/** `convert` gets each value as text, and the broker. */
const SHORT_SESSIONS = { brokerConfigs: { "group.min.session.timeout.ms": 3000 } };

function setUp(logs, convert, config = {}) {
  const broker = new OrdersCluster(...logs.map((values) => [batch(values)]), SHORT_SESSIONS);
  const deserializer = (bytes) => convert(Buffer.from(bytes).toString(), broker);
  const consumer = broker.member({ "auto.offset.reset": "earliest", "value.deserializer": deserializer, ...config });
  return { broker, consumer };
}

function block(value, { clock }) {
  clock.jump(50);
  return value;
}

const BLOCKING = {
  sync: block,
  "async, before any await": async (value, broker) => block(value, broker),
  "async, after an await": (value, broker) => Promise.resolve().then(() => block(value, broker)),
};

/** Each reads until the consumer closes, and adds what one call gave it to `calls`. */
const STYLES = {
  run: (consumer, calls) => consumer.run(({ value }) => calls.push([value])),
  runBatches: (consumer, calls) => consumer.runBatches((records) => calls.push(valuesOf(records))),
  async iterate(consumer, calls) {
    for await (const { value } of consumer) calls.push([value]);
  },
  async poll(consumer, calls) {
    const poll = () => consumer.poll(600_000).then(valuesOf);
    for (let values = await poll(); values.length > 0; values = await poll()) calls.push(values);
  },
};

describe.each(Object.keys(STYLES))("%s", (style) => {
  const read = (consumer) => {
    const calls = [];
    return { calls, done: STYLES[style](consumer, calls) };
  };

  test("an async deserializer works on a window of records, which keep their order and their batch", async () => {
    let [running, most] = [0, 0];
    const { broker, consumer } = setUp([numbered(300)], async (value, broker) => {
      most = Math.max(most, ++running);
      await broker.sleep(50 - (Number(value) % 7) * 5);
      running--;
      return value;
    });
    const { calls } = read(consumer);
    await broker.until(() => calls.flat().length === 300, 500);

    expect(calls.flat()).toEqual(numbered(300));
    expect(most).toBe(100);
    expect(calls).toHaveLength(style === "poll" || style === "runBatches" ? 1 : 300);
  });

  test("a failure in the middle comes after the records before it, and nothing later is committed", async () => {
    const { broker, consumer } = setUp([numbered(10)], async (value, broker) => {
      if (value === "4") throw new Error("no schema");
      return broker.sleep(20 - Number(value)).then(() => value);
    });
    const { calls, done } = read(consumer);
    await expect(broker.clock.until(done)).rejects.toMatchObject({ code: "DESERIALIZATION_FAILED", offset: 4n });
    await broker.clock.until(consumer.close());

    expect([calls.flat(), broker.committed.get(0)]).toEqual([numbered(4), 4n]);
  });

  test("one that never answers holds up neither the records before it nor other partitions, and is warned of", async () => {
    const { broker, consumer } = setUp([numbered(5, "a"), numbered(5, "b")], (value) =>
      value === "a2" ? NEVER : value,
    );
    const { calls } = read(consumer);
    await broker.clock.advance(2000);
    expect(calls.flat().sort()).toEqual([...numbered(2, "a"), ...numbered(5, "b")]);
    expect(consumer.warnings).toEqual([]);

    await broker.clock.advance(31_000);
    expect(consumer.warnings).toEqual([expect.stringMatching(/deserializer.* offset 2 of orders-0/)]);
    expect(broker.committed.get(0)).toBe(2n);
  });

  test("one that never answers costs the member its place after max.poll.interval.ms", async () => {
    const { broker, consumer } = setUp([["a"]], () => NEVER, { "max.poll.interval.ms": 10_000 });
    read(consumer);
    await broker.clock.advance(9500);
    expect(broker.requestsOf("LeaveGroup")).toEqual([]);
    await broker.until(() => broker.requestsOf("LeaveGroup").length > 0, 2000);

    expect(consumer.warnings.join()).toContain("max.poll.interval.ms");
  });

  test.each(Object.keys(BLOCKING))("one that blocks (%s) lets the heartbeats out", async (kind) => {
    const config = { "session.timeout.ms": 3000, "heartbeat.interval.ms": 500 };
    const { broker, consumer } = setUp([numbered(300)], BLOCKING[kind], config);
    const { calls } = read(consumer);
    await broker.until(() => calls.flat().length >= 300, 20_000);

    expect([calls.flat(), consumer.warnings, broker.group.generation]).toEqual([numbered(300), [], 1]);
    expect(broker.requestsOf("Heartbeat").length).toBeGreaterThan(10);
  });
});

test.each([
  ["retry", numbered(6), 3],
  ["skip", ["0", "1", "3", "4", "5"], 1],
])("a %s deserializes no other record again", async (decision, expected, tries) => {
  const converted = [];
  const triesOf = (value) => converted.filter((each) => each === value).length;
  const { broker, consumer } = setUp([numbered(6)], async (value) => {
    converted.push(value);
    if (value === "2" && triesOf("2") < 3) throw new Error("registry down");
    return value;
  });
  const seen = [];
  void consumer.run(({ value }) => seen.push(value), { onError: () => decision });
  await broker.clock.advance(6000);

  expect([seen, numbered(6).map(triesOf), broker.committed.get(0)]).toEqual([expected, [1, 1, tries, 1, 1, 1], 6n]);
});

test("a seek gets past a deserializer that hangs", async () => {
  const { broker, consumer } = setUp([numbered(4)], (value) => (value === "0" ? NEVER : value));
  const values = valuesFrom(consumer);
  await broker.clock.advance(1000);
  consumer.seek(partitionOf(0), 2);
  await broker.clock.advance(1000);

  expect(values).toEqual(["2", "3"]);
});

describe("with the memory budget spent", () => {
  const config = { "fetch.buffer.max.bytes": 256 * 1024 };
  const logs = Array.from({ length: 20 }, (_, at) => [String(at).padEnd(40 * 1024)]);

  test.each([1, 4])("concurrency %i limits the partitions that wait for a deserializer", async (concurrency) => {
    let [running, most] = [0, 0];
    const convert = async (value, broker) => {
      most = Math.max(most, ++running);
      await broker.sleep(3000);
      running--;
      return value;
    };
    const { broker, consumer } = setUp(logs, convert, config);
    const handled = [];
    void consumer.run(({ partition }) => handled.push(partition), { concurrency });
    await broker.until(() => handled.length === logs.length, 120_000);

    expect([most, new Set(handled).size]).toEqual([concurrency + 1, logs.length]);
  });

  test("one deserializer that hangs stops no other partition, even at concurrency 1", async () => {
    const convert = (value, broker) => (value.trim() === "0" ? NEVER : broker.sleep(100).then(() => value));
    const { broker, consumer } = setUp(logs, convert, config);
    const handled = [];
    void consumer.run(({ partition }) => handled.push(partition), { concurrency: 1 });
    await broker.clock.advance(10_000);

    expect(handled).toHaveLength(logs.length - 1);
  });
});
