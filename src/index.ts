/// <reference lib="esnext.disposable" preserve="true" />
export * from "./admin/index.ts";
export type { OffsetToCommit } from "./cluster/arguments.ts";
export type { CallOptions } from "./cluster/calls.ts";
export type {
  CommitEvent,
  InterceptedClient,
  InterceptedRecord,
  Interceptor,
  PollEvent,
} from "./cluster/interceptor.ts";
export type { PartitionInfo } from "./cluster/lookups.ts";
export type { GroupMetadata } from "./cluster/routing/coordinator.ts";
export type { ClientStatus } from "./cluster/status/status.ts";
export { type Properties, parseProperties } from "./common/config/properties.ts";
export { KafkaError, type RawRecord } from "./common/errors.ts";
export type { Logger } from "./common/log.ts";
export type { OAuthBearerToken, SaslExchange, SaslMechanism } from "./common/sasl.ts";
export type { TopicPartition } from "./common/topic-partition.ts";
export type { MemberAssignment, MemberSubscription, PartitionAssignor } from "./consumer/assignors/assignor.ts";
export type { ConsumerConfig } from "./consumer/config.ts";
export type { CommittedOffset, OffsetAndTimestamp, PartitionOffset } from "./consumer/consumer.ts";
export type { ConsumerRecords } from "./consumer/delivery/consumer-records.ts";
export type { RecordsUntilEnd } from "./consumer/delivery/records-until-end.ts";
export type {
  BatchContext,
  DeadLetterOptions,
  ErrorDecision,
  HandlerContext,
  RetryOptions,
  RunOptions,
} from "./consumer/delivery/run-options.ts";
export {
  type ConsumerRecordFields,
  createConsumerRecord,
  createConsumerRecords,
} from "./consumer/delivery/test-records.ts";
export type { Deserializer } from "./consumer/deserializers.ts";
export type { RebalanceListener } from "./consumer/group/listener.ts";
export { KafkaConsumer } from "./consumer/kafka-consumer.ts";
export type { ConsumerMetrics } from "./consumer/metrics.ts";
export type { ShareConsumerConfig } from "./consumer/share/config.ts";
export { KafkaShareConsumer } from "./consumer/share/kafka-share-consumer.ts";
export type {
  AcknowledgementCommitCallback,
  AcknowledgementResult,
  AcknowledgeType,
  ShareConsumerMetrics,
  ShareErrorDecision,
  ShareHandlerContext,
  ShareRecord,
  ShareRecords,
  ShareRunOptions,
} from "./consumer/share/types.ts";
export type { RecordMetadata } from "./producer/batching/producer-batch.ts";
export type { ProducerConfig } from "./producer/config.ts";
export type { ProducerRecord } from "./producer/encoder.ts";
export { KafkaProducer } from "./producer/kafka-producer.ts";
export type { ProducerMetrics } from "./producer/metrics.ts";
export type { Partitioner } from "./producer/partitioners.ts";
export type { Serializer } from "./producer/serializers.ts";
export type { ConsumerRecord, Header } from "./protocol/records/record.ts";
