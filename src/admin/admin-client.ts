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
import type { TopicPartition } from "../common/topic-partition.ts";
import { closedError } from "../network/network-client.ts";
import type { AclBinding, AclBindingFilter } from "./acl-bindings.ts";
import { createAcls, deleteAcls, describeAcls } from "./acls.ts";
import { type ClusterDescription, describeCluster } from "./brokers.ts";
import { type AdminConfig, resolveAdminSettings } from "./config.ts";
import {
  type ConfigChange,
  type ConfigDescription,
  type ConfigResource,
  type DescribeConfigsOptions,
  describeConfigs,
  incrementalAlterConfigs,
} from "./configs.ts";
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
  type ListGroupsOptions,
  listConsumerGroups,
} from "./groups.ts";
import type { ChangeOptions } from "./metadata-change.ts";
import {
  type DeletedRecords,
  deleteRecords,
  type ListOffsetsOptions,
  listOffsets,
  type OffsetListing,
  type OffsetSpec,
  type RecordsToDelete,
} from "./records.ts";
import { createPartitions, createTopics, deleteTopics, type NewPartitions, type NewTopic } from "./topic-changes.ts";
import {
  describeTopics,
  type ListReassignmentsOptions,
  type ListTopicsOptions,
  listPartitionReassignments,
  listTopics,
  type PartitionReassignment,
  type TopicDescription,
  type TopicListing,
} from "./topics.ts";

const DEFAULT_CLOSE_TIMEOUT_MS = 30_000;

/**
 * Manages topics, configs, groups and ACLs. A call on several items resolves with one result for each, in order.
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

  /** The groups of both protocols, by id. As in Java, a group with no coordinator at that moment is left out. */
  listConsumerGroups(options?: ListGroupsOptions): Promise<ConsumerGroupListing[]> {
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
