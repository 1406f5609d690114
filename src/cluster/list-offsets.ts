import { byTopic, type TopicPartition } from "../common/topic-partition.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { ListOffsets } from "../protocol/apis/list-offsets.ts";
import type { Cluster } from "./cluster.ts";
import { askLeaders } from "./leaders.ts";

export const LATEST = -1n;
export const EARLIEST = -2n;

export interface OffsetQuery extends TopicPartition {
  /** Milliseconds since 1970, or LATEST or EARLIEST. */
  readonly timestamp: bigint;
}

/** Both are -1 if no record is that late. */
export interface ListedOffset extends TopicPartition {
  readonly offset: bigint;
  readonly timestamp: bigint;
}

/** One try at each query. With `readCommitted`, the log ends at the last stable offset. */
export function listOffsets(
  { context, network, metadata }: Cluster,
  queries: readonly OffsetQuery[],
  readCommitted: boolean,
): RequestFuture<ListedOffset>[] {
  return askLeaders(metadata, ListOffsets.name, queries, (leader, led) =>
    network
      .send(leader, ListOffsets, {
        replicaId: -1,
        isolationLevel: readCommitted ? 1 : 0,
        timeoutMs: context.settings["request.timeout.ms"],
        topics: byTopic(led).map(([name, partitions]) => ({
          name,
          partitions: partitions.map((query) => ({
            partitionIndex: query.partition,
            currentLeaderEpoch: metadata.partition(query)?.leaderEpoch,
            timestamp: query.timestamp,
          })),
        })),
      })
      .compose(({ topics }) =>
        topics.flatMap(({ name, partitions }) =>
          partitions.map((answer) => ({ ...answer, topic: name, partition: answer.partitionIndex })),
        ),
      ),
  );
}
