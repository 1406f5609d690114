import { byName } from "../../admin/partitions.ts";
import { didYouMean } from "../../common/nearest.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { type AdminClient, KafkaError, type OffsetSpec } from "../../index.ts";
import { missingTopic } from "../missing-topic.ts";
import { outcomesOf } from "../outcomes.ts";
import type { Flags } from "./flags.ts";
import { CONSUMER_GROUPS, type GroupKind } from "./kind.ts";

export function distinct(partitions: readonly TopicPartition[]): TopicPartition[] {
  const named = new Map(partitions.map(({ topic, partition }) => [nameOf({ topic, partition }), { topic, partition }]));
  return [...named.values()].sort(byName);
}

async function allGroups(admin: AdminClient, kind: GroupKind): Promise<string[]> {
  return (await kind.list(admin)).map(({ groupId }) => groupId);
}

/** The group ids from `--group` or `--all-groups`, sorted. */
export async function chosenGroups(admin: AdminClient, flags: Flags, kind: GroupKind): Promise<string[]> {
  return flags.group ? [...new Set(flags.group)].sort() : allGroups(admin, kind);
}

/** If the lookup for a "did you mean" suggestion fails, continue without a suggestion. */
const orNone = (error: unknown): string[] => {
  if (error instanceof KafkaError) return [];
  throw error;
};

export async function explainMissingGroups(
  admin: AdminClient,
  groupIds: readonly string[],
  kind: GroupKind = CONSUMER_GROUPS,
): Promise<string> {
  const existing = await allGroups(admin, kind).catch(orNone);
  const explain = (groupId: string) => `There is no ${kind.name} group "${groupId}".${didYouMean(groupId, existing)}`;
  return groupIds.map(explain).join(" ");
}

export async function explainMissingTopic(admin: AdminClient, topic: string): Promise<string> {
  const names = admin.listTopics({ listInternal: true }).then((topics) => topics.map(({ name }) => name));
  return missingTopic(topic, await names.catch(orNone)).message;
}

/** For each topic, whether each of its partitions has a leader; or why it cannot be described. */
export async function leadersOf(
  admin: AdminClient,
  named: readonly { topic: string }[],
): Promise<Map<string, Map<number, boolean> | KafkaError>> {
  const topics = [...new Set(named.map(({ topic }) => topic))];
  const outcomes = await outcomesOf(admin.describeTopics(topics));
  return new Map(
    outcomes.map((outcome, at) => [
      topics[at] as string,
      outcome instanceof KafkaError
        ? outcome
        : new Map(outcome.partitions.map(({ partition, leader }) => [partition, leader !== null])),
    ]),
  );
}

/** The offsets by partition name. A partition with no record at or after the timestamp is left out. */
export async function offsetsAt(
  admin: AdminClient,
  partitions: readonly TopicPartition[],
  timestamp: OffsetSpec["timestamp"],
): Promise<Map<string, bigint>> {
  const listed = await admin.listOffsets(distinct(partitions).map((partition) => ({ ...partition, timestamp })));
  return new Map(listed.flatMap((each) => (each.offset === null ? [] : [[nameOf(each), each.offset]])));
}
