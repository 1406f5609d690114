import { Cluster } from "../cluster/cluster.ts";
import { Coordinator } from "../cluster/routing/coordinator.ts";
import { Context, type Platform } from "../common/context.ts";
import { KafkaError } from "../common/errors.ts";
import { nameOf, type TopicPartition } from "../common/topic-partition.ts";
import { closedError } from "../network/network-client.ts";
import { resolveConsumerSettings } from "./config.ts";
import type { ConsumerCluster } from "./context.ts";
import { FetchCollector } from "./delivery/fetch-collector.ts";
import { PollLoop } from "./delivery/poll-loop.ts";
import { Delivery } from "./delivery/pull-reader.ts";
import { FetchHandler } from "./fetch/fetch-handler.ts";
import { Fetcher } from "./fetch/fetcher.ts";
import { Group } from "./group/group.ts";
import type { RebalanceListener } from "./group/partition-rebalancer.ts";
import { ConsumerMeters } from "./metrics.ts";
import { CommitManager } from "./offsets/commit-manager.ts";
import { CommitQueue } from "./offsets/commit-queue.ts";
import { Positions } from "./offsets/positions.ts";
import { TopicWatcher } from "./partition/topic-watcher.ts";
import { SubscriptionState } from "./subscription.ts";

/** A broker evicts a forgotten fetch session by itself, so closing one is not worth a long wait. */
const CLOSE_SESSIONS_MS = 500;

/** The parts that exist only with a `group.id`. */
interface GroupAccess {
  readonly coordinator: Coordinator;
  readonly commitQueue: CommitQueue;
  readonly commits: CommitManager;
}

/** Puts a consumer's parts together, and takes them through subscribing, leaving and closing. */
export class ConsumerCore {
  readonly cluster: ConsumerCluster;
  readonly subscription: SubscriptionState;
  readonly meters: ConsumerMeters;
  readonly pollLoop: PollLoop;
  readonly collector: FetchCollector;
  readonly delivery: Delivery;
  group: Group | undefined;
  readonly #access: GroupAccess | undefined;
  readonly #watcher: TopicWatcher;
  readonly #fetcher: Fetcher;
  /** The end of the last subscription, which the next one waits for. Never rejects. */
  #leaving: Promise<void> | undefined;
  #lastGroup: Group | undefined;
  #closing: Promise<void> | undefined;
  #isClosed = false;

  constructor(config: object, platform: Platform) {
    const settings = resolveConsumerSettings(config);
    const context = new Context(settings, platform);
    context.warnOfUnknownKeys(config);
    const cluster = new Cluster(context, settings["allow.auto.create.topics"]);

    this.cluster = cluster;
    this.subscription = new SubscriptionState(cluster);
    this.meters = new ConsumerMeters(context.clock);
    this.pollLoop = new PollLoop(cluster);
    const { report } = this.pollLoop;
    this.collector = new FetchCollector(cluster, this.subscription.budget);
    this.delivery = new Delivery(this.collector, this.meters.records);
    this.#watcher = new TopicWatcher(cluster, this.subscription, report);
    this.#fetcher = new Fetcher(
      cluster,
      this.subscription,
      this.collector,
      new FetchHandler(cluster, this.collector, this.meters, report),
    );
    if (settings["group.id"] !== null) {
      const coordinator = new Coordinator(cluster, settings["group.id"]);
      const commitQueue = new CommitQueue(cluster, coordinator, this.meters);
      this.#access = { coordinator, commitQueue, commits: new CommitManager(cluster, this.subscription, commitQueue) };
    }

    const positions = new Positions(cluster, this.subscription, this.collector, this.#access?.commitQueue);
    // Positions come before the fetcher, so that nothing is fetched from a new leader before it has been checked.
    for (const manager of [
      this.#watcher,
      positions,
      this.#fetcher,
      this.#access?.commits,
      this.collector,
      this.meters,
      this.pollLoop,
    ]) {
      if (manager) cluster.scheduler.add(manager);
    }
  }

