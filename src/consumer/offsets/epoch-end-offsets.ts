import type { Cluster } from "../../cluster/cluster.ts";
import { askLeaders } from "../../cluster/routing/leaders.ts";
import { byTopic, type TopicPartition } from "../../common/topic-partition.ts";
import type { Node } from "../../network/node.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { OffsetForLeaderEpoch } from "../../protocol/apis/offset-for-leader-epoch.ts";

export interface EpochQuery extends TopicPartition {
  readonly leaderEpoch: number;
}

/** Both are -1 if the leader knows nothing of the epoch. */
export interface EpochEnd {
  /** The latest epoch that the leader has, up to the one asked about. */
  readonly leaderEpoch: number;
  readonly endOffset: bigint;
}

/** One try at asking each partition's leader where an epoch ends in its log. */
export function fetchEpochEnds(
  { network, metadata }: Cluster,
  queries: readonly EpochQuery[],
): RequestFuture<EpochEnd>[] {
  const ask = (leader: Node, led: EpochQuery[]) =>
    network
      .send(leader, OffsetForLeaderEpoch, {
        replicaId: -1,
        topics: byTopic(led).map(([topic, partitions]) => ({
          topic,
          partitions: partitions.map((query) => ({
            partition: query.partition,
            currentLeaderEpoch: metadata.partition(query)?.leaderEpoch,
            leaderEpoch: query.leaderEpoch,
          })),
        })),
      })
      .compose(({ topics }) =>
        topics.flatMap(({ topic, partitions }) => partitions.map((answer) => ({ ...answer, topic }))),
      );
  // It does not wait for a metadata refresh, which a leader hint is meant to spare the next fetch (KIP-951).
  return askLeaders(metadata, OffsetForLeaderEpoch.name, queries, ask, {
    waitsForMetadata: false,
    retriesAnyCode: true,
  });
}
