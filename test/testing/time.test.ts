// What the differential test cannot show: the passing of time, and several brokers.
import { describe, expect, test } from "vitest";
import { errorName } from "../../src/protocol/index.ts";
import { HangUp } from "../../src/testing/apis/handler.ts";
import { batch } from "../support/batches.ts";
import { timedScene } from "./support.ts";

const ORDERS_0 = { topic: "orders", partition: 0 };
const groupId = "billing";
const errorOf = ({ errorCode }) => errorName(errorCode);
const fetchOf = (fields = {}, partition = {}) => ({
  maxWaitMs: 500,
  minBytes: 1,
  topics: [{ topic: "orders", partitions: [{ partitionMaxBytes: 1000, ...partition }] }],
  ...fields,
});
const produceOf = (records, fields = {}) => ({
  acks: -1,
  topicData: [{ name: "orders", partitionData: [{ records }] }],
  ...fields,
});

describe("a long poll", () => {
  test("ends at its time, or as soon as it has its bytes", async () => {
    const { kafka, clock, ask } = timedScene();
    await ask("Fetch", fetchOf(), 12);
    expect(clock.now()).toBe(500);
    for (const delayMs of [100, 200]) clock.after(delayMs, () => kafka.write("orders", [{ value: "a" }]));
    const { responses } = await ask("Fetch", fetchOf({ minBytes: 100 }), 12);
    expect([clock.now(), responses[0].partitions[0].highWatermark]).toEqual([700, 2n]);
  });

  test("ends when the leader moves, and names the new one", async () => {
    const { kafka, clock, ask } = timedScene({ brokers: 2 });
    const [{ topicId }] = (await ask("Metadata", { topics: null })).topics;
    clock.after(100, () => kafka.moveLeader(ORDERS_0, 2));
    const { responses, nodeEndpoints } = await ask(
      "Fetch",
      fetchOf({ topics: [{ topicId, partitions: [{ currentLeaderEpoch: 0 }] }] }),
    );
    expect([clock.now(), errorOf(responses[0].partitions[0])]).toEqual([100, "FENCED_LEADER_EPOCH"]);
    expect([responses[0].partitions[0].currentLeader, nodeEndpoints[0].nodeId]).toEqual([
      { leaderId: 2, leaderEpoch: 1 },
      2,
    ]);
  });
});

test("each leader epoch ends where the next begins", async () => {
  const { kafka, ask } = timedScene({ brokers: 2 });
  for (const [leader, count] of [
    [1, 2],
    [2, 0],
    [1, 3],
    [2, 1],
    [1, 0],
  ]) {
    kafka.moveLeader(ORDERS_0, leader);
    kafka.write("orders", Array(count).fill({ value: "a" }));
  }
  const partitions = [0, 1, 2, 3, 4, 5].map((leaderEpoch) => ({ leaderEpoch }));
  const { topics } = await ask("OffsetForLeaderEpoch", { topics: [{ topic: "orders", partitions }] });
  expect(topics[0].partitions.map(({ leaderEpoch, endOffset }) => `${leaderEpoch} ${endOffset}`)).toEqual([
    "0 2",
    "0 2",
    "2 5",
    "3 6",
    "4 6",
    "-1 -1",
  ]);
});

test("stopped brokers leave the in-sync replicas, and a partition with none has no leader", async () => {
  const topics = { orders: { configs: { "min.insync.replicas": 2 } }, single: { replicationFactor: 1 } };
  const { kafka, ask } = timedScene({ brokers: 2, topics });
  const write = async (acks: number) =>
    errorOf(
      (await ask("Produce", produceOf(batch([{ timestamp: 1 }]), { acks }), 12)).responses[0].partitionResponses[0],
    );
  kafka.stopBroker(2);
  expect([await write(-1), await write(1)]).toEqual(["NOT_ENOUGH_REPLICAS", "NONE"]);
  expect(await ask("Metadata", { topics: null })).toMatchObject({
    brokers: [{ nodeId: 1 }],
    topics: [
      { partitions: [{ leaderId: 1, isrNodes: [1], offlineReplicas: [2] }] },
      { partitions: [{ errorCode: 5, leaderId: -1 }] },
    ],
  });
  kafka.startBroker(2);
  expect(await write(-1)).toBe("NONE");
});

test("a transaction is aborted at its timeout, and its producer is fenced", async () => {
  const { kafka, clock, ask, values } = timedScene();
  await ask("FindCoordinator", { keyType: 1, coordinatorKeys: ["one"] });
  const producer = {
    transactionalId: "one",
    ...(await ask("InitProducerId", { transactionalId: "one", transactionTimeoutMs: 1000 })),
  };
  await ask(
    "Produce",
    produceOf(batch([{ value: "late", timestamp: 1 }], { transaction: { ...producer, baseSequence: 0 } }), producer),
    12,
  );
  kafka.write("orders", [{ value: "behind" }]);
  await clock.advance(999);
  expect(values()).toEqual([]);
  await clock.advance(1);
  expect(values()).toEqual(["behind"]);
  expect(errorOf(await ask("EndTxn", { ...producer, committed: true }, 4))).toBe("PRODUCER_FENCED");
});

