import { describe, expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { numbered, valuesOf } from "../../support/consumers.ts";
import { deferred } from "../../support/deferred.ts";
import { OrdersCluster } from "../../support/orders-cluster.ts";
import { pipeline } from "../transactions/pipeline.ts";

const CONFIG = { "group.id": "g", "auto.offset.reset": "earliest", "max.poll.interval.ms": 20_000 };
const never = () => new Promise(() => {});

describe.each([
  ["run", {}],
  ["run", { order: "key" }],
  ["run", { order: "none" }],
  ["runBatches", {}],
] as const)("%s with %o", (method, options) => {
  test("a stop says what it waits for, gives up, and leaves the record to the next read", async () => {
    const broker = new OrdersCluster([batch(numbered(3))]);
    const [consumer, stop, hang] = [broker.consumer(CONFIG), new AbortController(), deferred()];
    let signal: AbortSignal;
    const handler = (unit, context) => {
      if ([unit].flat()[0].value !== "0") return;
      signal = context.signal;
      stop.abort();
      return hang.promise;
    };
    const outcome = consumer[method](handler, { ...options, signal: stop.signal }).catch((error) => error);
    await broker.clock.advance(6000);
    const place = expect.stringContaining("the handler for offset 0 of orders-0");
    expect([consumer.status(), consumer.warnings]).toMatchObject([{ state: "stalled", reason: place }, [place]]);
    await broker.clock.advance(15_000);
    expect([await outcome, signal.aborted]).toMatchObject([{ code: "TIMEOUT", message: place }, true]);
    expect(broker.committed.get(0) ?? 0n).toBe(0n);
    expect(valuesOf(await consumer.drain())).toEqual(numbered(3));
    hang.resolve();
    expect(await consumer.drain()).toEqual([]);
  });

  test.each(["consumer", "member"])(
    "a %s reports a failure at once, and rejects though a handler hangs",
    async (kind) => {
      const broker = new OrdersCluster([batch(["hangs"])], [batch(["fails"])]);
      const consumer = broker[kind](CONFIG);
      const fail = () => broker.sleep(1000).then(() => Promise.reject(new Error("down")));
      let error;
      consumer[method]((unit) => ([unit].flat()[0].value === "hangs" ? never() : fail()), options).catch(
        (thrown) => (error = thrown),
      );
      await broker.until(() => consumer.metrics().failures.total > 0);
      expect([consumer.status().state, error]).toEqual(["failed", undefined]);
      await broker.until(() => error, 21_000);
      expect(error).toMatchObject({ code: "HANDLER_FAILED", partition: 1 });
    },
  );
});

test("a stop gives up on a rebalance listener that hangs", async () => {
  const broker = new OrdersCluster([batch(["a"])]);
  const stop = new AbortController();
  const consumer = broker.member(CONFIG, { onPartitionsAssigned: () => new Promise(() => stop.abort()) });
  let error;
  consumer.run(() => {}, { signal: stop.signal }).catch((thrown) => (error = thrown));
  await broker.until(() => error, 30_000);
  expect(error).toMatchObject({ code: "TIMEOUT", message: expect.stringContaining("listener") });
});

test("under a transaction, a handler that ignores its signal fails the run with TIMEOUT", async () => {
  const { broker, consumer, run, send } = pipeline(2, [2], {}, { "transaction.timeout.ms": 4000 });
  let error;
  void run(({ value }) => send(value).then(never)).then((outcome) => (error = outcome));
  await broker.until(() => error, 12_000);
  expect([error, consumer.status().state]).toMatchObject([{ code: "TIMEOUT", offset: 0n }, "failed"]);
  expect([broker.ends, broker.committed.size]).toMatchObject([[{ isCommit: false }], 0]);
});
