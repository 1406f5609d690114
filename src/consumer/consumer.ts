import { platform as runtimePlatform } from "#platform";
import {
  checkArray,
  checkCallOptions,
  checkInt64,
  checkOffsets,
  checkOptions,
  checkPartition,
  checkPartitions,
  checkTimeout,
  checkTopic,
  type ExplicitOffset,
  invalidArgument,
  type OffsetToCommit,
} from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import { EARLIEST, LATEST, type OffsetQuery } from "../cluster/list-offsets.ts";
import { lookUpOffsets, lookUpTopics, type PartitionInfo } from "../cluster/lookups.ts";
import type { GroupMetadata } from "../cluster/routing/coordinator.ts";
import type { Platform } from "../common/context.ts";
import { KafkaError, messageOf } from "../common/errors.ts";
import { nameOf, type TopicPartition, toTopicPartition } from "../common/topic-partition.ts";
import { allOf } from "../network/futures.ts";
import type { ConsumerRecord } from "../protocol/records/record.ts";
import { ConsumerCore } from "./consumer-core.ts";
import { ConsumerRecords } from "./delivery/consumer-records.ts";
import { wakeupError } from "./delivery/poll-loop.ts";
import { RecordIterator } from "./delivery/record-iterator.ts";
import { checkRunArguments } from "./delivery/run-options.ts";
import { type HandlerContext, Runner, type RunOptions, type Unit } from "./delivery/runner.ts";
import { NO_GENERATION } from "./group/membership.ts";
import type { RebalanceListener } from "./group/partition-rebalancer.ts";
import type { ConsumerMetrics } from "./metrics.ts";
import { awaitPosition } from "./offsets/position-waiter.ts";
import type { PartitionState } from "./partition/partition-state.ts";

export interface PartitionOffset extends TopicPartition {
  readonly offset: bigint;
}

export interface CommittedOffset extends TopicPartition {
  /** Null if the group has committed none. */
  readonly offset: bigint | null;
  readonly metadata: string;
}

/** Both are null if no record is that late. */
export interface OffsetAndTimestamp extends TopicPartition {
  readonly offset: bigint | null;
  readonly timestamp: number | null;
}

const DEFAULT_CLOSE_TIMEOUT_MS = 30_000;

/** The methods of a `KafkaConsumer`: each checks its arguments, and hands over to the part that does the work. */
export class Consumer<K, V> implements AsyncIterable<ConsumerRecord<K, V>>, AsyncDisposable {
  readonly #core: ConsumerCore;

  /** @internal */
  constructor(config: object, platform: Platform = runtimePlatform) {
    this.#core = new ConsumerCore(config, platform);
  }

  /**
   * Joins the group, at the next read, for a list of topics or for all whose names a RegExp tests true on. A later
   * call replaces the subscription and the listener.
   */
  subscribe(topics: readonly string[] | RegExp, listener: RebalanceListener = {}): void {
    this.#core.requireOpen();
    if (typeof listener !== "object" || listener === null)
      throw invalidArgument("A rebalance listener must be an object.");
    const wanted = topics instanceof RegExp ? topics : checkArray(topics, "topics, or a RegExp").map(checkTopic);
    if (Array.isArray(wanted) && wanted.length === 0) this.#unsubscribeQuietly();
    else this.#core.subscribe(wanted, listener);
  }

