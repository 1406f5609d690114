import { platform as runtimePlatform } from "#platform";
import {
  checkArray,
  checkCallOptions,
  checkInt64,
  checkNoMoreArguments,
  checkOptions,
  checkPartition,
  checkTimeout,
  checkTopic,
  invalidArgument,
  ONE_TIMEOUT,
} from "../../cluster/arguments.ts";
import type { CallOptions } from "../../cluster/calls.ts";
import { Cluster } from "../../cluster/cluster.ts";
import { connect } from "../../cluster/connect.ts";
import { InterceptorChain } from "../../cluster/interceptor-chain.ts";
import { Coordinator } from "../../cluster/routing/coordinator.ts";
import { CLOSED, type ClientStatus, StatusReporter } from "../../cluster/status/status.ts";
import { forCaller } from "../../common/caller-stack.ts";
import { Context, type Platform } from "../../common/context.ts";
import { KafkaError } from "../../common/errors.ts";
import { checkFields } from "../../common/fields.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import { closedError } from "../../network/network-client.ts";
import { ConsumerRecords } from "../delivery/consumer-records.ts";
import { PollLoop, wakeupError } from "../delivery/poll-loop.ts";
import { checkRunArguments, refuseRunOptions } from "../delivery/run-options.ts";
import { ConsumerMeters } from "../metrics.ts";
import { TopicWatcher } from "../partition/topic-watcher.ts";
import { InterceptedReads } from "../reading/intercepted-reads.ts";
import { Subscription } from "../subscription.ts";
import { ACCEPT, REJECT, RELEASE, RENEW } from "./acquisition.ts";
import { resolveShareSettings } from "./config.ts";
import type { ShareCluster } from "./context.ts";
import { Demand } from "./demand.ts";
import { ShareDiagnosis } from "./diagnosis.ts";
import { Outcomes, resultsOf } from "./outcomes.ts";
import { ShareBuffer } from "./share-buffer.ts";
import { ShareIterator } from "./share-iterator.ts";
import { type MemberParts, ShareMember } from "./share-member.ts";
import { type ReadingParts, ShareReader } from "./share-reader.ts";
import { type ShareHandler, ShareRunner } from "./share-runner.ts";
import type {
  AcknowledgementCommitCallback,
  AcknowledgementResult,
  AcknowledgeType,
  ShareConsumerMetrics,
  ShareHandlerContext,
  ShareRecord,
  ShareRecords,
  ShareRunOptions,
} from "./types.ts";

const DEFAULT_CLOSE_TIMEOUT_MS = 30_000;

const TYPES = new Map<AcknowledgeType, number>([
  ["accept", ACCEPT],
  ["release", RELEASE],
  ["reject", REJECT],
  ["renew", RENEW],
]);

/** A `KafkaShareConsumer`. It puts the parts together, checks each call's arguments, and subscribes, leaves and closes. */
export class ShareConsumer<K, V> implements AsyncIterable<ShareRecord<K, V>>, AsyncDisposable {
  readonly #cluster: ShareCluster;
  readonly #subscription = new Subscription();
  readonly #meters: ConsumerMeters;
  readonly #pollLoop: PollLoop;
  readonly #parts: MemberParts & ReadingParts;
  readonly #reader: ShareReader;
  readonly #outcomes: Outcomes;
  readonly #interceptors: InterceptorChain;
  readonly #intercepted: InterceptedReads;
  readonly #status: StatusReporter;
  #member: ShareMember | undefined;
  #runner: ShareRunner | undefined;
  /** The end of the last subscription, which the next one waits for. Never rejects. */
  #leaving: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;

