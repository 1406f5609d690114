import { batch } from "../../support/batches.ts";
import { count } from "./consumer-groups.ts";
import { adminSteps } from "./offsets.ts";
import { EPOCH } from "./reading.ts";
import type { Session } from "./session.ts";

const [GAP, ACCEPT, RELEASE, REJECT, RENEW] = [0, 1, 2, 3, 4];

/** Kafka cuts acquired offsets into ranges by its own bookkeeping, so they are compared one by one. */
function acquiredIn({ acquiredRecords = [] }) {
  return acquiredRecords.flatMap(({ firstOffset, lastOffset, deliveryCount }) =>
    Array.from({ length: Number(lastOffset - firstOffset) + 1 }, (_, at) => ({
      offset: firstOffset + BigInt(at),
      deliveryCount,
    })),
  );
}

/** Kafka may list a partition that has nothing new. */
function fetched({ responses, ...response }) {
  const partitions = responses
    .flatMap(({ partitions }) => partitions)
    .map((each) => ({ ...each, acquiredRecords: acquiredIn(each) }))
    .filter((each) => each.errorCode || each.acknowledgeErrorCode || each.acquiredRecords.length > 0);
  return { ...response, partitions };
}

/**
 * Two members of a share group on one partition, who fetch in both modes, acknowledge in every way, and are sometimes
 * wrong about their offsets and epochs. Then an admin client works on the empty group.
 */
