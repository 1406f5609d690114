import { expect, test } from "vitest";
import { logOf, OrdersCluster, valuesFrom } from "../../support/orders-cluster.ts";

test.each([1000, 30_000])(
  "a static cooperative member keeps its partitions over a gap in generations, after %i ms",
  async (ms) => {
    const broker = new OrdersCluster(logOf(3, ["v"]));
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
    // Each KIP-848 member that joins raises the generation. The in-memory Kafka has no mixed groups.
    const gap = 3;
    broker.hook("JoinGroup", async (_, usual) => {
      const answer = await usual();
      return { ...answer, generationId: answer.generationId + gap };
    });
    for (const api of ["SyncGroup", "Heartbeat"])
      broker.hook(api, ({ body, ...request }, usual) =>
        usual({ ...request, body: { ...body, generationId: body.generationId - gap } }),
      );
    consumer.enforceRebalance();
    await broker.clock.advance(2000);

    expect([consumer.groupMetadata().generationId, lost, values.length]).toEqual([5, [], 3]);
  },
);

test("a pattern never creates a topic, though another member still names one that was deleted", async () => {
  const broker = new OrdersCluster([], []);
  const leader = broker.member({ "metadata.max.age.ms": 1000 }, {}, /^ord/);
  valuesFrom(leader);
  await broker.clock.advance(100);
  valuesFrom(broker.member({}, {}, /^ord/));
  await broker.until(() => broker.group.generation === 2 && broker.group.state === "Stable");
  broker.deleteTopic();
  await broker.clock.advance(10_000);

  const named = broker.requestsOf("Metadata").filter(({ body }) => body.topics?.length > 0);
  expect(new Set(named.map(({ body }) => body.allowAutoTopicCreation))).toEqual(new Set([false]));
  expect(leader.assignment()).toEqual([]);
});

test("a topic that is subscribed to by name is still created", async () => {
  const broker = new OrdersCluster([]);
  broker.deleteTopic();
  await broker.member().next(1000);

  expect(broker.requestsOf("Metadata").some(({ body }) => body.topics?.length && body.allowAutoTopicCreation)).toBe(
    true,
  );
});

test.each(["throws", "rejects"])("a logger that %s is ignored", async (kind) => {
  const broker = new OrdersCluster(logOf(1, ["a"]));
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
  broker.expel(consumer.groupMetadata().memberId);
  await broker.clock.advance(5000);
  broker.append(0, ["b"]);
  await broker.clock.advance(1000);

  expect([values, broker.group.members.length]).toEqual([["a", "b"], 1]);
  expect([...levels]).toEqual(expect.arrayContaining(["info", "warn"]));
});
