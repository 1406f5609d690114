import fc from "fast-check";
import { expect, test } from "vitest";
import { batch } from "../../../support/batches.ts";
import { OrdersCluster, partitionOf } from "../../../support/orders-cluster.ts";
import { SEEDED } from "../../../support/properties.ts";

const records = fc.array(
  fc.record({ key: fc.constantFrom("a", "a", "b", "c", null), ms: fc.nat(40), failures: fc.constantFrom(0, 0, 0, 2) }),
  { minLength: 1, maxLength: 30, size: "max" },
);

const steps = fc.array(
  fc.record({
    afterMs: fc.nat(100),
    action: fc.constantFrom("pause", "resume", "commit", "stop", "restart", "crash"),
    order: fc.constantFrom("key", "key", "partition"),
    concurrency: fc.integer({ min: 1, max: 6 }),
  }),
  { maxLength: 8 },
);

test("each key's records finish in order, and only a crash repeats any", async () => {
  const property = fc.asyncProperty(fc.tuple(records, records), steps, fc.boolean(), async (plans, steps, isTight) => {
    // Every other offset is a compacted gap.
    const logs = plans.map((plan) =>
      plan.map(({ key }, at) => batch([{ key, value: `${at}` }], { baseOffset: BigInt(2 * at) })),
    );
    const broker = new OrdersCluster(...logs);
    const all = plans.map((plan) => plan.map((each) => ({ ...each, finishes: 0 })));
    const config = { "group.id": "g", "enable.auto.commit": false, "fetch.buffer.max.bytes": isTight ? 8192 : 2 ** 25 };
    const violations = [];
    let crashes = 0;

    function start(consumer, { order, concurrency }) {
      const [stop, running, life] = [new AbortController(), new Set<{ key }>(), crashes];
      async function handler({ partition, value }) {
        const record = all[partition][value];
        const isSameKey = (other) => other.key === record.key && record.key !== null;
        if (all[partition].slice(0, value).some((other) => isSameKey(other) && other.finishes === 0))
          violations.push("overtook");
        if (all[partition].some((other) => isSameKey(other) && running.has(other))) violations.push("overlapped");
        if (running.add(record).size > concurrency) violations.push("too many at once");
        if (consumer.paused().some((paused) => paused.partition === partition)) violations.push("paused");
        if (record.ms > 5) await broker.sleep(record.ms);
        running.delete(record);
        if (record.failures-- > 0) throw new Error("not yet");
        if (life === crashes && ++record.finishes > 1 + crashes) violations.push("repeated");
      }
      const run = consumer.run(handler, { order, concurrency, retry: { backoffMs: 20 }, signal: stop.signal });
      return () => {
        stop.abort();
        return broker.clock.until(run);
      };
    }

    let consumer = broker.consumer(config);
    let stop = start(consumer, { order: "key", concurrency: 4 });
    for (const step of steps) {
      const { action } = step;
      await broker.clock.advance(step.afterMs);
      if (action === "pause" || action === "resume") consumer[action]([partitionOf(0)]);
      if (action === "stop" || action === "restart") await stop();
      if (action === "commit" || action === "restart") await broker.clock.until(consumer.commitSync());
      if (action === "crash") crashes++;
      if (action === "restart" || action === "crash") {
        await broker.clock.until(consumer.close());
        consumer = broker.consumer(config);
      }
      if (action === "stop" || action === "restart" || action === "crash") stop = start(consumer, step);
    }
    consumer.resume([partitionOf(0)]);
    await broker.clock.advance(6000);
    await broker.clock.until(consumer.commitSync());
    expect([violations, all.flat().filter(({ finishes }) => finishes === 0)]).toEqual([[], []]);
    expect(logs.map((_, at) => broker.committed.get(at))).toEqual(logs.map((_, at) => broker.endOf(at)));
    await broker.clock.until(consumer.close());
  });
  await fc.assert(property, { ...SEEDED, numRuns: 100 });
});
