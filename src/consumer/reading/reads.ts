import { checkOptions, checkTimeout } from "../../cluster/arguments.ts";
import type { InterceptorChain } from "../../cluster/interceptor-chain.ts";
import type { GroupMetadata } from "../../cluster/routing/coordinator.ts";
import { LEASE_TRANSACTIONS, type TransactionLessor } from "../../cluster/transaction-lease.ts";
import { KafkaError } from "../../common/errors.ts";
import { checkFields } from "../../common/fields.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import { ConsumerRecords } from "../delivery/consumer-records.ts";
import { DeadLetterWriter } from "../delivery/dead-letter-writer.ts";
import { FailurePolicy } from "../delivery/failure-policy.ts";
import type { FetchCollector } from "../delivery/fetch-collector.ts";
import type { Job } from "../delivery/job.ts";
import { PullReader } from "../delivery/pull-reader.ts";
import { ReadLimit, type ReadLimitParts } from "../delivery/read-limit.ts";
import { RecordIterator } from "../delivery/record-iterator.ts";
import type { RecordsUntilEnd } from "../delivery/records-until-end.ts";
import { type BatchContext, checkRunArguments, type RunOptions } from "../delivery/run-options.ts";
import { Runner } from "../delivery/runner.ts";
import { UnorderedRunner } from "../delivery/unordered/unordered-runner.ts";
import type { FetchBuffer } from "../fetch/fetch-buffer.ts";
import type { ConsumerMeters } from "../metrics.ts";
import type { CommitManager } from "../offsets/commit-manager.ts";
import { EMPTY_ASSIGN } from "../subscription.ts";
import { TransactionalRun } from "../transactions/transactional-run.ts";
import { InterceptedReads } from "./intercepted-reads.ts";

export interface ReadParts extends ReadLimitParts {
  readonly buffers: FetchBuffer;
  readonly collector: FetchCollector;
  readonly meters: ConsumerMeters;
  readonly interceptors: InterceptorChain;
  /** Undefined without a `group.id`. */
  readonly commits: CommitManager | undefined;
  groupMetadata(): GroupMetadata;
  /** These two throw the errors of the consumer's other methods. */
  requireOpen(): void;
  requireCommits(forWhat: string): CommitManager;
  onFailedRun(): void;
}

/** Begins each style of reading, `poll`, `for await`, `untilEnd` and `run`, and ends what the read before has left. */
export class Reads<K, V> {
  readonly #parts: ReadParts;
  readonly #pullReader: PullReader;
  readonly #intercepted: InterceptedReads;
  /** That of the last read, if it was by `untilEnd`. */
  #limit: ReadLimit | undefined;

  constructor(parts: ReadParts) {
    const { clock } = parts.cluster.context;
    this.#parts = parts;
    this.#pullReader = new PullReader(parts.collector, clock, parts.meters.records);
    this.#intercepted = new InterceptedReads(parts.interceptors, clock);
  }

  /** Marks what `poll` or `for await` has given as finished. */
  finishDelivered(): void {
    this.#pullReader.finish();
  }

  /** Null at the limit. */
  async poll(
    timeoutMs: number,
    options?: { signal?: AbortSignal },
    limit?: ReadLimit,
  ): Promise<ConsumerRecords<K, V> | null> {
    checkTimeout(timeoutMs);
    if (options !== undefined) checkFields(checkOptions(options), ["signal"], "The options object");
    this.#begin(limit);
    const { cluster, buffers, pollLoop } = this.#parts;
    const maxRecords = cluster.context.settings["max.poll.records"];
    const take = () => this.#pullReader.takeMany(maxRecords, buffers.memory.pollBytes, limit);
    const collect = limit ? () => limit.collect(take) : take;
    const records = await this.#intercepted.poll(pollLoop.wait({ collect, timeoutMs, signal: options?.signal }));
    if (records === undefined) limit?.throwIfInterrupted();
    return (records === undefined ? new ConsumerRecords([], []) : records) as ConsumerRecords<K, V> | null;
  }

  iterate(limit?: ReadLimit): AsyncIterableIterator<ConsumerRecord<K, V>> {
    const { cluster, pollLoop } = this.#parts;
    const isAutoCommit = cluster.context.settings["enable.auto.commit"] === true;
    const iterator = new RecordIterator(pollLoop, this.#pullReader, () => this.#begin(limit), isAutoCommit, limit);
    return this.#intercepted.iterator(iterator) as AsyncIterableIterator<ConsumerRecord<K, V>>;
  }

  untilEnd(): RecordsUntilEnd<K, V> {
    this.#requireReadable();
    const limit = new ReadLimit(this.#parts);
    const poll: RecordsUntilEnd<K, V>["poll"] = (timeoutMs, options) => this.poll(timeoutMs, options, limit);
    return Object.assign(this.iterate(limit), { poll });
  }

  async run<T>(
    handler: (unit: T, context: BatchContext) => unknown,
    options: RunOptions<T> = {},
    inBatches: boolean,
  ): Promise<void> {
    checkRunArguments(handler, options, inBatches);
    const { cluster, subscription, meters, pollLoop, onFailedRun } = this.#parts;
    const { context } = cluster;
    const deadLetters = options.deadLetter && new DeadLetterWriter(context, subscription, options.deadLetter);
    const policy = new FailurePolicy(context, meters.failures, options as Job["options"], deadLetters?.write);
    this.#begin(undefined, options.transaction !== undefined);
    const job = { handler: this.#intercepted.handler(handler), options, inBatches, policy: policy as Job["policy"] };
    const runner = this.#runnerFor({ ...job, waitedUntil: context.settings.hooks?.aliveAt } as Job);
    this.#pullReader.endTurn();
    try {
      await runner.run();
    } catch (error) {
      pollLoop.noteFailedRun(error);
      onFailedRun();
      throw error;
    }
  }

  #runnerFor(job: Job): { run(): Promise<void> } {
    const { cluster, pollLoop, collector, meters, buffers, assignment, groupMetadata, requireCommits } = this.#parts;
    const { transaction, order = "partition" } = job.options;
    const parts = { cluster, pollLoop, collector, buffers, meter: meters.records };
    if (transaction) {
      const commits = requireCommits("The option transaction");
      const lease = (transaction as object as TransactionLessor)[LEASE_TRANSACTIONS]();
      return new TransactionalRun({ ...parts, assignment, commits, groupMetadata, lease }, job);
    }
    if (order === "partition") return new Runner(parts, assignment, job);
    return new UnorderedRunner({ ...parts, commits: this.#parts.commits?.queue }, assignment, job);
  }

  #requireReadable(): void {
    this.#parts.requireOpen();
    if (this.#parts.subscription.type === "none")
      throw new KafkaError(
        "ILLEGAL_STATE",
        `There is nothing to read: call subscribe or assign first. ${EMPTY_ASSIGN}`,
      );
  }

  #begin(limit?: ReadLimit, inTransactions = false): void {
    const { pollLoop, commits } = this.#parts;
    this.#requireReadable();
    pollLoop.requireIdle();
    if (commits?.isHandedOver)
      throw new KafkaError("CONCURRENT_READ", "A run is still ending its last transaction: await it first.");
    if (!inTransactions) commits?.resumeAutoCommit();
    this.#pullReader.finishAndForget();
    if (limit !== this.#limit) this.#limit?.lift();
    this.#limit = limit;
    limit?.enforce();
  }
}
