import { hashCode } from "../../common/hash-code.ts";
import type { PartitionDescription, PartitionReassignment } from "../../index.ts";

export type ShownPartition = Omit<PartitionDescription, "topic"> &
  Pick<PartitionReassignment, "addingReplicas" | "removingReplicas">;

/** What `--describe --json` prints, and what the rows are made from. */
export interface ShownTopic {
  readonly topic: string;
  readonly topicId: string | null;
  readonly isInternal: boolean;
  readonly partitionCount: number;
  readonly replicationFactor: number;
  /** The configs that differ from Kafka's defaults, whether the topic or the broker sets them. */
  readonly configs: Record<string, string | null>;
  readonly partitions: ShownPartition[];
}

export function topicRow({ topic, topicId, partitionCount, replicationFactor, configs }: ShownTopic): string[] {
  const settings = Object.entries(configs).map(([key, value]) => `${key}=${value}`);
  return [
    `Topic: ${topic}`,
    ...(topicId === null ? [] : [`TopicId: ${topicId}`]),
    `PartitionCount: ${partitionCount}`,
    `ReplicationFactor: ${replicationFactor}`,
    `Configs: ${settings.join()}`,
  ];
}

/** Kafka's tool shows eligible leader replicas only for topics that are selected by name. */
export function partitionRow(topic: string, partition: ShownPartition, isByName: boolean): string[] {
  const { addingReplicas: adding, removingReplicas: removing } = partition;
  const isMoving = adding.length + removing.length > 0;
  const eligible = (ids: number[] | null) => (isByName && ids ? ids.join() : "N/A");
  return [
    "",
    `Topic: ${topic}`,
    `Partition: ${partition.partition}`,
    `Leader: ${partition.leader ?? "none"}`,
    `Replicas: ${partition.replicas.join()}`,
    `Isr: ${partition.inSyncReplicas.join()}`,
    ...(isMoving ? [`Adding Replicas: ${adding.join()}`, `Removing Replicas: ${removing.join()}`] : []),
    `Elr: ${eligible(partition.eligibleLeaderReplicas)}`,
    `LastKnownElr: ${eligible(partition.lastKnownEligibleLeaderReplicas)}`,
  ];
}

/**
 * Java's HashMap orders entries by bucket, then by insertion. We use the same order, because scripts compare whole
 * lines.
 */
export function inHashMapOrder<T>(entries: [string, T][]): [string, T][] {
  let buckets = 16;
  while (entries.length > buckets * 0.75) buckets *= 2;
  const bucketOf = (key: string) => {
    const code = hashCode(key);
    return (code ^ (code >>> 16)) & (buckets - 1);
  };
  return [...entries].sort(([a], [b]) => bucketOf(a) - bucketOf(b));
}
