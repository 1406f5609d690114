import fc from "fast-check";
import { expect, test } from "vitest";
import { sequenceAfter } from "../../src/producer/batching/sequences.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { ProducerStates } from "../../src/testing/model/log/producer-states.ts";
import { numbered } from "../support/consumers.ts";
import { SEEDED } from "../support/properties.ts";
import { ProducerCluster } from "./producer-cluster.ts";

const ONE_PER_BATCH = { "batch.size": 1 };
const offsetsOf = (outcomes) => outcomes.map(({ offset, code }) => code ?? Number(offset));

async function sendAll(brokers, producer, values) {
  return brokers.clock.until(Promise.all(values.map((value) => producer.outcomeOf(value))));
}

test.each([
  [undefined],
  ["after:cut"],
  ["after:silent"],
  ["cut"],
  ["after:REQUEST_TIMED_OUT"],
  ["NOT_ENOUGH_REPLICAS"],
])("twenty sends that are not awaited get twenty offsets, in order, when the third batch meets %s", async (fate) => {
  const brokers = new ProducerCluster();
  brokers.script(undefined, undefined, fate);
  const outcomes = await sendAll(brokers, brokers.producer(ONE_PER_BATCH), numbered(20));

  expect(brokers.values()).toEqual(numbered(20));
  expect(offsetsOf(outcomes)).toEqual(numbered(20).map(Number));
});

test("five requests are in flight, but the first batch goes alone", async () => {
  const brokers = new ProducerCluster();
  await sendAll(brokers, brokers.producer(ONE_PER_BATCH), numbered(13));
  const times = brokers.arrivals.map(({ time }) => time);

  expect([...new Set(times)].map((time) => times.filter((each) => each === time).length)).toEqual([1, 5, 5, 2]);
});

test("a first batch that fails is not passed by the second, which a broker would take", async () => {
  const brokers = new ProducerCluster();
  brokers.script("NOT_LEADER_OR_FOLLOWER");
  await sendAll(brokers, brokers.producer(ONE_PER_BATCH), numbered(3));

  expect(brokers.values()).toEqual(numbered(3));
});

test("nor is the first batch after a day's silence, when the broker has forgotten the producer", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer(ONE_PER_BATCH);
  await sendAll(brokers, producer, ["0"]);
  await brokers.clock.advance(86_400_000);
  brokers.topic.partitions[0].log.producers = new ProducerStates({ add() {} });
  brokers.script("NOT_ENOUGH_REPLICAS");
  await sendAll(brokers, producer, ["1", "2", "3"]);

  expect(brokers.values()).toEqual(numbered(4));
});

test("a partition without a leader is waited for", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer();
  await sendAll(brokers, producer, ["0"]);
  brokers.elect(0, -1);
  const waiting = Promise.all(["1", "2"].map((value) => producer.outcomeOf(value)));
  await brokers.clock.advance(20_000);
  const late = producer.outcomeOf("3");
  brokers.elect(0, 1);

  expect(offsetsOf([...(await brokers.clock.until(waiting, 2000)), await brokers.clock.until(late)])).toEqual([
    1, 2, 3,
  ]);
  expect(brokers.requestsOf("Metadata").length).toBeLessThan(30);
});

test("a leader's hint leads to the new one with no backoff (KIP-951)", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ "linger.ms": 0, "retry.backoff.ms": 1000 });
  await sendAll(brokers, producer, ["0"]);
  brokers.elect(0, 2);

  expect(await brokers.clock.until(producer.outcomeOf("1"), 50)).toMatchObject({ offset: 1n });
});

test.each([true, false])("records that the broker refuses fail alone (it names them: %s)", async (namesCulprits) => {
  const brokers = new ProducerCluster(1, { namesCulprits });
  const values = ["0", "bad 1", "2", "3", "bad 4", "5"];
  const outcomes = await sendAll(brokers, brokers.producer(), values);

  expect(offsetsOf(outcomes)).toEqual([0, "INVALID_RECORD", 1, 2, "INVALID_RECORD", 3]);
  expect(brokers.values()).toEqual(["0", "2", "3", "5"]);
  expect(outcomes[4].message).toMatch(namesCulprits ? /orders-0.*"bad 4" will not do/ : /orders-0/);
});

