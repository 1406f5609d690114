import { platform as runtimePlatform } from "#platform";
import {
  checkCallOptions,
  checkNoMoreArguments,
  checkTimeout,
  invalidArgument,
  type OffsetToCommit,
  ONE_CONFIG,
  ONE_TIMEOUT,
} from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import { Cluster } from "../cluster/cluster.ts";
import type { StoredOffset } from "../cluster/committed-offsets.ts";
import { connect } from "../cluster/connect.ts";
import { withCallerStack } from "../common/caller-stack.ts";
import type { ParsedProperties } from "../common/config/properties.ts";
import { Context, type Platform } from "../common/context.ts";
import { allResults } from "../common/results.ts";
import type { RequestMetrics } from "../common/telemetry.ts";
import type { TopicPartition } from "../common/topic-partition.ts";
import { closedError } from "../network/network-client.ts";
import type { AclBinding, AclBindingFilter } from "./acl-bindings.ts";
import { createAcls, deleteAcls, describeAcls } from "./acls.ts";
import { type ClusterDescription, describeCluster } from "./brokers.ts";
import { type ClassicGroupDescription, describeClassicGroups } from "./classic-groups.ts";
import { type AdminConfig, resolveAdminSettings } from "./config.ts";
import { type ListConfigResourcesOptions, listConfigResources } from "./config-resources.ts";
import {
  type ConfigChange,
  type ConfigDescription,
  type ConfigResource,
  type DescribeConfigsOptions,
  describeConfigs,
  incrementalAlterConfigs,
} from "./configs.ts";
import {
  type CreateDelegationTokenOptions,
  createDelegationToken,
  type DelegationToken,
  type DescribeDelegationTokenOptions,
  describeDelegationToken,
  type ExpireDelegationTokenOptions,
  expireDelegationToken,
  type RenewDelegationTokenOptions,
  renewDelegationToken,
} from "./delegation-tokens.ts";
import { type ElectionType, electLeaders, type LeaderElection } from "./elections.ts";
import {
  type DescribeFeaturesOptions,
  describeFeatures,
  type FeatureMetadata,
  type FeatureUpdate,
  updateFeatures,
} from "./features.ts";
import { type ConsumerGroupDescription, describeConsumerGroups } from "./group-descriptions.ts";
import { type MemberToRemove, type RemoveMembersOptions, removeMembersFromConsumerGroup } from "./group-members.ts";
import {
  alterConsumerGroupOffsets,
  deleteConsumerGroupOffsets,
  type ListGroupOffsetsOptions,
  listConsumerGroupOffsets,
} from "./group-offsets.ts";
import {
  type ConsumerGroupListing,
  deleteConsumerGroups,
  deleteGroupsOfType,
  type GroupListing,
  type ListConsumerGroupsOptions,
  type ListGroupsOptions,
  listConsumerGroups,
  listGroups,
} from "./groups.ts";
import {
  alterReplicaLogDirs,
  type BrokerLogDirs,
  type DescribeLogDirsOptions,
  describeLogDirs,
  describeReplicaLogDirs,
  type ReplicaLogDirInfo,
  type ReplicaMove,
  type TopicPartitionReplica,
} from "./log-dirs.ts";
import type { ChangeOptions } from "./metadata-change.ts";
import {
  type AbortTransactionSpec,
  abortTransaction,
  type DescribeProducersOptions,
  describeProducers,
  type PartitionProducers,
} from "./producers.ts";
import {
  addRaftVoter,
  describeMetadataQuorum,
  type QuorumInfo,
  type RaftVoterEndpoint,
  type RaftVoterOptions,
  removeRaftVoter,
  unregisterBroker,
  unregisterController,
} from "./quorum.ts";
import {
  alterClientQuotas,
  type ClientQuotaChange,
  type ClientQuotaEntity,
  type ClientQuotaFilter,
  type ClientQuotas,
  type DescribeClientQuotasOptions,
  describeClientQuotas,
} from "./quotas.ts";
import {
  type AlterReassignmentsOptions,
  alterPartitionReassignments,
  type ListReassignmentsOptions,
  listPartitionReassignments,
  type NewPartitionReassignment,
  type PartitionReassignment,
} from "./reassignments.ts";
import {
  type DeletedRecords,
  deleteRecords,
  type ListOffsetsOptions,
  listOffsets,
  type OffsetListing,
  type OffsetSpec,
  type RecordsToDelete,
} from "./records.ts";
import {
  alterUserScramCredentials,
  describeUserScramCredentials,
  type ScramCredentialChange,
  type ScramCredentialKey,
  type UserScramCredentials,
} from "./scram-credentials.ts";
import {
  alterShareGroupOffsets,
  deleteShareGroupOffsets,
  describeShareGroups,
  type ListShareGroupOffsetsOptions,
  listShareGroupOffsets,
  type NewStartOffset,
  type ShareGroupDescription,
  type SharePartitionOffset,
} from "./share-groups.ts";
import {
  type DescribeStreamsGroupsOptions,
  describeStreamsGroups,
  type StreamsGroupDescription,
} from "./streams-groups.ts";
import { createPartitions, createTopics, deleteTopics, type NewPartitions, type NewTopic } from "./topic-changes.ts";
import {
  describeTopics,
  type ListTopicsOptions,
  listTopics,
  type TopicDescription,
  type TopicListing,
} from "./topics.ts";
import {
  describeTransactions,
  type FencedProducer,
  fenceProducers,
  type ListTransactionsOptions,
  listTransactions,
  type TransactionDescription,
  type TransactionListing,
} from "./transactions.ts";

