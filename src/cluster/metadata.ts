import type { Context } from "../common/context.ts";
import { isRetriable, KafkaError } from "../common/errors.ts";
import type { TopicPartition } from "../common/topic-partition.ts";
import type { NetworkClient } from "../network/network-client.ts";
import { describeNode, type Node } from "../network/node.ts";
import { RequestFuture } from "../network/request-future.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Metadata } from "../protocol/apis/metadata.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { ZERO_UUID } from "../protocol/types.ts";
import { brokerError } from "./broker-error.ts";

export interface PartitionMetadata extends TopicPartition {
  /** -1 while there is none. */
  readonly leaderId: number;
  /** -1 where the broker gives none that can be trusted. */
  readonly leaderEpoch: number;
  readonly replicas: readonly number[];
  readonly inSyncReplicas: readonly number[];
  readonly offlineReplicas: readonly number[];
}

export interface BrokerInfo {
  readonly id: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | null;
}

export interface TopicMetadata {
  readonly name: string;
  /** ZERO_UUID from a broker without topic ids. */
  readonly id: string;
  readonly isInternal: boolean;
  /** Why there are no partitions. */
  readonly error: KafkaError | undefined;
  readonly partitions: Map<number, PartitionMetadata>;
}

interface Entry extends TopicMetadata {
  /** The number of the request that brought it. */
  readonly request: number;
  expiresAt: number;
  /** Whether it was read or loaded since the last search for idle topics. */
  isUsed: boolean;
}

interface Answer {
  readonly response: ResponseOf<typeof Metadata>;
  readonly version: number;
  readonly node: Node;
}

/** Before this version, brokers could give stale epochs during a reassignment. */
const RELIABLE_EPOCHS_SINCE = 9;

/** What is known of the cluster: its brokers, and the partitions and leaders of the topics asked about. */
export class ClusterMetadata {
  /** Grows whenever topics or leaders change. */
  revision = 0;
  /** Grows with every response, leader hint and invalidation. Until it does, what was derived from the metadata holds. */
  version = 0;
  /** Grows when the client follows `bootstrap.servers` to another cluster. */
  clusterChanges = 0;
  /** The bootstrap server that answered the very first request, if one did, until the cluster changes. */
  firstSource: Node | undefined;
  /** These three are as the latest response had them. */
  clusterId: string | null = null;
  controllerId = -1;
  brokers: readonly BrokerInfo[] = [];
  readonly #context: Context;
  readonly #network: NetworkClient;
  readonly #mayCreate: (topic: string) => boolean;
  readonly #onChange: () => void;
  readonly #topics = new Map<string, Entry>();
  #nodes = new Map<number, Node>();
  #requests = 0;
  /** When the first request since the last usable response was made. */
  #unansweredSince: number | undefined;
  #idleCheckedAt: number;

  constructor(context: Context, network: NetworkClient, mayCreate: (topic: string) => boolean, onChange: () => void) {
    this.#context = context;
    this.#network = network;
    this.#mayCreate = mayCreate;
    this.#onChange = onChange;
    this.#idleCheckedAt = context.clock.now();
  }

  node(id: number): Node | undefined {
    return this.#nodes.get(id);
  }

  topic(name: string): TopicMetadata | undefined {
    return this.#use(name);
  }

