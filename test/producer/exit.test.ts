import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { onExit } from "../../src/runtime/node/exit.ts";
import { ProducerCluster } from "./producer-cluster.ts";

function exiting(config = {}) {
  const brokers = new ProducerCluster();
  brokers.createTopic("in");
  const listeners = new Set<() => void>();
  brokers.platform.onExit = (listener) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  const producer = brokers.producer(config);
  function exit() {
    for (const listener of listeners) listener();
    return producer.warnings.splice(0).join();
  }
  return { brokers, producer, clock: brokers.clock, listeners, exit };
}

test("an exit says how many records were not sent, and how many may have been written", async () => {
  const { brokers, producer, clock, exit } = exiting();
  void producer.outcomeOf("a");
  expect(exit()).toContain("1 unacknowledged record: 1 not sent, and 0 that");
  await clock.until(producer.flush());
  expect(exit()).toBe("");

  brokers.fateOf = () => "silent";
  for (const value of "bc") void producer.outcomeOf(value);
  await clock.advance(10);
  for (const value of "de") void producer.outcomeOf(value);
  void producer.outcomeOf("f", { topic: "missing" });
  expect(exit()).toContain("5 unacknowledged records: 3 not sent, and 2 that may have been written");
});

test("a producer that is idle or closed does not listen for the exit", async () => {
  const { producer, clock, listeners } = exiting();
  await clock.until(producer.outcomeOf("a"));
  await clock.advance(1);
  expect(listeners.size).toBe(0);
  void producer.outcomeOf("b");
  expect(listeners.size).toBe(1);
  await clock.until(producer.close(0));
  await producer.outcomeOf("late");
  expect(listeners.size).toBe(0);
});

test("an exit or a close in an open transaction counts all its records, acknowledged or not", async () => {
  const { producer, clock, exit } = exiting({ "transactional.id": "billing" });
  await clock.until(producer.initTransactions());
  producer.beginTransaction();
  await clock.until(producer.outcomeOf("committed"));
  await clock.until(producer.commitTransaction());
  producer.beginTransaction();
  expect(exit()).toBe("");

  await clock.until(producer.outcomeOf("a"));
  await clock.advance(10);
  expect(exit()).toContain("drops the open transaction, with 1 record.");
  await clock.until(producer.sendOffsetsToTransaction([{ topic: "in", partition: 0, offset: 1 }], { groupId: "g" }));
  void producer.outcomeOf("b");
  await clock.until(producer.close());
  expect(producer.warnings).toEqual([expect.stringMatching(/close\(\) drops .* 2 records and its offsets/)]);
});

test.each(["commitTransaction", "abortTransaction"])("a close during %s warns of nothing", async (method) => {
  const { producer, clock } = exiting({ "transactional.id": "billing" });
  await clock.until(producer.initTransactions());
  producer.beginTransaction();
  void producer.outcomeOf("a");
  await clock.until(Promise.all([producer[method](), producer.close()]));
  expect(producer.warnings).toEqual([]);
});

test("any number of producers share one listener on the process, and leave none", () => {
  const before = process.listenerCount("exit");
  const cancels = Array.from({ length: 20 }, () => onExit(() => {}));
  expect(process.listenerCount("exit")).toBe(before + 1);
  for (const cancel of cancels) cancel();
  expect(process.listenerCount("exit")).toBe(before);
});

test.each([
  ["process.exit()", 0],
  ['throw new Error("boom")', 1],
])("a real process that ends with %s prints the warning, and keeps its exit code", (ending, exitCode) => {
  const program = `
    import { KafkaProducer } from "${new URL("../../src/index.ts", import.meta.url)}";
    const transport = { connect: () => ({ write() {}, close() {} }) };
    const producer = new KafkaProducer({ "bootstrap.servers": "broker.test:9092", transport });
    for (const value of "abc") producer.send({ topic: "orders", value });
    ${ending};`;
  const args = ["--import", "tsx", "--input-type=module", "--eval", program];
  const { stderr, status } = spawnSync(process.execPath, args, { encoding: "utf8" });
  expect(stderr).toContain("exiting with 3 unacknowledged records: 3 not sent");
  expect(status).toBe(exitCode);
});