  /** While closing, a listener can still commit and look things up. */
  requireOpen(evenWhileClosing = false): void {
    if (this.#isClosed || (this.#closing && !evenWhileClosing)) throw closedError();
    this.cluster.context.checkCaller();
  }

  requireGroup(forWhat: string): GroupAccess {
    if (this.#access) return this.#access;
    throw new KafkaError(
      "INVALID_GROUP_ID",
      `${forWhat} needs a "group.id" in the configuration. Without a group, use assign and seek.`,
    );
  }

  requireSubscription(): void {
    if (this.subscription.type === "none")
      throw new KafkaError("ILLEGAL_STATE", "There is nothing to read: call subscribe or assign first.");
  }

  subscribe(wanted: readonly string[] | RegExp, listener: RebalanceListener): void {
    const access = this.requireGroup("subscribe");
    this.subscription.subscribe(wanted);
    if (!this.group) {
      const { cluster, subscription, pollLoop, meters } = this;
      const group = new Group({ ...access, cluster, subscription, pollLoop, meters, watcher: this.#watcher });
      this.group = group;
      if (this.#leaving) void this.#leaving.then(() => this.group === group && group.start());
      else group.start();
    }
    this.group.rebalancer.listener = listener;
    this.cluster.scheduler.wake();
  }

  assign(partitions: readonly TopicPartition[]): void {
    const kept = new Set(partitions.map(nameOf));
    if (this.subscription.type === "assigned")
      this.#access?.commits.beforeRelease(this.subscription.all().filter(({ name }) => !kept.has(name)));
    this.subscription.assign(partitions);
    this.cluster.scheduler.wake();
  }

  /** Takes effect at once. The promise is for the commit, the listener and the word to the coordinator. */
  unsubscribe(reason: string, timeoutMs: number): Promise<void> {
    const { group, subscription, cluster } = this;
    const own = subscription.type === "assigned" ? subscription.all() : [];
    const deadline = cluster.deadline(timeoutMs);
    const work = group?.leave(reason, timeoutMs) ?? deadline.wait(this.#access?.commits.beforeRelease(own, timeoutMs));
    this.group = undefined;
    subscription.unsubscribe();
    subscription.remove(own);
    cluster.scheduler.wake();

    const leaving = Promise.allSettled([work, this.#leaving]).then(() => {
      if (this.#leaving === leaving) this.#leaving = undefined;
    });
    this.#leaving = leaving;
    this.#lastGroup = group ?? this.#lastGroup;
    return work;
  }

  /** A later call may shorten the time that an earlier one gave. */
  async close(timeoutMs: number): Promise<void> {
    const isRepeat = this.#closing !== undefined;
    // Leaving waits for its listener, which therefore cannot wait for the leaving.
    const isFromListener = this.#lastGroup?.rebalancer.isCallingListener;
    this.#closing ??= this.#close(timeoutMs);
    if (isFromListener) return void this.#closing.catch(() => {});
    if (!isRepeat) return this.#closing;
    await this.cluster.deadline(timeoutMs).wait(this.#closing.catch(() => {}));
    this.#shutDown();
  }

  async #close(timeoutMs: number): Promise<void> {
    const { cluster } = this;
    const deadline = cluster.deadline(timeoutMs);
    this.pollLoop.close();
    cluster.scheduler.remove(this.#fetcher);
    const sessions = cluster.deadline(Math.min(timeoutMs, CLOSE_SESSIONS_MS)).wait(this.#fetcher.closeSessions());
    try {
      await this.unsubscribe("the consumer is closing", timeoutMs);
    } finally {
      await Promise.all([sessions, deadline.wait(this.#leaving)]);
      this.#shutDown();
    }
  }

  #shutDown(): void {
    this.#isClosed = true;
    this.subscription.remove(this.subscription.all());
    this.cluster.close();
    this.subscription.budget.frames.trim(0);
  }
}
