import { batch } from "../../support/batches.ts";
import { EPOCH } from "./reading.ts";
import type { Session } from "./session.ts";

/** With three brokers: requests go to leaders, to followers, to brokers with no replica, and past the coordinator. */
export async function routing(s: Session) {
  const name = s.name("log");
  const assignments = [
    [1, 2],
    [3, 2],
  ].map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds }));
  const created = await s.quietly("CreateTopics", {
    topics: [{ name, numPartitions: -1, replicationFactor: -1, assignments }],
  });
  const topic = { name, topic: name, topicId: created.topics[0].topicId };
  const key = s.name("key");
  const coordinators = [];
  for (const keyType of [0, 1]) {
    const find = () => s.quietly("FindCoordinator", { key, keyType }, 3);
    await s.until(async () => (await find()).errorCode === 0);
    coordinators.push((await find()).nodeId);
  }
  for (const id of [1, 2, 3]) {
    s.talkTo(id);
    await s.metadataSettled();
  }

  const partition = () => s.between(0, 1);
  const epoch = () => s.pick([-1, 0, 1]);
  const toAny = (api: string, body: () => object, compared?) => () => {
    s.talkTo(s.between(1, 3));
    return s.ask(api, body(), undefined, compared);
  };
  const astray = (keyType: number, api: string, body: object) => () => {
    s.talkTo((coordinators[keyType] % 3) + 1);
    return s.ask(api, body);
  };
  // A follower learns the high watermark a little later than the leader.
  const errorsOnly = ({ responses, nodeEndpoints }) => {
    const { errorCode, currentLeader } = responses[0].partitions[0];
    return { errorCode, currentLeader, nodeEndpoints: nodeEndpoints.map(({ nodeId }) => nodeId) };
  };
  const withoutRacks = (response) => ({
    ...response,
    nodeEndpoints: response.nodeEndpoints.map(({ nodeId }) => nodeId),
  });
  const records = batch([{ value: "v", timestamp: EPOCH }]);
  const offsets = [{ ...topic, partitions: [{}] }];
  const member = { groupId: key, memberId: "nobody" };
  await s.wander(150, [
    [
      4,
      toAny(
        "Produce",
        () => ({
          acks: -1,
          timeoutMs: 30_000,
          topicData: [{ ...topic, partitionData: [{ index: partition(), records }] }],
        }),
        withoutRacks,
      ),
    ],
    [
      4,
      toAny(
        "Fetch",
        () => ({ topics: [{ ...topic, partitions: [{ partition: partition(), currentLeaderEpoch: epoch() }] }] }),
        errorsOnly,
      ),
    ],
    [
      3,
      toAny("ListOffsets", () => ({
        replicaId: -1,
        topics: [{ name, partitions: [{ partitionIndex: partition(), currentLeaderEpoch: epoch(), timestamp: -1n }] }],
      })),
    ],
    [
      3,
      toAny("OffsetForLeaderEpoch", () => ({
        replicaId: -1,
        topics: [{ topic: name, partitions: [{ partition: partition(), currentLeaderEpoch: epoch() }] }],
      })),
    ],
    [
      2,
      toAny("DeleteRecords", () => ({
        timeoutMs: 30_000,
        topics: [{ name, partitions: [{ partitionIndex: partition() }] }],
      })),
    ],
    [
      1,
      toAny(
        "Metadata",
        () => ({ topics: [{ name }] }),
        ({ topics }) => topics,
      ),
    ],
    [1, astray(0, "JoinGroup", { ...member, sessionTimeoutMs: 10_000, protocolType: "x", protocols: [{ name: "y" }] })],
    [1, astray(0, "SyncGroup", { ...member, protocolType: "x", protocolName: "y" })],
    [1, astray(0, "Heartbeat", member)],
    [1, astray(0, "ConsumerGroupHeartbeat", { ...member, memberEpoch: 1 })],
    [1, astray(0, "OffsetCommit", { groupId: key, topics: offsets })],
    [1, astray(0, "OffsetDelete", { groupId: key, topics: offsets })],
    [1, astray(0, "DescribeGroups", { groups: [key] })],
    [1, astray(0, "ConsumerGroupDescribe", { groupIds: [key] })],
    [1, astray(0, "DeleteGroups", { groupsNames: [key] })],
    [1, astray(1, "InitProducerId", { transactionalId: key, transactionTimeoutMs: 1000 })],
    [1, astray(1, "AddOffsetsToTxn", { transactionalId: key, groupId: key })],
    [1, astray(1, "EndTxn", { transactionalId: key })],
  ]);
}
