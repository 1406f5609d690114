import { messageOf } from "../common/errors.ts";

// Programs tell these errors apart by `name`, so each is spelt out: a minifier renames classes.

export interface KafkaJSErrorMetadata {
  retriable?: boolean;
  cause?: unknown;
  topic?: string;
  partitionId?: number;
}

export class KafkaJSError extends Error {
  override readonly name: string = "KafkaJSError";
  readonly retriable: boolean;
  declare readonly helpUrl?: string;
  declare readonly cause?: Error;

  constructor(error: Error | string = "", { retriable = true, cause }: KafkaJSErrorMetadata = {}) {
    super(messageOf(error), cause === undefined ? undefined : { cause });
    this.retriable = retriable;
  }
}

export class KafkaJSNonRetriableError extends KafkaJSError {
  override readonly name: string = "KafkaJSNonRetriableError";

  constructor(error?: Error | string, { cause }: { cause?: unknown } = {}) {
    super(error, { retriable: false, cause });
  }
}

/** An error code from a broker. The first argument supplies `type`, `code` and `retriable`. */
export class KafkaJSProtocolError extends KafkaJSError {
  override readonly name: string = "KafkaJSProtocolError";
  readonly type: string;
  readonly code: number;

  constructor(error: Error | string, metadata: KafkaJSErrorMetadata = {}) {
    const { type, code, retriable, cause } = error as KafkaJSProtocolError;
    super(error, { retriable, cause, ...metadata });
    this.type = type;
    this.code = code;
  }
}

export interface KafkaJSOffsetOutOfRangeMetadata {
  topic: string;
  partition: number;
}

export class KafkaJSOffsetOutOfRange extends KafkaJSProtocolError {
  override readonly name: string = "KafkaJSOffsetOutOfRange";
  declare readonly topic: string;
  declare readonly partition: number;

  constructor(error: Error | string, metadata?: KafkaJSOffsetOutOfRangeMetadata) {
    super(error);
    Object.assign(this, metadata);
  }
}

export class KafkaJSMemberIdRequired extends KafkaJSProtocolError {
  override readonly name: string = "KafkaJSMemberIdRequired";
  declare readonly memberId: string;

  constructor(error: Error | string, metadata?: { memberId: string }) {
    super(error);
    Object.assign(this, metadata);
  }
}

export class KafkaJSCreateTopicError extends KafkaJSProtocolError {
  override readonly name: string = "KafkaJSCreateTopicError";
  readonly topic: string;

  constructor(error: Error | string, topic: string) {
    super(error);
    this.topic = topic;
  }
}

export class KafkaJSAlterPartitionReassignmentsError extends KafkaJSProtocolError {
  override readonly name: string = "KafkaJSAlterPartitionReassignmentsError";
  readonly topic?: string;
  readonly partition?: number;

  constructor(error: Error | string, topic?: string, partition?: number) {
    super(error);
    this.topic = topic;
    this.partition = partition;
  }
}

export interface KafkaJSNumberOfRetriesExceededMetadata {
  retryCount: number;
  retryTime: number;
}

export class KafkaJSNumberOfRetriesExceeded extends KafkaJSNonRetriableError {
  override readonly name: string = "KafkaJSNumberOfRetriesExceeded";
  declare readonly stack: string;
  declare readonly retryCount: number;
  declare readonly retryTime: number;

  constructor(error: Error | string, metadata?: KafkaJSNumberOfRetriesExceededMetadata) {
    super(error, { cause: error });
    Object.assign(this, metadata);
  }
}

export interface KafkaJSConnectionErrorMetadata {
  broker?: string;
  code?: string;
}

export class KafkaJSConnectionError extends KafkaJSError {
  override readonly name: string = "KafkaJSConnectionError";
  declare readonly broker: string;
  declare readonly code?: string;

  constructor(error: Error | string, metadata?: KafkaJSConnectionErrorMetadata & { cause?: unknown }) {
    const { cause, ...fields } = metadata ?? {};
    super(error, { cause });
    Object.assign(this, fields);
  }
}

export class KafkaJSConnectionClosedError extends KafkaJSConnectionError {
  override readonly name: string = "KafkaJSConnectionClosedError";
  readonly host?: string;
  readonly port?: number;

  constructor(error: Error | string, { host, port }: { host?: string; port?: number } = {}) {
    super(error, { broker: `${host}:${port}` });
    this.host = host;
    this.port = port;
  }
}

export interface KafkaJSRequestTimeoutErrorMetadata {
  broker: string;
  clientId: string;
  correlationId: number;
  createdAt: number;
  sentAt: number;
  pendingDuration: number;
}

export class KafkaJSRequestTimeoutError extends KafkaJSError {
  override readonly name: string = "KafkaJSRequestTimeoutError";
  declare readonly broker: string;
  declare readonly correlationId: number;
  declare readonly createdAt: number;
  declare readonly sentAt: number;
  declare readonly pendingDuration: number;

  constructor(error: Error | string, metadata?: Partial<KafkaJSRequestTimeoutErrorMetadata> & { cause?: unknown }) {
    const { cause, ...fields } = metadata ?? {};
    super(error, { cause });
    Object.assign(this, fields);
  }
}

