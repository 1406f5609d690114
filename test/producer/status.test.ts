import { expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { ProducerCluster, TOPIC, warmedUp } from "./producer-cluster.ts";

const CONFIG = { "request.timeout.ms": 5000 };

/** The states that a probe sees in the next `ms`, without repeats. */
async function watch(clock, producer, ms: number, eachTime = () => {}) {
  const states = [];
  for (let passed = 0; passed < ms; passed += 500) {
    eachTime();
    await clock.advance(500);
    const { state } = producer.status();
    if (state !== states.at(-1)) states.push(state);
  }
  return states;
}

function stop(brokers) {
  brokers.accept = () => "refuse";
  for (const socket of brokers.openSockets) socket.hangUp();
}

test("a producer with nothing to send is healthy, even with no broker, until it is closed", async () => {
  const brokers = new ProducerCluster();
  const { clock } = brokers;
  const producer = brokers.producer(CONFIG);
  expect(producer.status()).toEqual({ state: "idle", healthy: true, since: clock.wallTime(), reason: null });
  await clock.until(producer.outcomeOf("a"));
  stop(brokers);
  expect(await watch(clock, producer, 60_000)).toEqual(["running"]);
  await clock.until(producer.close());
  expect(producer.status()).toMatchObject({ state: "closed", healthy: false });
});

test("it is disconnected while its records wait for stopped brokers, and then recovers", async () => {
  const { brokers, producer, clock } = await warmedUp(CONFIG);
  stop(brokers);
  void producer.outcomeOf("a");
  expect(await watch(clock, producer, 4500)).toEqual(["running"]);
  await clock.advance(2000);
  expect(await watch(clock, producer, 20_000)).toEqual(["disconnected"]);
  expect(producer.status().reason).toMatch(/^The brokers have not answered for .*ECONNREFUSED/);
  brokers.accept = () => "accept";
  expect((await watch(clock, producer, 5000)).at(-1)).toBe("running");
});

test("sends that each give up early add up, and the outage is forgotten when they stop", async () => {
  const brokers = new ProducerCluster();
  const producer = brokers.producer({ ...CONFIG, "max.block.ms": 200 });
  stop(brokers);
  const send = () => void producer.outcomeOf("a");
  expect(await watch(brokers.clock, producer, 15_000, send)).toEqual(["idle", "disconnected"]);
  expect(await watch(brokers.clock, producer, 10_000)).toEqual(["disconnected", "idle"]);
});

test("one partition that takes no records stalls it, while the others go on", async () => {
  const { brokers, producer, clock } = await warmedUp(CONFIG, 2);
  brokers.fateOf = ({ partition }) => (partition === 1 ? "NOT_ENOUGH_REPLICAS" : undefined);
  const send = () => [0, 1].map((partition) => producer.outcomeOf("a", { partition }));
  expect(await watch(clock, producer, 15_000, send)).toEqual(["running", "stalled"]);
  expect(producer.status().reason).toMatch(/^No record for orders-1 has been acknowledged for .*NOT_ENOUGH_REPLICAS/);
  brokers.script();
  expect((await watch(clock, producer, 3000, send)).at(-1)).toBe("running");
});

test("a missing topic stalls it, and a long linger does not", async () => {
  const { producer, clock } = await warmedUp({ ...CONFIG, "linger.ms": 20_000 });
  expect(await watch(clock, producer, 50_000, () => void producer.outcomeOf("a"))).toEqual(["running"]);
  void producer.outcomeOf("a", { topic: "missing" });
  expect(await watch(clock, producer, 10_000)).toEqual(["running", "stalled"]);
  expect(producer.status().reason).toMatch(/topic "missing".*UNKNOWN_TOPIC_OR_PARTITION/);
});

test("a silent transaction coordinator disconnects it, and fencing fails it", async () => {
  const brokers = new ProducerCluster();
  const { clock } = brokers;
  const producer = brokers.producer({ ...CONFIG, "transactional.id": "t" });
  await clock.until(producer.initTransactions());
  producer.beginTransaction();
  await clock.until(producer.send({ topic: TOPIC, value: "a" }));
  brokers.handlers.EndTxn = () => ({ errorCode: errorCodes.COORDINATOR_NOT_AVAILABLE });
  const commit = producer.commitTransaction().catch((error) => error);
  expect(await watch(clock, producer, 10_000)).toEqual(["running", "disconnected"]);
  expect(producer.status().reason).toContain("The transaction coordinator has not answered");
  brokers.handlers.EndTxn = () => ({ errorCode: errorCodes.PRODUCER_FENCED });
  const { message } = await clock.until(commit);
  expect(producer.status()).toMatchObject({ state: "failed", healthy: false, reason: message });
});
