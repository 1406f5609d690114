import type { KafkaError, RawRecord } from "../../common/errors.ts";
import type { RequestMetrics } from "../../common/telemetry.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";

export interface ShareRecord<K = Uint8Array, V = Uint8Array> extends ConsumerRecord<K, V> {
  /** 1 the first time that the group delivers this record. */
  readonly deliveryCount: number;
}

/** What one `poll` gave. */
export interface ShareRecords<K = Uint8Array, V = Uint8Array> extends Iterable<ShareRecord<K, V>> {
  readonly count: number;
  /** The partitions that have records here. */
  partitions(): TopicPartition[];
  records(partition: TopicPartition): ShareRecord<K, V>[];
}

/** Done; to be delivered again; never to be delivered again; or still being worked on. */
export type AcknowledgeType = "accept" | "release" | "reject" | "renew";

export interface AcknowledgementResult extends TopicPartition {
  /** Null if the broker has stored the acknowledgements. Otherwise their records may be delivered again. */
  readonly error: KafkaError | null;
}

export type AcknowledgementCommitCallback = (
  acknowledged: TopicPartition & { readonly offsets: bigint[] },
  error: KafkaError | null,
) => unknown;

export interface ShareHandlerContext {
  /** Aborted when the consumer closes or the record's lock is lost: the record will not be accepted. */
  readonly signal: AbortSignal;
  /** Aborted when the run is stopping and waits for this handler, and also whenever `signal` is. */
  readonly stopping: AbortSignal;
}

export type ShareErrorDecision = "release" | "reject" | "throw";

export interface ShareRunOptions<K = Uint8Array, V = Uint8Array> {
  /**
   * How many handlers run at once.
   * @default 64
   */
  concurrency?: number;
  /**
   * Is asked when the handler throws, or a record will not deserialize (it then gets the raw record). If it gives
   * nothing, the record is released. With "throw" it is released too, and the run rejects.
   */
  onError?(
    error: unknown,
    record: ShareRecord<K, V> | (RawRecord & { readonly deliveryCount: number }),
    // biome-ignore lint/suspicious/noConfusingVoidType: a function that only logs has this type
  ): ShareErrorDecision | undefined | void | Promise<ShareErrorDecision | undefined | void>;
  /** Stops the run gracefully: it resolves once the running handlers have finished and are acknowledged. */
  signal?: AbortSignal;
}

/** A snapshot, in plain numbers. Totals count from the consumer's creation; rates cover the last 30 to 60 seconds. */
export interface ShareConsumerMetrics {
  /** Records delivered to the caller. */
  records: { total: number; perSecond: number };
  /** Bytes of record batches fetched, as they were on the wire. */
  bytes: { total: number; perSecond: number };
  /** What counts against `fetch.buffer.max.bytes` now. */
  bufferedBytes: number;
  /** Records by what the brokers have stored for them, and those whose acknowledgement failed. */
  acknowledgements: { accepted: number; released: number; rejected: number; failed: number };
  /** By the name of the API. */
  requests: Record<string, RequestMetrics>;
}
