import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SEEDED } from "../support/properties.ts";
import { ProducerCluster, TOPIC } from "./producer-cluster.ts";

const OFFSETS = [{ topic: "input", partition: 0, offset: 5n }];
/** As from a consumer that assigns its own partitions, so the group needs no member. */
const GROUP = { groupId: "pipeline", generationId: -1, memberId: "", groupInstanceId: null };
const LOOKUPS = ["ApiVersions", "Metadata", "FindCoordinator"];

describe.each([1, 2])("transaction.version %i", (transactionVersion) => {
  async function begun(config = {}) {
    const brokers = new ProducerCluster(2, { transactionVersion });
    brokers.createTopic("input");
    const producer = brokers.producer({ "transactional.id": "billing", ...config });
    const outcome = (call) => brokers.clock.until(call.catch((error) => error));
    await brokers.clock.until(producer.initTransactions());
    producer.beginTransaction();
    brokers.requests.length = 0;
    const story = () =>
      brokers.requests
        .filter(({ api }) => !LOOKUPS.includes(api.name))
        .map(({ api, version }) => `${api.name} ${version}`);
    /** The next requests of an API get these errors, or with "silent" no answer. */
    const refuse = (api, ...errors) =>
      brokers.hook(api, (request, usual) => {
        const error = errors.shift();
        if (error === "silent") return undefined;
        return error ? brokers.refuse(request, error) : usual();
      });
    return { brokers, producer, outcome, story, refuse };
  }

  test("its requests, and their versions, are those of the protocol", async () => {
    const { brokers, producer, outcome, story } = await begun();
    await outcome(producer.send([0, 1].map((partition) => ({ topic: TOPIC, partition, value: "a" }))));
    void producer.sendOffsetsToTransaction(OFFSETS, GROUP);
    expect(await outcome(producer.commitTransaction())).toBeUndefined();

    expect(story()).toEqual(
      transactionVersion === 1
        ? ["AddPartitionsToTxn 3", "Produce 11", "AddOffsetsToTxn 4", "TxnOffsetCommit 4", "EndTxn 4"]
        : ["Produce 13", "TxnOffsetCommit 5", "EndTxn 5"],
    );
    producer.beginTransaction();
    await outcome(producer.outcomeOf("b", { partition: 0 }));
    expect(brokers.arrivals.at(-1)).toMatchObject(
      transactionVersion === 1 ? { epoch: 0, sequence: 1 } : { epoch: 1, sequence: 0 },
    );
  });

  test("the offsets of a consumer with auto commit are refused, even if there are none yet", async () => {
    const { producer, outcome, story } = await begun();
    for (const offsets of [OFFSETS, []]) {
      expect(await outcome(producer.sendOffsetsToTransaction(offsets, { ...GROUP, autoCommit: true }))).toMatchObject({
        code: "INVALID_ARGUMENT",
        message: expect.stringContaining('"enable.auto.commit"'),
      });
    }
    expect(story()).toEqual([]);
    expect(await outcome(producer.sendOffsetsToTransaction(OFFSETS, { ...GROUP, autoCommit: false }))).toBeUndefined();
    expect(story().at(-1)).toContain("TxnOffsetCommit");
  });

  test("a misspelt field of the group metadata or of the options is refused", async () => {
    const { producer, outcome, story } = await begun();
    const errors = [
      await outcome(producer.sendOffsetsToTransaction(OFFSETS, { groupId: "pipeline", memberID: "member" })),
      await outcome(producer.commitTransaction({ timeoutMS: 1 })),
    ];
    expect(errors).toMatchObject(
      ["memberId", "timeoutMs"].map((name) => ({
        code: "INVALID_ARGUMENT",
        message: expect.stringContaining(`"${name}"?`),
      })),
    );
    expect(story()).toEqual([]);
  });

  test("a send with two arguments fails the commit, though nobody awaits it", async () => {
    const { producer, outcome } = await begun();
    void producer.send({ topic: TOPIC, value: "a" }, { topic: TOPIC, value: "b" });
    expect(await outcome(producer.commitTransaction())).toMatchObject({ code: "INVALID_ARGUMENT" });
  });

  test("an empty transaction sends nothing", async () => {
    const { producer, outcome, story } = await begun();
    expect(await outcome(producer.commitTransaction())).toBeUndefined();
    producer.beginTransaction();
    const unsent = producer.outcomeOf("a");
    expect(await outcome(producer.abortTransaction())).toBeUndefined();
    expect(story()).toEqual([]);
    expect(await unsent).toMatchObject({ code: "TRANSACTION_ABORTED" });
  });

  test.each(
    [
      ["bad", "INVALID_RECORD"],
      ["x".repeat(2_000_000), "MESSAGE_TOO_LARGE"],
      [7, "SERIALIZATION_FAILED"],
    ].map(([value, code]) => ({ value, code })),
  )(
    "a send that fails with $code, even if ignored, fails the commit; after an abort it goes on",
    async ({ value, code }) => {
      const { brokers, producer, outcome } = await begun();
      await outcome(producer.outcomeOf("a", { partition: 0 }));
      void producer.send({ topic: TOPIC, partition: 0, value });
      void producer.send({ topic: TOPIC, partition: 0, value: "b" });
      const error = await outcome(producer.commitTransaction());
      expect(error).toMatchObject({
        code,
        retriable: false,
        message: expect.stringContaining("call abortTransaction"),
      });

      expect(await outcome(producer.abortTransaction())).toBeUndefined();
      producer.beginTransaction();
      void producer.send({ topic: TOPIC, partition: 0, value: "c" });
      expect(await outcome(producer.commitTransaction())).toBeUndefined();
      expect(brokers.values()).toEqual(["a", "c"]);
      expect(brokers.requestsOf("EndTxn").map(({ body }) => body.committed)).toEqual([false, true]);
    },
  );

  test("a commit that times out can only be made again", async () => {
    const { producer, outcome, refuse } = await begun({ "transaction.timeout.ms": 120_000 });
    void producer.outcomeOf("a");
    refuse("EndTxn", "NOT_COORDINATOR", "silent", "silent");
    expect(await outcome(producer.commitTransaction())).toMatchObject({ code: "TIMEOUT", retriable: true });
    expect((await outcome(producer.abortTransaction())).message).toContain("call commitTransaction again");
    expect(() => producer.beginTransaction()).toThrow("has not ended");
    expect(await outcome(producer.commitTransaction())).toBeUndefined();
  });

  test("a commit that gave up while waiting for its sends is not made later, and can be turned into an abort", async () => {
    const { brokers, producer, outcome } = await begun();
    brokers.script("silent");
    void producer.outcomeOf("a");
    expect(await outcome(producer.commitTransaction({ timeoutMs: 1000 }))).toMatchObject({ code: "TIMEOUT" });
    await brokers.clock.advance(40_000);
    expect(await outcome(producer.abortTransaction())).toBeUndefined();
    expect(brokers.requestsOf("EndTxn").map(({ body }) => body.committed)).toEqual([false]);
  });

  test.each(["PRODUCER_FENCED", "INVALID_PRODUCER_EPOCH"])(
    "%s from the coordinator ends the producer",
    async (error) => {
      const { producer, outcome, refuse } = await begun();
      void producer.outcomeOf("a");
      refuse("EndTxn", error);
      const fenced = { code: "PRODUCER_FENCED", message: expect.stringContaining("Another producer") };
      expect(await outcome(producer.commitTransaction())).toMatchObject(fenced);
      expect(await outcome(producer.abortTransaction())).toMatchObject(fenced);
      expect(await producer.outcomeOf("b")).toMatchObject(fenced);
    },
  );

  test("an expired transactional id ends the producer, with the cause and the cure", async () => {
    const { producer, outcome, refuse } = await begun();
    void producer.outcomeOf("a");
    refuse("EndTxn", "INVALID_PRODUCER_ID_MAPPING");
    const message = expect.stringMatching(/transactional\.id\.expiration\.ms.*create a new one/);
    expect(await outcome(producer.commitTransaction())).toMatchObject({ message, retriable: false });
    expect(await outcome(producer.abortTransaction())).toMatchObject({ message });
  });

  test("offsets from a member that the group has moved on from fail the transaction", async () => {
    const { producer, outcome, refuse } = await begun();
    refuse("TxnOffsetCommit", "COORDINATOR_LOAD_IN_PROGRESS", "ILLEGAL_GENERATION");
    expect(await outcome(producer.sendOffsetsToTransaction(OFFSETS, GROUP))).toMatchObject({
      code: "ILLEGAL_GENERATION",
    });
    expect(await outcome(producer.commitTransaction())).toMatchObject({ code: "ILLEGAL_GENERATION" });
    expect(await outcome(producer.abortTransaction())).toBeUndefined();
  });

  test("offsets arrive in the order of the calls, though the first must be tried again", async () => {
    const { brokers, producer, outcome, refuse } = await begun();
    refuse("TxnOffsetCommit", "CONCURRENT_TRANSACTIONS");
    for (const offset of [5n, 9n]) void producer.sendOffsetsToTransaction([{ ...OFFSETS[0], offset }], GROUP);
    expect(await outcome(producer.commitTransaction())).toBeUndefined();

    const sent = brokers.requestsOf("TxnOffsetCommit").map(({ body }) => body.topics[0].partitions[0].committedOffset);
    expect(sent).toEqual([5n, 5n, 9n]);
  });

  test("offsets that were given up on do not leave later, after their transaction's end", async () => {
    const { brokers, producer, outcome } = await begun();
    brokers.hook("FindCoordinator", (_, usual) => brokers.sleep(2000).then(() => usual()));
    const error = await outcome(producer.sendOffsetsToTransaction(OFFSETS, GROUP, { timeoutMs: 1000 }));
    expect(error).toMatchObject({ code: "TIMEOUT" });
    expect(await outcome(producer.abortTransaction())).toBeUndefined();
    await brokers.clock.advance(5000);

    expect(brokers.requestsOf("TxnOffsetCommit")).toEqual([]);
  });

  test("an abort does not wait for requests that are only being tried again", async () => {
    const { brokers, producer, outcome, refuse } = await begun();
    refuse("AddPartitionsToTxn", ...Array(500).fill("UNKNOWN_TOPIC_OR_PARTITION"));
    refuse("TxnOffsetCommit", ...Array(500).fill("COORDINATOR_LOAD_IN_PROGRESS"));
    void producer.outcomeOf("a");
    const offsets = producer.sendOffsetsToTransaction(OFFSETS, GROUP).catch((error) => error);
    await brokers.clock.advance(100);

    expect(await outcome(producer.abortTransaction({ timeoutMs: 2000 }))).toBeUndefined();
    expect(await offsets).toMatchObject({ code: "TRANSACTION_ABORTED" });
  });

  test("a fenced producer stops sending, and fails the records that it was trying again", async () => {
    const { brokers, producer, outcome, refuse } = await begun();
    brokers.fateOf = () => "NOT_ENOUGH_REPLICAS";
    const retried = producer.outcomeOf("a");
    await brokers.clock.advance(50);
    refuse("TxnOffsetCommit", "PRODUCER_FENCED");
    await outcome(producer.sendOffsetsToTransaction(OFFSETS, GROUP));

    expect(await brokers.clock.until(retried, 10)).toMatchObject({ code: "PRODUCER_FENCED" });
  });

  test("a gap fails the transaction, with no retry to warn of or to hold up the next", async () => {
    const { brokers, producer, outcome } = await begun({ "retry.backoff.ms": 1000 });
    brokers.script("OUT_OF_ORDER_SEQUENCE_NUMBER");
    expect(await outcome(producer.outcomeOf("a", { partition: 0 }))).toMatchObject({
      code: "OUT_OF_ORDER_SEQUENCE_NUMBER",
    });
    await outcome(producer.abortTransaction());
    producer.beginTransaction();
    expect(await brokers.clock.until(producer.outcomeOf("b", { partition: 0 }), 50)).toHaveProperty("offset");
    expect(brokers.values()).toEqual(["b"]);
  });

  test("each refused record of a batch is told its own reason", async () => {
    const { producer, outcome } = await begun();
    const sends = ["bad 0", "1", "bad 2"].map((value) => producer.outcomeOf(value, { partition: 0 }));
    expect((await outcome(Promise.all(sends))).map(({ code }) => code)).toEqual([
      "INVALID_RECORD",
      "TRANSACTION_ABORTED",
      "INVALID_RECORD",
    ]);
  });

  test.each([{ generationId: "3" }, { generationId: 2 ** 31 }, { memberId: null }, { groupInstanceId: 7 }])(
    "group metadata with %j is refused, and leaves the transaction as it was",
    async (fields) => {
      const { producer, outcome } = await begun();
      expect(await outcome(producer.sendOffsetsToTransaction(OFFSETS, { ...GROUP, ...fields }))).toMatchObject({
        code: "INVALID_ARGUMENT",
        message: expect.stringContaining("groupMetadata()"),
      });
      expect(await outcome(producer.commitTransaction())).toBeUndefined();
    },
  );

  test("close aborts an open transaction, and lets a running commit finish", async () => {
    for (const isCommitting of [false, true]) {
      const { brokers, producer, outcome } = await begun();
      await outcome(producer.outcomeOf("a"));
      const commit = isCommitting && producer.commitTransaction();
      await outcome(producer.close());
      await commit;
      expect(brokers.requestsOf("EndTxn").map(({ body }) => body.committed)).toEqual([isCommitting]);
    }
  });

  test("with any calls and faults, a commit goes through only after all its sends have, and every call settles", async () => {
    const steps = fc.array(
      fc.constantFrom("begin", "send", "send", "bad", "offsets", "commit", "abort", "wait", "tick"),
      { maxLength: 30, size: "max" },
    );
    const errors = fc.array(
      fc.constantFrom("", "", "CONCURRENT_TRANSACTIONS", "NOT_COORDINATOR", "TRANSACTION_ABORTABLE", "silent"),
    );
    const fates = fc.array(
      fc.constantFrom(undefined, undefined, "after:cut", "silent", "NOT_ENOUGH_REPLICAS", "TRANSACTION_ABORTABLE"),
    );
    await fc.assert(
      fc.asyncProperty(steps, errors, errors, fates, async (steps, addErrors, endErrors, fates) => {
        const { brokers, producer, outcome, refuse } = await begun({ "request.timeout.ms": 500, "max.block.ms": 800 });
        refuse("AddPartitionsToTxn", ...addErrors);
        refuse("EndTxn", ...endErrors);
        brokers.script(...fates);
        const calls = [];
        let sends = [];
        const track = (call) => calls.push(call.catch((error) => expect(error.name).toBe("KafkaError")));
        const send = (value) => {
          const entry = { outcome: undefined };
          sends.push(entry);
          track(producer.outcomeOf(value).then((result) => (entry.outcome = result.code ?? "written")));
        };
        const begin = async () => {
          producer.beginTransaction();
          sends = [];
        };
        const actions = {
          begin: () => track(begin()),
          send: () => send("a"),
          bad: () => send("bad"),
          offsets: () => track(producer.sendOffsetsToTransaction(OFFSETS, GROUP)),
          commit() {
            const own = [...sends];
            const check = () =>
              expect(own.filter(({ outcome }) => outcome !== "written" && outcome !== "ILLEGAL_STATE")).toEqual([]);
            track(producer.commitTransaction().then(check));
          },
          abort: () => track(producer.abortTransaction()),
          wait: () => brokers.clock.advance(1000),
          tick: () => brokers.clock.advance(3),
        };
        for (const step of steps) await actions[step]();
        await brokers.clock.until(Promise.all(calls));
        await outcome(producer.close());
        await brokers.clock.advance(10);
        expect([brokers.openSockets.length, brokers.clientTimers]).toEqual([0, 0]);
      }),
      SEEDED,
    );
  });
});

