import { nameOf, type TopicPartition } from "../../../common/topic-partition.ts";
import {
  type AdminClient,
  type ConsumerGroupDescription,
  KafkaError,
  type MemberDescription,
  type StoredOffset,
} from "../../../index.ts";
import { hasJavaException } from "../../java-exceptions.ts";
import { outcomeOf } from "../../outcomes.ts";
import { table } from "../../table.ts";
import { distinct, leadersOf, offsetsAt } from "../lookups.ts";
import type { View } from "./view.ts";

export type OffsetRow = ReturnType<typeof offsetRows>[number];

/** For each group, its rows or an error. */
export async function offsetRowsOf(
  admin: AdminClient,
  groups: ConsumerGroupDescription[],
): Promise<(OffsetRow[] | KafkaError)[]> {
  const committed = await Promise.all(groups.map(({ groupId }) => outcomeOf(admin.listConsumerGroupOffsets(groupId))));
  const assigned = groups.flatMap(({ members }) => members.flatMap(({ assignment }) => assignment));
  const ends = await endOffsets(admin, [
    ...assigned,
    ...committed.flatMap((each) => (each instanceof KafkaError ? [] : each)),
  ]);

  return groups.map((group, at) => {
    const offsets = committed[at] ?? [];
    return offsets instanceof KafkaError ? offsets : offsetRows(group, offsets, ends);
  });
}

export const offsetsView: View = async (admin, groups, { verbose = false }) => {
  return (await offsetRowsOf(admin, groups)).map((rows) => {
    if (rows instanceof KafkaError) return rows;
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

/** Skips partitions that are deleted, hidden by ACLs or without a leader, so that they do not delay the others. */
async function endOffsets(admin: AdminClient, partitions: TopicPartition[]): Promise<Map<string, bigint>> {
  const topics = await leadersOf(admin, partitions);
  const led = partitions.filter(({ topic, partition }) => {
    const leaders = topics.get(topic);
    if (!(leaders instanceof KafkaError)) return leaders?.get(partition);
    if (hasJavaException(leaders)) return false;
    throw leaders;
  });
  return offsetsAt(admin, led, "latest");
}

/**
 * Each member's partitions, starting with the member that has most. Then the partitions with an offset but no member.
 */
function offsetRows(
  { groupId, members }: ConsumerGroupDescription,
  committed: StoredOffset[],
  ends: Map<string, bigint>,
) {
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
