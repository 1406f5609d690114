import type { TopicPartition } from "../common/topic-partition.ts";
import type { BatchOptions } from "../protocol/records/batch.ts";

interface Member {
  readonly generationId: number;
  readonly memberId: string;
}

/** @internal The end of one rebalance, before the partitions are taken on. */
export interface Synced extends Member {
  readonly leaderId: string;
  readonly protocolName: string;
  /** As the leader sent them, so also those of topics that this member does not subscribe to. */
  readonly partitions: readonly TopicPartition[];
}

/**
 * @internal What `kafka-wire/kafkajs` needs beyond the public API, for a classic group that rebalances eagerly. The
 * hooks run in the middle of the consumer's own work, so those that give nothing back must only take note.
 */
export interface ConsumerHooks {
  readonly View: BatchOptions["View"];
  /** For JoinGroup, in place of `max.poll.interval.ms`. */
  readonly rebalanceTimeoutMs: number;
  /** In place of `partition.assignment.strategy`. Called for each JoinGroup. */
  protocols(topics: readonly string[]): { name: string; metadata: Uint8Array }[];
  /** For the leader. The metadata of all members' topics is fresh. */
  assign(
    protocolName: string,
    members: readonly { memberId: string; metadata: Uint8Array }[],
  ): Promise<{ memberId: string; assignment: Uint8Array }[]>;
  /** In place of `auto.offset.reset`. */
  autoOffsetReset(topic: string): "earliest" | "latest";
  /** For the partition's next batch, in place of `max.poll.records`. */
  maxRecords(partition: TopicPartition): number | undefined;
  /** When the partition's handler last showed that it is alive. `max.poll.interval.ms` counts from then. */
  aliveAt(partition: TopicPartition): number | undefined;
  onSynced(synced: Synced): void;
  onHeartbeat(member: Member): void;
  /** Gives the function to call when the fetch has ended. */
  onFetch(nodeId: number): () => void;
  onHighWatermark(partition: TopicPartition, highWatermark: bigint): void;
  /** The position has passed offsets with no record to deliver. `end` is the new position. */
  onSkipped(partition: TopicPartition, start: bigint, end: bigint): void;
}
