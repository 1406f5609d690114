import type { Buffer } from "node:buffer";
import type { GroupDescription, TopicPartitions } from "../admin/types.ts";
import type { ClientEventTypes, InstrumentationEvent, On } from "../events.ts";
import type { Logger } from "../logger.ts";
import type { IHeaders, Offsets, TopicOffsets } from "../producer/types.ts";
import type { RetryOptions } from "../retry.ts";
import type { PartitionAssigner } from "./assigners.ts";
import type { events } from "./event-names.ts";

export interface ConsumerConfig {
  groupId: string;
  /** The preferred one first. @default [PartitionAssigners.roundRobin] */
  partitionAssigners?: PartitionAssigner[];
  /** @default 300000 */
  metadataMaxAge?: number;
  /** How long the group waits for a heartbeat before it evicts this member, in ms. @default 30000 */
  sessionTimeout?: number;
  /** How long the group waits for this member in a rebalance, in ms. @default 60000 */
  rebalanceTimeout?: number;
  /** @default 3000 */
  heartbeatInterval?: number;
  /** @default 1048576 */
  maxBytesPerPartition?: number;
  /** @default 1 */
  minBytes?: number;
  /** @default 10485760 */
  maxBytes?: number;
  /** How long a broker waits for `minBytes`. @default 5000 */
  maxWaitTimeInMs?: number;
  retry?: RetryOptions;
  /** @default true */
  allowAutoTopicCreation?: boolean;
  /** Has no effect: each broker has one fetch at a time, on a connection of its own. */
  maxInFlightRequests?: number;
  /** Also delivers the messages of open and aborted transactions. @default false */
  readUncommitted?: boolean;
  rackId?: string;
}

interface MessageFields {
  key: Buffer | null;
  value: Buffer | null;
  /** Milliseconds since 1970. */
  timestamp: string;
  attributes: number;
  offset: string;
}

export interface RecordBatchEntry extends MessageFields {
  /** A name that occurs more than once has an array. */
  headers: IHeaders;
  size?: never;
}

/** Never delivered: a message in a format before Kafka 0.11 comes as a `RecordBatchEntry` too. */
export interface MessageSetEntry extends MessageFields {
  headers?: never;
  size: number;
}

export type KafkaMessage = MessageSetEntry | RecordBatchEntry;

export interface Batch {
  topic: string;
  partition: number;
  highWatermark: string;
  messages: KafkaMessage[];
  isEmpty(): boolean;
  firstOffset(): string | null;
  /** It may be that of a transaction's marker, after the last message. */
  lastOffset(): string;
  /** How many offsets the partition has after the last one. */
  offsetLag(): string;
  /** How many it has after the first one. */
  offsetLagLow(): string;
}

export interface OffsetsByTopicPartition {
  topics: TopicOffsets[];
}

export type TopicPartition = { topic: string; partition: number };
export type TopicPartitionOffset = TopicPartition & { offset: string };
export type TopicPartitionOffsetAndMetadata = TopicPartitionOffset & { metadata?: string | null };

export interface EachMessagePayload {
  topic: string;
  partition: number;
  message: KafkaMessage;
  /** Heartbeats go by themselves. This says that a long handler is alive, and rejects if a rebalance is waiting. */
  heartbeat(): Promise<void>;
  /** Pauses the partition, and gives the function that resumes it. */
  pause(): () => void;
}

export interface EachBatchPayload extends Pick<EachMessagePayload, "heartbeat" | "pause"> {
  batch: Batch;
  /** Marks the partition as processed up to and including this offset. */
  resolveOffset(offset: string): void;
  /** Commits these offsets. With none, commits what is resolved if the interval or the threshold is reached. */
  commitOffsetsIfNecessary(offsets?: Offsets): Promise<void>;
  /** What is resolved and not committed, in all partitions. */
  uncommittedOffsets(): OffsetsByTopicPartition;
  /** False once the consumer is stopping. */
  isRunning(): boolean;
  /** True after a seek in this partition, or once a rebalance is taking it away. */
  isStale(): boolean;
}

export type ConsumerEachMessagePayload = EachMessagePayload;
export type ConsumerEachBatchPayload = EachBatchPayload;
export type EachMessageHandler = (payload: EachMessagePayload) => Promise<void>;
export type EachBatchHandler = (payload: EachBatchPayload) => Promise<void>;

export interface ConsumerRunConfig {
  /** Whether resolved offsets are committed after each batch. @default true */
  autoCommit?: boolean;
  /** Also commits within a batch, after this many ms. */
  autoCommitInterval?: number | null;
  /** Also commits within a batch, after this many messages. */
  autoCommitThreshold?: number | null;
  /** Whether a batch is resolved when `eachBatch` returns. @default true */
  eachBatchAutoResolve?: boolean;
  /** @default 1 */
  partitionsConsumedConcurrently?: number;
  eachBatch?: EachBatchHandler;
  eachMessage?: EachMessageHandler;
}

