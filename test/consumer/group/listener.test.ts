import { describe, expect, test } from "vitest";
import { batch } from "../../support/batches.ts";
import { numbered } from "../../support/consumers.ts";
import { OrdersCluster, TOPIC } from "../../support/orders-cluster.ts";

/** A member that has polled five of twenty records. */
async function setUp(onPartitionsRevoked, config = {}) {
  const broker = new OrdersCluster([batch(numbered(20))]);
  const consumer = broker.member(
    { "auto.offset.reset": "earliest", "enable.auto.commit": false, "max.poll.records": 5, ...config },
    { onPartitionsRevoked: () => onPartitionsRevoked(consumer, broker) },
  );
  expect(await consumer.next()).toHaveLength(5);
  return { broker, consumer, clock: broker.clock };
}

const REVOKE = {
  close: (consumer) => consumer.close(),
  unsubscribe: (consumer) => consumer.unsubscribe(),
  rebalance(consumer) {
    consumer.pause(consumer.assignment());
    consumer.enforceRebalance();
    return consumer.poll(50);
  },
};

describe.each(Object.keys(REVOKE))("onPartitionsRevoked, called for a %s,", (cause) => {
  test.each(["nothing", "a commit", "a timer"])("can await %s and then close at once", async (awaited) => {
    let isDone = false;
    const { broker, consumer, clock } = await setUp(async (consumer, broker) => {
      if (awaited === "a commit") await consumer.commitSync();
      if (awaited === "a timer") await broker.sleep(10);
      await consumer.close();
      isDone = true;
    });
    await clock.until(REVOKE[cause](consumer), 100);
    await clock.advance(100);

    expect([isDone, broker.group.members.length, broker.openSockets]).toEqual([true, 0, []]);
  });

  test.each(["commitSync", "commitAsync"])("commits only finished records with a bare %s", async (commit) => {
    const { broker, consumer, clock } = await setUp((consumer) => consumer[commit]());
    // The caller's loop throws with these in hand. Only another poll would finish them.
    await consumer.next();
    await clock.until(REVOKE[cause](consumer));

    expect(broker.committed.get(0)).toBe(cause === "rebalance" ? 10n : 5n);
  });
});

test.each(["close", "unsubscribe"])("a close from outside waits for a slow listener that %s called", async (first) => {
  const events = [];
  const { broker, consumer, clock } = await setUp(async (consumer, broker) => {
    await broker.sleep(2000);
    await consumer.commitSync([{ topic: TOPIC, partition: 0, offset: 3 }]);
    events.push("committed");
  });
  void consumer[first]();
  await clock.advance(100);
  await clock.until(consumer.close().then(() => events.push("closed")));

  expect([events, broker.committed.get(0), broker.openSockets]).toEqual([["committed", "closed"], 3n, []]);
});

test.each([
  ["close", false],
  ["close", true],
  ["unsubscribe", false],
  ["unsubscribe", true],
])("%s waits for the listener of a rebalance, which can still commit (and close: %s)", async (method, closes) => {
  const events = [];
  const { broker, consumer, clock } = await setUp(async (consumer, broker) => {
    await broker.sleep(2000);
    await consumer.commitSync();
    events.push("committed");
    if (closes) await consumer.close();
  });
  void REVOKE.rebalance(consumer).catch(() => {});
  await clock.advance(100);
  const left = consumer[method]().then(() => events.push("left"));
  await clock.until(left, 2500);

  expect([events, broker.committed.get(0), broker.group.members.length]).toEqual([["committed", "left"], 5n, 0]);
});

describe("a listener's names", () => {
  const subscribe = (listener) => new OrdersCluster([]).member({}, listener);

  test.each([
    [{ onPartitionAssigned() {} }, "onPartitionsAssigned"],
    [{ onPartitionsAssigned() {}, onPartitionsRevoke() {} }, "onPartitionsRevoked"],
    [Object.create({ onpartitionslost() {} }), "onPartitionsLost"],
    [{ onRevoked() {} }, "onPartitionsRevoked"],
    [{ fromBeginning: true }, "auto.offset.reset"],
  ])("%o is refused, naming %s", (listener, meant) => {
    const refusal = { code: "INVALID_ARGUMENT", message: expect.stringContaining(meant) };
    expect(() => subscribe(listener)).toThrow(expect.objectContaining(refusal));
  });

  test("may include state and helpers of its own", () => {
    expect(subscribe({ count: 0, flush() {}, onPartitionsRevoked() {} }).subscription()).toEqual([TOPIC]);
  });
});