  /** @internal */
  constructor(config: object, platform: Platform = runtimePlatform) {
    refuseRunOptions(config);
    const settings = resolveShareSettings(config);
    const context = new Context(settings, platform);
    context.warnOfUnknownKeys(config);
    const subscription = this.#subscription;
    const cluster = new Cluster(context, (topic) => settings["allow.auto.create.topics"] && subscription.names(topic));
    const coordinator = new Coordinator(cluster, settings["group.id"]);
    const pollLoop = new PollLoop(cluster);
    const { report, notify } = pollLoop;
    const meters = new ConsumerMeters(context.clock);
    const buffer = new ShareBuffer(cluster, meters.bytes, notify, report);
    const client = { type: "consumer", groupId: settings["group.id"], metrics: () => this.metrics() } as const;

    this.#cluster = cluster;
    this.#pollLoop = pollLoop;
    this.#meters = meters;
    this.#interceptors = new InterceptorChain(cluster, settings.interceptors, client);
    this.#intercepted = new InterceptedReads(this.#interceptors, context.clock);
    this.#outcomes = new Outcomes(cluster, this.#interceptors.listener("onCommit"));
    this.#parts = {
      cluster,
      coordinator,
      subscription,
      pollLoop,
      buffer,
      report,
      demand: new Demand(settings, context.clock),
      meter: meters.records,
      listener: {
        onSettled: (pending, error) => this.#outcomes.onSettled(pending, error),
        onDropped: (acquisition) => {
          buffer.dropIfEmpty(acquisition);
          if (acquisition.loss) this.#runner?.onLost(acquisition);
        },
      },
    };
    this.#reader = new ShareReader(this.#parts);
    const diagnosis = new ShareDiagnosis({ ...this.#parts, member: () => this.#member, runner: () => this.#runner });
    this.#status = new StatusReporter(context.clock, (now) => (this.#closing ? CLOSED : diagnosis.condition(now)));
    // The watcher gets no partitions: the fetcher itself asks for metadata when one has no leader.
    const watcher = new TopicWatcher(cluster, subscription, { all: () => [], revision: 0 }, report);
    for (const manager of [watcher, meters, this.#status]) cluster.scheduler.add(manager);
    this.#interceptors.open();
  }

  /** Optional: resolves once a broker has accepted this client, so that a service can fail at start-up. */
  async connect(options?: CallOptions): Promise<void> {
    this.#requireOpen();
    await forCaller(connect(this.#cluster, checkCallOptions(options)));
  }

  /** Joins the group, at the next read. A later call replaces the subscription. */
  subscribe(topics: readonly string[]): void;
  subscribe(topics: readonly string[], ...extra: unknown[]): void {
    this.#requireOpen();
    checkNoMoreArguments(extra, "A share consumer's subscribe takes only the topics. It has no rebalance listener.");
    if (!(typeof topics === "object" && Symbol.iterator in Object(topics)))
      throw invalidArgument(
        'subscribe takes an array of names, as in subscribe(["jobs"]). A share group has no patterns.',
      );
    const names = checkArray(topics, "topics").map(checkTopic);
    if (names.length === 0) return void this.unsubscribe();
    this.#subscription.subscribe(names);
    if (!this.#member) {
      const member = new ShareMember(this.#parts);
      this.#member = member;
      void this.#leaving.then(() => this.#member === member && member.start());
    }
    this.#cluster.scheduler.wake();
  }

  subscription(): string[] {
    return [...(this.#subscription.topics ?? [])];
  }

  /** Sends what is acknowledged, releases all other records, and leaves the group. */
  unsubscribe(): Promise<void>;
  async unsubscribe(...extra: unknown[]): Promise<void> {
    this.#requireOpen();
    checkNoMoreArguments(extra, "unsubscribe takes no arguments. To drop only some topics, subscribe to the others.");
    await this.#leave(this.#cluster.context.settings["default.api.timeout.ms"]);
  }

  /** The next records, as soon as there are any; or none after `timeoutMs`. In implicit mode, it accepts the last poll's. */
  async poll(timeoutMs: number, options?: { signal?: AbortSignal }): Promise<ShareRecords<K, V>> {
    checkTimeout(timeoutMs);
    if (options !== undefined) checkFields(checkOptions(options), ["signal"], "The options object");
    this.#begin("poll");
    const read = this.#pollLoop.wait({ collect: () => this.#reader.takeMany(), timeoutMs, signal: options?.signal });
    this.#cluster.scheduler.wake();
    return ((await this.#intercepted.poll(read)) ?? new ConsumerRecords([], [])) as object as ShareRecords<K, V>;
  }

  /** Records one at a time, until the consumer is closed. In implicit mode, each is accepted when the next is asked for. */
  [Symbol.asyncIterator](): AsyncIterableIterator<ShareRecord<K, V>> {
    const iterator = new ShareIterator(this.#pollLoop, this.#reader, () => this.#begin("iterate"));
    return this.#intercepted.iterator(iterator) as AsyncIterableIterator<ShareRecord<K, V>>;
  }

  /**
   * Calls `handler` for every record, many at once and in no order. A record is accepted when its handler resolves, and
   * released when it throws. Resolves when the consumer is closed, or `signal` has stopped it.
   */
  async run(
    handler: (record: ShareRecord<K, V>, context: ShareHandlerContext) => unknown,
    options: ShareRunOptions<K, V> = {},
  ): Promise<void> {
    checkShareRun(handler, options);
    this.#begin(undefined);
    const intercepted = this.#intercepted.handler(handler) as ShareHandler;
    const runner = new ShareRunner(this.#parts, intercepted, options as ShareRunOptions<unknown, unknown>);
    this.#runner = runner;
    try {
      await runner.run();
    } catch (error) {
      this.#pollLoop.noteFailedRun(error);
      this.#status.read();
      throw error;
    } finally {
      if (this.#runner === runner) this.#runner = undefined;
      this.#member?.fetcher.giveBackWaiting();
      const timeoutMs = this.#cluster.context.settings["default.api.timeout.ms"];
      await this.#cluster.deadline(timeoutMs).wait(resultsOf(this.#member?.fetcher.commit() ?? []));
    }
  }

  /**
   * In explicit mode, says what becomes of a record of the last read. It is sent with the next read or commit. For a
   * record that would not deserialize, give the error's `record`.
   */
  acknowledge(record: TopicPartition & { readonly offset: bigint }, type?: AcknowledgeType): void;
  acknowledge(record: TopicPartition & { readonly offset: bigint }, type: AcknowledgeType = "accept"): void {
    this.#requireOpen();
    if (typeof record !== "object" || record === null || Symbol.iterator in record)
      throw invalidArgument("acknowledge takes one record. Call it in a loop over what poll gave.");
    checkInt64(record.offset, "offset", checkPartition(record));
    const code = TYPES.get(type);
    if (code === undefined) throw invalidArgument('The type must be "accept", "release", "reject" or "renew".');
    if (this.#runner) {
      const message =
        'Under run, a handler accepts its record by resolving. To reject one, throw, and give "reject" in onError.';
      throw new KafkaError("ILLEGAL_STATE", message);
    }
    if (code === RENEW && this.#member?.fetcher.canRenew === false)
      throw new KafkaError("UNSUPPORTED_VERSION", "Renewing a lock needs Kafka 4.2.");
    this.#reader.acknowledge(record, code);
  }

  /**
   * Sends what is acknowledged; in implicit mode, it first accepts the records of the last read. As in Java, a broker's
   * refusal is in the partition's result, and does not reject.
   */
  async commitSync(options?: CallOptions): Promise<AcknowledgementResult[]> {
    if (Array.isArray(options)) throw invalidArgument("A share consumer commits no offsets: use acknowledge.");
    const checked = checkCallOptions(options);
    const results = resultsOf(this.#commit());
    const call = { ...checked, what: "Committing acknowledgements", attempt: () => results };
    return await forCaller(this.#cluster.calls.run(call));
  }

  /** Like `commitSync`, without waiting. The outcome goes to the callback, and a failure also to the log. */
  commitAsync(): void;
  commitAsync(...extra: unknown[]): void {
    checkNoMoreArguments(
      extra,
      "commitAsync takes no arguments. For a callback, use setAcknowledgementCommitCallback.",
    );
    this.#commit();
  }

  /** `callback` learns the outcome of every acknowledgement, however it was sent. Null removes it. */
  setAcknowledgementCommitCallback(callback: AcknowledgementCommitCallback | null): void {
    this.#requireOpen();
    if (callback !== null && typeof callback !== "function")
      throw invalidArgument("The callback must be a function, or null to remove it.");
    this.#outcomes.setCallback(callback);
  }

  /** How long a lock lasts without renewal. Null until a broker has told us. */
  acquisitionLockTimeoutMs(): number | null {
    return this.#member?.fetcher.lockDurationMs ?? null;
  }

  /** Interrupts the pending read with `WAKEUP`; or else a pending `commitSync`; or else the next read. */
  wakeup(): void {
    if (this.#pollLoop.isWaiting || !this.#cluster.calls.interrupt(wakeupError())) this.#pollLoop.wakeup();
  }

  /** Whether this client can do its work, for a health check. It does no I/O. */
  status(): ClientStatus {
    return this.#status.read();
  }

  metrics(): ShareConsumerMetrics {
    const { clock, telemetry } = this.#cluster.context;
    return {
      records: this.#meters.records.read(clock.now()),
      bytes: this.#meters.bytes.read(clock.now()),
      bufferedBytes: this.#parts.buffer.usedBytes,
      acknowledgements: { ...this.#outcomes.counts },
      requests: telemetry.requests(),
    };
  }

  /**
   * Ends all reading, sends what is acknowledged, releases all other records and leaves the group, within `timeoutMs`.
   * The records of the last `poll` are not accepted: call `commitSync()` first.
   */
  close(timeoutMs?: number): Promise<void>;
  async close(timeoutMs = DEFAULT_CLOSE_TIMEOUT_MS, ...extra: unknown[]): Promise<void> {
    checkNoMoreArguments(extra, ONE_TIMEOUT);
    checkTimeout(timeoutMs);
    this.#pollLoop.close();
    this.#closing ??= this.#leave(timeoutMs);
    this.#status.read();
    // A later call may shorten the time that an earlier one gave.
    await this.#cluster.deadline(timeoutMs).wait(this.#closing);
    this.#cluster.close();
    await this.#closing;
    this.#parts.buffer.frames.trim(0);
    this.#interceptors.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #requireOpen(): void {
    if (this.#closing) throw closedError();
    this.#cluster.context.checkCaller();
  }

  #begin(style: "poll" | "iterate" | undefined): void {
    this.#requireOpen();
    if (!this.#member) throw new KafkaError("ILLEGAL_STATE", "There is nothing to read: call subscribe first.");
    this.#pollLoop.requireIdle();
    this.#reader.begin(style);
    this.#cluster.scheduler.wakeNextTurn();
  }

  #commit() {
    this.#requireOpen();
    this.#reader.commit();
    return this.#member?.fetcher.commit() ?? [];
  }

  async #leave(timeoutMs: number): Promise<void> {
    this.#reader.forget();
    this.#runner?.onLost();
    this.#subscription.unsubscribe();
    this.#pollLoop.dropSafePoints();
    this.#leaving = Promise.all([this.#leaving, this.#member?.leave(timeoutMs)]);
    this.#member = undefined;
    await this.#leaving;
  }
}

function checkShareRun(handler: unknown, options: ShareRunOptions<never, never>): void {
  const { concurrency, onError, signal } = checkOptions(options);
  if (onError !== undefined && typeof onError !== "function")
    throw invalidArgument('onError must be a function, such as () => "reject".');
  checkFields(options, ["concurrency", "onError", "signal"], "The options object of a share consumer's run");
  checkRunArguments(handler, { concurrency, signal }, false);
}
