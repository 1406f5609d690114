import type { Session } from "./session.ts";

export function offsetsToCommit(s: Session, topic, partitionIndex = s.mostly(s.between(0, 1), 9), maxNote = 4097) {
  const committedMetadata = s.mostly("note", null, "x".repeat(maxNote));
  const partitions = [
    {
      partitionIndex,
      committedOffset: BigInt(s.between(0, 99)),
      committedLeaderEpoch: s.between(-1, 0),
      committedMetadata,
    },
  ];
  return [{ ...s.mostly(topic, topic, s.missingTopic), partitions }];
}

/** A commit that creates a group and stores nothing leaves Kafka with a group that only some APIs see. */
export function validOffsets(s: Session, topic) {
  return offsetsToCommit(s, topic, undefined, 4096);
}

export function fetchOffsets(s: Session, groupId: string, topic, member = {}, mayAskForAll = true) {
  const version = s.version("OffsetFetch");
  const topics =
    mayAskForAll && version >= 2 && s.chance(0.3)
      ? null
      : [{ ...s.mostly(topic, s.missingTopic), partitionIndexes: [0, 1, 9] }];
  const body = version >= 8 ? { groups: [{ groupId, topics, ...member }] } : { groupId, topics };
  return s.ask("OffsetFetch", { ...body, requireStable: version >= 7 && s.chance(0.5) }, version);
}

/** What an admin client does to a group, whether or not it has members. */
export function adminSteps(s: Session, groupId: string, topics) {
  const list = () => {
    const version = s.version("ListGroups");
    const statesFilter = version >= 4 ? s.pick([[], ["stable"], ["Empty"]]) : [];
    const typesFilter = version >= 5 ? s.pick([[], ["Classic"], ["consumer"]]) : [];
    return s.ask("ListGroups", { statesFilter, typesFilter }, version, ({ groups }) =>
      groups.filter((group) => group.groupId === groupId),
    );
  };
  const describe = () => {
    const version = s.version("DescribeGroups");
    return s.ask(
      "DescribeGroups",
      { groups: [groupId], includeAuthorizedOperations: version >= 3 && s.chance(0.5) },
      version,
    );
  };
  const deleteOffsets = () =>
    s.ask("OffsetDelete", {
      groupId,
      topics: [{ ...s.mostly(s.pick(topics), s.missingTopic), partitions: [{ partitionIndex: s.mostly(0, 9) }] }],
    });
  return [
    [1, () => s.ask("OffsetCommit", { groupId, topics: validOffsets(s, s.pick(topics)) })],
    [2, () => fetchOffsets(s, groupId, s.pick(topics))],
    [1, list],
    [1, describe],
    [1, deleteOffsets],
    [1, () => s.ask("DeleteGroups", { groupsNames: [groupId] })],
  ] as [number, () => Promise<unknown>][];
}
