import { describe, expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { numbered } from "../../support/consumers.ts";
import { OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";
import { failingOn } from "./dead-letter-cluster.ts";

const P0 = partitionOf(0);

describe.each(["run", "runBatches"])("%s", (style) => {
  const cases = ["handler", "onError", "backoff"].flatMap((place) => [1, 3].map((attempt) => ({ place, attempt })));

  test.each(cases)("a seek in the $place of failing attempt $attempt wins over the retry", async (when) => {
    const broker = new OrdersCluster([batch(numbered(6))]);
    const consumer = broker.consumer({ "group.id": "g", "max.poll.records": 1 });
    const seen = [];
    const seekIn = (place) => place === when.place && seen.length === 1 + when.attempt && consumer.seek(P0, 4);
    const handler = (unit) => {
      const [{ value }] = [unit].flat();
      seen.push(value);
      if (value !== "1") return;
      seekIn("handler");
      throw new Error("poison");
    };
    const onError = () => {
      seekIn("onError");
      broker.clock.after(10, () => seekIn("backoff"));
      return "retry";
    };
    void consumer[style](handler, { onError });
    await broker.clock.advance(20_000);

    expect(seen).toEqual(["0", ...Array(when.attempt).fill("1"), "4", "5"]);
    expect(broker.committed.get(0)).toBe(6n);
  });

  test.each(["skip", "retry"])("after a seek back, a %s does not commit the failed record", async (decision) => {
    const broker = new OrdersCluster([batch(numbered(4))]);
    const consumer = broker.consumer({ "group.id": "g", "max.poll.records": 1 });
    const onError = () => {
      consumer.seek(P0, 1);
      consumer.pause([P0]);
      return decision;
    };
    void consumer[style]((unit) => expect([unit].flat()[0].value).not.toBe("2"), { onError });
    await broker.clock.advance(6000);

    expect(broker.committed.get(0)).toBe(1n);
  });

  test.each([
    ["concurency", "concurrency"],
    ["onerror", "onError"],
    ["Signal", "signal"],
  ])("the option %s is refused, naming %s", async (typo, meant) => {
    const broker = new OrdersCluster([]);
    await expect(
      broker.clock.until(
        broker.consumer()[style](() => {}, { [typo]: 1 }),
        100,
      ),
    ).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining(`"${meant}"`),
    });
  });
});

test.each(["skip", "retry"])("a seek in onError wins over a %s of a record that will not deserialize", async (then) => {
  const broker = new OrdersCluster([batch(["0", "{", "2", "3"])]);
  const consumer = broker.consumer({ "value.deserializer": "json" });
  const seen = [];
  const onError = () => {
    consumer.seek(P0, 3);
    return then;
  };
  void consumer.run(({ value }) => seen.push(value), { onError });
  await broker.clock.advance(5000);

  expect(seen).toEqual([0, 3]);
});

