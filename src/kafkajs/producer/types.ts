import type { ClientEvents, ClientEventTypes, On } from "../events.ts";
import type { Logger } from "../logger.ts";
import type { PartitionMetadata } from "../partition-metadata.ts";
import type { RetryOptions } from "../retry.ts";
import type { CompressionTypes } from "./compression.ts";

export interface ProducerConfig {
  /** @default Partitioners.DefaultPartitioner */
  createPartitioner?: ICustomPartitioner;
  retry?: RetryOptions;
  /** How old a topic's metadata may be, in ms. @default 300000 */
  metadataMaxAge?: number;
  /** @default true */
  allowAutoTopicCreation?: boolean;
  /** Whether a retry is sure to write no duplicate. It needs `acks` -1. @default false */
  idempotent?: boolean;
  transactionalId?: string;
  /** How long a transaction may stay open, in ms. @default 60000 */
  transactionTimeout?: number;
  /** For each broker. To keep records in order, it is at most 5 with `idempotent`, and otherwise 1. */
  maxInFlightRequests?: number;
}

/** An array repeats its name. */
export interface IHeaders {
  [name: string]: Buffer | string | (Buffer | string)[] | undefined;
}

export interface Message {
  key?: Buffer | string | null;
  /** Null is a tombstone. */
  value: Buffer | string | null;
  partition?: number;
  headers?: IHeaders;
  /** Milliseconds since 1970; now, by default. */
  timestamp?: string;
}

export interface PartitionerArgs {
  topic: string;
  partitionMetadata: PartitionMetadata[];
  message: Message;
}

export type ICustomPartitioner = () => (args: PartitionerArgs) => number;
export type DefaultPartitioner = ICustomPartitioner;
export type LegacyPartitioner = ICustomPartitioner;

interface SendOptions {
  /** Who must have the messages before the send resolves: all in-sync replicas (-1), the leader (1), or no one (0). @default -1 */
  acks?: number;
  /** How long the leader may wait for its replicas, in ms. @default 30000 */
  timeout?: number;
  compression?: CompressionTypes;
}

export interface TopicMessages {
  topic: string;
  messages: Message[];
}

export interface ProducerRecord extends TopicMessages, SendOptions {}

export interface ProducerBatch extends SendOptions {
  topicMessages?: TopicMessages[];
}

/** What one send wrote to one partition. */
export type RecordMetadata = {
  topicName: string;
  partition: number;
  errorCode: number;
  /** The offset of the first message. */
  baseOffset?: string;
  /** "-1" unless the topic has `LogAppendTime`. */
  logAppendTime?: string;
  logStartOffset?: string;
  /** Never set: kafkajs gives it only for Kafka 0.10. */
  offset?: string;
  /** Never set: kafkajs gives it only for Kafka 0.10. */
  timestamp?: string;
};

export interface PartitionOffset {
  partition: number;
  offset: string;
}

export interface TopicOffsets {
  topic: string;
  partitions: PartitionOffset[];
}

export interface Offsets {
  topics: TopicOffsets[];
}

export type Sender = {
  send(record: ProducerRecord): Promise<RecordMetadata[]>;
  sendBatch(batch: ProducerBatch): Promise<RecordMetadata[]>;
};

export type Transaction = Sender & {
  /** Commits a group's offsets with the transaction. Each is the next to read. */
  sendOffsets(offsets: Offsets & { consumerGroupId: string }): Promise<void>;
  /** Waits for the transaction's sends, and rejects if any failed. Abort it then. */
  commit(): Promise<void>;
  abort(): Promise<void>;
  isActive(): boolean;
};

export type ProducerEvents = ClientEvents<"producer">;

export type Producer = Sender & {
  connect(): Promise<void>;
  /** Waits for the sends that have begun, and aborts an open transaction. */
  disconnect(): Promise<void>;
  isIdempotent(): boolean;
  transaction(): Promise<Transaction>;
  logger(): Logger;
  on: On<ClientEventTypes<"producer">>;
  readonly events: ProducerEvents;
};
