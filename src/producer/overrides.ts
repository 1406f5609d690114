import type { TopicMetadata } from "../cluster/metadata.ts";
import type { Compression } from "../compression/compress.ts";
import type { RecordFields } from "../protocol/records/batch-writer.ts";

/** The producer's method that takes `SendOverrides`. It serves kafkajs's API, where each send has its own settings. */
export const SEND_WITH_OVERRIDES: unique symbol = Symbol("sendWithOverrides");

/** What a producer for kafkajs's API does about a topic that does not exist. */
export interface MissingTopics {
  readonly allowAutoCreate: boolean;
  /** How long a send waits for it, if that is less than `max.block.ms`. */
  readonly waitMs: number;
}

/** Records share a batch only if they have the same object. */
export interface BatchOverrides {
  readonly compression: Compression | undefined;
  /** How long the leader may wait for its replicas. */
  readonly timeoutMs: number;
}

/** What one record has in place of the producer's settings. */
export interface SendOverrides {
  readonly batch: BatchOverrides;
  /** Called once the topic's partitions are known, unless the record names one. */
  partition(record: RecordFields, topic: TopicMetadata): number;
}
