// What the differential test cannot show of share groups: the passing of time, lost connections and new leaders.
import { expect, test } from "vitest";
import { KafkaShareConsumer } from "../../src/index.ts";
import { errorName } from "../../src/protocol/index.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";
import { timedScene } from "./support.ts";

const [ACCEPT, RENEW] = [1, 4];
const groupId = "jobs";
const ORDERS_0 = { topic: "orders", partition: 0 };

async function queue(options = {}) {
  const groupConfigs = { jobs: { "share.auto.offset.reset": "earliest", "share.delivery.count.limit": 2 } };
  const { kafka, clock, wire, ask } = timedScene({ groupConfigs, ...options });
  kafka.write("orders", [{ value: "a" }, { value: "b" }]);
  kafka.moveLeader(ORDERS_0, 1);
  kafka.moveCoordinator(groupId, 1);
  const join = { groupId, memberId: "a", subscribedTopicNames: ["orders"] };
  const { assignment, memberEpoch } = await ask("ShareGroupHeartbeat", join);
  const { topicId } = assignment.topicPartitions[0];
  const session = (memberId: string, brokerId = 1) => {
    const connection = wire(brokerId);
    let shareSessionEpoch = 0;
    const send = async (api: string, fields: object, acknowledgementBatches = []) => {
      const topics = [{ topicId, partitions: [{ acknowledgementBatches }] }];
      const body = { groupId, memberId, shareSessionEpoch: shareSessionEpoch++, topics, ...fields };
      return (await clock.until(connection.send(api, body))).responses[0]?.partitions[0];
    };
    return {
      close: () => connection.close(),
      async fetch(maxWaitMs = 0) {
        const { errorCode = 0, acquiredRecords = [] } = (await send("ShareFetch", { maxWaitMs, maxRecords: 9 })) ?? {};
        if (errorCode) return errorName(errorCode);
        return acquiredRecords.map((each) => `${each.firstOffset}-${each.lastOffset} x${each.deliveryCount}`).join();
      },
      async acknowledge(offset: bigint, type: number) {
        const batches = [{ firstOffset: offset, lastOffset: offset, acknowledgeTypes: [type] }];
        return errorName((await send("ShareAcknowledge", { isRenewAck: type === RENEW }, batches)).errorCode);
      },
    };
  };
  return { kafka, clock, session, heartbeat: () => ask("ShareGroupHeartbeat", { ...join, memberEpoch }) };
}

test("a lock that runs out ends another member's long poll, and at the delivery limit completes its record", async () => {
  const { kafka, clock, session } = await queue();
  const [a, b] = [session("a"), session("b")];
  expect(await a.fetch()).toBe("0-1 x1");
  await clock.advance(10_000);
  expect(await a.acknowledge(1n, RENEW)).toBe("NONE");
  expect([await b.fetch(60_000), clock.now()]).toEqual(["0-0 x2", 30_000]);
  expect([await a.acknowledge(0n, ACCEPT), await a.acknowledge(1n, ACCEPT)]).toEqual(["INVALID_RECORD_STATE", "NONE"]);
  expect(kafka.committed(groupId)).toEqual([{ ...ORDERS_0, offset: 0n }]);
  expect(await b.fetch(40_000)).toBe("");
  expect(kafka.committed(groupId)).toEqual([{ ...ORDERS_0, offset: 2n }]);
  await clock.until(kafka.drained(groupId));
});

test("a write ends a long poll", async () => {
  const { kafka, clock, session } = await queue();
  const a = session("a");
  await a.fetch();
  clock.after(100, () => kafka.write("orders", [{ value: "c" }]));
  expect([await a.fetch(500), clock.now()]).toEqual(["2-2 x1", 100]);
});

test("a session ends with its connection, and releases its records", async () => {
  const { clock, session } = await queue();
  const a = session("a");
  await a.fetch();
  a.close();
  expect([await session("b").fetch(500), clock.now()]).toEqual(["0-1 x2", 0]);
});

test("a new leader has no locks, but knows what was accepted", async () => {
  const { kafka, session } = await queue({ brokers: 2 });
  const a = session("a");
  await a.fetch();
  await a.acknowledge(1n, ACCEPT);
  kafka.moveLeader(ORDERS_0, 2);
  expect([await a.acknowledge(0n, ACCEPT), await a.fetch()]).toEqual([
    "UNKNOWN_TOPIC_OR_PARTITION",
    "NOT_LEADER_OR_FOLLOWER",
  ]);
  expect(await session("a", 2).fetch()).toBe("0-0 x1");
});

test("a leader that has not learned of its successor can be scripted", async () => {
  const { kafka, session } = await queue();
  const a = session("a");
  await a.fetch();
  kafka.fail({ api: "ShareAcknowledge", error: "NOT_LEADER_OR_FOLLOWER", times: 1 });
  expect(await a.acknowledge(0n, ACCEPT)).toBe("NOT_LEADER_OR_FOLLOWER");
  expect(kafka.committed(groupId)).toEqual([{ ...ORDERS_0, offset: 0n }]);
});

test("a share consumer takes the cluster's config as it is", async () => {
  await using kafka = new InMemoryKafka({
    topics: { orders: 1 },
    groupConfigs: { jobs: { "share.auto.offset.reset": "earliest" } },
  });
  await using consumer = new KafkaShareConsumer({
    ...kafka.config,
    "group.id": groupId,
    "value.deserializer": "string",
  });
  kafka.write("orders", [{ value: "a" }]);
  consumer.subscribe(["orders"]);
  for await (const { value } of consumer) {
    expect(value).toBe("a");
    break;
  }
});

test("a group that skipped records is drained only if it was told to skip them", async () => {
  const skipping = async (jobs: object) => {
    const { kafka, clock, session } = await queue({ groupConfigs: { jobs } });
    expect(await session("a").fetch()).toBe("");
    await clock.until(kafka.drained(groupId));
  };
  await expect(skipping({})).rejects.toThrow(/skipped what was written to orders-0 .* groupConfigs: \{ "jobs"/);
  await skipping({ "share.auto.offset.reset": "latest" });
});

test("a silent member is removed, and a closed cluster leaves no timer", async () => {
  const { kafka, clock, session, heartbeat } = await queue();
  await clock.advance(45_000);
  expect(errorName((await heartbeat()).errorCode)).toBe("UNKNOWN_MEMBER_ID");
  await session("a").fetch();
  await kafka.close();
  await clock.advance(0);
  expect(clock.pendingTimers).toBe(0);
});

test.each([
  [{ "share.auto.offset.rest": "earliest" }, /Did you mean "share.auto.offset.reset"/],
  [{ "share.auto.offset.reset": "none" }, /must be latest, earliest/],
  [{ "share.delivery.count.limit": 11 }, /group "jobs".*from 2 to 10/],
])("the group configs %j are refused", (jobs, message) => {
  expect(() => new InMemoryKafka({ groupConfigs: { jobs } })).toThrow(message);
});
