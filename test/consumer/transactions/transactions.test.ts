import { AsyncResource } from "node:async_hooks";
import { describe, expect, test } from "vitest";
import { deferred } from "../../support/deferred.ts";
import { partitionOf } from "../../support/orders-cluster.ts";
import { pipeline, without } from "./pipeline.ts";

const PATIENT = { "transaction.timeout.ms": 900_000 };

describe.each([1, 2])("transaction.version %i", (version) => {
  test("with default settings, each transaction has 100 ms of records and their offsets, and idle time has none", async () => {
    const { broker, consumer, run, send, drained, copies, inputs, stop } = pipeline(version, [30, 30]);
    const running = run(async ({ value, partition }) => {
      await broker.sleep(partition === 0 ? 10 : 13);
      void send(value);
    });
    await drained();
    expect(copies()).toEqual(inputs);
    expect(broker.ends.map(({ isCommit }) => isCommit)).toEqual([true, true, true, true]);
    await broker.clock.advance(5000);
    stop.abort();
    expect(await broker.clock.until(running)).toBe("resolved");
    expect(consumer.metrics().commits).toEqual({ total: 4, failed: 0 });
    await broker.clock.until(consumer.close());
    expect([broker.requestsOf("EndTxn").length, broker.requestsOf("OffsetCommit"), consumer.warnings]).toEqual([
      4,
      [],
      [],
    ]);
  });

  test("a failed handler's output is aborted, and the run rejects with all before it committed", async () => {
    const { broker, consumer, run, send, copies } = pipeline(version, [5]);
    const cause = new Error("no");
    const calls = [];
    const outcome = await broker.clock.until(
      run(async ({ value }) => {
        calls.push(value);
        await send(value);
        if (value === "a2") throw cause;
      }),
    );
    expect(outcome).toMatchObject({ code: "HANDLER_FAILED", offset: 2n, cause });
    await broker.clock.until(consumer.close());
    expect([copies(), broker.committed.get(0), calls.join()]).toEqual([[["a0", "a1"]], 2n, "a0,a1,a2,a0,a1"]);
  });

  test.each([
    ["retry", () => ({ retry: { attempts: 3, backoffMs: 5 } }), 2, [], 3],
    ["skip", () => ({ onError: () => "skip" }), Infinity, ["a3"], 1],
    ["dead letter", (producer) => ({ retry: { attempts: 2 }, deadLetter: { producer } }), Infinity, ["a3"], 2],
  ])("after a %s, nothing that the failed calls sent is committed", async (kind, optionsOf, failures, left, tries) => {
    const { broker, producer, run, send, drained, copies, inputs } = pipeline(version, [8, 8]);
    let calls = 0;
    void run(async ({ value }) => {
      await send(value);
      if (value === "a3" && ++calls <= failures) throw new Error("no");
    }, optionsOf(producer));
    await drained();
    expect([copies(), calls]).toEqual([without(inputs, ...left), tries]);
    expect(broker.output["orders-dlt"]).toEqual(kind === "dead letter" ? ["a3"] : []);
  });

  test.each(["awaited", "not awaited"])("a refused send that is %s is blamed on its own record only", async (how) => {
    const { broker, producer, run, send, drained, copies, inputs } = pipeline(version, [20, 20]);
    const failed = [];
    const onError = (error, { value }) => void failed.push([value, error.code]);
    void run(
      ({ value }) => {
        const sent = send(value === "b7" ? "bad" : value);
        return how === "awaited" ? sent : undefined;
      },
      { onError, deadLetter: { producer } },
    );
    await drained();
    expect([copies(), failed, broker.output["orders-dlt"]]).toEqual([
      without(inputs, "b7"),
      [["b7", "INVALID_RECORD"]],
      ["b7"],
    ]);
  });

  test.each([
    ["TxnOffsetCommit", "ILLEGAL_GENERATION"],
    ["Produce", "TRANSACTION_ABORTABLE"],
    ["EndTxn", "TRANSACTION_ABORTABLE"],
  ])("when %s gives %s, it aborts and rewinds, and no record is blamed", async (api, error) => {
    const { broker, run, send, drained, copies, inputs } = pipeline(version, [5, 5]);
    broker.fates[api] = [error, undefined, error];
    void run(({ value }) => send(value), { onError: () => "skip" });
    await drained();
    expect(copies()).toEqual(inputs);
  });

  test.each(["unheard", "unanswered"])(
    "a commit that is %s for minutes is asked for until it is known",
    async (fate) => {
      const { broker, consumer, run, send, drained, copies, inputs } = pipeline(version, [3], {}, PATIENT);
      broker.fates.EndTxn = Array(5).fill(fate);
      let calls = 0;
      void run(({ value }) => ++calls && send(value));
      await broker.until(() => consumer.metrics().commits.total > consumer.metrics().commits.failed, 200_000);
      await drained();
      expect([copies(), calls]).toEqual([inputs, 3]);
      expect(consumer.warnings[0]).toMatch(/Committing the transaction timed out.*Trying again/);
    },
  );

  test.each(["unheard", "unanswered"])(
    "stopped with its commit %s, it goes on later from the group's offsets",
    async (fate) => {
      const { broker, consumer, run, send, stop, drained, copies, inputs } = pipeline(version, [3]);
      broker.fates.EndTxn = Array(50).fill(fate);
      const running = run(({ value }) => send(value));
      await broker.until(() => broker.requestsOf("EndTxn").length > 0);
      stop.abort();
      expect(await broker.clock.until(running)).toMatchObject({ code: "TRANSACTION_IN_DOUBT" });

      broker.fates.EndTxn = [];
      const successor = broker.producer();
      void consumer.run(({ value }) => successor.send({ topic: "out", value }), { transaction: successor });
      await broker.clock.advance(3000);
      await drained();
      expect([copies(), broker.requestsOf("OffsetCommit")]).toEqual([inputs, []]);
    },
  );

  test("fenced, the run rejects, no record is skipped, and nothing moves the successor's offsets back", async () => {
    const { broker, consumer, run, send, copies } = pipeline(version, [4]);
    const outcome = run(
      async ({ value }) => {
        if (value === "a2") broker.fence();
        await send(value);
      },
      { onError: () => "skip" },
    );
    expect(await broker.clock.until(outcome)).toMatchObject({ code: "PRODUCER_FENCED" });
    await broker.clock.advance(1000);
    await broker.clock.until(consumer.close());
    expect([copies(), broker.requestsOf("OffsetCommit"), consumer.metrics().failures.total]).toEqual([[[]], [], 0]);
  });

  test("the late send of a lost partition's handler fails, and no transaction begins before it has", async () => {
    const { broker, run, send, drained, copies, inputs } = pipeline(version, [2, 2]);
    const held = deferred();
    let late;
    void run(async ({ value }, { signal }) => {
      if (value === "a1" && !late) {
        await held.promise;
        late = { isAborted: signal.aborted, outcome: send("a-late").catch((error) => error.code) };
        void send("a-late, and not awaited");
      } else {
        await send(value);
      }
    });
    await broker.until(() => broker.pending.length === 3);
    broker.expel();
    await broker.clock.advance(10_000);
    expect([broker.ends, broker.pending]).toMatchObject([[{ isCommit: false }], []]);
    held.resolve();
    await drained();
    expect([late.isAborted, await late.outcome, copies()]).toEqual([true, "TRANSACTION_ABORTED", inputs]);
  });
});

