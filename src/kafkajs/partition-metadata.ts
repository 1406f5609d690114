import type { TopicMetadata } from "../cluster/metadata.ts";
import { errorCodes } from "../protocol/error-codes.ts";

export type PartitionMetadata = {
  partitionErrorCode: number;
  partitionId: number;
  /** -1 while there is none. */
  leader: number;
  replicas: number[];
  isr: number[];
  offlineReplicas?: number[];
};

/** @internal Sorted by partition. */
export function partitionMetadataOf({ partitions }: TopicMetadata): PartitionMetadata[] {
  return [...partitions.values()]
    .sort((a, b) => a.partition - b.partition)
    .map(({ partition, leaderId, replicas, inSyncReplicas, offlineReplicas }) => ({
      partitionErrorCode: leaderId < 0 ? errorCodes.LEADER_NOT_AVAILABLE : errorCodes.NONE,
      partitionId: partition,
      leader: leaderId,
      replicas: [...replicas],
      isr: [...inSyncReplicas],
      offlineReplicas: [...offlineReplicas],
    }));
}