test("a batch that is too large is split until only a record that is too large fails", async () => {
  const brokers = new ProducerCluster(1, { maxBatchBytes: 200 });
  const values = [...numbered(50), "x".repeat(300), ...numbered(50, "", 50)];
  const outcomes = await sendAll(brokers, brokers.producer(), values);

  expect(brokers.values()).toEqual(numbered(100));
  expect(outcomes[50]).toMatchObject({ code: "MESSAGE_TOO_LARGE", topic: "orders", partition: 0 });
  expect(outcomes[50].message).toContain("max.message.bytes");
  expect(outcomes[100].offset).toBe(99n);
});

test("delivery.timeout.ms names the last failure and the record's fate, and later sends go through", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ "delivery.timeout.ms": 3000 });
  await sendAll(brokers, producer, ["0"]);
  brokers.fateOf = () => "NOT_ENOUGH_REPLICAS";
  const startedAt = brokers.clock.now();
  const [error] = await sendAll(brokers, producer, ["lost"]);

  expect(brokers.clock.now() - startedAt).toBe(3000);
  expect(error).toMatchObject({ code: "TIMEOUT", partition: 0, cause: { code: "NOT_ENOUGH_REPLICAS" } });
  expect(error.message).toMatch(/min\.insync\.replicas.*may have been written/);
  brokers.script();
  expect(offsetsOf(await sendAll(brokers, producer, ["1"]))).toEqual([1]);
});

test("flush ends with its records, though their request still waits for a connection", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ "delivery.timeout.ms": 3000 });
  await sendAll(brokers, producer, ["0"]);
  brokers.script("cut");
  brokers.accept = () => "ignore";
  const startedAt = brokers.clock.now();
  const outcome = producer.outcomeOf("lost");
  await brokers.clock.until(producer.flush());
  expect([await outcome, brokers.clock.now() - startedAt]).toMatchObject([{ code: "TIMEOUT" }, 3000]);
});

test("retries counts answers, and not attempts to connect", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ retries: 2 });
  brokers.script("NOT_ENOUGH_REPLICAS", "NOT_ENOUGH_REPLICAS", "NOT_ENOUGH_REPLICAS", "cut");
  expect(offsetsOf(await sendAll(brokers, producer, ["0"]))).toEqual(["NOT_ENOUGH_REPLICAS"]);

  brokers.accept = () => "refuse";
  const outcome = producer.outcomeOf("1");
  await brokers.clock.advance(10_000);
  brokers.accept = () => "accept";
  expect(await brokers.clock.until(outcome)).toMatchObject({ offset: 0n });
});

test("when the epochs are used up, it takes a new producer id", async () => {
  const brokers = new ProducerCluster();
  brokers.hook("InitProducerId", async (_, usual) => ({ ...(await usual()), producerEpoch: 0x7ffe }));
  await sendAll(brokers, brokers.producer(ONE_PER_BATCH), ["0", "bad", "1", "bad", "2"]);

  expect(brokers.values()).toEqual(numbered(3));
  expect(brokers.arrivals.filter(({ answer }) => !answer).map(({ producerId, epoch }) => [producerId, epoch])).toEqual([
    [0n, 0x7ffe],
    [0n, 0x7fff],
    [1n, 0x7ffe],
  ]);
});

test("sequences wrap from 2^31 - 1 to 0", () => {
  const identity = { producerId: 1n, producerEpoch: 0 };
  expect(sequenceAfter({ identity, baseSequence: 2 ** 31 - 2 }, 5).baseSequence).toBe(3);
});

test("a producer id that is refused fails the sends, and says what is needed", async () => {
  const brokers = new ProducerCluster();
  brokers.handlers.InitProducerId = () => ({ errorCode: errorCodes.CLUSTER_AUTHORIZATION_FAILED });
  const [error] = await sendAll(brokers, brokers.producer(), ["0"]);
  expect(error).toMatchObject({ code: "CLUSTER_AUTHORIZATION_FAILED", message: expect.stringContaining("Write") });

  brokers.versions = { InitProducerId: null };
  const [other] = await sendAll(brokers, brokers.producer(), ["0"]);
  expect(other.message).toContain('Set "enable.idempotence" to false');
});