test("a run that starts during an outage of the transaction coordinator waits for its end", async () => {
  const { broker, consumer, run, send, drained, copies, inputs } = pipeline(2, [3]);
  broker.fates.InitProducerId = Array(3).fill("unheard");
  void run(({ value }) => send(value));
  await drained(200_000);
  expect([copies(), consumer.warnings]).toEqual([
    inputs,
    [expect.stringMatching(/Initializing transactions timed out.*Trying again/)],
  ]);
});

test.each(["stop", "close"])("%s ends the wait for the transaction coordinator at once", async (how) => {
  const { broker, consumer, run, stop } = pipeline(2, [3]);
  broker.fates.InitProducerId = ["unheard"];
  const running = run(() => {});
  await broker.until(() => consumer.metrics().records.total > 0);
  if (how === "stop") stop.abort();
  else void consumer.close();
  expect(await broker.clock.until(running, 100)).toBe("resolved");
  expect(broker.committed.size).toBe(0);
});

describe("a commit that is unheard until the coordinator has timed the transaction out", () => {
  test("fences the producer with transaction.version 1, and nothing is committed", async () => {
    const { broker, run, send, copies } = pipeline(1, [3]);
    broker.fates.EndTxn = Array(3).fill("unheard");
    expect(await broker.clock.until(run(({ value }) => send(value)))).toMatchObject({ code: "PRODUCER_FENCED" });
    expect([copies(), broker.committed.size, broker.ends]).toMatchObject([[[]], 0, [{ isCommit: false }]]);
  });

  test("has its records handled again with transaction.version 2, and copied once", async () => {
    const { broker, run, send, drained, copies, inputs } = pipeline(2, [3]);
    broker.fates.EndTxn = Array(3).fill("unheard");
    void run(({ value }) => send(value));
    await drained(200_000);
    expect([copies(), broker.ends]).toMatchObject([inputs, [{ isCommit: false }, { isCommit: true }]]);
  });
});

