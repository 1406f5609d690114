import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { PROTOCOLS } from "../../simulation/world.ts";
import { batch } from "../../support/batches.ts";
import { numbered, valuesOf } from "../../support/consumers.ts";
import { partitionOf } from "../../support/orders-cluster.ts";
import { Scene } from "../group/scene.ts";
import { DeadLetterCluster } from "./dead-letter-cluster.ts";

const P0 = partitionOf(0);
const aborted = (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve));

function setUp() {
  const broker = new DeadLetterCluster([batch(numbered(5))]);
  const consumer = broker.consumer({ "group.id": "g", "auto.commit.interval.ms": 100 });
  const stop = new AbortController();
  /** Runs until `stop`, and gives the offset that is committed then. */
  const committedAfter = async (style, handler, options = {}) => {
    await broker.clock.until(consumer[style](handler, { signal: stop.signal, ...options }));
    await broker.clock.until(consumer.close());
    return broker.committed.get(0);
  };
  return { broker, consumer, stop, committedAfter };
}

describe("finish", () => {
  test("the rest of the batch comes again after a return", async () => {
    const { broker, consumer } = setUp();
    const calls = [];
    void consumer.runBatches((records, { finish }) => {
      calls.push(valuesOf(records).join());
      finish({ ...records.slice(0, 2).at(-1) });
      finish(records[0]);
    });
    await broker.until(() => broker.committed.get(0) === 5n);
    expect(calls).toEqual(["0,1,2,3,4", "2,3,4", "4"]);
  });

  test("what is finished is committed while the handler still runs", async () => {
    const { broker, consumer } = setUp();
    void consumer.runBatches((records, { finish }) => new Promise(() => finish(records[2])));
    await broker.clock.advance(2000);
    expect(broker.committed.get(0)).toBe(3n);
  });

  test("after a throw, only the rest has failed, and each record has its own attempts", async () => {
    const { broker, consumer } = setUp();
    const [asked, tried] = [[], new Set()];
    const handler = (records, { finish }) => {
      for (const record of records) {
        if (record.value === "3" || !tried.has(record.value)) throw tried.add(record.value);
        finish(record);
      }
    };
    const onError = (_, rest, attempt) => void asked.push(`${valuesOf(rest).join("")}@${attempt}`);
    const run = consumer.runBatches(handler, { retry: { attempts: 2 }, onError });
    await expect(broker.clock.until(run)).rejects.toMatchObject({ code: "HANDLER_FAILED", offset: 3n });
    expect(asked).toEqual(["01234@1", "1234@1", "234@1", "34@1", "34@2"]);
    expect(valuesOf(await consumer.next())).toEqual(["3", "4"]);
  });

  test("a throw after the last record is a failure with no records", async () => {
    const handler = (records, { finish }) => {
      finish(records.at(-1));
      throw new Error("late");
    };
    const plain = setUp();
    await expect(plain.committedAfter("runBatches", handler)).rejects.toThrow("late");
    expect(await plain.consumer.next()).toEqual([]);

    const { broker, consumer } = setUp();
    void consumer.runBatches(handler, { retry: {}, deadLetter: { producer: broker.producer() } });
    await broker.until(() => broker.committed.get(0) === 5n);
    expect([broker.letters, consumer.warnings]).toEqual([[], [expect.stringContaining("No record is left")]]);
  });

  test("the last record finishes the gap behind it too, so a later run can commit", async () => {
    const broker = new DeadLetterCluster([batch(numbered(2), { lastOffsetDelta: 4 })]);
    const consumer = broker.consumer({ "group.id": "g", "auto.commit.interval.ms": 100 });
    const run = consumer.runBatches((records, { finish }) => Promise.reject(finish(records[1])));
    await expect(broker.clock.until(run)).rejects.toMatchObject({ code: "HANDLER_FAILED" });
    broker.append(0, ["later"]);
    void consumer.run(() => {});
    await broker.clock.advance(2000);
    expect(broker.committed.get(0)).toBe(6n);
  });

  test.each(["before", "after"])("a seek %s it wins", async (when) => {
    const { consumer, stop, committedAfter } = setUp();
    const handler = (records, { finish }) => {
      if (when === "after") finish(records[3]);
      consumer.seek(P0, 1);
      if (when === "before") finish(records[3]);
      stop.abort();
    };
    expect(await committedAfter("runBatches", handler)).toBe(1n);
  });

  test("a call after the handler has ended counts for nothing", async () => {
    const { broker, stop, committedAfter } = setUp();
    let late: () => void;
    const handler = async (records, { finish }) => {
      if (!late) {
        late = () => finish(records[4]);
        return finish(records[0]);
      }
      late();
      await broker.sleep(500);
      finish(records[0]);
      stop.abort();
    };
    expect(await committedAfter("runBatches", handler)).toBe(2n);
  });

  test.each([[undefined], [3n], [{ ...P0, offset: 9n }], [{ ...partitionOf(1), offset: 1n }]])(
    "what is not a record of the batch is refused: %#",
    async (given) => {
      const run = setUp().committedAfter("runBatches", (_, { finish }) => finish(given));
      await expect(run).rejects.toMatchObject({ code: "HANDLER_FAILED", cause: { code: "INVALID_ARGUMENT" } });
    },
  );
});