const DEFAULT_CLOSE_TIMEOUT_MS = 30_000;

export interface AdminMetrics {
  readonly requests: Record<string, RequestMetrics>;
}

/**
 * Manages a cluster, as Java's `Admin` does. A call on several items resolves with one result for each, in order.
 * If one item fails, the others still go ahead. The call then rejects, with every outcome in the error's `results`.
 */
export class AdminClient implements AsyncDisposable {
  readonly #cluster: Cluster;
  readonly #pending = new Set<Promise<unknown>>();
  #isClosing = false;

  /** Checks the configuration, and does no I/O: the first call connects. */
  constructor(config: AdminConfig | (ParsedProperties & Partial<AdminConfig>));
  /** @internal */
  constructor(config: object, platform: Platform);
  constructor(config: object, platform: Platform = runtimePlatform) {
    if (!platform?.clock) throw invalidArgument(ONE_CONFIG);
    const context = new Context(resolveAdminSettings(config), platform);
    context.warnOfUnknownKeys(config);
    this.#cluster = new Cluster(context, false);
  }

  /**
   * Optional: resolves once a broker has accepted this client, so that a service can fail at start-up. It tries for
   * `socket.connection.setup.timeout.ms`, 10 s, unless `timeoutMs` is given.
   */
  connect(options?: CallOptions): Promise<void> {
    return this.#call(options, [], connect);
  }

  /** Resolves once the brokers know of the topics, so that they can be used at once. */
  createTopics(topics: readonly NewTopic[], options?: ChangeOptions): Promise<{ name: string }[]> {
    return this.#call(options, ["validateOnly"], (cluster, checked) => createTopics(cluster, topics, checked));
  }

  /** Raises the number of partitions of topics. This changes the partition that a key maps to. */
  createPartitions(topics: readonly NewPartitions[], options?: ChangeOptions): Promise<{ name: string }[]> {
    return this.#call(options, ["validateOnly"], (cluster, checked) => createPartitions(cluster, topics, checked));
  }

  /** Deletes topics, with their records. */
  deleteTopics(names: readonly string[], options?: CallOptions): Promise<{ name: string }[]> {
    return this.#call(options, [], (cluster, checked) => deleteTopics(cluster, names, checked));
  }

  /** The topics that this client may see, by name. */
  listTopics(options?: ListTopicsOptions): Promise<TopicListing[]> {
    return this.#call(options, ["listInternal"], listTopics);
  }