test.each([
  [1, "PRODUCER_FENCED"],
  [2, "NONE"],
])("after a timeout in version %i, a producer that asks for a new epoch gets %s", async (transactionVersion, error) => {
  const { clock, ask } = timedScene({ transactionVersion });
  await ask("FindCoordinator", { keyType: 1, coordinatorKeys: ["one"] });
  const init = { transactionalId: "one", transactionTimeoutMs: 1000 };
  const producer = { ...init, ...(await ask("InitProducerId", init)) };
  await ask("AddOffsetsToTxn", { ...producer, groupId });
  await clock.advance(1000);
  expect(errorOf(await ask("InitProducerId", producer))).toBe(error);
});

test("a producer whose epochs are used up gets a new id, also when it asks again", () => {
  const { transactions } = timedScene().kafka.server.model;
  let producer = { transactionalId: "one", ...transactions.init("one", 1000, undefined) };
  while (producer.producerEpoch < 32_766) producer = { ...producer, ...transactions.endVersion2(producer, false) };
  const next = { producerId: producer.producerId + 1n, producerEpoch: 0 };
  expect([transactions.endVersion2(producer, false), transactions.endVersion2(producer, false)]).toEqual([next, next]);
});

describe("a classic group", () => {
  const join = {
    groupId,
    sessionTimeoutMs: 10_000,
    rebalanceTimeoutMs: 3000,
    protocolType: "x",
    protocols: [{ name: "y" }],
  };

  async function stable(options = {}) {
    const made = timedScene(options);
    made.kafka.moveCoordinator(groupId, 1);
    const member = { groupId, ...(await made.ask("JoinGroup", join, 3)) };
    await made.ask("SyncGroup", member, 3);
    const state = async () => (await made.ask("DescribeGroups", { groups: [groupId] })).groups[0].groupState;
    return { ...made, member, state };
  }

  test("drops a member a session after its last heartbeat", async () => {
    const { clock, ask, member, state } = await stable();
    await clock.advance(9000);
    await ask("Heartbeat", member);
    await clock.advance(9999);
    expect(await state()).toBe("Stable");
    await clock.advance(1);
    expect([await state(), errorOf(await ask("Heartbeat", member))]).toEqual(["Empty", "UNKNOWN_MEMBER_ID"]);
  });

  test("goes on without a member that does not join, or a leader that does not sync", async () => {
    const { clock, ask, state } = await stable();
    const { members, generationId } = await ask("JoinGroup", join, 3);
    expect([clock.now(), members.length, generationId]).toEqual([3000, 1, 2]);
    await clock.advance(3000);
    expect(await state()).toBe("Empty");
  });

  test("waits for more members if it has an initial delay", async () => {
    const { clock } = await stable({ brokerConfigs: { "group.initial.rebalance.delay.ms": 2000 } });
    expect(clock.now()).toBe(2000);
  });

  test("refuses a member past its size", async () => {
    const { ask } = await stable({ brokerConfigs: { "group.max.size": 1 } });
    expect(errorOf(await ask("JoinGroup", join))).toBe("GROUP_MAX_SIZE_REACHED");
  });

  test("gives up a parked join when its coordinator moves", async () => {
    const { kafka, clock, ask } = await stable({ brokers: 2 });
    clock.after(100, () => kafka.moveCoordinator(groupId, 2));
    expect([errorOf(await ask("JoinGroup", join, 3)), clock.now()]).toEqual(["NOT_COORDINATOR", 100]);
  });

  test("keeps its members while it has no coordinator", async () => {
    const { kafka, clock, wire, member } = await stable();
    kafka.stopBroker(1);
    await clock.advance(60_000);
    kafka.startBroker(1);
    expect(errorOf(await clock.until(wire().send("Heartbeat", member)))).toBe("NONE");
  });
});

test("a KIP-848 group drops a member that does not let go in time, and one that falls silent", async () => {
  const { kafka, clock, ask } = timedScene({ topics: { orders: 2 } });
  kafka.moveCoordinator(groupId, 1);
  const beat = (memberId: string, fields) => ask("ConsumerGroupHeartbeat", { groupId, memberId, ...fields });
  const joining = { rebalanceTimeoutMs: 3000, subscribedTopicRegex: "ord.*", topicPartitions: [] };
  const members = async () =>
    (await ask("ConsumerGroupDescribe", { groupIds: [groupId] })).groups[0].members.map(({ memberId }) => memberId);
  const { memberEpoch, assignment } = await beat("slow", joining);
  await beat("silent", joining);
  expect((await beat("slow", { memberEpoch, ...assignment })).assignment.topicPartitions[0].partitions).toHaveLength(1);
  await clock.advance(3000);
  expect(await members()).toEqual(["silent"]);
  await clock.advance(42_000);
  expect(await members()).toEqual([]);
});

test("a seed decides every id, and a hook can answer any request", async () => {
  const metadataOf = (seed: number) => timedScene({}, seed).ask("Metadata", { topics: null });
  expect(await metadataOf(1)).toEqual(await metadataOf(1));
  expect(await metadataOf(1)).not.toEqual(await metadataOf(2));

  const { kafka, ask } = timedScene();
  kafka.server.hook = async (request, serve) => {
    if (request.api.name === "Heartbeat") throw new HangUp();
    return { ...(await serve(request)), throttleTimeMs: 7 };
  };
  expect(await ask("Metadata", { topics: null })).toMatchObject({ throttleTimeMs: 7, topics: [{ name: "orders" }] });
  expect(await ask("Heartbeat", {})).toBe("disconnected");
});