describe("stopping", () => {
  test.each([0, 2])("a loop that it ends after %i records commits exactly those", async (count) => {
    const { stop, committedAfter } = setUp();
    const handler = (records, { stopping, signal, finish }) => {
      for (const [at, record] of records.entries()) {
        if (at === count) stop.abort();
        if (stopping.aborted) return expect(signal.aborted).toBe(false);
        finish(record);
      }
    };
    expect(await committedAfter("runBatches", handler)).toBe(BigInt(count));
  });

  test.each([
    ["run", 1n],
    ["runBatches", 5n],
  ])("%s: a handler that hurries up and returns has finished", async (style, committed) => {
    const { broker, stop, committedAfter } = setUp();
    broker.clock.after(1000, () => stop.abort());
    expect(await committedAfter(style, (_, { stopping }) => aborted(stopping))).toBe(committed);
  });

  test.each([
    ["its reason", (signal) => aborted(signal).then(() => signal.throwIfAborted())],
    ["Node's AbortError", (signal) => setTimeout(1e9, undefined, { signal })],
    ["a wrapped reason", (signal) => aborted(signal).then(() => Promise.reject(Error("x", { cause: signal.reason })))],
  ])("a handler that throws %s has neither failed nor finished", async (_, work) => {
    const { broker, consumer, stop, committedAfter } = setUp();
    broker.clock.after(1000, () => stop.abort());
    const handler = ({ offset }, { stopping }) => offset > 0n && work(stopping);
    expect(await committedAfter("run", handler, { deadLetter: { producer: broker.producer() } })).toBe(1n);
    expect([broker.letters, consumer.metrics().failures.total]).toEqual([[], 0]);
  });

  test.each(["partition", "key", "none"])("order %s: giving up for the run's own signal is the same", async (order) => {
    for (const reason of [undefined, new Error("SIGTERM"), "SIGTERM"]) {
      const { broker, stop, committedAfter } = setUp();
      broker.clock.after(1000, () => stop.abort(reason));
      const handler = ({ offset }) => offset > 0n && aborted(stop.signal).then(() => stop.signal.throwIfAborted());
      expect(await committedAfter("run", handler, { order, deadLetter: { producer: broker.producer() } })).toBe(1n);
      expect(broker.letters).toEqual([]);
    }
  });

  test("any other error during a stop is a failure", async () => {
    const { broker, stop, committedAfter } = setUp();
    broker.clock.after(1000, () => stop.abort());
    const handler = (_, { stopping }) => aborted(stopping).then(() => Promise.reject(new Error("real")));
    await expect(committedAfter("run", handler)).rejects.toThrow("real");
  });

  test("is aborted by another handler's failure, and by close, but not by a pause or a seek", async () => {
    const broker = new DeadLetterCluster([batch(["waits"])], []);
    const consumer = broker.consumer();
    const signals = [];
    const handler = ({ value }, { stopping }) => {
      if (value === "bad") throw new Error("bad");
      signals.push(stopping);
      return aborted(stopping);
    };
    const run = consumer.run(handler).catch(({ code }) => code);
    await broker.until(() => signals.length === 1);
    consumer.pause([P0]);
    consumer.seek(P0, 0);
    await broker.clock.advance(1000);
    expect(signals[0].aborted).toBe(false);
    broker.append(1, ["bad"]);
    expect(await broker.clock.until(run)).toBe("HANDLER_FAILED");

    consumer.pause([partitionOf(1)]);
    consumer.resume([P0]);
    void consumer.run(handler);
    await broker.until(() => signals.length === 2);
    await broker.clock.until(consumer.close());
    expect(signals[1].aborted).toBe(true);
  });
});

describe.each(PROTOCOLS)("a revocation (%s)", (protocol) => {
  /** The checker's rules are for its own handlers, so they are off. */
  function scenery() {
    const scene = new Scene(protocol);
    scene.checker.require = () => {};
    const join = () => {
      const { consumer } = scene.add({ style: () => new Promise(() => {}) });
      consumer.subscribe(["a"]);
      return consumer;
    };
    return { scene, join };
  }

  test("aborts stopping, and the next owner starts after what was finished", async () => {
    const { scene, join } = scenery();
    const [handled, stopped] = [[], []];
    void join().runBatches(async (records, { stopping, finish }) => {
      const { partition, offset } = records[0];
      if (offset > 0n) return void handled.push(...records.map((each) => `${partition}@${each.offset}`));
      handled.push(`${partition}@0`);
      finish(records[0]);
      await aborted(stopping);
      stopped.push(partition);
    });
    await scene.until(() => handled.length === 2);
    const second = join();
    void second.run(({ partition, offset }) => handled.push(`${partition}@${offset}`));
    await scene.until(() => second.assignment().length === 1);
    await scene.run(2000);

    const [{ partition }] = second.assignment();
    expect(handled.filter((each) => each.startsWith(partition))).toEqual(numbered(3, `${partition}@`));
    expect(stopped.sort()).toEqual(protocol === "eager" ? [0, 1] : [partition]);
  });

  test("does not wait for a retry, and the next owner gets the record", async () => {
    const { scene, join } = scenery();
    const first = join();
    void first.run(({ offset }) => expect(offset).toBe(0n), { retry: { backoffMs: 3_600_000 } });
    await scene.until(() => first.metrics().failures.retried === 2);
    const handled = [];
    void join().run(({ offset }) => handled.push(offset));
    await scene.until(() => handled.length === 2);
    expect(handled).toEqual([1n, 2n]);
  });
});
