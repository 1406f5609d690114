import { platform as runtimePlatform } from "#platform";
import {
  checkCallOptions,
  checkNoMoreArguments,
  checkOffsets,
  checkTimeout,
  checkTopic,
  invalidArgument,
  type OffsetToCommit,
  ONE_TIMEOUT,
} from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import { Cluster } from "../cluster/cluster.ts";
import { connect } from "../cluster/connect.ts";
import { InterceptorChain } from "../cluster/interceptor-chain.ts";
import { lookUpTopics, type PartitionInfo } from "../cluster/lookups.ts";
import { RAW_SENDER, type RawSender } from "../cluster/raw-sender.ts";
import type { GroupMetadata } from "../cluster/routing/coordinator.ts";
import { CLOSED, type ClientStatus, StatusReporter } from "../cluster/status/status.ts";
import { LEASE_TRANSACTIONS, type TransactionLease } from "../cluster/transaction-lease.ts";
import { forCaller } from "../common/caller-stack.ts";
import type { Cancellation } from "../common/cancellation.ts";
import { Context, type Platform } from "../common/context.ts";
import { KafkaError, messageOf } from "../common/errors.ts";
import { closedError } from "../network/network-client.ts";
import { BufferMemory } from "./batching/buffer-memory.ts";
import { type Append, LateRecord, withInterceptors } from "./batching/intercepted-send.ts";
import { PendingSends } from "./batching/pending-sends.ts";
import {
  type DetailedMetadata,
  type Placement,
  type ProducerBatch,
  promiseOf,
  type RecordMetadata,
} from "./batching/producer-batch.ts";
import { RecordAccumulator } from "./batching/record-accumulator.ts";
import { sendAll } from "./batching/send-all.ts";
import { checkSendOptions, SendLimits } from "./batching/send-limits.ts";
import { type ProducerCluster, resolveProducerSettings } from "./config.ts";
import { type EncodedRecord, type ProducerRecord, RecordEncoder, SerializedRecord } from "./encoder.ts";
import { IdleTopics } from "./idle-topics.ts";
import { ProducerMeters, type ProducerMetrics } from "./metrics.ts";
import { type MissingTopics, SEND_WITH_OVERRIDES, type SendOverrides } from "./overrides.ts";
import { RunningTime } from "./running-time.ts";
import { ProducerIdManager, type ProducerIdSource } from "./sending/producer-id-manager.ts";
import { Sender } from "./sending/sender.ts";
import { TopicWatcher } from "./sending/topic-watcher.ts";
import { ProducerDiagnosis } from "./status/diagnosis.ts";
import { ExitWarning } from "./status/exit-warning.ts";
import { checkGroupMetadata } from "./transactions/group-metadata.ts";
import { Leases } from "./transactions/leases.ts";
import { TransactionManager } from "./transactions/transaction-manager.ts";

/** The implementation of `KafkaProducer`, which adds only the inference of `K` and `V`. */
export class Producer<K, V> {
  readonly #cluster: ProducerCluster;
  readonly #memory: BufferMemory;
  readonly #meters: ProducerMeters;
  readonly #encoder: RecordEncoder;
  readonly #accumulator: RecordAccumulator;
  readonly #pendingSends: PendingSends;
  readonly #transactions: TransactionManager | undefined;
  readonly #leases: Leases | undefined;
  readonly #producerIds: ProducerIdSource;
  readonly #sender: Sender;
  readonly #idleTopics: IdleTopics;
  readonly #exitWarning: ExitWarning;
  readonly #interceptors: InterceptorChain;
  /** `#append`, inside the interceptors if there are any. */
  readonly #send: Append;
  readonly #status: StatusReporter;
  #closing: Promise<void> | undefined;
  #appendDepth = 0;

