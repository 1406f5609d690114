export type { StoredOffset } from "../cluster/committed-offsets.ts";
export type { AclBinding, AclBindingFilter } from "./acl-bindings.ts";
export { AdminClient, type AdminMetrics } from "./admin-client.ts";
export type { ClassicGroupDescription } from "./classic-groups.ts";
export type { AdminConfig } from "./config.ts";
export type { ConfigChange, ConfigDescription, ConfigResource } from "./configs.ts";
export type { DelegationToken } from "./delegation-tokens.ts";
export type { ElectionType, LeaderElection } from "./elections.ts";
export type { FeatureMetadata, FeatureUpdate } from "./features.ts";
export type { ConsumerGroupDescription, MemberDescription } from "./group-descriptions.ts";
export type { ConsumerGroupListing, GroupListing, GroupState } from "./groups.ts";
export type {
  BrokerLogDirs,
  LogDirDescription,
  ReplicaInfo,
  ReplicaLogDirInfo,
  ReplicaMove,
  TopicPartitionReplica,
} from "./log-dirs.ts";
export type { AbortTransactionSpec, PartitionProducers, ProducerState } from "./producers.ts";
export type { QuorumInfo, RaftVoterEndpoint } from "./quorum.ts";
export type { ClientQuotaChange, ClientQuotaEntity, ClientQuotaFilter, ClientQuotas } from "./quotas.ts";
export type { NewPartitionReassignment, PartitionReassignment } from "./reassignments.ts";
export type { OffsetListing, OffsetSpec } from "./records.ts";
export type { ScramCredentialChange, ScramMechanism, UserScramCredentials } from "./scram-credentials.ts";
export type { ShareGroupDescription, ShareMemberDescription, SharePartitionOffset } from "./share-groups.ts";
export type { StreamsGroupDescription, StreamsMemberDescription } from "./streams-groups.ts";
export type { NewPartitions, NewTopic } from "./topic-changes.ts";
export type { PartitionDescription, TopicDescription, TopicListing } from "./topics.ts";
export type { TransactionDescription, TransactionListing, TransactionState } from "./transactions.ts";