test("a transaction waits for its slowest handler, and the others wait for the next one", async () => {
  const { broker, run, send, drained, copies, inputs } = pipeline(2, [1, 40]);
  void run(async ({ value, partition }) => {
    await send(value);
    await broker.sleep(partition === 0 ? 2000 : 10);
  });
  await broker.until(() => broker.pending.includes("a0"));
  await broker.clock.advance(1500);
  expect([broker.ends, broker.committed.size]).toEqual([[], 0]);
  expect(broker.pending.length).toBeLessThan(12);
  await drained();
  expect(copies()).toEqual(inputs);
});

test("a handler that is too slow for transaction.timeout.ms is aborted before the producer would be fenced", async () => {
  const { broker, run, send, producer } = pipeline(2, [1], {}, { "transaction.timeout.ms": 4000 });
  let startedAt;
  const outcome = run(
    async ({ value }, { signal }) => {
      startedAt = broker.clock.wallTime();
      await send(value);
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
    },
    { onError: () => "skip" },
  );
  expect(await broker.clock.until(outcome)).toMatchObject({
    code: "TIMEOUT",
    offset: 0n,
    message: expect.stringContaining("3000 ms"),
  });
  expect(broker.ends).toMatchObject([{ isCommit: false }]);
  expect(broker.ends[0].time - startedAt).toBeLessThan(3100);
  expect(broker.committed.size).toBe(0);
  await broker.clock.until(producer.transaction(() => send("the producer goes on")));
});

test("a send that waits too long is no fault of the handler, and the warning names its topic", async () => {
  const { broker, consumer, producer, run, drained } = pipeline(2, [1], {}, { "transaction.timeout.ms": 4000 });
  let calls = 0;
  void run(({ value }) => producer.send({ topic: calls++ === 0 ? "missing" : "out", value }), {
    onError: () => "skip",
  });
  await drained();
  expect([broker.output.out, consumer.warnings]).toEqual([["a0"], [expect.stringContaining('Sends to "missing"')]]);
});

test("the wait for a slow commit does not count against max.poll.interval.ms", async () => {
  const { broker, consumer, run, send, drained } = pipeline(2, [30], { "max.poll.interval.ms": 1000 });
  broker.fates.EndTxn = ["unheard"];
  void run(({ value }) => broker.sleep(10).then(() => send(value)));
  await drained(60_000);
  expect([consumer.warnings, consumer.metrics().rebalances.total]).toEqual([[], 1]);
});

test("a graceful stop commits what is finished, starts no more, and gives the producer back", async () => {
  const { broker, consumer, producer, run, send, stop, copies } = pipeline(2, [9]);
  const running = run(async ({ value }) => {
    if (value === "a2") stop.abort();
    await send(value);
  });
  expect(await broker.clock.until(running)).toBe("resolved");
  expect([copies(), broker.committed.get(0)]).toEqual([[["a0", "a1", "a2"]], 3n]);
  await broker.clock.until(producer.transaction(() => send("mine")));
  expect((await consumer.next()).map(({ offset }) => offset)[0]).toBe(3n);
  await consumer.next(100);
  expect(broker.committed.get(0)).toBe(9n);
});

test.each(["close", "unsubscribe"])("%s in a handler aborts, and commits nothing", async (method) => {
  const { broker, consumer, run, send, stop, copies } = pipeline(2, [5]);
  const running = run(async ({ value }) => {
    await send(value);
    if (value !== "a2") return;
    await consumer[method]();
    stop.abort();
  });
  expect(await broker.clock.until(running, 5000)).toBe("resolved");
  await broker.clock.advance(1000);
  expect([copies(), broker.committed.size, broker.ends]).toMatchObject([[[]], 0, [{ isCommit: false }]]);
});