  /** @internal */
  constructor(config: object, platform: Platform = runtimePlatform, missingTopics?: MissingTopics) {
    const settings = resolveProducerSettings(config);
    const context = new Context(settings, platform);
    context.warnOfUnknownKeys(config);
    // Each record has its own deadline, so a refused authentication needs no other.
    const cluster = new Cluster(context, missingTopics?.allowAutoCreate ?? true, Infinity);
    const memory = new BufferMemory(settings["buffer.memory"]);
    const time = new RunningTime(context.clock);
    const meters = new ProducerMeters(context);
    const watcher = new TopicWatcher(cluster, {
      inUse: () => [...this.#pendingSends.topics(), ...this.#accumulator.activeTopics()],
      fail: (topic, error) => this.#fail(error, ({ isInFlight }) => !isInFlight, topic),
    });
    const idleTopics = new IdleTopics(context, {
      isInUse: (topic) => this.#pendingSends.has(topic) || !this.#accumulator.isIdle(topic),
      forget: (topic) => {
        this.#accumulator.forget(topic, this.#producerIds);
        cluster.metadata.forget(topic);
      },
    });
    const onTopicInUse = (topic: string) => {
      watcher.watch(topic);
      idleTopics.touch(topic);
      this.#producerIds.askEarly?.();
    };
    const accumulator = new RecordAccumulator(cluster, memory, time, {
      onTopicInUse,
      onTopicIdle: (topic) => idleTopics.touch(topic),
      onChange: (queue) => this.#sender.onChange(queue),
      onRetry: ({ count }) => meters.countRetried(count),
      onSettled: ({ count, writer }, outcome) => {
        if ("error" in outcome) return this.#onFailure(count, outcome.error);
        meters.countAcknowledged(count, writer.size);
        this.#pendingSends.onAcknowledged();
      },
    });

    const transactionalId = settings["transactional.id"];
    const failUnsent = (error: unknown) => this.#fail(error, ({ sequenceState }) => !sequenceState);
    if (transactionalId !== null) {
      this.#transactions = new TransactionManager(cluster, transactionalId, {
        flush: () => this.#flush(),
        failUnsent,
        failAll: (error) => this.#fail(error, () => true),
      });
      this.#leases = new Leases({
        cluster,
        transactions: this.#transactions,
        scope: platform.asyncScope?.(),
        flush: () => this.#flush(),
        unsettledTopics: () => [...new Set([...this.#pendingSends.topics(), ...accumulator.activeTopics()])],
        requireOpen: () => this.#requireOpen(),
      });
    }
    this.#cluster = cluster;
    this.#memory = memory;
    this.#meters = meters;
    this.#encoder = new RecordEncoder(context);
    this.#accumulator = accumulator;
    this.#pendingSends = new PendingSends(
      cluster,
      accumulator,
      memory,
      time,
      {
        onTopicInUse,
        onFailure: (error) => this.#onFailure(1, error),
      },
      missingTopics?.waitMs,
    );
    this.#producerIds = this.#transactions ?? new ProducerIdManager(cluster, failUnsent);
    this.#sender = new Sender({ cluster, accumulator, memory, time, producerIds: this.#producerIds });
    this.#idleTopics = idleTopics;
    const work = { accumulator, pendingSends: this.#pendingSends, transactions: this.#transactions };
    this.#exitWarning = new ExitWarning(platform, context.log, work);
    const diagnosis = new ProducerDiagnosis({ cluster, ...work });
    this.#status = new StatusReporter(context.clock, (now) => (this.#closing ? CLOSED : diagnosis.condition(now)));
    // The watcher runs first. With `max.block.ms` 0, it must request metadata before the pending send fails.
    const managers = [watcher, this.#pendingSends, this.#sender, memory, idleTopics, this.#exitWarning, this.#status];
    for (const manager of managers) cluster.scheduler.add(manager);
    cluster.scheduler.start();
    const client = { type: "producer", groupId: null, metrics: () => this.metrics() } as const;
    this.#interceptors = new InterceptorChain(cluster, settings.interceptors, client);
    this.#send = withInterceptors(this.#interceptors, (record, wallTime, withdrawal) =>
      this.#append(record, wallTime, withdrawal),
    );
    this.#interceptors.open();
  }

