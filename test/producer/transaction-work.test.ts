import { describe, expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { deferred } from "../support/scripted-group.ts";
import { ScriptedBrokers, TOPIC } from "./scripted-brokers.ts";

describe.each([1, 2])("producer.transaction, with transaction.version %i", (transactionVersion) => {
  function setUp(config = {}) {
    const brokers = Object.assign(new ScriptedBrokers(), { transactionVersion });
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
    expect(await outcome(producer.transaction(() => send("b")))).toMatchObject({ offset: 1n });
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
    expect(await outcome(producer.transaction(() => send("last")))).toMatchObject({ offset: 1n });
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

  test.each(["commitTransaction", "transaction"])(
    "a commit with no answer is in doubt, until %s ends it",
    async (method) => {
      const { brokers, producer, send, outcome, ends } = setUp();
      const { EndTxn } = brokers.handlers;
      brokers.handlers.EndTxn = () => undefined;
      expect(await outcome(producer.transaction(() => send("a")))).toMatchObject({
        code: "TRANSACTION_IN_DOUBT",
        retriable: false,
      });
      brokers.handlers.EndTxn = EndTxn;
      const next = method === "transaction" ? producer.transaction(() => {}) : producer.commitTransaction();
      expect(await outcome(next)).toBeUndefined();
      expect(new Set(ends())).toEqual(new Set(["commit"]));
    },
  );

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
