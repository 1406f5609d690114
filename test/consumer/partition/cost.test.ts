import { expect, onTestFinished, test } from "vitest";
import { Assignment } from "../../../src/consumer/partition/assignment.ts";
import { PartitionState } from "../../../src/consumer/partition/partition-state.ts";
import { numbered } from "../../support/consumers.ts";
import { logOf, OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";

/** Counts each look at a partition's state, and each partition in a list of them all. */
function countWork() {
  const work = { count: 0 };
  const replace = (prototype, name, change) => {
    const original = Object.getOwnPropertyDescriptor(prototype, name);
    Object.defineProperty(prototype, name, { ...original, ...change(original) });
    onTestFinished(() => void Object.defineProperty(prototype, name, original));
  };
  const counted = (call, costOf) =>
    function () {
      const result = call.call(this);
      work.count += costOf(result);
      return result;
    };
  for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(PartitionState.prototype)))
    if (get) replace(PartitionState.prototype, name, () => ({ get: counted(get, () => 1) }));
  replace(Assignment.prototype, "all", ({ value }) => ({ value: counted(value, ({ length }) => length) }));
  return work;
}

const [P0, P1] = [partitionOf(0), partitionOf(1)];

const CALLS = {
  poll: (consumer) => consumer.poll(1000),
  "seek and position"(consumer, round) {
    consumer.seek(P0, round);
    return consumer.position(P0);
  },
  "pause and resume"(consumer) {
    consumer.pause([P1]);
    consumer.resume([P1]);
    return consumer.poll(1000);
  },
  "poll and commitSync": (consumer) => consumer.poll(1000).then(() => consumer.commitSync()),
  run(consumer) {
    const stop = new AbortController();
    return consumer.run(() => stop.abort(), { signal: stop.signal });
  },
};

const cases = [...Object.keys(CALLS).map((name) => [name, "sync"]), ["poll", "async"], ["run", "async"]];

test.each(cases)("%s, with a %s deserializer, costs the same with 500 partitions as with 5", async (name, kind) => {
  const work = countWork();
  const costWith = async (partitionCount) => {
    const broker = new OrdersCluster(logOf(1, numbered(100)), ...Array(partitionCount - 1).fill([]));
    const consumer = broker.consumer({
      "group.id": "g",
      "max.poll.records": 1,
      "fetch.max.wait.ms": 20_000,
      "value.deserializer": kind === "sync" ? "string" : () => broker.sleep(1),
    });
    await consumer.next();
    await broker.clock.until(consumer.commitSync());
    await broker.clock.advance(100);
    work.count = 0;
    for (let round = 0; round < 50; round++) await broker.clock.until(CALLS[name](consumer, round));
    return work.count;
  };
  const few = await costWith(5);

  expect(few).toBeGreaterThan(50);
  expect(await costWith(500)).toBeLessThanOrEqual(few * 1.2);
});
