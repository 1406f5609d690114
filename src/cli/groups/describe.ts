import { OFFSETS_TOPIC, offsetsPartitionOf } from "../../cluster/offsets-topic.ts";
import { byTopic, nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import {
  type AdminClient,
  type GroupDescription,
  KafkaError,
  type MemberDescription,
  type StoredOffset,
} from "../../index.ts";
import { printable } from "../print.ts";
import type { Flags } from "./flags.ts";
import { chosenGroups, distinct, explainMissingGroups, leadersOf, offsetsAt } from "./lookups.ts";
import { isRefusal, javaException, outcomesOf, Refusal, type Report } from "./report.ts";
import { table } from "./table.ts";

/** What is shown of one group. */
interface Section {
  readonly objects: object[];
  readonly lines: () => string[];
}

/** Asks the cluster what it needs for all the groups at once. */
type View = (admin: AdminClient, groups: GroupDescription[], flags: Flags) => Promise<Section[]>;

export async function describe(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const groups = await describeGroups(admin, flags);
  const view = flags.members ? membersView : flags.state === undefined ? offsetsView : stateView;
  for (const [at, { objects, lines }] of (await view(admin, groups, flags)).entries()) {
    const { groupId, state } = groups[at] as GroupDescription;
    const group = `Consumer group '${printable(groupId)}'`;
    if (state === "Empty") process.stderr.write(`\n${group} has no active members.\n`);
    else if (state !== "Stable") process.stderr.write(`\nWarning: ${group} is rebalancing.\n`);
    await report.print(objects, lines);
  }
}

async function describeGroups(admin: AdminClient, flags: Flags): Promise<GroupDescription[]> {
  const groupIds = await chosenGroups(admin, flags);
  const outcomes = await outcomesOf(admin.describeConsumerGroups(groupIds));
  const groups: GroupDescription[] = [];
  for (const [at, outcome] of outcomes.entries()) {
    if (!(outcome instanceof KafkaError)) groups.push(outcome);
    else if (outcome.code !== "GROUP_ID_NOT_FOUND") throw outcome;
    // With --all-groups, it has been deleted since it was listed.
    else if (flags.group) {
      const groupId = groupIds[at] as string;
      const advice = await explainMissingGroups(admin, [groupId]);
      throw new Refusal(javaException(outcome, `Group ${groupId} not found.`), advice);
    }
  }
  return groups;
}

const offsetsView: View = async (admin, groups, { verbose = false }) => {
  const committed = await Promise.all(groups.map(({ groupId }) => admin.listConsumerGroupOffsets(groupId)));
  const assigned = groups.flatMap(({ members }) => members.flatMap(({ assignment }) => assignment));
  const ends = await endOffsets(admin, [...assigned, ...committed.flat()]);

  return groups.map((group, at) => {
    const rows = offsetRows(group, committed[at] ?? [], ends);
    const lines = () => [
      "",
      ...table(
        [
          ["GROUP", 15, (row) => row.group, "grows"],
          ["TOPIC", 15, (row) => row.topic, "grows"],
          ["PARTITION", 10, (row) => row.partition],
          verbose && ["LEADER-EPOCH", 15, (row) => row.leaderEpoch],
          ["CURRENT-OFFSET", 15, (row) => row.currentOffset],
          ["LOG-END-OFFSET", 15, (row) => row.logEndOffset],
          ["LAG", 15, (row) => row.lag],
          ["CONSUMER-ID", 15, (row) => row.consumerId, "grows"],
          ["HOST", 15, (row) => row.host, "grows"],
          ["CLIENT-ID", 0, (row) => row.clientId],
        ],
        rows,
      ),
    ];
    return { objects: rows, lines: rows.length > 0 ? lines : () => [] };
  });
};

/** A partition that is gone, hidden or without a leader has no end, and must not hold up the others. */
async function endOffsets(admin: AdminClient, partitions: TopicPartition[]): Promise<Map<string, bigint>> {
  const topics = await leadersOf(admin, partitions);
  const led = partitions.filter(({ topic, partition }) => {
    const leaders = topics.get(topic);
    if (!(leaders instanceof KafkaError)) return leaders?.get(partition);
    if (isRefusal(leaders)) return false;
    throw leaders;
  });
  return offsetsAt(admin, led, "latest");
}

/** The partitions of each member, the busiest first, and then those that have an offset and no member. */
function offsetRows({ groupId, members }: GroupDescription, committed: StoredOffset[], ends: Map<string, bigint>) {
  const commits = new Map(committed.map((commit) => [nameOf(commit), commit]));
  const rowOf = ({ topic, partition }: TopicPartition, member?: MemberDescription) => {
    const commit = commits.get(nameOf({ topic, partition }));
    const currentOffset = commit?.offset ?? null;
    const logEndOffset = ends.get(nameOf({ topic, partition })) ?? null;
    return {
      group: groupId,
      topic,
      partition,
      leaderEpoch: commit?.leaderEpoch ?? null,
      currentOffset,
      logEndOffset,
      lag: currentOffset === null || logEndOffset === null ? null : logEndOffset - currentOffset,
      consumerId: member?.memberId ?? null,
      host: member?.host ?? null,
      clientId: member?.clientId ?? null,
    };
  };
  const owned = members
    .toSorted((a, b) => b.assignment.length - a.assignment.length)
    .flatMap((member) => distinct(member.assignment).map((partition) => rowOf(partition, member)));
  const ownedNames = new Set(owned.map(nameOf));
  return [...owned, ...committed.filter((commit) => !ownedNames.has(nameOf(commit))).map((commit) => rowOf(commit))];
}

const membersView: View = async (_, groups, { verbose = false }) =>
  groups.map((group) => {
    const rows = group.members.map((member) => ({
      group: group.groupId,
      consumerId: member.memberId,
      groupInstanceId: member.groupInstanceId,
      host: member.host,
      clientId: member.clientId,
      type: member.type,
      currentEpoch: member.memberEpoch,
      currentAssignment: distinct(member.assignment),
      targetEpoch: group.targetAssignmentEpoch,
      targetAssignment: member.targetAssignment && distinct(member.targetAssignment),
    }));
    const hasStaticMembers = rows.some(({ groupInstanceId }) => groupInstanceId);
    const isMigrating = ["classic", "consumer"].every((type) => rows.some((row) => row.type === type));
    const lines = () => [
      "",
      ...table(
        [
          ["GROUP", 15, (row) => row.group, "grows"],
          ["CONSUMER-ID", 15, (row) => row.consumerId, "grows"],
          hasStaticMembers && ["GROUP-INSTANCE-ID", 17, (row) => row.groupInstanceId ?? "", "grows"],
          ["HOST", 15, (row) => row.host, "grows"],
          ["CLIENT-ID", 15, (row) => row.clientId, "grows"],
          ["#PARTITIONS", 15, (row) => row.currentAssignment.length],
          // Without the columns that follow, Kafka's lines still have the space before them.
          !verbose && ["", 0, () => ""],
          verbose && ["CURRENT-EPOCH", 15, (row) => row.currentEpoch],
          verbose && ["CURRENT-ASSIGNMENT", 20, (row) => assignmentText(row.currentAssignment), "grows"],
          verbose && ["TARGET-EPOCH", 15, (row) => row.targetEpoch],
          verbose && ["TARGET-ASSIGNMENT", 20, (row) => assignmentText(row.targetAssignment ?? []), "grows"],
          verbose && isMigrating && ["UPGRADED", 0, (row) => row.type && row.type === "consumer"],
        ],
        rows,
      ),
    ];
    return { objects: rows, lines };
  });

/** "orders:0,1;payments:2". */
function assignmentText(assignment: TopicPartition[]): string | null {
  const topics = byTopic(assignment).map(
    ([topic, each]) => `${topic}:${each.map(({ partition }) => partition).join(",")}`,
  );
  return topics.sort().join(";") || null;
}

const stateView: View = async (admin, groups, { verbose = false, json }) => {
  const partitionCount = json && groups.length > 0 ? await countOffsetsPartitions(admin) : undefined;
  return groups.map(({ groupId, type, state, coordinator: { id, host, port }, assignor, members, ...epochs }) => {
    const row = {
      group: groupId,
      type,
      state,
      coordinator: { id, host, port },
      offsetsPartition: partitionCount ? offsetsPartitionOf(groupId, partitionCount) : null,
      assignmentStrategy: assignor || null,
      groupEpoch: epochs.groupEpoch,
      targetAssignmentEpoch: epochs.targetAssignmentEpoch,
      members: members.length,
    };
    const lines = () => [
      "",
      ...table(
        [
          ["GROUP", 15, () => row.group, "grows"],
          ["COORDINATOR (ID)", 25, () => `${host}:${port}  (${id})`, "grows"],
          ["ASSIGNMENT-STRATEGY", 20, () => row.assignmentStrategy],
          ["STATE", 20, () => row.state],
          verbose && ["GROUP-EPOCH", 15, () => row.groupEpoch],
          verbose && ["TARGET-ASSIGNMENT-EPOCH", 25, () => row.targetAssignmentEpoch],
          ["#MEMBERS", 0, () => row.members],
        ],
        [row],
      ),
    ];
    return { objects: [row], lines };
  });
};

/** Undefined if ACLs hide the topic, as they do from most clients. */
async function countOffsetsPartitions(admin: AdminClient): Promise<number | undefined> {
  try {
    return (await admin.describeTopics([OFFSETS_TOPIC]))[0]?.partitions.length;
  } catch (error) {
    if (error instanceof KafkaError && isRefusal(error)) return undefined;
    throw error;
  }
}