describe("the option retry", () => {
  function setUp(config = {}, logs = [[batch(numbered(3))]]) {
    const broker = new OrdersCluster(...logs);
    return { broker, consumer: broker.consumer({ "group.id": "g", "auto.commit.interval.ms": 100, ...config }) };
  }

  test.each([
    [{}, [200, 400, 800, 1600]],
    [{ attempts: 1 }, []],
    [{ attempts: 5, backoffMs: 1000, maxBackoffMs: 3000 }, [1000, 2000, 3000, 3000]],
    [{ attempts: 3, backoffMs: 40_000 }, [40_000, 40_000]],
    [{ attempts: 3, maxBackoffMs: 100 }, [100, 100]],
  ])("%j waits %j, and then the run rejects", async (retry, waits) => {
    const { broker, consumer } = setUp();
    const times = [];
    const poison = failingOn("1");
    const handler = (record) => {
      if (record.value === "1") times.push(broker.clock.now());
      poison(record);
    };
    const run = broker.clock.until(consumer.run(handler, { retry }), 100_000);
    await expect(run).rejects.toMatchObject({ code: "HANDLER_FAILED", offset: 1n, cause: { name: "RangeError" } });
    expect(times.slice(1).map((time, at) => Math.round((time - times[at]) / 10) * 10)).toEqual(waits);
    expect(await broker.clock.until(consumer.position(P0))).toBe(1n);
  });

  test("onError is asked first, and retry applies only if it gives nothing", async () => {
    const { broker, consumer } = setUp();
    const asked = [];
    const onError = (_, { value }, attempt) => {
      asked.push(`${value}@${attempt}`);
      if (value === "0") return "skip";
      if (value === "1") return attempt < 4 ? "retry" : "skip";
    };
    const run = consumer.run(failingOn("0", "1", "2"), { retry: { attempts: 2 }, onError });
    await expect(broker.clock.until(run)).rejects.toMatchObject({ code: "HANDLER_FAILED", offset: 2n });
    expect(asked).toEqual(["0@1", "1@1", "1@2", "1@3", "1@4", "2@1", "2@2"]);
    expect(consumer.metrics().failures).toEqual({ total: 7, retried: 4, skipped: 2, deadLettered: 0 });
  });

  test('"dead-letter" from onError needs the option deadLetter', async () => {
    const { broker, consumer } = setUp();
    const run = consumer.run(failingOn("0"), { onError: () => "dead-letter" });
    await expect(broker.clock.until(run)).rejects.toThrow("needs the option deadLetter");
  });

  test("a record that waits takes no slot from other partitions", async () => {
    const { broker, consumer } = setUp({}, [[batch(["bad", "behind"])], [batch(numbered(2))], []]);
    const handler = failingOn("bad");
    void consumer.run(handler, { concurrency: 1, retry: { backoffMs: 60_000 } });
    await broker.clock.advance(1000);
    broker.append(2, ["late"]);
    await broker.clock.advance(2000);
    expect(handler.calls).toEqual(["bad", "0", "1", "late"]);
  });

  test("a retry that is due waits for a free slot", async () => {
    const { broker, consumer } = setUp({}, [[batch(["bad"])], [batch(["slow"])]]);
    const poison = failingOn("bad");
    const handler = (record) => poison(record) ?? broker.sleep(5000);
    void consumer.run(handler, { concurrency: 1, retry: { attempts: Infinity, backoffMs: 1000 } });
    await broker.clock.advance(4000);
    expect(poison.calls).toEqual(["bad", "slow"]);
    await broker.clock.advance(1500);
    expect(poison.calls).toEqual(["bad", "slow", "bad"]);
  });

  test("partitions that wait stay within the memory limit", async () => {
    const logs = Array.from({ length: 30 }, () => [batch(Array(20).fill("x".repeat(5000)), { gzip: true })]);
    const { broker, consumer } = setUp({ "fetch.buffer.max.bytes": 500_000 }, logs);
    void consumer.run(() => Promise.reject(new Error("down")), { concurrency: 1, retry: { backoffMs: 60_000 } });
    await broker.until(() => consumer.metrics().failures.retried === 30);
    expect(consumer.metrics().bufferedBytes).toBeLessThan(620_000);
  });

  test("a pause does not shorten the wait, and a stop ends it", async () => {
    const { broker, consumer } = setUp();
    const [handler, stop] = [failingOn("1"), new AbortController()];
    const run = consumer.run(handler, { retry: { backoffMs: 60_000 }, signal: stop.signal });
    await broker.clock.advance(1000);
    consumer.pause([P0]);
    await broker.clock.advance(1000);
    consumer.resume([P0]);
    await broker.clock.advance(1000);
    stop.abort();
    await broker.clock.until(run, 100);
    expect([handler.calls, broker.committed.get(0)]).toEqual([["0", "1"], 1n]);
  });

  test("an outage is logged twice a minute", async () => {
    const { broker, consumer } = setUp({}, [[batch(numbered(3))], [batch(numbered(3))]]);
    void consumer.run(failingOn("0"), { retry: { attempts: Infinity, maxBackoffMs: 200 } });
    await broker.clock.advance(50_000);
    expect(consumer.metrics().failures.retried).toBeGreaterThan(400);
    expect(consumer.warnings).toHaveLength(2);
  });

  const fail = (message: string) => () => Promise.reject(Object.assign(new Error(message), { code: "EDOWN" }));

  test.each([
    [
      "a handler's",
      fail("no database"),
      "string",
      /The handler threw Error \(EDOWN\) on .* it\. The error: no database$/,
    ],
    [
      "a deserializer's",
      () => {},
      fail("no registry"),
      /A deserializer threw Error \(EDOWN\) .* The error: no registry$/,
    ],
    ["the start of a long", fail("x".repeat(5000)), "string", /The error: x{300}\.\.\.$/],
    ["no parser's", ({ value }) => JSON.parse(value), "string", /threw SyntaxError on .* Skipping it\.$/],
  ])("the log has %s message", async (_, handler, deserializer, line) => {
    const { broker, consumer } = setUp({ "value.deserializer": deserializer }, [[batch(["secret"])]]);
    void consumer.run(handler, { onError: () => "skip" });
    await broker.clock.advance(1000);
    expect(consumer.warnings).toEqual([expect.stringMatching(line)]);
  });

  test.each([
    [{ retries: { attempts: 3 } }, "retry"],
    [{ deadletter: {} }, 'Did you mean "deadLetter"'],
    [{ retry: 3 }, "retry must be an object"],
    [{ retry: null }, "retry must be an object"],
    [{ retry: { attempt: 3 } }, 'Did you mean "attempts"'],
    [{ retry: { backoff: 3 } }, "backoffMs"],
    [{ retry: { retries: 3 } }, "attempts includes the first try"],
    ...[0, -1, 1.5, Number.NaN, "3", null].map((attempts) => [{ retry: { attempts } }, "retry.attempts"]),
    ...[-1, Infinity, Number.NaN, "1s"].map((backoffMs) => [{ retry: { backoffMs } }, "retry.backoffMs"]),
    [{ retry: { maxBackoffMs: -1 } }, "retry.maxBackoffMs"],
    [{ retry: { backoffMs: 2, maxBackoffMs: 1 } }, "must not be less"],
  ])("%j is refused", async (options, message) => {
    await expect(setUp().consumer.run(() => {}, options)).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining(message),
    });
  });
});