  /**
   * Resolves once the record is acknowledged. Records reach a partition in the order of the calls, awaited or not, and
   * their bytes are copied before this returns. In a transaction the promise is safe to ignore: the commit fails too.
   *
   * `signal` and `timeoutMs` end the wait. A record that has already joined a batch may still be written.
   */
  send(record: ProducerRecord<K, V>, options?: CallOptions): Promise<RecordMetadata>;
  /** Sends each record as if alone. If any fails, this rejects once all have settled, with their `results`. */
  send(records: readonly ProducerRecord<K, V>[], options?: CallOptions): Promise<RecordMetadata[]>;
  // The compiler explains a mistake by the last overload. With this one, it names the wrong field in either form.
  /** One record, or an array of them. */
  send(
    given: ProducerRecord<K, V> | readonly ProducerRecord<K, V>[],
    options?: CallOptions,
  ): Promise<RecordMetadata | RecordMetadata[]>;
  send(
    given: ProducerRecord<K, V> | readonly ProducerRecord<K, V>[],
    options?: CallOptions,
    extra?: unknown,
  ): Promise<RecordMetadata | RecordMetadata[]> {
    const wallTime = this.#cluster.context.clock.wallTime();
    if (!this.#closing) this.#exitWarning.listen();
    let result: Promise<RecordMetadata | RecordMetadata[]>;
    if (options !== undefined || extra !== undefined) result = this.#sendWithin(given, wallTime, options, extra);
    else if (Array.isArray(given)) result = sendAll(given, (record) => this.#send(record, wallTime));
    else result = promiseOf(this.#send(given as ProducerRecord<K, V>, wallTime));
    if (this.#leases?.reportsFailedSend(this.#closing !== undefined)) result.catch(ignore);
    return result;
  }

  /** Resolves when `buffer.memory` has room: the backpressure for sends that are not awaited. */
  ready(): Promise<void>;
  ready(extra?: unknown): Promise<void> {
    if (extra !== undefined) return Promise.reject(invalidArgument("ready takes no arguments, and returns a promise."));
    return this.#memory.room();
  }

  /** Sends at once what is waiting, and resolves when every earlier send has succeeded or failed. */
  flush(): Promise<void>;
  async flush(...extra: unknown[]): Promise<void> {
    checkNoMoreArguments(extra, 'flush takes no arguments, and returns a promise. "delivery.timeout.ms" bounds it.');
    await this.#flush();
  }

  /**
   * Optional: resolves once a broker has accepted this client, so that a service can fail at start-up. It tries for
   * `socket.connection.setup.timeout.ms`, 10 s, unless `timeoutMs` is given.
   */
  async connect(options?: CallOptions): Promise<void> {
    this.#requireOpen();
    await forCaller(connect(this.#cluster, checkCallOptions(options)));
  }

  async partitionsFor(topic: string, options?: CallOptions): Promise<PartitionInfo[]> {
    this.#requireOpen();
    const cluster = this.#cluster;
    const { timeoutMs = cluster.context.settings["max.block.ms"], signal } = checkCallOptions(options);
    checkTopic(topic);
    try {
      return (await forCaller(lookUpTopics(cluster, topic, { timeoutMs, signal }))).get(topic) ?? [];
    } finally {
      this.#idleTopics.touch(topic);
    }
  }

  /**
   * Runs `work` in a transaction: commits if it resolves, and aborts if it throws or a send fails. Resolves with the
   * result of `work`. The first call initializes transactions, and concurrent calls take turns.
   */
  transaction<T>(work: () => T | PromiseLike<T>): Promise<T>;
  async transaction<T>(work: () => T | PromiseLike<T>, ...extra: unknown[]): Promise<T> {
    this.#requireTransactions("transaction");
    const usage = "transaction takes one function, as in transaction(async () => { await producer.send(record); }).";
    if (typeof work !== "function") throw invalidArgument(usage);
    checkNoMoreArguments(extra, usage);
    return await (this.#leases as Leases).transact(work);
  }

  /** @internal */
  [LEASE_TRANSACTIONS](): TransactionLease {
    this.#requireTransactions("The producer in run's transaction option");
    return (this.#leases as Leases).leaseToRun();
  }

  /** Fences any earlier producer with this `transactional.id`, and ends the transaction that it left open. */
  async initTransactions(options?: CallOptions): Promise<void> {
    await forCaller(this.#requireUnleased("initTransactions").init(checkCallOptions(options)));
  }

  beginTransaction(): void;
  beginTransaction(...extra: unknown[]): void {
    checkNoMoreArguments(extra, "beginTransaction takes no arguments. Send, and then call commitTransaction.");
    this.#requireUnleased("beginTransaction").begin();
  }

  /**
   * Commits a consumer's offsets with the transaction: give `records.nextOffsets()` and `consumer.groupMetadata()`.
   * The consumer must have `enable.auto.commit` set to false.
   */
  async sendOffsetsToTransaction(
    offsets: Iterable<OffsetToCommit>,
    groupMetadata: Pick<GroupMetadata, "groupId"> & Partial<GroupMetadata>,
    options?: CallOptions,
  ): Promise<void> {
    const transactions = this.#requireTransactions("sendOffsetsToTransaction");
    this.#leases?.checkOffsetsCaller();
    const group = checkGroupMetadata(groupMetadata);
    this.#exitWarning.listen();
    await forCaller(transactions.sendOffsets(checkOffsets(offsets), group, checkCallOptions(options)));
  }

  /** Waits for the transaction's sends, and rejects if any failed. After a `retriable` error, call it again. */
  async commitTransaction(options?: CallOptions): Promise<void> {
    await forCaller(this.#requireUnleased("commitTransaction").commit(checkCallOptions(options)));
  }

  /** If this rejects with an error that is not `retriable`, such as `PRODUCER_FENCED`, close the producer. */
  async abortTransaction(options?: CallOptions): Promise<void> {
    await forCaller(this.#requireUnleased("abortTransaction").abort(checkCallOptions(options)));
  }

  /** Whether this client can do its work, for a health check. It does no I/O. */
  status(): ClientStatus {
    return this.#status.read();
  }

  metrics(): ProducerMetrics {
    return this.#meters.read(this.#memory.used + this.#memory.waiting);
  }

  /** Waits for earlier sends, or aborts an open transaction. Sends that are unsettled after `timeoutMs` reject. */
  close(timeoutMs?: number): Promise<void>;
  async close(timeoutMs = Infinity, ...extra: unknown[]): Promise<void> {
    checkNoMoreArguments(extra, ONE_TIMEOUT);
    // Each call has its own deadline, so a later call can end the wait of an earlier one.
    const deadline = this.#cluster.deadline(checkTimeout(timeoutMs));
    this.#closing ??= this.#finishWork();
    this.#status.read();
    await deadline.wait(this.#closing);
    const message = "The producer was closed before the record was acknowledged.";
    this.#fail(new KafkaError("CLOSED", message), () => true);
    this.#cluster.close();
    this.#pendingSends.advance();
    this.#memory.advance();
    this.#exitWarning.close();
    this.#leases?.close();
    this.#interceptors.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal For a consumer's dead letters. They go past the interceptors too, which could change their bytes. */
  get [RAW_SENDER](): RawSender {
    const { clock, settings } = this.#cluster.context;
    return {
      isTransactional: this.#transactions !== undefined,
      isAcknowledged: settings.acks !== 0,
      partitionCount: async (topic) => (await this.partitionsFor(topic)).length,
      fits: (record) => this.#encoder.fits(record),
      send: (record) => {
        if (!this.#closing) this.#exitWarning.listen();
        return promiseOf(this.#append(new SerializedRecord(record), clock.wallTime()));
      },
    };
  }

  /** @internal Like `send` of an array, but past the interceptors. The producer must have no async serializer. */
  [SEND_WITH_OVERRIDES]<T>(
    items: readonly T[],
    recordOf: (item: T) => ProducerRecord<K, V>,
    overridesOf: (item: T) => SendOverrides,
  ): Promise<DetailedMetadata[]> {
    const wallTime = this.#cluster.context.clock.wallTime();
    if (!this.#closing) this.#exitWarning.listen();
    const append = (item: T) => this.#append(recordOf(item), wallTime, undefined, overridesOf(item));
    return sendAll(items, append, undefined, true) as Promise<DetailedMetadata[]>;
  }

  #sendWithin(
    given: ProducerRecord<K, V> | readonly ProducerRecord<K, V>[],
    wallTime: number,
    options: unknown,
    extra: unknown,
  ): Promise<RecordMetadata | RecordMetadata[]> {
    const append = (record: ProducerRecord<K, V>, withdrawal: Cancellation) => this.#send(record, wallTime, withdrawal);
    const failTransaction = this.#transactions?.captureOpen()?.fail ?? ignore;
    let limits: SendLimits;
    try {
      limits = new SendLimits(this.#cluster.context.clock, checkSendOptions(options, extra), failTransaction);
    } catch (error) {
      failTransaction(error);
      return Promise.reject(error);
    }
    return forCaller(limits.send(given, append));
  }

  #append(
    record: ProducerRecord<unknown, unknown> | LateRecord,
    wallTime: number,
    withdrawal?: Cancellation,
    overrides?: SendOverrides,
  ): Placement {
    try {
      this.#requireOpen();
      this.#leases?.checkCaller();
      this.#transactions?.addRecord();
    } catch (error) {
      return Promise.reject(error);
    }
    // A partitioner may call `send`, while the bytes of the outer record are still in use.
    if (this.#appendDepth++ === 0) this.#encoder.reuseBuffer();
    try {
      withdrawal?.throwIfCancelled();
      const encoded =
        record instanceof LateRecord ? record.encode(this.#encoder, wallTime) : this.#encoder.encode(record, wallTime);
      if (overrides) (encoded as EncodedRecord).overrides = overrides;
      return this.#pendingSends.appendOrQueue(record.topic, encoded, withdrawal);
    } catch (error) {
      this.#onFailure(1, error);
      return Promise.reject(error);
    } finally {
      this.#appendDepth--;
    }
  }

  async #flush(): Promise<void> {
    const { context } = this.#cluster;
    this.#sender.beginFlush();
    await this.#pendingSends.cleared();
    await Promise.all(this.#accumulator.unsettled().map(({ settled }) => settled));
    this.#sender.endFlush();
    // With `acks` 0, sends settle before the broker has read them. In a transaction, EndTxn must not overtake a Produce
    // whose records have timed out. In other cases there is no reason to wait for such a Produce.
    if (context.settings.acks === 0 || this.#transactions) await this.#sender.drained();
    // The sends' own promises settle a few ticks after their batches.
    await context.clock.nextTurn();
  }

  async #finishWork(): Promise<void> {
    const { log, settings } = this.#cluster.context;
    if (!this.#transactions) return this.#flush();
    try {
      await this.#transactions.finishForClose(settings["max.block.ms"]);
    } catch (error) {
      log.warn(`The open transaction was left for its coordinator to end. ${messageOf(error)}`);
    }
  }

  #fail(error: unknown, select: (batch: ProducerBatch) => boolean, onlyTopic?: string): void {
    this.#pendingSends.fail(error, onlyTopic);
    for (const queue of this.#accumulator.activeQueues(onlyTopic)) queue.abandon(select, () => error);
  }

  #onFailure(records: number, error: unknown): void {
    this.#meters.countFailed(records);
    this.#producerIds.onFailure(error);
  }

  #requireOpen(): void {
    if (this.#closing) throw closedError();
    this.#cluster.context.checkCaller();
  }

  #requireUnleased(method: string): TransactionManager {
    const transactions = this.#requireTransactions(method);
    this.#leases?.requireFree(method);
    return transactions;
  }

  #requireTransactions(method: string): TransactionManager {
    this.#requireOpen();
    if (this.#transactions) return this.#transactions;
    throw new KafkaError("ILLEGAL_STATE", `${method} needs a "transactional.id" in the configuration.`);
  }
}

function ignore(): void {}
