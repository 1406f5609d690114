import { describe, expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { deferred } from "../support/deferred.ts";
import { ProducerCluster, TOPIC } from "./producer-cluster.ts";

describe.each([1, 2])("producer.transaction, with transaction.version %i", (transactionVersion) => {
  function setUp(config = {}) {
    const brokers = new ProducerCluster(1, { transactionVersion });
    const producer = brokers.producer({ "transactional.id": "billing", ...config });
    return {
      brokers,
      producer,
      send: (value) => producer.send({ topic: TOPIC, value }),
      outcome: (call) => brokers.clock.until(call.catch((error) => error)),
      ends: () => brokers.requestsOf("EndTxn").map(({ body }) => (body.committed ? "commit" : "abort")),
    };
  }

  test("it initializes once, waits for sends that were not awaited, and gives the result", async () => {
    const { brokers, producer, send, outcome, ends } = setUp();
    expect(await outcome(producer.transaction(() => void send("a")))).toBeUndefined();
    // The first transaction's marker has offset 1.
    expect(await outcome(producer.transaction(() => send("b")))).toMatchObject({ offset: 2n });
    expect([brokers.values(), ends()]).toEqual([
      ["a", "b"],
      ["commit", "commit"],
    ]);
    expect(brokers.requestsOf("InitProducerId")).toHaveLength(1);
  });

  test("what the work throws aborts it and passes through, and the next one commits", async () => {
    const { producer, send, outcome, ends } = setUp();
    const thrown = new Error("no");
    expect(await outcome(producer.transaction(() => send("a").then(() => Promise.reject(thrown))))).toBe(thrown);
    await outcome(producer.transaction(() => send("b")));
    expect(ends()).toEqual(["abort", "commit"]);
  });

  test("a failed send that nobody awaits aborts it, with that send's error", async () => {
    const { producer, send, outcome, ends } = setUp();
    const error = await outcome(producer.transaction(() => void send("bad")));
    expect(error).toMatchObject({ code: "INVALID_RECORD", message: expect.not.stringContaining("abortTransaction") });
    expect(ends()).toEqual(["abort"]);
  });

  test("concurrent calls take turns, in order", async () => {
    const { brokers, producer, send, outcome, ends } = setUp();
    const work = (value) => async () => {
      await send(value);
      if (value === "b") throw new Error("no");
    };
    await outcome(Promise.allSettled(["a", "b", "c"].map((value) => producer.transaction(work(value)))));
    expect([brokers.values(), ends()]).toEqual([
      ["a", "b", "c"],
      ["commit", "abort", "commit"],
    ]);
  });

  test("what is left of failed work cannot send into the next transaction", async () => {
    const { brokers, producer, send, outcome, ends } = setUp();
    const nextHasBegun = deferred();
    let refusal;
    const straggler = async () => {
      await nextHasBegun.promise;
      refusal = await send("late").catch((error) => error);
    };
    const failed = producer.transaction(() => Promise.all([straggler(), Promise.reject(new Error("no"))]));
    const next = producer.transaction(() =>
      send("next")
        .then(nextHasBegun.resolve)
        .then(() => send("more")),
    );
    const [, { reason }] = await outcome(Promise.allSettled([failed, next]));
    expect([brokers.values(), ends(), refusal.code]).toEqual([["next"], ["abort"], "TRANSACTION_ABORTED"]);
    expect(reason.message).toContain("had already failed");
    expect(await outcome(producer.transaction(() => send("last")))).toMatchObject({ offset: 2n });
  });

  test("what is left of failed work cannot commit its offsets in the next transaction", async () => {
    const { brokers, producer, send, outcome } = setUp();
    const nextHasBegun = deferred();
    const late = nextHasBegun.promise.then(() => [{ topic: TOPIC, partition: 0, offset: 1 }]);
    let refusal;
    const straggler = async () => {
      refusal = producer.sendOffsetsToTransaction(await late, { groupId: "g" }).catch((error) => error);
    };
    const failed = producer.transaction(() => Promise.all([straggler(), Promise.reject(new Error("no"))]));
    const next = producer.transaction(() =>
      send("next")
        .then(nextHasBegun.resolve)
        .then(() => send("more")),
    );
    await outcome(Promise.allSettled([failed, next]));
    expect([await refusal, brokers.requestsOf("TxnOffsetCommit").length]).toMatchObject([
      { code: "TRANSACTION_ABORTED" },
      0,
    ]);
  });

  test("a nested call and a commit by hand are refused, and so is a call inside a transaction begun by hand", async () => {
    const { producer, outcome } = setUp();
    const nested = await outcome(producer.transaction(() => producer.transaction(() => {})));
    expect(nested).toMatchObject({ code: "TIMEOUT", message: expect.stringContaining("nested") });
    expect(await outcome(producer.transaction(() => producer.commitTransaction()))).toMatchObject({
      code: "ILLEGAL_STATE",
    });
    producer.beginTransaction();
    expect(await outcome(producer.transaction(() => {}))).toMatchObject({ code: "ILLEGAL_STATE" });
    expect(await outcome(producer.commitTransaction())).toBeUndefined();
  });

  test.each([
    ["request", "commitTransaction"],
    ["request", "transaction"],
    ["answer", "commitTransaction"],
    ["answer", "transaction"],
  ])("a commit whose %s is lost is in doubt, until %s ends it", async (lost, method) => {
    const { brokers, producer, send, outcome, ends } = setUp({ "transaction.timeout.ms": 120_000 });
    const unhook = brokers.hook("EndTxn", (_, usual) => void (lost === "answer" && usual()));
    expect(await outcome(producer.transaction(() => send("a")))).toMatchObject({
      code: "TRANSACTION_IN_DOUBT",
      retriable: false,
    });
    unhook();
    const next = method === "transaction" ? producer.transaction(() => {}) : producer.commitTransaction();
    expect(await outcome(next)).toBeUndefined();
    expect(new Set(ends())).toEqual(new Set(["commit"]));
    expect(brokers.kafka.records(TOPIC)).toHaveLength(1);
  });

  test("a commit in doubt that Kafka has timed out meanwhile is never reported as made", async () => {
    const { brokers, producer, send, outcome } = setUp();
    const unhook = brokers.hook("EndTxn", () => undefined);
    expect(await outcome(producer.transaction(() => send("a")))).toMatchObject({ code: "TRANSACTION_IN_DOUBT" });
    await brokers.clock.advance(1000);
    unhook();
    const code = transactionVersion === 1 ? "PRODUCER_FENCED" : "INVALID_TXN_STATE";
    expect(await outcome(producer.commitTransaction())).toMatchObject({ code });
    expect(brokers.kafka.records(TOPIC)).toEqual([]);
    const next = await outcome(producer.transaction(() => send("b")));
    expect(next).toMatchObject(transactionVersion === 1 ? { code } : { offset: 2n });
  });

  test("once it is fenced, the work is not run any more", async () => {
    const { brokers, producer, send, outcome } = setUp();
    brokers.handlers.EndTxn = () => ({ errorCode: errorCodes.PRODUCER_FENCED });
    expect(await outcome(producer.transaction(() => send("a")))).toMatchObject({ code: "PRODUCER_FENCED" });
    expect(await outcome(producer.transaction(() => expect.unreachable()))).toMatchObject({ code: "PRODUCER_FENCED" });
  });

  test("it needs a function and a transactional.id", async () => {
    const { brokers, producer, outcome } = setUp();
    expect(await outcome(producer.transaction())).toMatchObject({ code: "INVALID_ARGUMENT" });
    const plain = await outcome(brokers.producer().transaction(() => {}));
    expect(plain).toMatchObject({ code: "ILLEGAL_STATE", message: expect.stringContaining('"transactional.id"') });
  });
});