test("an initTransactions that was given up on does not fence another producer later", async () => {
  const brokers = Object.assign(new ProducerCluster(), { latencyMs: 100 });
  const call = brokers.producer({ "transactional.id": "billing" }).initTransactions({ timeoutMs: 150 });
  await expect(brokers.clock.until(call)).rejects.toMatchObject({ code: "TIMEOUT" });
  await brokers.clock.advance(5000);
  expect(brokers.requestsOf("InitProducerId")).toEqual([]);
});

test("calls out of order say what to call instead", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ "transactional.id": "billing" });
  expect(() => brokers.producer().beginTransaction()).toThrow('needs a "transactional.id"');
  expect(() => producer.beginTransaction()).toThrow("call initTransactions first");
  await brokers.clock.until(producer.initTransactions());
  await expect(producer.initTransactions()).rejects.toThrow("called already");
  expect((await producer.outcomeOf("a")).message).toContain("call beginTransaction first");
  await expect(producer.commitTransaction()).rejects.toThrow("call beginTransaction first");
  producer.beginTransaction();
  expect(() => producer.beginTransaction()).toThrow("commit or abort it first");
  await expect(producer.sendOffsetsToTransaction(OFFSETS, "pipeline")).rejects.toThrow("groupMetadata()");
});

test("under version 1, a topic that may not be added fails the transaction, which never began and can be aborted", async () => {
  const brokers = new ProducerCluster(1, { transactionVersion: 1 });
  brokers.kafka.fail({ api: "AddPartitionsToTxn", error: "TOPIC_AUTHORIZATION_FAILED", times: Infinity });
  const producer = brokers.producer({ "transactional.id": "billing" });
  await brokers.clock.until(producer.initTransactions());
  producer.beginTransaction();

  expect((await brokers.clock.until(producer.outcomeOf("a"))).message).toContain("TOPIC_AUTHORIZATION_FAILED");
  await brokers.clock.until(producer.abortTransaction());
  expect(brokers.requestsOf("Produce")).toEqual([]);
});
