import type { TopicPartition } from "../common/topic-partition.ts";
import { allOf } from "../network/futures.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { CallOptions } from "./calls.ts";
import type { Cluster } from "./cluster.ts";
import { type ListedOffset, listOffsets, type OffsetQuery } from "./list-offsets.ts";
import type { TopicMetadata } from "./metadata.ts";
import { RETRY_ANY_CODE } from "./routing/leaders.ts";

export interface PartitionInfo extends TopicPartition {
  /** A broker's id; null while the partition has no leader. */
  readonly leader: number | null;
  readonly replicas: number[];
  readonly inSyncReplicas: number[];
}

/** The answers in the order of the queries, retried until the call's deadline. */
export function lookUpOffsets(
  cluster: Cluster,
  queries: readonly OffsetQuery[],
  readCommitted: boolean,
  options: CallOptions,
): RequestFuture<ListedOffset[]> {
  const attempt = () => allOf(listOffsets(cluster, queries, readCommitted, RETRY_ANY_CODE));
  return cluster.calls.run({ ...options, what: "Looking up offsets", attempt });
}

/** One topic's partitions or, with null, those of all. As in Java, a missing topic has none. */
export function lookUpTopics(
  cluster: Cluster,
  topic: string | null,
  options: CallOptions,
): RequestFuture<Map<string, PartitionInfo[]>> {
  const attempt = () =>
    cluster.metadata.load(topic === null ? null : [topic]).compose((topics) => {
      const error = topic === null ? undefined : topics[0]?.error;
      if (error && error.code !== "UNKNOWN_TOPIC_OR_PARTITION") throw error;
      const sorted = topics.toSorted((a, b) => (a.name < b.name ? -1 : 1));
      return new Map(sorted.map((each) => [each.name, describePartitions(each)]));
    });
  return cluster.calls.run({
    ...options,
    what: topic === null ? "Listing topics" : `Looking up topic "${topic}"`,
    attempt,
  });
}

function describePartitions({ partitions }: TopicMetadata): PartitionInfo[] {
  return [...partitions.values()]
    .sort((a, b) => a.partition - b.partition)
    .map(({ topic, partition, leaderId, replicas, inSyncReplicas }) => ({
      topic,
      partition,
      leader: leaderId < 0 ? null : leaderId,
      replicas: [...replicas],
      inSyncReplicas: [...inSyncReplicas],
    }));
}