test.each([false, true])(
  "close with no handler running commits, unless the producer closes too (%s)",
  async (closesBoth) => {
    const { broker, consumer, producer, run, send } = pipeline(2, [3]);
    const running = run(({ value }) => void send(value));
    while (broker.pending.length < 3) await broker.clock.advance(5);
    await broker.clock.until(Promise.all([consumer.close(), closesBoth && producer.close()]));
    expect(await broker.clock.until(running)).toBe("resolved");
    expect([broker.output.out.length, broker.committed.get(0)]).toEqual(closesBoth ? [0, undefined] : [3, 3n]);
  },
);

test("a revocation commits before the partitions go, so no handler runs twice", async () => {
  const { consumer, run, send, drained, copies, inputs } = pipeline(2, [20, 20], {
    "partition.assignment.strategy": ["range"],
  });
  let calls = 0;
  void run(async ({ value }) => {
    if (++calls === 7) consumer.enforceRebalance();
    await send(value);
  });
  await drained();
  expect([copies(), calls, consumer.metrics().rebalances.total]).toEqual([inputs, 40, 2]);
});

test("at the latest offset, the start is committed even with auto commit off, and an abort goes back to it", async () => {
  const { broker, run, send, drained } = pipeline(2, [3], {
    "auto.offset.reset": "latest",
    "enable.auto.commit": false,
  });
  broker.fates.TxnOffsetCommit = ["ILLEGAL_GENERATION"];
  void run(({ value }) => send(value));
  await drained();
  broker.append(0, ["new"]);
  await drained();
  expect([broker.output.out, broker.requestsOf("OffsetCommit").length]).toEqual([["new"], 1]);
});

test("a batch is narrowed down to its dead letter, and each other record is written once", async () => {
  const { broker, producer, runBatches, send, drained, copies, inputs } = pipeline(2, [16, 16], {
    "max.poll.records": 6,
  });
  void runBatches(
    async (records) => {
      await Promise.all(records.map(({ value }) => send(value)));
      if (records.some(({ value }) => value === "a9")) throw new Error("no");
    },
    { deadLetter: { producer } },
  );
  await drained();
  expect([copies(), broker.output["orders-dlt"]]).toEqual([without(inputs, "a9"), ["a9"]]);
});

test("the other branches of a Promise.all that has rejected cannot send into a later transaction", async () => {
  const { broker, runBatches, send, drained, copies, inputs } = pipeline(2, [30]);
  let calls = 0;
  const copy = async ({ value, offset }) => {
    await broker.sleep(200 * Number(offset));
    if (value === "a0" && ++calls < 3) throw new Error("no");
    await send(value);
  };
  void runBatches((records) => Promise.all(records.map(copy)), { retry: { attempts: 3, backoffMs: 5 } });
  await drained(120_000);
  expect(copies()).toEqual(inputs);
});

test("a send in a callback that runs in a failed handler's context is never lost, and a stop does not wait", async () => {
  const { broker, consumer, run, send, stop } = pipeline(2, [1]);
  let inPool;
  const running = run(
    ({ value }) => {
      if (inPool) return inPool(() => void send(value));
      inPool = AsyncResource.bind((callback) => callback());
      throw new Error("no");
    },
    { retry: {} },
  );
  await broker.clock.advance(60_000);
  stop.abort();
  expect(await broker.clock.until(running, 10)).toBe("resolved");
  expect([broker.committed.get(0) ?? 0n, consumer.warnings.at(-1)]).toEqual([
    0n,
    expect.stringContaining("earlier caller"),
  ]);
});

test("a batch that throws after finish has that part handled again, and only the rest is skipped", async () => {
  const { runBatches, send, drained, copies } = pipeline(2, [6]);
  void runBatches(
    async (records, { finish }) => {
      for (const record of records) {
        await send(record.value);
        if (record.value === "a3") throw new Error("no");
        finish(record);
      }
    },
    { onError: () => "skip" },
  );
  await drained();
  expect(copies()).toEqual([["a0", "a1", "a2"]]);
});

test("a failed batch that comes again in other bounds does not pass its error to a good record", async () => {
  const { broker, producer, runBatches, send, drained, copies } = pipeline(2, [2], { "max.poll.records": 3 });
  void runBatches(
    async (records) => {
      if (broker.endOf(0) === 2n) broker.append(0, ["a2", "a3", "a4"]);
      for (const { value } of records) void send(value);
      if (records.some(({ value }) => value === "a4")) throw new Error("no");
    },
    { deadLetter: { producer } },
  );
  await drained();
  expect([copies(), broker.output["orders-dlt"]]).toEqual([[["a0", "a1", "a2", "a3"]], ["a4"]]);
});

