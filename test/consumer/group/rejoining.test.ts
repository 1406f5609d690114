import { expect, test } from "vitest";
import { ScriptedGroup, valuesFrom } from "../../support/scripted-group.ts";
import { logOf } from "../../support/scripted-log.ts";

test.each([1000, 30_000])(
  "a static cooperative member keeps its partitions over a gap in generations, after %i ms",
  async (ms) => {
    const broker = new ScriptedGroup(logOf(3, ["v"]));
    const lost = [];
    const config = {
      "group.instance.id": "one",
      "partition.assignment.strategy": "cooperative-sticky",
      "auto.offset.reset": "earliest",
      "enable.auto.commit": false,
      "max.poll.interval.ms": 10_000,
    };
    const consumer = broker.member(config, { onPartitionsLost: (partitions) => lost.push(...partitions) });
    const values = valuesFrom(consumer);
    await broker.clock.advance(ms);
    // Each KIP-848 member that joins raises it.
    broker.coordinator.generation += 3;
    consumer.enforceRebalance();
    await broker.clock.advance(2000);

    expect([consumer.groupMetadata().generationId, lost, values.length]).toEqual([5, [], 3]);
  },
);

test("a pattern never creates a topic, though another member still names one that was deleted", async () => {
  const broker = new ScriptedGroup([], []);
  const leader = broker.member({ "metadata.max.age.ms": 1000 }, {}, /^ord/);
  valuesFrom(leader);
  await broker.clock.advance(100);
  valuesFrom(broker.member({}, {}, /^ord/));
  await broker.until(() => broker.coordinator.generation === 2 && broker.coordinator.isStable);
  broker.topicId = undefined;
  await broker.clock.advance(10_000);

  const named = broker.requestsOf("Metadata").filter(({ body }) => body.topics?.length > 0);
  expect(new Set(named.map(({ body }) => body.allowAutoTopicCreation))).toEqual(new Set([false]));
  expect(leader.assignment()).toEqual([]);
});

test("a topic that is subscribed to by name is still created", async () => {
  const broker = new ScriptedGroup([]);
  broker.topicId = undefined;
  await broker.member().next(1000);

  expect(broker.requestsOf("Metadata").some(({ body }) => body.topics?.length && body.allowAutoTopicCreation)).toBe(
    true,
  );
});

test.each(["throws", "rejects"])("a logger that %s is ignored", async (kind) => {
  const broker = new ScriptedGroup(logOf(1, ["a"]));
  const levels = new Set();
  const failing = (level) => () => {
    levels.add(level);
    if (kind === "throws") throw new Error("log full");
    return Promise.reject(new Error("log full"));
  };
  const logger = Object.fromEntries(["debug", "info", "warn", "error"].map((level) => [level, failing(level)]));
  const consumer = broker.member({ logger, "auto.offset.reset": "earliest" });
  const values = valuesFrom(consumer);
  await broker.clock.advance(6000);
  broker.coordinator.expel(consumer.groupMetadata().memberId);
  await broker.clock.advance(5000);
  broker.append(0, ["b"]);
  await broker.clock.advance(1000);

  expect([values, broker.coordinator.members.size]).toEqual([["a", "b"], 1]);
  expect([...levels]).toEqual(expect.arrayContaining(["info", "warn"]));
});
