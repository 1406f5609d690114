import type { KafkaJSProtocolError } from "../errors.ts";
import type { ClientEvents, ClientEventTypes, On } from "../events.ts";
import type { Logger } from "../logger.ts";
import type { PartitionMetadata } from "../partition-metadata.ts";
import type { PartitionOffset } from "../producer/types.ts";
import type { RetryOptions } from "../retry.ts";
import type {
  AclOperationTypes,
  AclPermissionTypes,
  AclResourceTypes,
  ConfigResourceTypes,
  ConfigSource,
  ResourcePatternTypes,
} from "./constants.ts";

export interface AdminConfig {
  retry?: RetryOptions;
}

export type AdminEvents = ClientEvents<"admin">;

interface Timed {
  /** In ms. It can only lengthen the time that `retry` and `requestTimeout` give a call. */
  timeout?: number;
}

export type Admin = {
  connect(): Promise<void>;
  disconnect(): Promise<void>;
  logger(): Logger;
  on: On<ClientEventTypes<"admin">>;
  readonly events: AdminEvents;

  /** Includes Kafka's own topics. */
  listTopics(): Promise<string[]>;
  /** False if a topic existed already. It always waits until the brokers know of the topics. */
  createTopics(
    options: Timed & { topics: ITopicConfig[]; validateOnly?: boolean; waitForLeaders?: boolean },
  ): Promise<boolean>;
  deleteTopics(options: Timed & { topics: string[] }): Promise<void>;
  /** Resolves with nothing, as in kafkajs, whose types say boolean. */
  createPartitions(
    options: Timed & { topicPartitions: ITopicPartitionConfig[]; validateOnly?: boolean },
  ): Promise<boolean>;
  /** Of all topics, if none is named. */
  fetchTopicMetadata(options?: { topics: string[] }): Promise<{ topics: ITopicMetadata[] }>;
  describeCluster(): Promise<{
    brokers: { nodeId: number; host: string; port: number }[];
    controller: number | null;
    clusterId: string;
  }>;
  alterPartitionReassignments(options: Timed & { topics: PartitionReassignment[] }): Promise<void>;
  listPartitionReassignments(
    options: Timed & { topics?: TopicPartitions[] },
  ): Promise<ListPartitionReassignmentsResponse>;

  /** Where each partition starts (`low`) and ends (`high` and `offset`). */
  fetchTopicOffsets(topic: string): Promise<(SeekEntry & { high: string; low: string })[]>;
  /** For each partition, the first offset at or after that time, or else its end. */
  fetchTopicOffsetsByTimestamp(topic: string, timestamp?: number): Promise<SeekEntry[]>;
  /** Deletes the records before each offset. With "-1", it deletes all. */
  deleteTopicRecords(options: { topic: string; partitions: SeekEntry[] }): Promise<void>;
  /** What a group has committed. `resolveOffsets` replaces "-1" and "-2" with the end and the start, and commits those. */
  fetchOffsets(options: {
    groupId: string;
    topics?: string[];
    resolveOffsets?: boolean;
  }): Promise<{ topic: string; partitions: FetchOffsetsPartition[] }[]>;
  /** The group must have no members. */
  setOffsets(options: { groupId: string; topic: string; partitions: SeekEntry[] }): Promise<void>;
  /** Commits "-1" for every partition, or "-2" with `earliest`. The group must have no members. */
  resetOffsets(options: { groupId: string; topic: string; earliest?: boolean }): Promise<void>;

  listGroups(): Promise<{ groups: GroupOverview[] }>;
  /** A group that does not exist has the state "Dead". */
  describeGroups(groupIds: string[]): Promise<GroupDescriptions>;
  deleteGroups(groupIds: string[]): Promise<DeleteGroupsResult[]>;

  describeConfigs(options: {
    resources: ResourceConfigQuery[];
    includeSynonyms?: boolean;
  }): Promise<DescribeConfigResponse>;
  /** Replaces all the configs of each resource: one that is left out goes back to its default. */
  // biome-ignore lint/suspicious/noExplicitAny: programs written for kafkajs read this result without narrowing it
  alterConfigs(options: { resources: IResourceConfig[]; validateOnly?: boolean }): Promise<any>;

  createAcls(options: { acl: AclEntry[] }): Promise<boolean>;
  describeAcls(filter: AclFilter): Promise<DescribeAclResponse>;
  deleteAcls(options: { filters: AclFilter[] }): Promise<DeleteAclResponse>;
};

