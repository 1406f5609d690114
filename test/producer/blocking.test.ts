import { expect, test } from "vitest";
import { numbered } from "../support/consumers.ts";
import { TOPIC, warmedUp } from "./producer-cluster.ts";

const SMALL = { "buffer.memory": 5000, "max.block.ms": 1000 };
const recordsOf = (count) => numbered(count, "x".repeat(1000)).map((value) => ({ topic: TOPIC, value }));

/** Its broker takes about 20 of those records a second. */
async function slowlyDrained(config: object = SMALL) {
  const parts = await warmedUp(config);
  parts.brokers.latencyMs = 100;
  return parts;
}

test.each([
  ["an array", (producer, records) => producer.send(records)],
  ["single sends", (producer, records) => Promise.all(records.map((record) => producer.send(record)))],
])("%s may take many times max.block.ms, while records are acknowledged", async (_, send) => {
  const { brokers, producer, clock } = await slowlyDrained();
  const records = recordsOf(200);
  const sent = send(producer, records);
  await clock.advance(3000);
  const late = producer.outcomeOf("late");
  await clock.until(Promise.all([sent, late]));

  expect(clock.now()).toBeGreaterThan(5000);
  expect(brokers.values().slice(1)).toEqual([...records.map(({ value }) => value), "late"]);
});

test("an old backlog outlasts one Metadata response that lacks its topic", async () => {
  const { brokers, producer, clock } = await slowlyDrained({ ...SMALL, "metadata.max.age.ms": 2000 });
  const fault = brokers.kafka.fail({ api: "Metadata", topic: TOPIC, error: "LEADER_NOT_AVAILABLE" });

  expect(await clock.until(producer.send(recordsOf(200)))).toHaveLength(200);
  expect(fault.hits).toBe(1);
});

test("when the acknowledgements stop, all that waits fails max.block.ms later", async () => {
  const { brokers, producer, clock } = await slowlyDrained();
  const outcomes = recordsOf(200).map(({ value }) => producer.outcomeOf(value));
  await clock.advance(3000);
  brokers.fateOf = () => "silent";
  await clock.advance(750);
  expect(producer.metrics().records.failed).toBe(0);

  expect(await clock.until(outcomes.at(-1), 500)).toMatchObject({
    code: "TIMEOUT",
    message: expect.stringContaining("no record was acknowledged"),
  });
  expect(producer.metrics().bufferedBytes).toBeLessThanOrEqual(SMALL["buffer.memory"]);
});

test("a caller that stays faster than the broker is refused, and the backlog stops growing", async () => {
  const { brokers, producer, clock } = await slowlyDrained();
  const outcomes = [];
  const backlogs = [];
  for (const { value } of recordsOf(1000)) {
    outcomes.push(producer.outcomeOf(value));
    backlogs.push(producer.metrics().bufferedBytes);
    await clock.advance(10);
  }
  const errors = (await clock.until(Promise.all(outcomes))).filter(({ code }) => code);

  expect(Math.max(...backlogs.slice(500))).toBeLessThan(backlogs[200] + SMALL["buffer.memory"]);
  expect(errors.length).toBeGreaterThan(500);
  expect(errors.every(({ message }) => message.includes("Await ready()"))).toBe(true);
  expect(brokers.values().length - 1).toBe(1000 - errors.length);
  expect(await clock.until(producer.send(recordsOf(300)))).toHaveLength(300);
});

test("an async serializer that works through a queue has max.block.ms for each record", async () => {
  let previous = Promise.resolve();
  const serializer = (value) => {
    if (value === "first") return value;
    previous = previous.then(() => new Promise((resolve) => clock.after(300, resolve)));
    return previous.then(() => value);
  };
  const { producer, clock } = await warmedUp({ "max.block.ms": 1000, "value.serializer": serializer });
  expect(await clock.until(producer.send(recordsOf(20)))).toHaveLength(20);
});

test("serializers that hang time out together, whatever finishes between and behind them", async () => {
  const serializer = async (value) => (value === "hangs" ? new Promise(() => {}) : value);
  const { producer, clock } = await warmedUp({ "max.block.ms": 1000, "value.serializer": serializer });
  const outcomes = Promise.all(["hangs", "a", "hangs", "b", "hangs"].map((value) => producer.outcomeOf(value)));
  await clock.advance(900);
  void producer.outcomeOf("later");
  const codes = (await clock.until(outcomes, 110)).map(({ code }) => code);
  expect(codes).toEqual(["TIMEOUT", undefined, "TIMEOUT", undefined, "TIMEOUT"]);
});