export class KafkaJSMetadataNotLoaded extends KafkaJSError {
  override readonly name: string = "KafkaJSMetadataNotLoaded";
}

export interface KafkaJSTopicMetadataNotLoadedMetadata {
  topic: string;
}

export class KafkaJSTopicMetadataNotLoaded extends KafkaJSMetadataNotLoaded {
  override readonly name: string = "KafkaJSTopicMetadataNotLoaded";
  declare readonly topic: string;

  constructor(error: Error | string, metadata?: KafkaJSTopicMetadataNotLoadedMetadata) {
    super(error);
    Object.assign(this, metadata);
  }
}

export interface KafkaJSStaleTopicMetadataAssignmentMetadata {
  topic: string;
  unknownPartitions: unknown[];
}

export class KafkaJSStaleTopicMetadataAssignment extends KafkaJSError {
  override readonly name: string = "KafkaJSStaleTopicMetadataAssignment";
  declare readonly topic: string;
  declare readonly unknownPartitions: number;

  constructor(error: Error | string, metadata?: KafkaJSStaleTopicMetadataAssignmentMetadata) {
    super(error);
    Object.assign(this, metadata);
  }
}

export interface KafkaJSServerDoesNotSupportApiKeyMetadata {
  apiKey: number;
  apiName: string;
}

export class KafkaJSServerDoesNotSupportApiKey extends KafkaJSNonRetriableError {
  override readonly name: string = "KafkaJSServerDoesNotSupportApiKey";
  declare readonly apiKey: number;
  declare readonly apiName: string;

  constructor(error: Error | string, metadata?: KafkaJSServerDoesNotSupportApiKeyMetadata) {
    super(error);
    Object.assign(this, metadata);
  }
}

export interface KafkaJSDeleteGroupsErrorGroups {
  groupId: string;
  errorCode: number;
  error: KafkaJSError;
}

export class KafkaJSDeleteGroupsError extends KafkaJSError {
  override readonly name: string = "KafkaJSDeleteGroupsError";
  readonly groups: KafkaJSDeleteGroupsErrorGroups[];

  constructor(error: Error | string, groups: KafkaJSDeleteGroupsErrorGroups[] = []) {
    super(error);
    this.groups = groups;
  }
}

export interface KafkaJSDeleteTopicRecordsErrorPartition {
  partition: number;
  offset: string;
  error: KafkaJSError;
}

export interface KafkaJSDeleteTopicRecordsErrorTopic {
  topic: string;
  partitions: KafkaJSDeleteTopicRecordsErrorPartition[];
}

export class KafkaJSDeleteTopicRecordsError extends KafkaJSError {
  override readonly name: string = "KafkaJSDeleteTopicRecordsError";
  readonly partitions: KafkaJSDeleteTopicRecordsErrorPartition[];

  constructor({ partitions }: KafkaJSDeleteTopicRecordsErrorTopic) {
    super("Error while deleting records", { retriable: partitions.every(({ error }) => error.retriable) });
    this.partitions = partitions;
  }
}

export class KafkaJSAggregateError extends Error {
  override readonly name: string = "KafkaJSAggregateError";
  readonly errors: (Error | string)[];

  constructor(message: Error | string, errors: (Error | string)[]) {
    super(messageOf(message));
    this.errors = errors;
  }
}

export class KafkaJSBrokerNotFound extends KafkaJSError {
  override readonly name: string = "KafkaJSBrokerNotFound";
}

export class KafkaJSNoBrokerAvailableError extends KafkaJSError {
  override readonly name: string = "KafkaJSNoBrokerAvailableError";

  constructor() {
    super("No broker available");
  }
}

export class KafkaJSPartialMessageError extends KafkaJSNonRetriableError {
  override readonly name: string = "KafkaJSPartialMessageError";
}

export class KafkaJSSASLAuthenticationError extends KafkaJSNonRetriableError {
  override readonly name: string = "KafkaJSSASLAuthenticationError";
}

export class KafkaJSGroupCoordinatorNotFound extends KafkaJSNonRetriableError {
  override readonly name: string = "KafkaJSGroupCoordinatorNotFound";
}

export class KafkaJSNotImplemented extends KafkaJSNonRetriableError {
  override readonly name: string = "KafkaJSNotImplemented";
}

export class KafkaJSTimeout extends KafkaJSNonRetriableError {
  override readonly name: string = "KafkaJSTimeout";
}

export class KafkaJSLockTimeout extends KafkaJSTimeout {
  override readonly name: string = "KafkaJSLockTimeout";
}

export class KafkaJSUnsupportedMagicByteInMessageSet extends KafkaJSNonRetriableError {
  override readonly name: string = "KafkaJSUnsupportedMagicByteInMessageSet";
}

export class KafkaJSInvariantViolation extends KafkaJSNonRetriableError {
  override readonly name: string = "KafkaJSInvariantViolation";
}

// In kafkajs too, these three have the name of their parent.
export class KafkaJSInvalidVarIntError extends KafkaJSNonRetriableError {}
export class KafkaJSInvalidLongError extends KafkaJSNonRetriableError {}
export class KafkaJSFetcherRebalanceError extends Error {}
