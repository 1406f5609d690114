import { OFFSETS_TOPIC } from "../../cluster/offsets-topic.ts";
import type { Clock } from "../../common/time/clock.ts";
import { Brokers } from "./brokers.ts";
import { Configs, type Overrides } from "./configs/configs.ts";
import { type Environment, randomUuid } from "./environment.ts";
import { FetchSessions } from "./fetch-sessions.ts";
import { Groups } from "./groups/groups.ts";
import { Memory } from "./memory.ts";
import type { Partition, Shared } from "./partition.ts";
import { refuse } from "./refusal.ts";
import { ShareSessions } from "./share/share-sessions.ts";
import { Timers } from "./timers.ts";
import { type InternalTopic, isInternal, type Topic, Topics } from "./topics.ts";
import { Transactions } from "./transactions.ts";

export const TRANSACTIONS_TOPIC = "__transaction_state";
const COORDINATOR_BYTES = 64 * 1024 * 1024;

export interface ModelOptions {
  readonly brokers: number;
  readonly clusterId: string | undefined;
  readonly brokerConfigs: Overrides;
  readonly maxBytes: number;
  readonly transactionVersion: number;
}

/** The whole state of a cluster. It knows nothing of bytes or connections. */
export class Model implements Shared {
  readonly clock: Clock;
  readonly random: () => number;
  readonly clusterId: string;
  readonly transactionVersion: number;
  readonly brokers: Brokers;
  readonly configs: Configs;
  readonly memory: Memory;
  readonly coordinatorMemory = new Memory(COORDINATOR_BYTES, "Delete groups, or use fewer transactional ids.");
  readonly timers: Timers;
  readonly topics: Topics;
  readonly groups: Groups;
  readonly transactions: Transactions;
  readonly #fetchSessions: FetchSessions[];
  readonly #shareSessions: ShareSessions[];
  #isClosed = false;

  constructor(options: ModelOptions, { clock, random }: Environment) {
    this.clock = clock;
    this.random = random;
    this.clusterId = options.clusterId ?? randomUuid(this);
    this.transactionVersion = options.transactionVersion;
    this.brokers = new Brokers(options.brokers);
    this.configs = new Configs(options.brokerConfigs);
    this.memory = new Memory(options.maxBytes, "Delete records or topics, or raise maxBytes (--max-bytes).");
    this.timers = new Timers(clock);
    this.topics = new Topics(this);
    this.groups = new Groups(this, this.topics);
    this.transactions = new Transactions(this, this.timers, (partition, producer, isCommit) => {
      if (partition.topic === OFFSETS_TOPIC) this.groups.endTransaction(partition, producer.producerId, isCommit);
      else if (this.topics.find(partition)) partition.endTransaction(producer, isCommit);
    });
    const slots = this.configs.number("max.incremental.fetch.session.cache.slots");
    this.#fetchSessions = this.brokers.ids.map(() => new FetchSessions(this, slots));
    this.#shareSessions = this.brokers.ids.map(
      (brokerId) =>
        new ShareSessions(this.configs.number("group.share.max.share.sessions"), ({ groupId, memberId }, wanted) => {
          const partition = this.topics.find(wanted)?.partitions[wanted.partitionIndex];
          if (partition?.leaderId === brokerId) this.groups.sharePartition(groupId, partition)?.releaseAllOf(memberId);
        }),
    );
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  fetchSessionsOf(brokerId: number): FetchSessions {
    return this.#fetchSessions[brokerId - 1] as FetchSessions;
  }

  shareSessionsOf(brokerId: number): ShareSessions {
    return this.#shareSessions[brokerId - 1] as ShareSessions;
  }

  checkCoordinator(topic: InternalTopic, key: string, brokerId: number): void {
    const leaderId = this.topics.find({ name: topic }) && this.topics.coordinatorPartition(topic, key).leaderId;
    if (leaderId !== brokerId) refuse("NOT_COORDINATOR");
  }

  setRunning(brokerId: number, isRunning: boolean): void {
    this.brokers.setRunning(brokerId, isRunning);
    if (!isRunning)
      for (const sessions of [this.fetchSessionsOf(brokerId), this.shareSessionsOf(brokerId)]) sessions.clear();
    for (const { partitions } of this.topics.all) for (const partition of partitions) partition.electIfNeeded();
    this.groups.followLeaders();
  }

  moveLeader(partition: Partition, brokerId: number): void {
    partition.setLeader(brokerId);
    this.groups.followLeaders();
  }

  deleteTopic(topic: Topic): void {
    if (isInternal(topic.name)) refuse("INVALID_REQUEST", "The in-memory Kafka cannot delete an internal topic.");
    this.groups.deleteOffsets(topic.partitions);
    this.topics.delete(topic);
  }

  /** Leaves no timer running. */
  close(): void {
    this.#isClosed = true;
    this.timers.pause();
    for (const { membership } of this.groups.all) membership.timers.pause();
    for (const id of this.brokers.ids) this.setRunning(id, false);
  }
}
