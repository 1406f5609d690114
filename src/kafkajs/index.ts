/// <reference types="node" preserve="true" />
// The API of kafkajs 2.2.4, over our three clients.

export * from "./admin/constants.ts";
export * from "./admin/types.ts";
export type { BrokersFunction } from "./bootstrap.ts";
export type { KafkaConfig } from "./client.ts";
export {
  AssignerProtocol,
  type Assignment,
  type ISerializer,
  type MemberAssignment,
  type MemberMetadata,
} from "./consumer/assigner-protocol.ts";
export * from "./consumer/assigners.ts";
export type { BrokerMetadata, Cluster } from "./consumer/cluster-view.ts";
export * from "./consumer/types.ts";
export * from "./errors.ts";
export type {
  ConnectEvent,
  DisconnectEvent,
  InstrumentationEvent,
  RemoveInstrumentationEventListener,
  RequestEvent,
  RequestQueueSizeEvent,
  RequestTimeoutEvent,
  ValueOf,
} from "./events.ts";
export { Kafka } from "./kafka.ts";
export { type LogEntry, type Logger, type LoggerEntryContent, type logCreator, logLevel } from "./logger.ts";
export type { PartitionMetadata } from "./partition-metadata.ts";
export { CompressionCodecs, CompressionTypes } from "./producer/compression.ts";
export { Partitioners } from "./producer/partitioners.ts";
export * from "./producer/types.ts";
export type { RetryOptions } from "./retry.ts";
export type {
  AuthenticationProviderArgs,
  Authenticator,
  Mechanism,
  OauthbearerProviderResponse,
  SASLMechanism,
  SASLOptions,
  SaslAuthenticateArgs,
  SaslAuthenticationRequest,
  SaslAuthenticationResponse,
} from "./sasl.ts";
export type { ISocketFactory, ISocketFactoryArgs } from "./sockets.ts";