  topics(): TopicMetadata[] {
    return [...this.#topics.values()];
  }

  topicId(name: string): string {
    return this.#use(name)?.id ?? ZERO_UUID;
  }

  partition({ topic, partition }: TopicPartition): PartitionMetadata | undefined {
    return this.#use(topic)?.partitions.get(partition);
  }

  /** The leader, or why there is none; in which case the topic is also marked for a refresh. */
  leader(wanted: TopicPartition): Node | KafkaError {
    const metadata = this.partition(wanted);
    const leader = metadata && this.node(metadata.leaderId);
    if (leader) return leader;
    this.invalidate(wanted.topic);
    const code = metadata ? errorCodes.LEADER_NOT_AVAILABLE : errorCodes.UNKNOWN_TOPIC_OR_PARTITION;
    const { topic, partition } = wanted;
    return this.topic(topic)?.error ?? brokerError(code, { what: "Finding the leader", topic, partition });
  }

  /** When the topic should be asked about again. */
  expiresAt(name: string): number {
    return this.#use(name)?.expiresAt ?? -Infinity;
  }

  /** Marks a topic for a refresh. What is known of it stays in use meanwhile. */
  invalidate(name: string): void {
    const entry = this.#topics.get(name);
    if (!entry || entry.expiresAt === -Infinity) return;
    entry.expiresAt = -Infinity;
    this.#changed();
  }

  /** Drops a topic that is no longer used. */
  forget(name: string): void {
    if (this.#topics.delete(name)) this.revision++;
  }

  /** Takes a broker's word for a partition's new leader, if that is newer than what we know (KIP-951). */
  followHint(
    wanted: TopicPartition,
    hint: { leaderId: number; leaderEpoch: number },
    endpoints: readonly Node[],
  ): boolean {
    const known = this.partition(wanted);
    const leader = endpoints.find(({ id }) => id === hint.leaderId) ?? this.node(hint.leaderId);
    if (!known || !leader || hint.leaderEpoch <= known.leaderEpoch) return false;
    this.#nodes.set(leader.id, leader);
    const { leaderId, leaderEpoch } = hint;
    this.#topics.get(wanted.topic)?.partitions.set(wanted.partition, { ...known, leaderId, leaderEpoch });
    this.revision++;
    this.#changed();
    return true;
  }

  /** Asks about those of the topics that are unknown, old or marked for a refresh. */
  ensure(names: Iterable<string>): RequestFuture<unknown> {
    const now = this.#context.clock.now();
    const due = [...new Set(names)].filter((name) => this.expiresAt(name) <= now);
    return due.length > 0 ? this.load(due) : RequestFuture.success(undefined);
  }

  /** Asks about some topics or, with null, all. A missing topic is created only if the client may create that one. */
  load(names: readonly string[] | null, allowAutoCreate?: boolean): RequestFuture<TopicMetadata[]> {
    if (allowAutoCreate !== undefined || !names) return this.#request(names, allowAutoCreate ?? false);
    if (names.every(this.#mayCreate)) return this.#request(names, names.length > 0);
    // The flag covers a whole request, so the topics that may be created need one of their own.
    return this.#request(names, false).compose((topics) => {
      const missing = topics.filter(
        ({ name, error }) => error?.code === "UNKNOWN_TOPIC_OR_PARTITION" && this.#mayCreate(name),
      );
      if (missing.length === 0) return topics;
      return this.#request(
        missing.map(({ name }) => name),
        true,
      ).compose(() => topics.map((topic) => this.topic(topic.name) ?? topic));
    });
  }

  #request(names: readonly string[] | null, allowAutoCreate: boolean): RequestFuture<TopicMetadata[]> {
    const request = ++this.#requests;
    this.#unansweredSince ??= this.#context.clock.now();
    const answer = this.#network.askAnyBroker(Metadata, (node, ifWanted) => {
      let version = 0;
      const body = (agreed: number) => {
        version = agreed;
        return ifWanted({
          topics: names?.map((name) => ({ name })) ?? null,
          allowAutoTopicCreation: allowAutoCreate || version < 4,
        });
      };
      return this.#network.send(node, Metadata, body).compose((response) => this.#check({ response, version, node }));
    });
    answer.addListener({ onFailure: (error) => isRetriable(error) && this.#rebootstrapIfOverdue() });
    return answer.compose(({ response, version, node }) => {
      this.#unansweredSince = undefined;
      if (request === 1 && this.brokers.length === 0) this.firstSource = node;
      this.#updateNodes(response);
      const topics = response.topics.map((topic) => this.#updateTopic(topic, request, version, node));
      if (names === null) this.#forgetOlderThan(request);
      this.#forgetIdleTopics();
      this.#changed();
      return topics;
    });
  }

  /** Throws if a response cannot be used. */
  #check(answer: Answer): Answer {
    const { response, node } = answer;
    if (response.errorCode === errorCodes.REBOOTSTRAP_REQUIRED && this.#mayRebootstrap) {
      const message = `The metadata from ${describeNode(node)} says to go back to bootstrap.servers.`;
      const error = new KafkaError("REBOOTSTRAP_REQUIRED", message, { retriable: true });
      // If it is a bootstrap server itself, the others are tried first.
      this.#network.reject(node, error);
      this.#rebootstrap(message);
      throw error;
    }
    // A broker that is still starting knows of no brokers, and of no topics either.
    if (response.errorCode !== errorCodes.NONE || response.brokers.length === 0) {
      const message = `The metadata from ${describeNode(node)} lists no brokers. It may be starting.`;
      throw new KafkaError("BROKER_NOT_AVAILABLE", message, { retriable: true });
    }
    this.#network.checkClusterId(node, response.clusterId);
    return answer;
  }

  get #mayRebootstrap(): boolean {
    return this.#context.settings["metadata.recovery.strategy"] === "rebootstrap";
  }

  #rebootstrapIfOverdue(): void {
    const { clock, settings, log } = this.#context;
    const triggerMs = settings["metadata.recovery.rebootstrap.trigger.ms"];
    if (!this.#mayRebootstrap || clock.now() - (this.#unansweredSince ?? Infinity) <= triggerMs) return;
    const message = `No broker has given metadata for ${triggerMs} ms, so the client goes back to bootstrap.servers.`;
    log.warnOngoing("rebootstrap", message);
    this.#rebootstrap(message);
  }

  /** Forgets the brokers, so that nothing is sent to them until new metadata names them again (KIP-1102). */
  #rebootstrap(reason: string): void {
    this.#unansweredSince = undefined;
    this.#nodes = new Map();
    for (const entry of this.#topics.values()) entry.expiresAt = -Infinity;
    this.revision++;
    this.#changed();
    const message = `The connection was closed. ${reason}`;
    this.#network.rebootstrap(new KafkaError("NETWORK_EXCEPTION", message, { retriable: true }));
  }

  #use(name: string): Entry | undefined {
    const entry = this.#topics.get(name);
    if (entry) entry.isUsed = true;
    return entry;
  }

  /** Only a response adds topics, so this needs no timer. A topic goes after one to two `metadata.max.idle.ms`. */
  #forgetIdleTopics(): void {
    const now = this.#context.clock.now();
    if (now - this.#idleCheckedAt < this.#context.settings["metadata.max.idle.ms"]) return;
    this.#idleCheckedAt = now;
    for (const [name, entry] of this.#topics) {
      if (!entry.isUsed) this.#topics.delete(name);
      entry.isUsed = false;
    }
  }

  #changed(): void {
    this.version++;
    this.#onChange();
  }

  #updateNodes({ brokers, clusterId, controllerId }: Answer["response"]): void {
    // With the cluster check off, a new id proves nothing: a proxy may show several for the same records.
    if (clusterId && this.#network.expectCluster(clusterId)) {
      this.clusterChanges++;
      this.firstSource = undefined;
      const message = `The client now uses cluster ${clusterId} instead of ${this.clusterId}.`;
      this.#context.log.warnOngoing(
        `cluster ${clusterId}`,
        `${message} Check bootstrap.servers if that is not intended.`,
      );
      this.#rebootstrap(message);
    }
    this.clusterId = clusterId || this.clusterId;
    this.controllerId = controllerId;
    this.brokers = brokers.map(({ nodeId: id, host, port, rack }) => ({ id, host, port, rack }));
    this.#nodes = new Map(brokers.map(({ nodeId: id, host, port }) => [id, { id, host, port }]));
    this.#network.updateNodes([...this.#nodes.values()]);
  }

  #updateTopic(
    given: ResponseOf<typeof Metadata>["topics"][number],
    request: number,
    version: number,
    node: Node,
  ): Entry {
    const topic = given.name ?? "";
    const known = this.#use(topic);
    if (known && known.request > request) return known;

    // A broker that lags must not take us back to old leaders or fewer partitions. Only an id shows that it is the same
    // topic, though.
    const isSameTopic = known?.id === given.topicId && known.id !== ZERO_UUID && given.errorCode === errorCodes.NONE;
    const partitions = new Map<number, PartitionMetadata>(isSameTopic ? known.partitions : []);
    let changed = known?.id !== given.topicId;
    for (const { partitionIndex: partition, leaderId, leaderEpoch: epoch, ...lists } of given.partitions) {
      const { replicaNodes: replicas, isrNodes: inSyncReplicas, offlineReplicas } = lists;
      const leaderEpoch = version >= RELIABLE_EPOCHS_SINCE ? epoch : -1;
      const before = known?.partitions.get(partition);
      const lags = isSameTopic && before && leaderEpoch < before.leaderEpoch;
      const fresh = { topic, partition, leaderId, leaderEpoch, replicas, inSyncReplicas, offlineReplicas };
      partitions.set(partition, lags ? before : fresh);
      changed ||= !lags && (before?.leaderId !== leaderId || before.leaderEpoch !== leaderEpoch);
    }
    if (changed || known?.partitions.size !== partitions.size) this.revision++;

    const error =
      given.errorCode === errorCodes.NONE ? undefined : brokerError(given.errorCode, { what: "Metadata", node, topic });
    const expiresAt = error ? -Infinity : this.#context.clock.now() + this.#context.settings["metadata.max.age.ms"];
    const entry = {
      name: topic,
      id: given.topicId,
      isInternal: given.isInternal,
      error,
      partitions,
      request,
      expiresAt,
      isUsed: true,
    };
    this.#topics.set(topic, entry);
    return entry;
  }

  #forgetOlderThan(request: number): void {
    for (const [name, entry] of this.#topics) {
      if (entry.request >= request) continue;
      this.#topics.delete(name);
      this.revision++;
    }
  }
}