  /** The partitions of topics, with their leaders and replicas. It never creates a topic. */
  describeTopics(names: readonly string[], options?: CallOptions): Promise<TopicDescription[]> {
    return this.#call(options, [], (cluster, checked) => describeTopics(cluster, names, checked));
  }

  /** The partitions that are being moved between brokers. Needs Kafka 2.4. */
  listPartitionReassignments(options?: ListReassignmentsOptions): Promise<PartitionReassignment[]> {
    return this.#call(options, ["partitions"], listPartitionReassignments);
  }

  /** Starts or cancels moves of partitions between brokers. It does not wait for the records to be copied. */
  alterPartitionReassignments(
    reassignments: readonly NewPartitionReassignment[],
    options?: AlterReassignmentsOptions,
  ): Promise<TopicPartition[]> {
    return this.#call(options, ["allowReplicationFactorChange"], (cluster, checked) =>
      alterPartitionReassignments(cluster, reassignments, checked),
    );
  }

  /** Elects the leaders of partitions. With `"all"`, the results are those of the partitions that needed an election. */
  electLeaders(
    electionType: ElectionType,
    partitions: readonly TopicPartition[] | "all",
    options?: CallOptions,
  ): Promise<LeaderElection[]> {
    return this.#call(options, [], (cluster, checked) => electLeaders(cluster, electionType, partitions, checked));
  }

  /** The brokers' log directories, with the size of each replica. */
  describeLogDirs(brokerIds: readonly number[], options?: DescribeLogDirsOptions): Promise<BrokerLogDirs[]> {
    return this.#call(options, ["partitions"], (cluster, checked) => describeLogDirs(cluster, brokerIds, checked));
  }

  /** The directory that each replica is in, and the one that it is moving to. */
  describeReplicaLogDirs(
    replicas: readonly TopicPartitionReplica[],
    options?: CallOptions,
  ): Promise<ReplicaLogDirInfo[]> {
    return this.#call(options, [], (cluster, checked) => describeReplicaLogDirs(cluster, replicas, checked));
  }

  /** Starts moving replicas to other directories of their brokers. It does not wait for the records to be copied. */
  alterReplicaLogDirs(moves: readonly ReplicaMove[], options?: CallOptions): Promise<TopicPartitionReplica[]> {
    return this.#call(options, [], (cluster, checked) => alterReplicaLogDirs(cluster, moves, checked));
  }

  /** Where partitions start or end, or the first offset at a time. */
  listOffsets(specs: readonly OffsetSpec[], options?: ListOffsetsOptions): Promise<OffsetListing[]> {
    return this.#call(options, ["isolationLevel"], (cluster, checked) => listOffsets(cluster, specs, checked));
  }

  /** Deletes the records of partitions up to an offset. */
  deleteRecords(records: readonly RecordsToDelete[], options?: CallOptions): Promise<DeletedRecords[]> {
    return this.#call(options, [], (cluster, checked) => deleteRecords(cluster, records, checked));
  }

  /** The cluster's id, and the brokers that are up. */
  describeCluster(options?: CallOptions): Promise<ClusterDescription> {
    return this.#call(options, [], describeCluster);
  }

  /** Every setting of topics, brokers or other resources, with where its value comes from. */
  describeConfigs(
    resources: readonly ConfigResource[],
    options?: DescribeConfigsOptions,
  ): Promise<ConfigDescription[]> {
    return this.#call(options, ["includeSynonyms"], (cluster, checked) => describeConfigs(cluster, resources, checked));
  }

  /** Changes some settings, and leaves the others. Needs Kafka 2.3. */
  incrementalAlterConfigs(changes: readonly ConfigChange[], options?: ChangeOptions): Promise<ConfigResource[]> {
    return this.#call(options, ["validateOnly"], (cluster, checked) =>
      incrementalAlterConfigs(cluster, changes, checked),
    );
  }

  /** The resources that can have configs, by type and name. Needs Kafka 4.1. */
  listConfigResources(options?: ListConfigResourcesOptions): Promise<ConfigResource[]> {
    return this.#call(options, ["types"], listConfigResources);
  }

  /** The names of the subscriptions to client metrics (KIP-714). Needs Kafka 3.7. */
  listClientMetricsResources(options?: CallOptions): Promise<{ name: string }[]> {
    return this.#call(options, [], (cluster, checked) =>
      listConfigResources(cluster, { ...checked, types: ["client-metrics"] }).compose((found) =>
        found.map(({ name }) => ({ name })),
      ),
    );
  }

  /** The groups of every type, by id: share and streams groups too, and those of Connect's workers. */
  listGroups(options?: ListGroupsOptions): Promise<GroupListing[]> {
    return this.#call(options, ["states", "types", "protocolTypes"], listGroups);
  }

  /** Groups of the classic protocol, whether their members are consumers or not. */
  describeClassicGroups(groupIds: readonly string[], options?: CallOptions): Promise<ClassicGroupDescription[]> {
    return this.#call(options, [], (cluster, checked) => describeClassicGroups(cluster, groupIds, checked));
  }

  /** The groups of both protocols, by id. As in Java, a group with no coordinator at that moment is left out. */
  listConsumerGroups(options?: ListConsumerGroupsOptions): Promise<ConsumerGroupListing[]> {
    return this.#call(options, ["states", "types"], listConsumerGroups);
  }

  /** The state, members and assignments of groups. A missing group fails with `GROUP_ID_NOT_FOUND`. */
  describeConsumerGroups(groupIds: readonly string[], options?: CallOptions): Promise<ConsumerGroupDescription[]> {
    return this.#call(options, [], (cluster, checked) => describeConsumerGroups(cluster, groupIds, checked));
  }

  /** Deletes groups that have no members, with their offsets. */
  deleteConsumerGroups(groupIds: readonly string[], options?: CallOptions): Promise<{ groupId: string }[]> {
    return this.#call(options, [], (cluster, checked) => deleteConsumerGroups(cluster, groupIds, checked));
  }

  /** Frees members' partitions before their sessions end. A member that is still running joins again. Needs Kafka 2.4. */
  removeMembersFromConsumerGroup(
    groupId: string,
    members: readonly MemberToRemove[] | "all",
    options?: RemoveMembersOptions,
  ): Promise<Required<MemberToRemove>[]> {
    return this.#call(options, ["reason"], (cluster, checked) =>
      removeMembersFromConsumerGroup(cluster, groupId, members, checked),
    );
  }

  /** What a group has committed, by topic and partition. A group that does not exist has committed nothing. */
  listConsumerGroupOffsets(groupId: string, options?: ListGroupOffsetsOptions): Promise<StoredOffset[]> {
    return this.#call(options, ["partitions", "requireStable"], (cluster, checked) =>
      listConsumerGroupOffsets(cluster, groupId, checked),
    );
  }

  /** Commits offsets for a group that has no members. It creates the group if that does not exist. */
  alterConsumerGroupOffsets(
    groupId: string,
    offsets: readonly OffsetToCommit[],
    options?: CallOptions,
  ): Promise<TopicPartition[]> {
    return this.#call(options, [], (cluster, checked) => alterConsumerGroupOffsets(cluster, groupId, offsets, checked));
  }

  /** Deletes a group's offsets in topics that none of its members subscribes to. Needs Kafka 2.4. */
  deleteConsumerGroupOffsets(
    groupId: string,
    partitions: readonly TopicPartition[],
    options?: CallOptions,
  ): Promise<TopicPartition[]> {
    return this.#call(options, [], (cluster, checked) =>
      deleteConsumerGroupOffsets(cluster, groupId, partitions, checked),
    );
  }

  /** The state, members and assignments of share groups. A missing group fails with `GROUP_ID_NOT_FOUND`. */
  describeShareGroups(groupIds: readonly string[], options?: CallOptions): Promise<ShareGroupDescription[]> {
    return this.#call(options, [], (cluster, checked) => allResults(describeShareGroups(cluster, groupIds, checked)));
  }

  /** Deletes share groups that have no members. A group of another type fails with `GROUP_ID_NOT_FOUND`. */
  deleteShareGroups(groupIds: readonly string[], options?: CallOptions): Promise<{ groupId: string }[]> {
    return this.#call(options, [], (cluster, checked) =>
      deleteGroupsOfType(cluster, groupIds, checked, describeShareGroups),
    );
  }

  /** How far a share group has come in each partition, and its lag. */
  listShareGroupOffsets(groupId: string, options?: ListShareGroupOffsetsOptions): Promise<SharePartitionOffset[]> {
    return this.#call(options, ["partitions"], (cluster, checked) => listShareGroupOffsets(cluster, groupId, checked));
  }

  /** Sets where a share group that has no members will start. It forgets which later records were finished. */
  alterShareGroupOffsets(
    groupId: string,
    offsets: readonly NewStartOffset[],
    options?: CallOptions,
  ): Promise<TopicPartition[]> {
    return this.#call(options, [], (cluster, checked) => alterShareGroupOffsets(cluster, groupId, offsets, checked));
  }

  /** Makes a share group that has no members forget whole topics. */
  deleteShareGroupOffsets(
    groupId: string,
    topics: readonly string[],
    options?: CallOptions,
  ): Promise<{ topic: string }[]> {
    return this.#call(options, [], (cluster, checked) => deleteShareGroupOffsets(cluster, groupId, topics, checked));
  }

  /** The state, topology, members and tasks of streams groups (KIP-1071). */
  describeStreamsGroups(
    groupIds: readonly string[],
    options?: DescribeStreamsGroupsOptions,
  ): Promise<StreamsGroupDescription[]> {
    return this.#call(options, ["includeTopologyDescription"], (cluster, checked) =>
      allResults(describeStreamsGroups(cluster, groupIds, checked)),
    );
  }

  /** Deletes streams groups that have no members, but not their topics. A group of another type fails. */
  deleteStreamsGroups(groupIds: readonly string[], options?: CallOptions): Promise<{ groupId: string }[]> {
    return this.#call(options, [], (cluster, checked) =>
      deleteGroupsOfType(cluster, groupIds, checked, describeStreamsGroups),
    );
  }

  /** `listConsumerGroupOffsets`: a streams group commits as a consumer group does. */
  listStreamsGroupOffsets(groupId: string, options?: ListGroupOffsetsOptions): Promise<StoredOffset[]> {
    return this.listConsumerGroupOffsets(groupId, options);
  }

  /** `alterConsumerGroupOffsets`, for a streams group. */
  alterStreamsGroupOffsets(
    groupId: string,
    offsets: readonly OffsetToCommit[],
    options?: CallOptions,
  ): Promise<TopicPartition[]> {
    return this.alterConsumerGroupOffsets(groupId, offsets, options);
  }

  /** `deleteConsumerGroupOffsets`, for a streams group. */
  deleteStreamsGroupOffsets(
    groupId: string,
    partitions: readonly TopicPartition[],
    options?: CallOptions,
  ): Promise<TopicPartition[]> {
    return this.deleteConsumerGroupOffsets(groupId, partitions, options);
  }

  /** The transactional ids that the coordinators know, by id. Needs Kafka 3.0. */
  listTransactions(options?: ListTransactionsOptions): Promise<TransactionListing[]> {
    return this.#call(options, ["states", "producerIds", "minDurationMs", "transactionalIdPattern"], listTransactions);
  }

  /** The state of transactional ids, with the partitions of their open transactions. Needs Kafka 3.0. */
  describeTransactions(transactionalIds: readonly string[], options?: CallOptions): Promise<TransactionDescription[]> {
    return this.#call(options, [], (cluster, checked) => describeTransactions(cluster, transactionalIds, checked));
  }

  /** The producers that partitions remember, and where their open transactions start. Needs Kafka 2.8. */
  describeProducers(
    partitions: readonly TopicPartition[],
    options?: DescribeProducersOptions,
  ): Promise<PartitionProducers[]> {
    return this.#call(options, ["brokerId"], (cluster, checked) => describeProducers(cluster, partitions, checked));
  }

  /**
   * Aborts a hanging transaction in one partition: one that its coordinator no longer knows. For any other, use
   * `forceTerminateTransaction`, or the coordinator may yet commit the rest of it.
   */
  abortTransaction(spec: AbortTransactionSpec, options?: CallOptions): Promise<void> {
    return this.#call(options, [], (cluster, checked) => abortTransaction(cluster, spec, checked));
  }

  /** Fences the producers that have these transactional ids, and aborts their open transactions. */
  fenceProducers(transactionalIds: readonly string[], options?: CallOptions): Promise<FencedProducer[]> {
    return this.#call(options, [], (cluster, checked) => fenceProducers(cluster, transactionalIds, checked));
  }

  /** `fenceProducers`, for one transactional id. */
  async forceTerminateTransaction(transactionalId: string, options?: CallOptions): Promise<void> {
    await this.fenceProducers([transactionalId], options);
  }

  /** Creates ACLs. An ACL that already exists is not an error. */
  createAcls(acls: readonly AclBinding[], options?: CallOptions): Promise<Required<AclBinding>[]> {
    return this.#call(options, [], (cluster, checked) => createAcls(cluster, acls, checked));
  }

  /** The ACLs that match the filter, or all ACLs if there is no filter. */
  describeAcls(filter: AclBindingFilter = {}, options?: CallOptions): Promise<Required<AclBinding>[]> {
    return this.#call(options, [], (cluster, checked) => describeAcls(cluster, filter, checked));
  }

  /** Deletes the matching ACLs, and returns the deleted ACLs for each filter. */
  deleteAcls(filters: readonly AclBindingFilter[], options?: CallOptions): Promise<Required<AclBinding>[][]> {
    return this.#call(options, [], (cluster, checked) => deleteAcls(cluster, filters, checked));
  }

  /** The quotas of the entities that match the filter, or all quotas if there is no filter. Needs Kafka 2.6. */
  describeClientQuotas(filter: ClientQuotaFilter = {}, options?: DescribeClientQuotasOptions): Promise<ClientQuotas[]> {
    return this.#call(options, ["strict"], (cluster, checked) => describeClientQuotas(cluster, filter, checked));
  }

  /** Sets and deletes quotas. Needs Kafka 2.6. */
  alterClientQuotas(
    changes: readonly ClientQuotaChange[],
    options?: ChangeOptions,
  ): Promise<{ entity: ClientQuotaEntity }[]> {
    return this.#call(options, ["validateOnly"], (cluster, checked) => alterClientQuotas(cluster, changes, checked));
  }

  /** The SCRAM mechanisms that users have passwords for; of all users, if none are given. Needs Kafka 2.7. */
  describeUserScramCredentials(users?: readonly string[], options?: CallOptions): Promise<UserScramCredentials[]> {
    return this.#call(options, [], (cluster, checked) => describeUserScramCredentials(cluster, users, checked));
  }

  /** Sets and deletes SCRAM passwords. They are salted and hashed here, and never sent. Needs Kafka 2.7. */
  alterUserScramCredentials(
    changes: readonly ScramCredentialChange[],
    options?: CallOptions,
  ): Promise<ScramCredentialKey[]> {
    return this.#call(options, [], (cluster, checked) => alterUserScramCredentials(cluster, changes, checked));
  }

  /** Creates a token that others can authenticate with as its owner (KIP-48). */
  createDelegationToken(options?: CreateDelegationTokenOptions): Promise<DelegationToken> {
    return this.#call(options, ["owner", "renewers", "maxLifetimeMs"], createDelegationToken);
  }

  /** Puts off a token's expiry, but not beyond its `maxTimestamp`. */
  renewDelegationToken(
    hmac: string | Uint8Array,
    options?: RenewDelegationTokenOptions,
  ): Promise<{ expiryTimestamp: number }> {
    return this.#call(options, ["renewTimePeriodMs"], (cluster, checked) =>
      renewDelegationToken(cluster, hmac, checked),
    );
  }

  /** Ends a token, at once or after a time. */
  expireDelegationToken(
    hmac: string | Uint8Array,
    options?: ExpireDelegationTokenOptions,
  ): Promise<{ expiryTimestamp: number }> {
    return this.#call(options, ["expiryTimePeriodMs"], (cluster, checked) =>
      expireDelegationToken(cluster, hmac, checked),
    );
  }

  /** The tokens that this client may see, oldest first, with their secrets. */
  describeDelegationToken(options?: DescribeDelegationTokenOptions): Promise<DelegationToken[]> {
    return this.#call(options, ["owners"], describeDelegationToken);
  }

  /** The levels of the cluster's features, such as `metadata.version`. */
  describeFeatures(options?: DescribeFeaturesOptions): Promise<FeatureMetadata> {
    return this.#call(options, ["nodeId"], describeFeatures);
  }

  /** Raises or lowers the levels of features. Needs Kafka 2.7. */
  updateFeatures(updates: readonly FeatureUpdate[], options?: ChangeOptions): Promise<{ feature: string }[]> {
    return this.#call(options, ["validateOnly"], (cluster, checked) => updateFeatures(cluster, updates, checked));
  }

  /** The leader, voters and observers of the KRaft quorum. */
  describeMetadataQuorum(options?: CallOptions): Promise<QuorumInfo> {
    return this.#call(options, [], describeMetadataQuorum);
  }

  /** Gives a vote to a controller that has caught up as an observer. Needs a dynamic quorum (KIP-853). */
  addRaftVoter(
    voterId: number,
    voterDirectoryId: string,
    endpoints: readonly RaftVoterEndpoint[],
    options?: RaftVoterOptions,
  ): Promise<void> {
    return this.#call(options, ["clusterId"], (cluster, checked) =>
      addRaftVoter(cluster, voterId, voterDirectoryId, endpoints, checked),
    );
  }

  /** Takes a controller's vote away. Needs a dynamic quorum (KIP-853). */
  removeRaftVoter(voterId: number, voterDirectoryId: string, options?: RaftVoterOptions): Promise<void> {
    return this.#call(options, ["clusterId"], (cluster, checked) =>
      removeRaftVoter(cluster, voterId, voterDirectoryId, checked),
    );
  }

  /** Makes the cluster forget a broker that is gone for good. It does not move that broker's replicas. */
  unregisterBroker(brokerId: number, options?: CallOptions): Promise<void> {
    return this.#call(options, [], (cluster, checked) => unregisterBroker(cluster, brokerId, checked));
  }

  /** Makes the cluster forget a controller that is gone for good. Needs Kafka 4.4. */
  unregisterController(controllerId: number, options?: CallOptions): Promise<void> {
    return this.#call(options, [], (cluster, checked) => unregisterController(cluster, controllerId, checked));
  }

  /** A snapshot of this client's requests, by API name. */
  metrics(): AdminMetrics {
    return { requests: this.#cluster.context.telemetry.requests() };
  }

  /** Refuses new calls, waits up to `timeoutMs` for pending calls, and closes every connection. */
  close(timeoutMs?: number): Promise<void>;
  async close(timeoutMs = DEFAULT_CLOSE_TIMEOUT_MS, ...extra: unknown[]): Promise<void> {
    checkNoMoreArguments(extra, ONE_TIMEOUT);
    checkTimeout(timeoutMs);
    this.#isClosing = true;
    await this.#cluster.deadline(timeoutMs).wait(Promise.allSettled(this.#pending));
    this.#cluster.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** `own` lists this call's own options. Any other is refused: `validateOnly` must never be ignored. */
  async #call<Options extends CallOptions, T>(
    options: Options | undefined = {} as Options,
    own: (keyof NoInfer<Options> & string)[],
    work: (cluster: Cluster, options: NoInfer<Options>) => PromiseLike<T>,
  ): Promise<T> {
    if (this.#isClosing) throw closedError();
    this.#cluster.context.checkCaller();
    checkCallOptions(options, own);
    const pending = Promise.resolve(work(this.#cluster, options));
    this.#pending.add(pending);
    try {
      return await pending;
    } catch (error) {
      throw withCallerStack(error);
    } finally {
      this.#pending.delete(pending);
    }
  }
}
