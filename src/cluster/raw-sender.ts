import type { TopicPartition } from "../common/topic-partition.ts";
import type { Header } from "../protocol/records/record.ts";

/** The same symbol in every copy of this package: the two clients may come from the ES module and from CommonJS. */
export const RAW_SENDER: unique symbol = Symbol.for("kafka-wire.RawSender");

export interface RawProducerRecord {
  readonly topic: string;
  /** With null, the partitioner chooses. */
  readonly partition: number | null;
  readonly key: Uint8Array | null;
  readonly value: Uint8Array | null;
  readonly headers: readonly Header[];
}

export interface Written extends TopicPartition {
  readonly offset: bigint;
}

/** How a consumer writes bytes through a producer, past its serializers. Neither client imports the other. */
export interface RawSender {
  readonly isTransactional: boolean;
  /** False with `acks` 0. */
  readonly isAcknowledged: boolean;
  /** 0 if the topic does not exist. */
  partitionCount(topic: string): Promise<number>;
  /** Whether the record is within the producer's own size limit. */
  fits(record: RawProducerRecord): boolean;
  send(record: RawProducerRecord): Promise<Written>;
}

/** Undefined if this is not a producer. */
export function rawSenderOf(producer: unknown): RawSender | undefined {
  return (producer as { [RAW_SENDER]?: RawSender } | null | undefined)?.[RAW_SENDER];
}