export async function shareGroups(s: Session) {
  const topic = await s.createTopic("jobs", 1);
  const groupId = s.name("group");
  const transactionalId = s.name("writer");
  await s.coordinatorsReady([groupId, transactionalId]);
  const settings = {
    "share.auto.offset.reset": s.mostly("earliest", "latest"),
    "share.delivery.count.limit": s.pick([2, 3, 5]),
    "share.isolation.level": s.pick(["read_committed", "read_uncommitted"]),
    "share.partition.max.record.locks": 100,
    "share.record.lock.duration.ms": 60_000,
    "share.renew.acknowledge.enable": s.mostly(true, false),
    "share.heartbeat.interval.ms": 5000,
    ...(s.isReal && { "share.assignment.interval.ms": 0 }),
  };
  const configure = (entries) => ({
    resources: [
      { resourceType: 32, resourceName: groupId, configs: entries.map(([name, v]) => ({ name, value: String(v) })) },
    ],
  });
  const bad = [
    ["share.auto.offset.reset", "none"],
    ["share.delivery.count.limit", 11],
    ["share.record.lock.duration.ms", 60_001],
    ["share.isolation.level", "committed"],
  ];
  await s.ask("IncrementalAlterConfigs", configure([s.pick(bad)]));
  await s.quietly("IncrementalAlterConfigs", configure(Object.entries(settings)));
  await s.metadataSettled();

  const newRecords = () => s.some(s.mostly(6, 70), () => ({ value: "v", timestamp: EPOCH }));
  const produce = (records, more = {}) => {
    const topicData = [{ ...topic, partitionData: [{ index: 0, records }] }];
    return s.ask("Produce", { acks: -1, timeoutMs: 30_000, topicData, ...more }, 12);
  };
  const write = () => produce(batch(newRecords()));
  const transact = async () => {
    const body = { transactionalId, transactionTimeoutMs: 60_000 };
    const { producerId, producerEpoch } = await s.ask("InitProducerId", body);
    const transaction = { producerId, producerEpoch, baseSequence: 0 };
    await produce(batch(newRecords(), { transaction }), { transactionalId });
    await s.ask("EndTxn", { transactionalId, producerId, producerEpoch, committed: s.chance(0.5) }, 5);
    await s.markersWritten(transactionalId);
  };
  await write();

  // Kafka raises the epoch again when a partition's state is ready, so epochs are not compared.
  const heartbeat = (member, fields) =>
    s.ask("ShareGroupHeartbeat", { groupId, memberId: member.memberId, ...fields }, 1, (response) => ({
      ...response,
      memberEpoch: Math.sign(response.memberEpoch),
      assignment: count(response.assignment),
    }));
  const join = { memberEpoch: 0, subscribedTopicNames: [topic.name] };
  const members = ["a", "b"].map((memberId) => ({ memberId, sessionEpoch: 0, held: [] }));
  await heartbeat(members[0], { memberEpoch: 1 });
  for (const member of members) {
    const body = { groupId, memberId: member.memberId, ...join };
    await s.until(async () => count((await s.quietly("ShareGroupHeartbeat", body)).assignment));
    await heartbeat(member, join);
  }
  const badHeartbeat = () =>
    heartbeat(
      s.pick([...members, { memberId: "nobody" }]),
      s.pick([
        { memberEpoch: 99 },
        { memberEpoch: -2 },
        { memberEpoch: 0 },
        { ...join, rackId: "" },
        { ...join, memberId: "" },
        { ...join, groupId: "" },
      ]),
    );

  const acknowledgements = (member, mayRenew: boolean) => {
    const from = s.between(0, member.held.length - 1);
    const offsets = member.held.splice(s.mostly(0, from), s.pick([1, 3, 100]));
    const typeOf = () => s.pick([ACCEPT, ACCEPT, RELEASE, RELEASE, RELEASE, REJECT, GAP, mayRenew ? RENEW : RELEASE]);
    const batches = [];
    for (const offset of offsets) {
      if (batches.at(-1)?.lastOffset === offset - 1n) batches.at(-1).lastOffset++;
      else batches.push({ firstOffset: offset, lastOffset: offset });
    }
    for (const each of batches) {
      const length = s.chance(0.5) ? 1 : Number(each.lastOffset - each.firstOffset) + 1;
      each.acknowledgeTypes = Array.from({ length }, typeOf);
    }
    if (s.chance(0.9)) return batches;
    const offset = BigInt(s.between(0, 20));
    const flaws = [{}, { lastOffset: offset - 1n }, { acknowledgeTypes: [] }, { acknowledgeTypes: [5] }];
    return [{ firstOffset: offset, lastOffset: offset, acknowledgeTypes: [ACCEPT], ...s.pick(flaws) }];
  };
  const inSession = async (api: string, member, version: number, fields, acknowledgementBatches, compared?) => {
    const shareSessionEpoch = fields.shareSessionEpoch ?? (s.chance(0.95) ? member.sessionEpoch : 77_777);
    const topics = [{ topicId: topic.topicId, partitions: [{ partitionIndex: 0, acknowledgementBatches }] }];
    const body = { groupId, memberId: member.memberId, shareSessionEpoch, topics, ...fields };
    const response = await s.ask(api, body, version, compared);
    if (response.errorCode === 0) member.sessionEpoch = shareSessionEpoch + 1;
    return response;
  };
  const fetch = async (member = s.pick(members), mayAcknowledge = true) => {
    const version = s.version("ShareFetch");
    const limits = {
      maxWaitMs: 20,
      minBytes: 1,
      maxBytes: 1 << 20,
      maxRecords: s.pick([1, 4, 30, 500]),
      batchSize: s.pick([1, 5, 500]),
      shareAcquireMode: version >= 2 ? s.pick([0, 1]) : 0,
    };
    const batches = mayAcknowledge && s.chance(0.3) ? acknowledgements(member, false) : [];
    // Kafka fetches while it is still storing the acknowledgements, so what that request acquires is a race.
    const fields = batches.length > 0 ? { ...limits, maxRecords: 0 } : limits;
    const { responses } = await inSession("ShareFetch", member, version, fields, batches, fetched);
    const acquired = acquiredIn(responses[0]?.partitions[0] ?? {}).map(({ offset }) => offset);
    member.held = [...new Set([...member.held, ...acquired])].sort((a, b) => Number(a - b));
  };
  const acknowledge = (member = s.pick(members), fields = {}) => {
    const version = s.version("ShareAcknowledge");
    const isRenewAck = version >= 2 && s.chance(0.5);
    const batches = acknowledgements(member, s.mostly(isRenewAck, true));
    return inSession("ShareAcknowledge", member, version, { isRenewAck, ...fields }, batches);
  };
  const describeOffsets = () => {
    const topics = s.pick([null, [{ topicName: s.mostly(topic, s.missingTopic).name, partitions: [0] }]]);
    return s.ask("DescribeShareGroupOffsets", { groups: [{ groupId, topics }] });
  };
  const describe = () =>
    s.ask("ShareGroupDescribe", { groupIds: [s.mostly(groupId, "")], includeAuthorizedOperations: true }, 1, (all) =>
      all.groups.map(({ groupEpoch, assignmentEpoch, members, ...group }) => ({
        ...group,
        members: members.map(({ memberEpoch, ...member }) => member),
      })),
    );
  const alterOffsets = () => {
    const partitions = [{ partitionIndex: s.mostly(0, 9), startOffset: BigInt(s.between(0, 1)) }];
    const topics = [{ topicName: s.mostly(topic, s.missingTopic).name, partitions }];
    return s.ask("AlterShareGroupOffsets", { groupId, topics });
  };
  const deleteOffsets = () =>
    s.ask("DeleteShareGroupOffsets", { groupId, topics: [{ topicName: s.mostly(topic, s.missingTopic).name }] });
  const asAnotherKindOfGroup = () =>
    s.chance(0.5)
      ? s.ask("ConsumerGroupDescribe", { groupIds: [groupId] })
      : s.ask("ConsumerGroupHeartbeat", {
          groupId,
          memberId: "m",
          ...join,
          rebalanceTimeoutMs: 1,
          topicPartitions: [],
        });

  // The first fetch of a partition may find its state still loading.
  const first = { groupId, memberId: "a", maxWaitMs: 30_000, maxRecords: 1, batchSize: 1, minBytes: 1 };
  const topics = [{ topicId: topic.topicId, partitions: [{ partitionIndex: 0 }] }];
  const isLatest = settings["share.auto.offset.reset"] === "latest";
  await s.ask("ShareFetch", { ...first, ...(isLatest && { maxWaitMs: 500 }), topics }, 2, fetched);
  Object.assign(members[0], { sessionEpoch: 1, held: isLatest ? [] : [0n] });

  const admin = adminSteps(s, groupId, [topic]);
  await s.wander(120, [
    [4, write],
    [1, transact],
    [14, () => fetch()],
    [14, () => acknowledge()],
    [1, badHeartbeat],
    [1, describe],
    [1, () => s.pick([alterOffsets, deleteOffsets, asAnotherKindOfGroup])()],
    [2, () => s.pick(admin)[1]()],
  ]);
  for (const member of members) {
    await acknowledge(member, { shareSessionEpoch: -1 });
    await heartbeat(member, { memberEpoch: -1 });
  }
  await alterOffsets();
  await s.wander(8, [
    [2, alterOffsets],
    [1, deleteOffsets],
    [3, describeOffsets],
    [1, describe],
  ]);
  await s.ask("DeleteGroups", { groupsNames: [groupId] });
  await describe();
}