export interface ConsumerSubscribeTopics {
  /** A RegExp is matched once, against the topics that exist now. */
  topics: (string | RegExp)[];
  /** Where a partition with no committed offset starts. @default false */
  fromBeginning?: boolean;
}

/** @deprecated Use `ConsumerSubscribeTopics`. */
export interface ConsumerSubscribeTopic {
  topic: string | RegExp;
  fromBeginning?: boolean;
}

export type ConsumerEvents = typeof events;

interface Member {
  groupId: string;
  memberId: string;
}

export interface IMemberAssignment {
  [topic: string]: number[];
}

export interface IBatchProcessEvent {
  topic: string;
  partition: number;
  highWatermark: string;
  offsetLag: string;
  offsetLagLow: string;
  batchSize: number;
  firstOffset: string;
  lastOffset: string;
}

export type ConsumerHeartbeatEvent = InstrumentationEvent<Member & { groupGenerationId: number }>;
export type ConsumerCommitOffsetsEvent = InstrumentationEvent<
  Member & { groupGenerationId: number; topics: TopicOffsets[] }
>;
export type ConsumerGroupJoinEvent = InstrumentationEvent<
  Member & {
    duration: number;
    isLeader: boolean;
    leaderId: string;
    groupProtocol: string;
    memberAssignment: IMemberAssignment;
  }
>;
export type ConsumerFetchStartEvent = InstrumentationEvent<{ nodeId: number }>;
export type ConsumerFetchEvent = InstrumentationEvent<{ nodeId: number; numberOfBatches: number; duration: number }>;
export type ConsumerStartBatchProcessEvent = InstrumentationEvent<IBatchProcessEvent>;
export type ConsumerEndBatchProcessEvent = InstrumentationEvent<IBatchProcessEvent & { duration: number }>;
export type ConsumerCrashEvent = InstrumentationEvent<{ error: Error; groupId: string; restart: boolean }>;
export type ConsumerRebalancingEvent = InstrumentationEvent<Member>;
/** Spelt as in kafkajs. */
export type ConsumerReceivedUnsubcribedTopicsEvent = InstrumentationEvent<
  Member & { generationId: number; assignedTopics: string[]; topicsSubscribed: string[]; topicsNotSubscribed: string[] }
>;

interface ConsumerEventTypes extends ClientEventTypes<"consumer"> {
  "consumer.heartbeat": ConsumerHeartbeatEvent;
  "consumer.commit_offsets": ConsumerCommitOffsetsEvent;
  "consumer.group_join": ConsumerGroupJoinEvent;
  "consumer.fetch": ConsumerFetchEvent;
  "consumer.fetch_start": ConsumerFetchStartEvent;
  "consumer.start_batch_process": ConsumerStartBatchProcessEvent;
  "consumer.end_batch_process": ConsumerEndBatchProcessEvent;
  "consumer.stop": InstrumentationEvent<null>;
  "consumer.crash": ConsumerCrashEvent;
  "consumer.rebalancing": ConsumerRebalancingEvent;
  "consumer.received_unsubscribed_topics": ConsumerReceivedUnsubcribedTopicsEvent;
}

/** No method needs `this`. */
export interface Consumer {
  connect(): Promise<void>;
  /** Stops, and closes the connections. */
  disconnect(): Promise<void>;
  /** Adds topics. Call it before `run`. */
  subscribe(subscription: ConsumerSubscribeTopics | ConsumerSubscribeTopic): Promise<void>;
  /** Resolves once the consumer has joined its group. Failures go to the CRASH event. */
  run(config?: ConsumerRunConfig): Promise<void>;
  /** Waits for the running handlers, commits and leaves the group. So do not await it in a handler. */
  stop(): Promise<void>;
  /** Each offset is the next one to read. */
  commitOffsets(offsets: TopicPartitionOffsetAndMetadata[]): Promise<void>;
  /** "-2" is the beginning and "-1" the end. If the partition is not assigned, the seek waits until it is. */
  seek(place: TopicPartitionOffset): void;
  describeGroup(): Promise<GroupDescription>;
  /** With no `partitions`, the whole topic. A pause outlasts a rebalance. */
  pause(topics: { topic: string; partitions?: number[] }[]): void;
  resume(topics: { topic: string; partitions?: number[] }[]): void;
  /** Those of the assigned partitions that are paused. */
  paused(): TopicPartitions[];
  on: On<ConsumerEventTypes>;
  logger(): Logger;
  readonly events: ConsumerEvents;
}
