import { describe, expect, test } from "vitest";
import { batch } from "../support/batches.ts";
import { valuesOf } from "../support/consumers.ts";
import { WRAPPERS, wrappers } from "../support/faulty-interceptors.ts";
import { OrdersCluster, partitionOf } from "../support/orders-cluster.ts";

function setUp(interceptorsOf, config = {}) {
  const broker = new OrdersCluster([batch(["a", "b", "c"])]);
  const { clock } = broker;
  const sleep = (ms) => new Promise<void>((resolve) => clock.after(ms, resolve));
  const consumer = broker.consumer({ "group.id": "g", interceptors: interceptorsOf(sleep), ...config });
  const commit = async () => {
    await clock.until(consumer.commitSync());
    return (await clock.until(consumer.committed([partitionOf(0)])))[0].offset;
  };
  return { broker, clock, consumer, sleep, commit };
}

describe.each(["at once", "later"])("when the handler fails %s", (when) => {
  test.each(WRAPPERS)("an onProcess that %s neither repeats a record nor finishes the failed one", async (name) => {
    const { clock, consumer, sleep, commit } = setUp((sleep) => [{ onProcess: wrappers(() => sleep(5))[name] }]);
    const [seen, cause] = [[], new Error("no stock")];
    const handle = ({ value }) => {
      seen.push(value);
      if (value === "b") throw cause;
    };
    const run = consumer.run(when === "later" ? (record) => sleep(20).then(() => handle(record)) : handle);
    await expect(clock.until(run)).rejects.toMatchObject({ code: "HANDLER_FAILED", cause });
    await clock.advance(100);
    expect([seen, await commit()]).toEqual([["a", "b"], 1n]);
  });
});

test.each(WRAPPERS)("out of order, an onProcess that %s lets no commit pass the failed record", async (name) => {
  const { clock, consumer, sleep, commit } = setUp((sleep) => [{ onProcess: wrappers(() => sleep(5))[name] }]);
  const seen = [];
  const handler = async ({ value }) => {
    seen.push(value);
    await sleep(20);
    if (value === "b") throw new Error("no stock");
  };
  const run = consumer.run(handler, { order: "key", retry: { attempts: 2 } });
  await expect(clock.until(run)).rejects.toMatchObject({ code: "HANDLER_FAILED" });
  expect([seen, await commit()]).toEqual([["a", "b", "c", "b"], 1n]);
});

test("onPoll sees the records of untilEnd, in both of its styles", async () => {
  const seen = [];
  const { clock, consumer } = setUp(() => [{ onPoll: ({ records }) => seen.push(valuesOf(records)) }]);
  const reading = consumer.untilEnd();
  await clock.until(reading[Symbol.asyncIterator]().next());
  await clock.until(reading.poll(1000));
  expect(seen).toEqual([["a"], ["b", "c"]]);
});

test("the next record waits for the interceptor of the one before, and each retry is wrapped", async () => {
  const steps = [];
  const { clock, consumer } = setUp((sleep) => [
    {
      async onProcess({ value }, next) {
        steps.push(`<${value}`);
        await next().finally(() => sleep(10).then(() => steps.push(`${value}>`)));
      },
    },
  ]);
  const stop = new AbortController();
  const handler = ({ value }) => {
    if (steps.length === 1) throw new Error("once");
    if (value === "b") stop.abort();
  };
  await clock.until(consumer.run(handler, { onError: () => "retry", signal: stop.signal }));
  expect(steps.join(" ")).toBe("<a a> <a a> <b b>");
});

test("an interceptor cannot take records out of a batch, or replace it", async () => {
  const { clock, consumer } = setUp(() => [{ onProcess: (records, next) => next(records.splice(1)) }]);
  const [seen, stop] = [[], new AbortController()];
  const handler = (records) => stop.abort(seen.push(valuesOf(records)));
  await clock.until(consumer.runBatches(handler, { signal: stop.signal }));
  expect(seen).toEqual([["a", "b", "c"]]);
});

test("onPoll sees what poll and for await give, and neither its failure nor its changes reach them", async () => {
  const events = [];
  const onPoll = ({ records, error }) => {
    events.push(error?.code ?? valuesOf(records.splice(0)));
    throw new Error("a bug");
  };
  const { clock, consumer } = setUp(() => [{ onPoll }], { "max.poll.records": 2 });
  expect(valuesOf(await clock.until(consumer.poll(1000)))).toEqual(["a", "b"]);
  const iterator = consumer[Symbol.asyncIterator]();
  expect((await clock.until(iterator.next())).value.value).toBe("c");
  // A loop that is left gives its record back.
  await iterator.return();
  expect(valuesOf(await clock.until(consumer.poll(1000)))).toEqual(["c"]);
  expect((await clock.until(consumer.poll(10))).count).toBe(0);
  consumer.wakeup();
  await expect(clock.until(consumer.poll(10))).rejects.toMatchObject({ code: "WAKEUP" });
  expect(events).toEqual([["a", "b"], ["c"], ["c"], "WAKEUP"]);
});

test("onCommit sees the commits that succeed and those that fail, the last of them before onClose", async () => {
  const events = [];
  const interceptor = {
    async onCommit({ offsets, error }, { groupId }) {
      events.push(`${groupId} ${offsets.map(({ offset }) => offset)} ${error?.code}`);
      throw new Error("a bug");
    },
    onClose: () => events.push("closed"),
  };
  const { broker, clock, consumer } = setUp(() => [interceptor]);
  await clock.until(consumer.poll(1000));
  const { OffsetCommit } = broker.handlers;
  broker.handlers.OffsetCommit = ({ body }) => ({
    topics: body.topics.map((topic) => ({ ...topic, partitions: [{ partitionIndex: 0, errorCode: 30 }] })),
  });
  events.length = 0;
  await expect(clock.until(consumer.commitSync())).rejects.toMatchObject({ code: "GROUP_AUTHORIZATION_FAILED" });
  broker.handlers.OffsetCommit = OffsetCommit;
  await clock.until(consumer.close());
  expect(events).toEqual(["g 3 GROUP_AUTHORIZATION_FAILED", "g 3 undefined", "closed"]);
});
