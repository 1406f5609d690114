import { platform as runtimePlatform } from "#platform";
import {
  checkArray,
  checkCallOptions,
  checkInt64,
  checkNoMoreArguments,
  checkOffsets,
  checkPartition,
  checkPartitions,
  checkTimeout,
  checkTopic,
  type ExplicitOffset,
  invalidArgument,
  type OffsetToCommit,
  ONE_TIMEOUT,
} from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import { Cluster } from "../cluster/cluster.ts";
import { connect } from "../cluster/connect.ts";
import { InterceptorChain } from "../cluster/interceptor-chain.ts";
import { EARLIEST, LATEST, type OffsetQuery } from "../cluster/list-offsets.ts";
import { lookUpOffsets, lookUpTopics, type PartitionInfo } from "../cluster/lookups.ts";
import { Coordinator, type GroupMetadata } from "../cluster/routing/coordinator.ts";
import { CLOSED, type ClientStatus, StatusReporter } from "../cluster/status/status.ts";
import { forCaller, withCallerStack } from "../common/caller-stack.ts";
import { Context, type Platform } from "../common/context.ts";
import { KafkaError, messageOf } from "../common/errors.ts";
import { withJson } from "../common/json.ts";
import { nameOf, type TopicPartition, toTopicPartition } from "../common/topic-partition.ts";
import { allOf } from "../network/futures.ts";
import { closedError } from "../network/network-client.ts";
import type { ConsumerRecord } from "../protocol/records/record.ts";
import { resolveConsumerSettings } from "./config.ts";
import type { ConsumerCluster } from "./context.ts";
import type { ConsumerRecords } from "./delivery/consumer-records.ts";
import { FetchCollector } from "./delivery/fetch-collector.ts";
import { PollLoop, wakeupError } from "./delivery/poll-loop.ts";
import type { RecordsUntilEnd } from "./delivery/records-until-end.ts";
import { type BatchContext, type HandlerContext, type RunOptions, refuseRunOptions } from "./delivery/run-options.ts";
import { FetchBuffer } from "./fetch/fetch-buffer.ts";
import { FetchHandler } from "./fetch/fetch-handler.ts";
import { Fetcher } from "./fetch/fetcher.ts";
import { Group } from "./group/group.ts";
import { checkListener, ListenerCalls, type RebalanceListener } from "./group/listener.ts";
import type { ConsumerHooks } from "./hooks.ts";
import { ConsumerMeters, type ConsumerMetrics } from "./metrics.ts";
import { CommitManager } from "./offsets/commit-manager.ts";
import { CommitQueue } from "./offsets/commit-queue.ts";
import { EndOffsets } from "./offsets/end-offsets.ts";
import { NO_GENERATION } from "./offsets/group-member.ts";
import { NewPartitions } from "./offsets/new-partitions.ts";
import { PositionWaiters } from "./offsets/position-waiters.ts";
import { Positions } from "./offsets/positions.ts";
import { checkTime, seekToTime } from "./offsets/seek-to-time.ts";
import { Assignment } from "./partition/assignment.ts";
import type { PartitionState } from "./partition/partition-state.ts";
import { TopicWatcher } from "./partition/topic-watcher.ts";
import { Reads } from "./reading/reads.ts";
import { ConsumerDiagnosis } from "./status/diagnosis.ts";
import { checkSubscription, EMPTY_ASSIGN, Subscription } from "./subscription.ts";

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

/** A broker evicts a forgotten fetch session by itself, so closing one is not worth a long wait. */
const CLOSE_SESSIONS_MS = 500;

/** The parts that exist only with a `group.id`. */
interface GroupAccess {
  readonly coordinator: Coordinator;
  readonly commits: CommitManager;
}

