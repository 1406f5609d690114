import fc from "fast-check";
import { expect, test } from "vitest";
import { WRAPPERS, wrappers } from "../../support/faulty-interceptors.ts";
import { SEEDED } from "../../support/properties.ts";
import { inputOf, pipeline, without } from "./pipeline.ts";

const FAILURES = ["throw", "throw before", "refused"];
const EVENTS = [...FAILURES, "evict", "rebalance", "pause", "restart", "seek", ...Array(11).fill("none")];
const [PARTITIONS, RECORDS] = [3, 10];

const fates = (...errors) =>
  fc.array(fc.constantFrom(undefined, undefined, "unheard", "unanswered", ...errors), { maxLength: 6 });
const wrapper = fc.option(fc.constantFrom(...WRAPPERS), { nil: undefined, freq: 2 });
const step = fc.record({
  delayMs: fc.constantFrom(0, 0, 3, 40, 150),
  awaits: fc.boolean(),
  event: fc.constantFrom(...EVENTS),
});
const scenario = fc.record({
  version: fc.constantFrom(1, 2),
  inBatches: fc.boolean(),
  usesFinish: fc.boolean(),
  concurrency: fc.constantFrom(1, 2, Infinity),
  attempts: fc.constantFrom(1, 2),
  strategy: fc.constantFrom("range", "cooperative-sticky"),
  bufferBytes: fc.constantFrom(300, 1_000_000),
  /** The other records arrive meanwhile, so after an abort the batches have other bounds. */
  atFirst: fc.integer({ min: 1, max: RECORDS }),
  unreadable: fc.subarray(["a0", "a5", "b3", "b4", "c9"]),
  onSend: wrapper,
  onProcess: wrapper,
  steps: fc.array(step, { maxLength: 60, size: "max" }),
  faults: fc.record({
    Produce: fates("TRANSACTION_ABORTABLE"),
    TxnOffsetCommit: fates("ILLEGAL_GENERATION"),
    EndTxn: fates("CONCURRENT_TRANSACTIONS"),
  }),
});

async function check(given) {
  const { version, inBatches, usesFinish, concurrency, attempts, atFirst, unreadable, steps } = given;
  const hooks = wrappers(() => broker.sleep(2));
  const interceptors = ["onSend", "onProcess"].flatMap((hook) => (given[hook] ? { [hook]: hooks[given[hook]] } : []));
  const consumerConfig = {
    "max.poll.records": 4,
    "fetch.buffer.max.bytes": given.bufferBytes,
    "partition.assignment.strategy": [given.strategy],
    "heartbeat.interval.ms": 200,
    "auto.commit.interval.ms": 200,
    "value.deserializer": (bytes) => (unreadable.includes(String(bytes)) ? JSON.parse("{") : String(bytes)),
    interceptors,
  };
  const producerConfig = { "request.timeout.ms": 300, "max.block.ms": 500, interceptors };
  const all = pipeline(version, Array(PARTITIONS).fill(atFirst), consumerConfig, producerConfig);
  const { broker, consumer, producer, send, stop } = all;
  const inputs = Array.from({ length: PARTITIONS }, (_, partition) => inputOf(partition, RECORDS));
  const arriving = inputs.map((values) => values.slice(atFirst));
  Object.assign(broker.fates, given.faults);
  await broker.clock.until(producer.initTransactions());

  let restart: AbortController;
  const hasFailed = new Set(unreadable);
  const copy = async (record, context) => {
    const { value, offset } = record;
    const { delayMs = 0, awaits, event } = steps.shift() ?? {};
    if (FAILURES.includes(event)) hasFailed.add(value);
    if (event === "throw before") throw new Error("no");
    if (event === "evict") broker.expel();
    if (event === "rebalance") consumer.enforceRebalance();
    if (event === "restart") restart.abort();
    if (event === "seek" && !inBatches && !context.signal.aborted) return consumer.seek(record, offset);
    if (event === "pause") {
      consumer.pause(consumer.assignment());
      void broker.sleep(120).then(() => stop.signal.aborted || consumer.resume(consumer.assignment()));
    }
    const sent = send(event === "refused" ? "bad" : value);
    if (awaits) await sent;
    if (delayMs > 0) await broker.sleep(delayMs);
    if (event === "throw") throw new Error("no");
  };
  const copyAll = async (records, context) => {
    for (const record of records) {
      await copy(record, context);
      if (usesFinish) context.finish(record);
    }
  };
  const options = { concurrency, retry: { attempts, backoffMs: 20 }, deadLetter: { producer } };
  const runUntilStopped = async () => {
    while (!stop.signal.aborted) {
      restart = new AbortController();
      const withSignal = { ...options, signal: restart.signal };
      const outcome = await (inBatches ? all.runBatches(copyAll, withSignal) : all.run(copy, withSignal));
      // A run that is stopping does not wait for the answer to its commit or its abort.
      if (outcome !== "resolved" && !["TRANSACTION_IN_DOUBT", "TIMEOUT"].includes(outcome.code)) throw outcome;
    }
  };
  const running = runUntilStopped();
  while (arriving.flat().length > 0) {
    await broker.clock.advance(30);
    for (const [partition, values] of arriving.entries()) broker.append(partition, values.splice(0, 3));
  }
  await all.drained(60_000);
  broker.fates.EndTxn = [];
  stop.abort();
  restart.abort();
  await broker.clock.until(running);
  await broker.clock.until(Promise.all([consumer.close(), producer.close()]));

  const letters = broker.output["orders-dlt"];
  expect([all.copies(), letters]).toEqual([without(inputs, ...letters), [...new Set(letters)]]);
  expect(letters.filter((value) => !hasFailed.has(value))).toEqual([]);
  expect(broker.requestsOf("OffsetCommit")).toEqual([]);
}

test("with any handlers, interceptors and faults, each record is copied once and in order, or fails and is one dead letter", {
  timeout: 120_000,
}, async () => {
  const property = fc.asyncProperty(scenario, (given) => check(structuredClone(given)));
  await fc.assert(property, { ...SEEDED, numRuns: 40, endOnFailure: true });
});