test("a refused send for a finished record of a batch is not blamed on the next record", async () => {
  const { broker, producer, runBatches, send, drained, copies, inputs } = pipeline(2, [2]);
  let refusals = 2;
  void runBatches(
    async (records, { finish }) => {
      for (const record of records) {
        if (record.value === "a1") await broker.sleep(20).then(() => send("a1"));
        else void send(refusals-- > 0 ? "bad" : "a0");
        finish(record);
      }
    },
    { deadLetter: { producer } },
  );
  await drained();
  expect([copies(), broker.output["orders-dlt"]]).toEqual([inputs, []]);
});

test("retries of a handler that sends nothing make no transactions", async () => {
  const { broker, run, drained } = pipeline(2, [2]);
  let calls = 0;
  void run(({ offset }) => offset === 1n && ++calls < 5 && Promise.reject(new Error("no")), {
    retry: { backoffMs: 5 },
  });
  await drained();
  expect(broker.requestsOf("EndTxn").map(({ body }) => body.committed)).toEqual([true, true]);
});

test("what onError sends commits with the skip, also for a record that will not deserialize", async () => {
  const deserializer = (bytes) => (String(bytes) === "a1" ? JSON.parse("{") : String(bytes));
  const { broker, run, send, drained, copies } = pipeline(2, [3], { "value.deserializer": deserializer });
  broker.fates.TxnOffsetCommit = [undefined, "ILLEGAL_GENERATION"];
  void run(({ value }) => send(value), { onError: (_, { offset }) => send(`a-skipped ${offset}`).then(() => "skip") });
  await drained();
  expect(copies()).toEqual([["a0", "a-skipped 1", "a2"]]);
});

test("a dead letter that is refused fails the run, and its record stays uncommitted", async () => {
  const { broker, producer, run } = pipeline(2, [1]);
  broker.append(0, ["bad"]);
  const outcome = run(({ value }) => value === "bad" && Promise.reject(new Error("no")), { deadLetter: { producer } });
  expect(await broker.clock.until(outcome)).toMatchObject({ code: "DEAD_LETTER_FAILED" });
  expect(broker.committed.get(0)).toBe(1n);
});

test("offsets that the group will never take fail the run", async () => {
  const { broker, run, send } = pipeline(2, [1]);
  broker.fates.TxnOffsetCommit = ["GROUP_AUTHORIZATION_FAILED"];
  expect(await broker.clock.until(run(({ value }) => send(value)))).toMatchObject({
    code: "GROUP_AUTHORIZATION_FAILED",
  });
  expect(broker.ends).toMatchObject([{ isCommit: false }]);
});

test("mistakes are refused where they are made", async () => {
  const { broker, consumer, producer, run, drained } = pipeline(2, [1]);
  const refusal = (code, text) => ({ code, message: expect.stringContaining(text) });
  for (const transaction of [true, {}, null, broker.producer({ "transactional.id": null })])
    expect(await run(() => {}, { transaction })).toMatchObject(refusal("INVALID_ARGUMENT", '"transactional.id"'));
  expect(await run(() => {}, { order: "key" })).toMatchObject(refusal("INVALID_ARGUMENT", 'order "key"'));
  await expect(broker.consumer().run(() => {}, { transaction: producer })).rejects.toMatchObject({
    code: "INVALID_GROUP_ID",
  });

  void run(() => {});
  await drained();
  await expect(consumer.commitSync([{ ...partitionOf(), offset: 0 }])).rejects.toMatchObject(
    refusal("ILLEGAL_STATE", "transaction"),
  );
  await expect(producer.commitTransaction()).rejects.toMatchObject(refusal("ILLEGAL_STATE", "run"));
  await expect(producer.transaction(() => {})).rejects.toMatchObject(refusal("ILLEGAL_STATE", "run"));
  await expect(producer.sendOffsetsToTransaction([], { groupId: "g" })).rejects.toMatchObject(
    refusal("ILLEGAL_STATE", "transaction option"),
  );
  await expect(producer.send({ topic: "out", value: "outside" })).rejects.toMatchObject(
    refusal("ILLEGAL_STATE", "handler"),
  );
  await expect(broker.member().run(() => {}, { transaction: producer })).rejects.toMatchObject(
    refusal("ILLEGAL_STATE", "run"),
  );
});