/** A `KafkaConsumer`. It puts the parts together, checks each call's arguments, and subscribes, leaves and closes. */
export class Consumer<K, V> implements AsyncIterable<ConsumerRecord<K, V>>, AsyncDisposable {
  readonly #cluster: ConsumerCluster;
  readonly #subscription = new Subscription();
  readonly #assignment: Assignment;
  readonly #meters: ConsumerMeters;
  readonly #watcher: TopicWatcher;
  readonly #newPartitions: NewPartitions;
  readonly #buffers: FetchBuffer;
  readonly #fetcher: Fetcher;
  readonly #positionWaiters: PositionWaiters;
  readonly #pollLoop: PollLoop;
  readonly #collector: FetchCollector;
  readonly #reads: Reads<K, V>;
  readonly #listenerCalls: ListenerCalls;
  readonly #groupAccess: GroupAccess | undefined;
  readonly #interceptors: InterceptorChain;
  readonly #status: StatusReporter;
  #group: Group | undefined;
  /** The end of the last subscription, which the next one waits for. Never rejects. */
  #leaving: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #isClosed = false;

  /** @internal */
  constructor(config: object, platform: Platform = runtimePlatform, hooks?: ConsumerHooks) {
    refuseRunOptions(config);
    const settings = Object.assign(resolveConsumerSettings(config), hooks && { hooks });
    const context = new Context(settings, platform);
    context.warnOfUnknownKeys(config);
    const mayCreate = (topic: string) => settings["allow.auto.create.topics"] && this.#watcher.mayCreate(topic);
    const cluster = new Cluster(context, mayCreate);
    const subscription = this.#subscription;
    const assignment = new Assignment(context);
    const buffers = new FetchBuffer(cluster, assignment);

    this.#cluster = cluster;
    this.#assignment = assignment;
    this.#buffers = buffers;
    this.#meters = new ConsumerMeters(context.clock);
    this.#pollLoop = new PollLoop(cluster);
    const { report, notify } = this.#pollLoop;
    this.#watcher = new TopicWatcher(cluster, subscription, assignment, report);
    this.#fetcher = new Fetcher(cluster, assignment, buffers, new FetchHandler(cluster, this.#meters.bytes, report));
    this.#positionWaiters = new PositionWaiters(cluster, assignment);
    this.#collector = new FetchCollector(cluster, buffers, notify);
    this.#listenerCalls = new ListenerCalls(platform);
    const client = { type: "consumer", groupId: settings["group.id"], metrics: () => this.metrics() } as const;
    this.#interceptors = new InterceptorChain(cluster, settings.interceptors, client);
    if (settings["group.id"] !== null) {
      const coordinator = new Coordinator(cluster, settings["group.id"]);
      const queue = new CommitQueue(cluster, coordinator, this.#meters, this.#interceptors.listener("onCommit"));
      this.#groupAccess = { coordinator, commits: new CommitManager(cluster, subscription, assignment, queue) };
    }

    const { coordinator, commits } = this.#groupAccess ?? {};
    this.#newPartitions = new NewPartitions(cluster, subscription, assignment, coordinator);
    const endOffsets = new EndOffsets(cluster, assignment, this.#fetcher);
    const diagnosis = new ConsumerDiagnosis({
      cluster,
      subscription,
      assignment,
      pollLoop: this.#pollLoop,
      endOffsets,
      meters: this.#meters,
      coordinator,
      rebalancer: () => this.#group?.rebalancer,
    });
    this.#status = new StatusReporter(context.clock, (now) => (this.#closing ? CLOSED : diagnosis.condition(now)));
    this.#reads = new Reads({
      cluster,
      subscription,
      assignment,
      buffers,
      commits,
      pollLoop: this.#pollLoop,
      collector: this.#collector,
      meters: this.#meters,
      interceptors: this.#interceptors,
      group: () => this.#group,
      groupMetadata: () => this.groupMetadata(),
      requireOpen: () => this.#requireOpen(),
      requireCommits: (forWhat) => this.#requireGroup(forWhat).commits,
      onFailedRun: () => this.#status.read(),
    });
    const managers = [
      this.#watcher,
      this.#newPartitions,
      // Before the fetcher, so that nothing is fetched from a new leader until the position is validated.
      new Positions(cluster, assignment, this.#newPartitions, commits),
      this.#positionWaiters,
      this.#fetcher,
      endOffsets,
      commits,
      this.#collector,
      this.#meters,
      this.#status,
    ];
    for (const manager of managers) if (manager) cluster.scheduler.add(manager);
    this.#interceptors.open();
  }

  /** @internal For the owner of the hooks. */
  static partsOf(consumer: Consumer<unknown, unknown>) {
    return { cluster: consumer.#cluster, assignment: consumer.#assignment, pollLoop: consumer.#pollLoop };
  }

  /**
   * Optional: resolves once a broker has accepted this client, so that a service can fail at start-up. It tries for
   * `socket.connection.setup.timeout.ms`, 10 s, unless `timeoutMs` is given.
   */
  async connect(options?: CallOptions): Promise<void> {
    this.#requireOpen();
    await forCaller(connect(this.#cluster, checkCallOptions(options)));
  }

  /**
   * Joins the group, at the next read, for a list of topics or for all whose names a RegExp tests true on. A later
   * call replaces the subscription and the listener.
   */
  subscribe(topics: readonly string[] | RegExp, listener?: RebalanceListener): void;
  subscribe(topics: readonly string[] | RegExp, listener: RebalanceListener = {}, ...extra: unknown[]): void {
    this.#requireOpen();
    const wanted = checkSubscription(topics);
    checkListener(listener);
    checkNoMoreArguments(extra, "subscribe takes the topics, and then a rebalance listener.");
    if (Array.isArray(wanted) && wanted.length === 0) this.#unsubscribeQuietly();
    else this.#subscribe(wanted, listener);
  }

  /** The topics subscribed to; for a RegExp, those that it has matched so far. */
  subscription(): string[] {
    return [...(this.#subscription.topics ?? [])];
  }

  /** Reads exactly these partitions, without joining a group. Those that were assigned before keep their positions. */
  assign(partitions: readonly TopicPartition[]): void;
  assign(partitions: readonly TopicPartition[], ...extra: unknown[]): void {
    this.#requireOpen();
    checkNoMoreArguments(extra, "assign takes one array of { topic, partition }. To choose an offset, then call seek.");
    const checked = checkPartitions(partitions);
    if (checked.length === 0) this.#unsubscribeQuietly();
    else this.#assign(checked);
  }

  assignment(): TopicPartition[] {
    return this.#assignment.all().map(toTopicPartition);
  }

  /** Gives up all partitions and leaves the group. With auto commit, what is finished is committed first. */
  unsubscribe(): Promise<void>;
  async unsubscribe(...extra: unknown[]): Promise<void> {
    this.#requireOpen();
    checkNoMoreArguments(extra, "unsubscribe takes no arguments. To drop only some topics, subscribe to the others.");
    await this.#unsubscribe("the consumer unsubscribed", this.#cluster.context.settings["default.api.timeout.ms"]);
  }

  /** The next records, as soon as there are any; or none after `timeoutMs`. It finishes those of the last poll. */
  poll(timeoutMs: number, options?: { signal?: AbortSignal }): Promise<ConsumerRecords<K, V>> {
    return this.#reads.poll(timeoutMs, options) as Promise<ConsumerRecords<K, V>>;
  }

  /** Records one at a time, until the consumer is closed. Each is finished when the next is asked for. */
  [Symbol.asyncIterator](): AsyncIterableIterator<ConsumerRecord<K, V>> {
    return this.#reads.iterate();
  }

  /** The records up to the end offsets of this moment. The next read begins with those that come later. */
  untilEnd(): RecordsUntilEnd<K, V>;
  untilEnd(...extra: unknown[]): RecordsUntilEnd<K, V> {
    checkNoMoreArguments(extra, "untilEnd takes no arguments. For a timeout or a signal, call poll on its result.");
    return this.#reads.untilEnd();
  }

  /**
   * Calls `handler` for every record: by default partitions in parallel, each in order. A record is finished when its handler
   * has resolved. Resolves when the consumer is closed, or `signal` has stopped it.
   */
  run(
    handler: (record: ConsumerRecord<K, V>, context: HandlerContext) => unknown,
    options?: RunOptions<ConsumerRecord<K, V>>,
  ): Promise<void> {
    return this.#reads.run(handler, options, false);
  }

  /** Like `run`, with up to `max.poll.records` of one partition's records at a time. */
  runBatches(
    handler: (records: ConsumerRecord<K, V>[], context: BatchContext) => unknown,
    options?: RunOptions<ConsumerRecord<K, V>[]>,
  ): Promise<void> {
    return this.#reads.run(handler, options, true);
  }

  /**
   * Interrupts the pending read with `WAKEUP`. If there is none, it interrupts pending lookups and commits. If there are
   * none either, the next read fails.
   */
  wakeup(): void {
    if (this.#pollLoop.isWaiting || !this.#cluster.calls.interrupt(wakeupError())) this.#pollLoop.wakeup();
  }

  /** The next record of this partition will be the first at or after `offset`. */
  seek(partition: TopicPartition, offset: bigint | number): void;
  seek(partition: TopicPartition, offset: bigint | number, extra?: unknown): void {
    if (offset === undefined || extra !== undefined)
      throw invalidArgument("seek takes two arguments: seek({ topic, partition }, offset).");
    const [state] = this.#states([partition]) as [PartitionState];
    state.seek(checkInt64(offset, "offset", state));
  }

  /** With no argument, moves every assigned partition. */
  seekToBeginning(partitions?: readonly TopicPartition[]): void;
  seekToBeginning(partitions?: readonly TopicPartition[], ...extra: unknown[]): void {
    checkNoMoreArguments(extra, "seekToBeginning takes one array of { topic, partition }.");
    for (const state of this.#statesToReset("seekToBeginning", partitions)) state.reset({ strategy: "earliest" });
  }

  /** With no argument, moves every assigned partition. The end is looked up later: await `position` to pin it down. */
  seekToEnd(partitions?: readonly TopicPartition[]): void;
  seekToEnd(partitions?: readonly TopicPartition[], ...extra: unknown[]): void {
    checkNoMoreArguments(extra, "seekToEnd takes one array of { topic, partition }.");
    for (const state of this.#statesToReset("seekToEnd", partitions)) state.reset({ strategy: "latest" });
  }

  /**
   * Moves to the first record at or after `time`, or to the end if there is none. With no `partitions`, it moves every
   * assigned one. It takes effect at once, and resolves when the new positions are known.
   */
  async seekToTime(
    time: Date | number | bigint,
    partitions?: readonly TopicPartition[],
    options?: CallOptions,
  ): Promise<void> {
    const [atMs, checked] = [checkTime(time), checkCallOptions(options)];
    const states = this.#statesToReset("seekToTime", partitions);
    await forCaller(seekToTime(this.#cluster, this.#positionWaiters, states, atMs, checked));
  }

  /** The offset of the next record that will be delivered. */
  async position(partition: TopicPartition, options?: CallOptions): Promise<bigint> {
    const [state] = this.#states([partition]) as [PartitionState];
    return await forCaller(this.#positionWaiters.wait(state, checkCallOptions(options)));
  }

  /** Holds back these partitions' records, until `resume` or until a rebalance takes the partitions away. */
  pause(partitions: readonly TopicPartition[]): void;
  pause(partitions: readonly TopicPartition[], ...extra: unknown[]): void {
    checkNoMoreArguments(extra, "pause takes one array of { topic, partition }.");
    for (const state of this.#states(partitions)) state.setPaused(true);
  }

  resume(partitions: readonly TopicPartition[]): void;
  resume(partitions: readonly TopicPartition[], ...extra: unknown[]): void {
    checkNoMoreArguments(extra, "resume takes one array of { topic, partition }.");
    for (const state of this.#states(partitions)) state.setPaused(false);
  }

  paused(): TopicPartition[] {
    return this.#assignment
      .all()
      .filter(({ isPaused }) => isPaused)
      .map(toTopicPartition);
  }

  /**
   * How far the position is behind the end of the log, which is at most 5 s old; null until both are known. Under the
   * order "key" or "none", the unfinished records before the position count too.
   */
  currentLag(partition: TopicPartition): bigint | null {
    return this.#requireAssigned(checkPartition(partition)).lag;
  }

  /** Commits these offsets, or else all that was delivered; under `run` or in a listener, all that is finished. */
  async commitSync(offsets?: readonly OffsetToCommit[], options?: CallOptions): Promise<void> {
    const checked = checkCallOptions(options);
    await forCaller(this.#commits().sync(this.#offsetsToCommit(offsets), checked));
  }

  /** Like `commitSync`, with one try. A failure rejects, and is also logged: the promise is safe to ignore. */
  commitAsync(offsets?: readonly OffsetToCommit[]): Promise<void>;
  commitAsync(offsets?: readonly OffsetToCommit[], ...extra: unknown[]): Promise<void> {
    const commit: Promise<void> = this.#commitOnce(offsets, extra).catch((error) => {
      const failure = withCallerStack(error);
      // Only now, because the runtime finds the caller only through a promise that has no other handler.
      commit.catch(() => {});
      this.#cluster.context.log.warnOngoing(`commitAsync ${error?.code}`, `commitAsync failed. ${messageOf(error)}`);
      throw failure;
    });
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
    this.#requireOpen(true);
    const { commits } = this.#requireGroup("committed");
    const checked = checkPartitions(partitions);
    const attempt = () => allOf(checked.length > 0 ? commits.fetchCommitted(checked) : []);
    const call = { ...checkCallOptions(options), what: "Reading committed offsets", attempt };
    const stored = await forCaller(this.#cluster.calls.run(call));
    return stored.map(({ topic, partition, offset, metadata }) => withJson({ topic, partition, offset, metadata }));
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
    this.#requireOpen(true);
    const checked = checkArray(queries, "{ topic, partition, timestamp }").map((query) => ({
      ...checkPartition(query),
      timestamp: checkInt64(query.timestamp, "timestamp", query),
    }));
    const listed = await this.#lookUpOffsets(checked, options);
    return listed.map(({ topic, partition, offset, timestamp }) =>
      offset < 0n
        ? { topic, partition, offset: null, timestamp: null }
        : withJson({ topic, partition, offset, timestamp: Number(timestamp) }),
    );
  }

  /** Empty if the topic does not exist. */
  async partitionsFor(topic: string, options?: CallOptions): Promise<PartitionInfo[]> {
    this.#requireOpen(true);
    const topics = await forCaller(lookUpTopics(this.#cluster, checkTopic(topic), checkCallOptions(options)));
    return topics.get(topic) ?? [];
  }

  /** The partitions of every topic that this client may see, by topic. */
  async listTopics(options?: CallOptions): Promise<Map<string, PartitionInfo[]>> {
    this.#requireOpen(true);
    return withJson(await forCaller(lookUpTopics(this.#cluster, null, checkCallOptions(options))));
  }

  groupMetadata(): GroupMetadata {
    const { coordinator, commits } = this.#requireGroup("groupMetadata");
    const { settings } = this.#cluster.context;
    // A coordinator does not check a transaction's offsets if they name no member. So after a loss of partitions,
    // this gives the old generation, which the coordinator will reject.
    const generation = this.#group?.rebalancer.lostIn ?? commits.queue.generation ?? NO_GENERATION;
    const metadata = { groupId: coordinator.key, ...generation, groupInstanceId: settings["group.instance.id"] };
    return settings["enable.auto.commit"] ? { ...metadata, autoCommit: true } : metadata;
  }

  /** Makes a classic group rebalance, at the next read. */
  enforceRebalance(reason = "the caller asked for it"): void {
    this.#requireOpen();
    if (!this.#group) throw new KafkaError("ILLEGAL_STATE", "There is no group to rebalance: call subscribe first.");
    this.#group.membership.enforceRebalance(String(reason));
  }

  /** Whether this client can do its work, for a health check. It does no I/O. */
  status(): ClientStatus {
    return this.#status.read();
  }

  metrics(): ConsumerMetrics {
    const meters = this.#meters;
    const now = this.#cluster.context.clock.now();
    return {
      partitions: this.#assignment
        .all()
        .map(({ topic, partition, lag }) => ({ topic, partition, lag: lag === null ? null : Number(lag) })),
      records: meters.records.read(now),
      bytes: meters.bytes.read(now),
      bufferedBytes: this.#buffers.memory.usedBytes,
      rebalances: { ...meters.rebalances },
      commits: { ...meters.commits },
      failures: { ...meters.failures },
      requests: this.#cluster.context.telemetry.requests(),
    };
  }

  /**
   * Ends all reading, commits what is finished if auto commit is on, leaves the group and closes every connection,
   * within `timeoutMs`. The records of the last `poll` are not finished: call `commitSync()` first.
   */
  close(timeoutMs?: number): Promise<void>;
  async close(timeoutMs = DEFAULT_CLOSE_TIMEOUT_MS, ...extra: unknown[]): Promise<void> {
    checkNoMoreArguments(extra, ONE_TIMEOUT);
    checkTimeout(timeoutMs);
    const isRepeat = this.#closing !== undefined;
    const isAwaitedByLeave = this.#listenerCalls.isAwaitedByLeave;
    this.#closing ??= this.#close(timeoutMs);
    this.#status.read();
    // Leaving waits for the listener, so the listener must not wait for the leaving.
    if (isAwaitedByLeave) return void this.#closing.catch(() => {});
    if (!isRepeat) return this.#closing;
    // A later call may shorten the time that an earlier one gave.
    await this.#cluster.deadline(timeoutMs).wait(this.#closing.catch(() => {}));
    this.#shutDown();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** While closing, a listener can still commit and look things up. */
  #requireOpen(evenWhileClosing = false): void {
    if (this.#isClosed || (this.#closing && !evenWhileClosing)) throw closedError();
    this.#cluster.context.checkCaller();
  }

  #requireGroup(forWhat: string): GroupAccess {
    if (this.#groupAccess) return this.#groupAccess;
    throw new KafkaError(
      "INVALID_GROUP_ID",
      `${forWhat} needs a "group.id" in the configuration. Without a group, use assign and seek.`,
    );
  }

  #requireAssigned(wanted: TopicPartition): PartitionState {
    const state = this.#assignment.get(wanted);
    if (state) return state;
    const advice = this.#subscription.usesGroup
      ? " A group's partitions come while polling: use onPartitionsAssigned."
      : "";
    throw new KafkaError("NOT_ASSIGNED", `${nameOf(wanted)} is not assigned to this consumer.${advice}`, wanted);
  }

  /** All of them or an error, so that a bad call changes nothing. */
  #states(partitions: readonly TopicPartition[]): PartitionState[] {
    this.#requireOpen(true);
    return checkPartitions(partitions).map((partition) => this.#requireAssigned(partition));
  }

  /** Moving no partitions is a mistake while there are none yet. It is not once the group has assigned none. */
  #statesToReset(method: string, partitions: readonly TopicPartition[] | undefined): PartitionState[] {
    const states = this.#states(partitions ?? this.assignment());
    const isAssigned = this.#group?.rebalancer.hasAssignment ?? this.#subscription.type === "assigned";
    if (states.length > 0 || isAssigned || this.#listenerCalls.isRunning) return states;
    const advice = this.#subscription.usesGroup
      ? "The group assigns them while you read. Call it in the listener's onPartitionsAssigned, " +
        'or set "auto.offset.reset" for a group with no committed offsets.'
      : `Call assign first. ${EMPTY_ASSIGN}`;
    throw new KafkaError("NOT_ASSIGNED", `${method} has no partitions to move yet. ${advice}`);
  }

  #subscribe(wanted: readonly string[] | RegExp, listener: RebalanceListener): void {
    const access = this.#requireGroup("subscribe");
    this.#subscription.subscribe(wanted);
    if (!this.#group) {
      const group = new Group({
        ...access,
        cluster: this.#cluster,
        subscription: this.#subscription,
        assignment: this.#assignment,
        watcher: this.#watcher,
        newPartitions: this.#newPartitions,
        pollLoop: this.#pollLoop,
        deserializers: this.#collector.deserializers,
        listenerCalls: this.#listenerCalls,
        meters: this.#meters,
      });
      this.#group = group;
      if (this.#leaving) void this.#leaving.then(() => this.#group === group && group.start());
      else group.start();
    }
    this.#group.rebalancer.setListener(listener);
    this.#cluster.scheduler.wake();
  }

  #assign(partitions: readonly TopicPartition[]): void {
    const assignment = this.#assignment;
    const wasAssigned = this.#subscription.type === "assigned";
    this.#subscription.assign(partitions.map(({ topic }) => topic));
    const kept = new Set(partitions.map(nameOf));
    // Partitions of a group that is still being left are replaced too.
    const going = assignment.all().filter(({ name, ownership }) => !kept.has(name) || ownership !== "active");
    if (wasAssigned) this.#groupAccess?.commits.beforeRelease(going);
    assignment.remove(going);
    assignment.add(
      partitions.filter((partition) => !assignment.get(partition)),
      "active",
    );
  }

  /** Takes effect at once. The promise is for the commit, the listener and the request to leave. */
  #unsubscribe(reason: string, timeoutMs: number): Promise<void> {
    const assigned = this.#subscription.type === "assigned" ? this.#assignment.all() : [];
    const work =
      this.#group?.leave(reason, timeoutMs) ??
      this.#cluster.deadline(timeoutMs).wait(this.#groupAccess?.commits.beforeRelease(assigned, timeoutMs));
    this.#group = undefined;
    this.#subscription.unsubscribe();
    this.#assignment.remove(assigned);
    this.#cluster.scheduler.wake();

    const leaving = Promise.allSettled([work, this.#leaving]).then(() => {
      if (this.#leaving === leaving) this.#leaving = undefined;
    });
    this.#leaving = leaving;
    return work;
  }

  async #close(timeoutMs: number): Promise<void> {
    const cluster = this.#cluster;
    const deadline = cluster.deadline(timeoutMs);
    this.#pollLoop.close();
    cluster.scheduler.remove(this.#fetcher);
    const sessions = cluster.deadline(Math.min(timeoutMs, CLOSE_SESSIONS_MS)).wait(this.#fetcher.closeSessions());
    try {
      await this.#unsubscribe("the consumer is closing", timeoutMs);
    } finally {
      await Promise.all([sessions, deadline.wait(this.#leaving)]);
      this.#shutDown();
    }
  }

  #shutDown(): void {
    this.#isClosed = true;
    this.#assignment.remove(this.#assignment.all());
    this.#cluster.close();
    this.#buffers.memory.frames.trim(0);
    this.#interceptors.close();
  }

  #commits(): CommitManager {
    this.#requireOpen(true);
    return this.#requireGroup("Committing").commits;
  }

  async #commitOnce(offsets: readonly OffsetToCommit[] | undefined, extra: unknown[]): Promise<void> {
    checkNoMoreArguments(
      typeof offsets === "function" ? [offsets] : extra,
      "commitAsync takes only an array of offsets. It returns a promise, and takes no callback.",
    );
    await this.#commits().once(this.#offsetsToCommit(offsets));
  }

  #lookUpOffsets(queries: readonly OffsetQuery[], options: CallOptions | undefined) {
    const cluster = this.#cluster;
    const readCommitted = cluster.context.settings["isolation.level"] === "read_committed";
    return forCaller(lookUpOffsets(cluster, queries, readCommitted, checkCallOptions(options)));
  }

  #offsetsToCommit(offsets: readonly OffsetToCommit[] | undefined): ExplicitOffset[] | undefined {
    if (offsets !== undefined) return checkOffsets(offsets);
    // A listener may run because the caller's loop has thrown, with records that it never handled.
    if (!this.#listenerCalls.isRunning) this.#reads.finishDelivered();
    return undefined;
  }

  async #boundaryOffsets(
    partitions: readonly TopicPartition[],
    timestamp: bigint,
    options?: CallOptions,
  ): Promise<PartitionOffset[]> {
    this.#requireOpen(true);
    const queries = checkPartitions(partitions).map((partition) => ({ ...partition, timestamp }));
    const listed = await this.#lookUpOffsets(queries, options);
    return listed.map(({ topic, partition, offset }) => withJson({ topic, partition, offset }));
  }

  /** An empty list means `unsubscribe`, as in Java. The caller gets no promise, so a failure rejects the next read. */
  #unsubscribeQuietly(): void {
    this.unsubscribe().catch((error) => this.#pollLoop.report(error));
  }
}