export interface ITopicConfig {
  topic: string;
  /** By default, or with -1, the broker's `num.partitions`. */
  numPartitions?: number;
  /** By default, or with -1, the broker's `default.replication.factor`. */
  replicationFactor?: number;
  replicaAssignment?: ReplicaAssignment[];
  configEntries?: IResourceConfigEntry[];
}

export interface ITopicPartitionConfig {
  topic: string;
  /** The total, the existing partitions included. */
  count: number;
  /** The brokers of each new partition. */
  assignments?: number[][];
}

export interface ITopicMetadata {
  name: string;
  partitions: PartitionMetadata[];
}

export type TopicPartitions = { topic: string; partitions: number[] };

export interface ReplicaAssignment {
  partition: number;
  replicas: number[];
}

export interface PartitionReassignment {
  topic: string;
  partitionAssignment: ReplicaAssignment[];
}

export interface OngoingPartitionReassignment {
  partitionIndex: number;
  replicas: number[];
  addingReplicas?: number[];
  removingReplicas?: number[];
}

export interface OngoingTopicReassignment {
  topic: string;
  partitions: OngoingPartitionReassignment[];
}

export interface ListPartitionReassignmentsResponse {
  topics: OngoingTopicReassignment[];
}

export type SeekEntry = PartitionOffset;
export type FetchOffsetsPartition = PartitionOffset & { metadata: string | null };

export type GroupOverview = { groupId: string; protocolType: string };
export type ConsumerGroupState = "Unknown" | "PreparingRebalance" | "CompletingRebalance" | "Stable" | "Dead" | "Empty";

export type MemberDescription = {
  memberId: string;
  clientId: string;
  clientHost: string;
  /** `AssignerProtocol` decodes this and `memberAssignment`. */
  memberMetadata: Buffer;
  memberAssignment: Buffer;
};

export type GroupDescription = {
  groupId: string;
  state: ConsumerGroupState;
  /** Such as "consumer". */
  protocolType: string;
  /** The assigner's name. */
  protocol: string;
  members: MemberDescription[];
};

export type GroupDescriptions = { groups: GroupDescription[] };
export type DeleteGroupsResult = { groupId: string; errorCode?: number; error?: KafkaJSProtocolError };

export interface ResourceConfigQuery {
  type: ConfigResourceTypes;
  name: string;
  /** By default, all. */
  configNames?: string[];
}

export interface IResourceConfigEntry {
  name: string;
  value: string;
}

export interface IResourceConfig {
  type: ConfigResourceTypes;
  name: string;
  configEntries: IResourceConfigEntry[];
}

export interface ConfigSynonyms {
  configName: string;
  /** Null at run time if it is not set, or is sensitive. */
  configValue: string;
  configSource: ConfigSource;
}

export interface ConfigEntries extends ConfigSynonyms {
  isDefault: boolean;
  isSensitive: boolean;
  readOnly: boolean;
  configSynonyms: ConfigSynonyms[];
}

export interface DescribeConfigResponse {
  throttleTime: number;
  resources: {
    resourceType: ConfigResourceTypes;
    resourceName: string;
    configEntries: ConfigEntries[];
    errorCode: number;
    errorMessage: string;
  }[];
}

export interface Acl {
  principal: string;
  host: string;
  operation: AclOperationTypes;
  permissionType: AclPermissionTypes;
}

export interface AclResource {
  resourceType: AclResourceTypes;
  resourceName: string;
  resourcePatternType: ResourcePatternTypes;
}

export type AclEntry = Acl & AclResource;
type AclNames = "resourceName" | "principal" | "host";

/** A name that is left out matches any. */
export interface AclFilter extends Omit<AclEntry, AclNames>, Partial<Pick<AclEntry, AclNames>> {}

interface ErrorFields {
  errorCode: number;
  errorMessage?: string;
}

export type DescribeAclResource = AclResource & { acls: Acl[] };

export interface DescribeAclResponse extends ErrorFields {
  throttleTime: number;
  resources: DescribeAclResource[];
}

export interface MatchingAcl extends AclEntry, ErrorFields {}

export interface DeleteAclFilterResponses extends ErrorFields {
  matchingAcls: MatchingAcl[];
}

export interface DeleteAclResponse {
  throttleTime: number;
  filterResponses: DeleteAclFilterResponses[];
}
