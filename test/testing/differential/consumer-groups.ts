import { adminSteps, fetchOffsets, offsetsToCommit } from "./offsets.ts";
import type { Session } from "./session.ts";

export async function assignAtOnce(s: Session, groupId: string) {
  if (s.isReal) {
    // Kafka would otherwise compute assignments in the background, and at most once a second.
    const configs = [
      { name: "consumer.assignment.interval.ms", value: "0" },
      { name: "consumer.assignor.offload.enable", value: "false" },
    ];
    await s.quietly("IncrementalAlterConfigs", { resources: [{ resourceType: 32, resourceName: groupId, configs }] });
    await s.metadataSettled();
  }
}

export const count = (assignment) => assignment?.topicPartitions.flatMap(({ partitions }) => partitions).length;

/**
 * Two members of a KIP-848 group, one of which may be static, that are slow to let go and sometimes wrong about their
 * epochs. The assignors may choose different partitions, so only their numbers are compared.
 */
export async function consumerGroups(s: Session) {
  const topic = await s.createTopic("read", 4);
  const groupId = s.name("group");
  await s.coordinatorsReady([groupId]);
  await assignAtOnce(s, groupId);
  const members = [null, s.pick([null, "instance"])].map((instanceId, at) => ({
    memberId: `member-${at}`,
    instanceId,
    epoch: 0,
    owned: [],
    assigned: [],
  }));
  const full = { rebalanceTimeoutMs: 600_000, subscribedTopicNames: [topic.name] };
  const epochOf = ({ epoch }) => s.mostly(epoch, Math.max(1, epoch - 1), epoch + 1);

  const send = async (member, fields: object) => {
    const body = { groupId, memberId: member.memberId, instanceId: member.instanceId, ...fields };
    const version = body.subscribedTopicRegex ? 1 : s.version("ConsumerGroupHeartbeat");
    const response = await s.quietly("ConsumerGroupHeartbeat", body, version);
    s.record(
      "ConsumerGroupHeartbeat",
      version,
      { ...body, topicPartitions: body.topicPartitions && count(body) },
      { ...response, assignment: count(response.assignment) },
    );
    return response;
  };
  const heartbeat = async () => {
    const member = s.pick(members);
    if (s.chance(0.7)) member.owned = member.assigned;
    const fields =
      member.epoch === 0
        ? { ...full, memberEpoch: 0, topicPartitions: [] }
        : { ...(s.chance(0.2) && full), memberEpoch: epochOf(member), topicPartitions: s.mostly(member.owned, null) };
    const { errorCode, memberEpoch, assignment } = await send(member, fields);
    if (errorCode === 0)
      Object.assign(member, { epoch: memberEpoch, assigned: assignment?.topicPartitions ?? member.assigned });
  };
  const leave = async () => {
    const member = s.pick(members);
    await send(member, { memberEpoch: member.instanceId ? s.pick([-1, -2]) : -1 });
    Object.assign(member, { memberId: `${member.memberId}+`, epoch: 0, owned: [], assigned: [] });
  };
  const badHeartbeat = () => {
    const flaws = [
      { groupId: "" },
      { rebalanceTimeoutMs: -1 },
      { topicPartitions: null },
      { subscribedTopicNames: null },
      { memberEpoch: -3 },
      { memberEpoch: -2 },
      { memberEpoch: 5 },
      { serverAssignor: "other" },
      { rackId: "" },
    ];
    const ofAnExistingGroup = [
      { subscribedTopicRegex: "(" },
      ...(members[1].instanceId && members[1].epoch > 0
        ? [{ instanceId: "instance" }, { instanceId: "instance", memberEpoch: 1 }]
        : []),
    ];
    const flaw = s.pick(members.some(({ epoch }) => epoch > 0) ? [...flaws, ...ofAnExistingGroup] : flaws);
    return send({ memberId: "nobody", instanceId: null }, { ...full, memberEpoch: 0, topicPartitions: [], ...flaw });
  };
  const commit = async () => {
    const member = s.pick(members);
    const partition = member.assigned[0]?.partitions[0];
    if (partition === undefined) return;
    const version = s.version("OffsetCommit", 8);
    const body = {
      groupId,
      memberId: member.memberId,
      generationIdOrMemberEpoch: s.pick([member.epoch, member.epoch + 1, member.epoch - 1]),
    };
    const { topics } = await s.quietly(
      "OffsetCommit",
      { ...body, topics: offsetsToCommit(s, topic, partition) },
      version,
    );
    s.record("OffsetCommit", version, body, { errorCode: topics[0].partitions[0].errorCode });
  };
  const fetchAsMember = () => {
    const member = s.pick(members);
    return fetchOffsets(s, groupId, s.missingTopic, { memberId: member.memberId, memberEpoch: epochOf(member) }, false);
  };
  const describe = () =>
    s.ask(
      "ConsumerGroupDescribe",
      { groupIds: [s.mostly(groupId, "")], includeAuthorizedOperations: s.chance(0.5) },
      undefined,
      ({ groups }) =>
        groups.map((group) => ({
          ...group,
          members: group.members.map((member) => ({
            ...member,
            assignment: count(member.assignment),
            targetAssignment: count(member.targetAssignment),
          })),
        })),
    );
  // Which partitions have offsets differs, so the steps that read them are left out.
  const [commitAsAdmin, , ...admin] = adminSteps(s, groupId, [topic]);
  await s.wander(100, [
    [14, heartbeat],
    [2, leave],
    [2, badHeartbeat],
    [4, commit],
    [1, fetchAsMember],
    [4, describe],
    commitAsAdmin,
    ...admin,
  ]);
}