  /** The topics subscribed to; for a RegExp, those that it has matched so far. */
  subscription(): string[] {
    return [...(this.#core.subscription.topics ?? [])];
  }

  /** Reads exactly these partitions, without joining a group. Those that were assigned before keep their positions. */
  assign(partitions: readonly TopicPartition[]): void {
    this.#core.requireOpen();
    const checked = checkPartitions(partitions);
    if (checked.length === 0) this.#unsubscribeQuietly();
    else this.#core.assign(checked);
  }

  assignment(): TopicPartition[] {
    return this.#core.subscription.all().map(toTopicPartition);
  }

  /** Gives up all partitions and leaves the group. With auto commit, what is finished is committed first. */
  async unsubscribe(): Promise<void> {
    this.#core.requireOpen();
    await this.#core.unsubscribe(
      "the consumer unsubscribed",
      this.#core.cluster.context.settings["default.api.timeout.ms"],
    );
  }

  /** The next records, as soon as there are any; or none after `timeoutMs`. It finishes those of the last poll. */
  async poll(timeoutMs: number, options: { signal?: AbortSignal } = {}): Promise<ConsumerRecords<K, V>> {
    const core = this.#core;
    checkTimeout(timeoutMs);
    const { signal } = checkOptions(options);
    this.#beginReading();
    const limit = core.cluster.context.settings["max.poll.records"];
    const collect = () => core.delivery.takeMany(limit, core.subscription.budget.decompressionBytes);
    const records = await core.pollLoop.wait({ collect, timeoutMs, signal });
    return (records ?? new ConsumerRecords([], [])) as ConsumerRecords<K, V>;
  }

  /** Records one at a time, until the consumer is closed. Each is finished when the next is asked for. */
  [Symbol.asyncIterator](): AsyncIterableIterator<ConsumerRecord<K, V>> {
    const iterator = new RecordIterator(this.#core.pollLoop, this.#core.delivery, () => this.#beginReading());
    return iterator as AsyncIterableIterator<ConsumerRecord<K, V>>;
  }

  /**
   * Calls `handler` for every record: partitions in parallel, each in order. A record is finished when its handler
   * has resolved. Resolves when the consumer is closed, or `signal` has stopped it.
   */
  run(
    handler: (record: ConsumerRecord<K, V>, context: HandlerContext) => unknown,
    options?: RunOptions<ConsumerRecord<K, V>>,
  ): Promise<void> {
    return this.#run(handler, options, false);
  }

  /** Like `run`, with up to `max.poll.records` of one partition's records at a time. */
  runBatches(
    handler: (records: ConsumerRecord<K, V>[], context: HandlerContext) => unknown,
    options?: RunOptions<ConsumerRecord<K, V>[]>,
  ): Promise<void> {
    return this.#run(handler, options, true);
  }

  /** Rejects the pending read with `WAKEUP`; or else the pending lookups and commits; or else the next read. */
  wakeup(): void {
    const { pollLoop, cluster } = this.#core;
    if (pollLoop.isWaiting || !cluster.calls.interrupt(wakeupError())) pollLoop.wakeup();
  }

  /** The next record of this partition will be the first at or after `offset`. */
  seek(partition: TopicPartition, offset: bigint | number): void {
    const [state] = this.#states([partition]) as [PartitionState];
    state.seek({ offset: checkInt64(offset, "offset", state), leaderEpoch: null });
  }

  /** With no argument, moves every assigned partition. */
  seekToBeginning(partitions?: readonly TopicPartition[]): void {
    for (const state of this.#states(partitions ?? this.assignment())) state.reset("earliest");
  }

  /** With no argument, moves every assigned partition. The end is looked up later: await `position` to pin it down. */
  seekToEnd(partitions?: readonly TopicPartition[]): void {
    for (const state of this.#states(partitions ?? this.assignment())) state.reset("latest");
  }

  /** The offset of the next record that will be handed over. */
  async position(partition: TopicPartition, options?: CallOptions): Promise<bigint> {
    const [state] = this.#states([partition]) as [PartitionState];
    return awaitPosition(this.#core.cluster, state, checkCallOptions(options));
  }

  /** Holds back these partitions' records, until `resume` or until a rebalance takes the partitions away. */
  pause(partitions: readonly TopicPartition[]): void {
    for (const state of this.#states(partitions)) state.paused = true;
  }

  resume(partitions: readonly TopicPartition[]): void {
    for (const state of this.#states(partitions)) state.paused = false;
  }

  paused(): TopicPartition[] {
    return this.#core.subscription
      .all()
      .filter(({ paused }) => paused)
      .map(toTopicPartition);
  }

  /** How far the position is behind the end, as of the last fetch; null until that is known. */
  currentLag(partition: TopicPartition): bigint | null {
    return this.#core.subscription.require(checkPartition(partition)).lag;
  }

  /** Commits these offsets, or else all that was handed over (under `run`, all that is finished). It retries. */
  async commitSync(offsets?: readonly OffsetToCommit[], options?: CallOptions): Promise<void> {
    const checked = checkCallOptions(options);
    await this.#commits().sync(this.#offsetsToCommit(offsets), checked);
  }

  /** Like `commitSync`, with one try. A failure rejects, and is also logged: the promise is safe to ignore. */
  commitAsync(offsets?: readonly OffsetToCommit[]): Promise<void> {
    const commit = (async () => this.#commits().once(this.#offsetsToCommit(offsets)))();
    commit.catch((error) =>
      this.#core.cluster.context.log.warnOngoing(
        `commitAsync ${error?.code}`,
        `commitAsync failed. ${messageOf(error)}`,
      ),
    );
    return commit;
  }

  /** `commitSync` of the offsets just past these records. */
  async commitRecords(
    records: Iterable<TopicPartition & { readonly offset: bigint; readonly leaderEpoch?: number | null }>,
    options?: CallOptions,
  ): Promise<void> {
    const next = new Map<string, OffsetToCommit>();
    for (const record of checkArray(records, "records")) {
      const partition = checkPartition(record);
      const offset = checkInt64(record.offset, "offset", partition) + 1n;
      const name = nameOf(partition);
      if (offset > (next.get(name)?.offset ?? 0n))
        next.set(name, { ...partition, offset, leaderEpoch: record.leaderEpoch });
    }
    await this.commitSync([...next.values()], options);
  }

  /** The group's committed offsets. The partitions need not be assigned. */
  async committed(partitions: readonly TopicPartition[], options?: CallOptions): Promise<CommittedOffset[]> {
    this.#core.requireOpen(true);
    const { commitQueue } = this.#core.requireGroup("committed");
    const checked = checkPartitions(partitions);
    const attempt = () => allOf(checked.length > 0 ? commitQueue.fetchCommitted(checked) : []);
    const stored = await this.#core.cluster.calls.run({
      ...checkCallOptions(options),
      what: "Reading committed offsets",
      attempt,
    });
    return stored.map(({ topic, partition, offset, metadata }) => ({ topic, partition, offset, metadata }));
  }

  /** The first offset that is still in each partition's log. */
  beginningOffsets(partitions: readonly TopicPartition[], options?: CallOptions): Promise<PartitionOffset[]> {
    return this.#boundaryOffsets(partitions, EARLIEST, options);
  }

  /** The offset that each partition's next record will get; under `read_committed`, its last stable offset. */
  endOffsets(partitions: readonly TopicPartition[], options?: CallOptions): Promise<PartitionOffset[]> {
    return this.#boundaryOffsets(partitions, LATEST, options);
  }

  /** For each query, the first record whose timestamp is at or after the one given, in milliseconds since 1970. */
  async offsetsForTimes(
    queries: readonly (TopicPartition & { readonly timestamp: number | bigint })[],
    options?: CallOptions,
  ): Promise<OffsetAndTimestamp[]> {
    this.#core.requireOpen(true);
    const checked = checkArray(queries, "{ topic, partition, timestamp }").map((query) => ({
      ...checkPartition(query),
      timestamp: checkInt64(query.timestamp, "timestamp", query),
    }));
    const listed = await this.#lookUpOffsets(checked, options);
    return listed.map(({ topic, partition, offset, timestamp }) =>
      offset < 0n
        ? { topic, partition, offset: null, timestamp: null }
        : { topic, partition, offset, timestamp: Number(timestamp) },
    );
  }

  /** Empty if the topic does not exist. */
  async partitionsFor(topic: string, options?: CallOptions): Promise<PartitionInfo[]> {
    this.#core.requireOpen(true);
    const topics = await lookUpTopics(this.#core.cluster, checkTopic(topic), checkCallOptions(options));
    return topics.get(topic) ?? [];
  }

  /** The partitions of every topic that this client may see, by topic. */
  async listTopics(options?: CallOptions): Promise<Map<string, PartitionInfo[]>> {
    this.#core.requireOpen(true);
    return lookUpTopics(this.#core.cluster, null, checkCallOptions(options));
  }

  groupMetadata(): GroupMetadata {
    const { coordinator, commitQueue } = this.#core.requireGroup("groupMetadata");
    const groupInstanceId = this.#core.cluster.context.settings["group.instance.id"];
    // A coordinator takes a transaction's offsets unchecked if they name no member, so a loss must not show here yet.
    const generation = this.#core.group?.rebalancer.lostIn ?? commitQueue.membership?.generation ?? NO_GENERATION;
    return { groupId: coordinator.key, ...generation, groupInstanceId };
  }

  /** Makes a classic group rebalance, at the next read. */
  enforceRebalance(reason = "the caller asked for it"): void {
    this.#core.requireOpen();
    if (!this.#core.group)
      throw new KafkaError("ILLEGAL_STATE", "There is no group to rebalance: call subscribe first.");
    this.#core.group.membership.enforceRebalance(String(reason));
  }

  metrics(): ConsumerMetrics {
    const { meters, subscription, cluster } = this.#core;
    const now = cluster.context.clock.now();
    return {
      partitions: subscription
        .all()
        .map(({ topic, partition, lag }) => ({ topic, partition, lag: lag === null ? null : Number(lag) })),
      records: meters.records.read(now),
      bytes: meters.bytes.read(now),
      bufferedBytes: subscription.budget.used,
      rebalances: { ...meters.rebalances },
      commits: { ...meters.commits },
      requests: cluster.context.telemetry.requests(),
    };
  }

  /**
   * Ends all reading, commits what is finished if auto commit is on, leaves the group and closes every connection,
   * within `timeoutMs`. The records of the last `poll` are not finished: call `commitSync()` first.
   */
  async close(timeoutMs = DEFAULT_CLOSE_TIMEOUT_MS): Promise<void> {
    await this.#core.close(checkTimeout(timeoutMs));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #beginReading(): void {
    this.#core.requireOpen();
    this.#core.pollLoop.requireIdle();
    this.#core.requireSubscription();
    this.#core.delivery.finishAndForget();
  }

  async #run<T>(
    handler: (unit: T, context: HandlerContext) => unknown,
    options: RunOptions<T> = {},
    inBatches: boolean,
  ): Promise<void> {
    checkRunArguments(handler, options);
    this.#beginReading();
    const { cluster, pollLoop, collector, meters } = this.#core;
    const parts = { cluster, pollLoop, collector, meter: meters.records };
    await new Runner(
      parts,
      (unit, context) => handler(unit as T, context),
      options as RunOptions<Unit>,
      inBatches,
    ).run();
  }

  /** All of them or an error, so that a bad call changes nothing. What the caller does with them is acted on after. */
  #states(partitions: readonly TopicPartition[]): PartitionState[] {
    const { subscription, cluster } = this.#core;
    this.#core.requireOpen(true);
    cluster.scheduler.wake();
    return checkPartitions(partitions).map((partition) => subscription.require(partition));
  }

  #commits() {
    this.#core.requireOpen(true);
    return this.#core.requireGroup("Committing").commits;
  }

  #lookUpOffsets(queries: readonly OffsetQuery[], options: CallOptions | undefined) {
    const { cluster } = this.#core;
    const readCommitted = cluster.context.settings["isolation.level"] === "read_committed";
    return lookUpOffsets(cluster, queries, readCommitted, checkCallOptions(options));
  }

  #offsetsToCommit(offsets: readonly OffsetToCommit[] | undefined): ExplicitOffset[] | undefined {
    if (offsets !== undefined) return checkOffsets(offsets);
    this.#core.delivery.finish();
    return undefined;
  }

  async #boundaryOffsets(
    partitions: readonly TopicPartition[],
    timestamp: bigint,
    options?: CallOptions,
  ): Promise<PartitionOffset[]> {
    this.#core.requireOpen(true);
    const queries = checkPartitions(partitions).map((partition) => ({ ...partition, timestamp }));
    const listed = await this.#lookUpOffsets(queries, options);
    return listed.map(({ topic, partition, offset }) => ({ topic, partition, offset }));
  }

  /** An empty list means `unsubscribe`, as in Java; but here no promise is held by anyone. */
  #unsubscribeQuietly(): void {
    this.unsubscribe().catch((error) => this.#core.pollLoop.report(error));
  }
}