test("time spent suspended is not held against a send, and a connection that has outlived its idle limit is replaced", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ "linger.ms": 0 });
  const first = producer.outcomeOf("0");
  await brokers.clock.advance(1);
  brokers.clock.jump(3_600_000);
  expect(await brokers.clock.until(first)).toMatchObject({ offset: 0n });

  // As a firewall does, without a word.
  const dropped = [...brokers.sockets];
  brokers.hook("Produce", ({ socket }, usual) => (dropped.includes(socket) ? undefined : usual()));
  brokers.clock.jump(3_600_000);
  expect(await brokers.clock.until(producer.outcomeOf("1"), 100)).toMatchObject({ offset: 1n });

  const { fired } = brokers.clock;
  const requests = brokers.requests.length;
  await brokers.clock.advance(400_000);
  expect([brokers.requests.length - requests, brokers.clock.fired - fired <= 4]).toEqual([0, true]);
});

const FATES = [
  "cut",
  "after:cut",
  "silent",
  "after:silent",
  "NOT_ENOUGH_REPLICAS",
  "after:NOT_ENOUGH_REPLICAS_AFTER_APPEND",
  "after:REQUEST_TIMED_OUT",
  "NOT_LEADER_OR_FOLLOWER",
  "UNKNOWN_SERVER_ERROR",
  "after:UNKNOWN_SERVER_ERROR",
];

const schedules = fc.record({
  fates: fc.array(
    fc
      .option(fc.constantFrom(...FATES), { freq: 2, nil: undefined })
      .chain((fate) => fc.nat(4).map((quiet) => [...Array(quiet).fill(undefined), fate])),
    { maxLength: 20, size: "max" },
  ),
  steps: fc.array(
    fc.oneof(
      { weight: 6, arbitrary: fc.record({ send: fc.nat(12), partition: fc.nat(1) }) },
      { weight: 1, arbitrary: fc.record({ odd: fc.constantFrom("bad", "x".repeat(400)), partition: fc.nat(1) }) },
      { weight: 3, arbitrary: fc.record({ wait: fc.constantFrom(1, 2, 3, 10, 150, 1500) }) },
      { weight: 1, arbitrary: fc.record({ leader: fc.constantFrom(1, 2), partition: fc.nat(1) }) },
    ),
    { maxLength: 40, size: "max" },
  ),
  batchSize: fc.constantFrom(1, 120, 1000),
  deliveryTimeoutMs: fc.constantFrom(1200, 120_000),
  namesCulprits: fc.boolean(),
  hintsAtLeaders: fc.boolean(),
});

test("under any faults, every send settles, and records are written in order, at most once, where their sends say", async () => {
  await fc.assert(
    fc.asyncProperty(
      schedules,
      async ({ fates, steps, batchSize, deliveryTimeoutMs, namesCulprits, hintsAtLeaders }) => {
        const brokers = new ProducerCluster(2, { namesCulprits, maxBatchBytes: 300 });
        if (!hintsAtLeaders) brokers.versions = { Produce: [3, 9] };
        brokers.script(...fates.flat());
        const producer = brokers.producer({
          "batch.size": batchSize,
          "linger.ms": 2,
          "request.timeout.ms": 1000,
          "delivery.timeout.ms": deliveryTimeoutMs,
        });
        const sends = [];
        const send = (partition, prefix = "") => {
          const value = `${prefix}${sends.length}`;
          sends.push(producer.outcomeOf(value, { partition }).then((outcome) => ({ value, prefix, outcome })));
        };
        for (const step of steps) {
          if ("wait" in step) await brokers.clock.advance(step.wait);
          else if ("leader" in step) brokers.elect(step.partition, step.leader);
          else if ("odd" in step) send(step.partition, step.odd);
          else for (let count = 0; count < step.send; count++) send(step.partition);
        }
        const settled = await brokers.clock.until(Promise.all(sends));

        const logs = [0, 1].map((partition) => brokers.values(partition));
        for (const log of logs) {
          const written = log.map(Number);
          expect(written).toEqual([...new Set(written)].sort((a, b) => a - b));
        }
        for (const { value, prefix, outcome } of settled) {
          if (!outcome.code) expect(logs[outcome.partition][Number(outcome.offset)]).toBe(value);
          else if (!prefix)
            expect(["UNKNOWN_SERVER_ERROR", deliveryTimeoutMs < 2000 && "TIMEOUT"]).toContain(outcome.code);
        }
        expect(producer.metrics().bufferedBytes).toBe(0);
        await brokers.clock.until(producer.close());
        await brokers.clock.advance(10);
        expect([brokers.openSockets.length, brokers.clock.pendingTimers]).toEqual([0, 0]);
      },
    ),
    { ...SEEDED, numRuns: 400 },
  );
}, 120_000);
