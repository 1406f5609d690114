import { Cluster } from "../cluster/cluster.ts";
import { Context, type Platform } from "../common/context.ts";
import { KafkaError, messageOf } from "../common/errors.ts";
import type { RequestMetrics } from "../common/telemetry.ts";
import { Meter } from "../common/time/meter.ts";
import { closedError } from "../network/network-client.ts";
import { Accumulator } from "./accumulator.ts";
import { Backlog } from "./backlog.ts";
import { BufferMemory } from "./buffer-memory.ts";
import { type ProducerCluster, resolveProducerSettings } from "./config.ts";
import { type ProducerRecord, RecordEncoder } from "./encoder.ts";
import type { ProducerBatch, RecordMetadata } from "./producer-batch.ts";
import { RunningTime } from "./running-time.ts";
import { Sender } from "./sender.ts";
import { PlainSession, type Session } from "./session.ts";
import { TopicWatcher } from "./topic-watcher.ts";
import { Transactions } from "./transactions.ts";

/** A snapshot, in plain numbers. Totals count from the producer's creation; rates cover the last 30 to 60 seconds. */
export interface ProducerMetrics {
  /** Records that were acknowledged, those that failed, and those that were sent again. */
  records: { total: number; perSecond: number; failed: number; retried: number };
  /** Bytes of acknowledged batches, before compression. */
  bytes: { total: number; perSecond: number };
  /** What counts against `buffer.memory` now. */
  bufferedBytes: number;
  /** By the name of the API. */
  requests: Record<string, RequestMetrics>;
}

/** Puts a producer's parts together, and takes them through sending, flushing and closing. */
export class ProducerCore {
  readonly cluster: ProducerCluster;
  readonly memory: BufferMemory;
  readonly transactions: Transactions | undefined;
  readonly #encoder: RecordEncoder;
  readonly #accumulator: Accumulator;
  readonly #backlog: Backlog;
  readonly #session: Session;
  readonly #sender: Sender;
  readonly #meters: { records: Meter; bytes: Meter; failed: number; retried: number };
  #closing: Promise<void> | undefined;

  constructor(config: object, platform: Platform) {
    const settings = resolveProducerSettings(config);
    const context = new Context(settings, platform);
    context.warnOfUnknownKeys(config);
    const cluster = new Cluster(context, true);
    const memory = new BufferMemory(settings["buffer.memory"]);
    const time = new RunningTime(context.clock);
    const now = context.clock.now();
    const meters = { records: new Meter(now), bytes: new Meter(now), failed: 0, retried: 0 };
    const accumulator = new Accumulator(cluster, memory, time, {
      onRetry: ({ count }) => {
        meters.retried += count;
      },
      onSettled: ({ count, writer }, outcome) => {
        if ("error" in outcome) return this.#failed(count, outcome.error);
        const now = context.clock.now();
        meters.records.sample(now);
        meters.records.add(count);
        meters.bytes.sample(now);
        meters.bytes.add(writer.size);
      },
    });

    const transactionalId = settings["transactional.id"];
    const failUnsent = (error: unknown) => this.#fail(error, ({ numbering }) => !numbering);
    if (transactionalId !== null) {
      this.transactions = new Transactions(cluster, transactionalId, {
        flush: () => this.flush(),
        failUnsent,
        failAll: (error) => this.#fail(error, () => true),
      });
    }
    this.cluster = cluster;
    this.memory = memory;
    this.#meters = meters;
    this.#encoder = new RecordEncoder(context);
    this.#accumulator = accumulator;
    this.#backlog = new Backlog(cluster, accumulator, memory, time, (error) => this.#failed(1, error));
    this.#session = this.transactions ?? new PlainSession(cluster, failUnsent);
    this.#sender = new Sender({ cluster, accumulator, memory, time, session: this.#session });
    const watcher = new TopicWatcher(cluster, {
      inUse: () => new Set([...this.#backlog.topics(), ...[...accumulator.active].map(({ topic }) => topic)]),
      fail: (topic, error) => this.#fail(error, ({ isInFlight }) => !isInFlight, topic),
    });
    // The watcher comes first, to ask about the topic of a send that the backlog is about to fail (`max.block.ms` 0).
    for (const manager of [watcher, this.#backlog, this.#sender, memory]) cluster.scheduler.add(manager);
    cluster.scheduler.start();
  }

  requireOpen(): void {
    if (this.#closing) throw closedError();
    this.cluster.context.checkCaller();
  }

  /** Gives the batch that the record is now the last of; or, if it must wait or has failed, the promise of its send. */
  place(record: ProducerRecord<unknown, unknown>, wallTime: number): ProducerBatch | Promise<RecordMetadata> {
    try {
      this.requireOpen();
      this.transactions?.requireOpen("send");
    } catch (error) {
      return Promise.reject(error);
    }
    try {
      const encoded = this.#encoder.encode(record, wallTime);
      const mustWait = encoded instanceof Promise || this.#backlog.holdsUp(record.topic);
      const batch = mustWait ? undefined : this.#accumulator.append(encoded);
      if (batch === "room") this.memory.isExhausted = true;
      return typeof batch === "object" ? batch : this.#backlog.add(record.topic, encoded);
    } catch (error) {
      this.#failed(1, error);
      return Promise.reject(error);
    }
  }

  async flush(): Promise<void> {
    this.#sender.flushes++;
    this.cluster.scheduler.wake();
    await this.#backlog.cleared();
    await Promise.all(this.#accumulator.unsettled().map(({ settled }) => settled));
    this.#sender.flushes--;
    // Otherwise a request that is left has only records that timed out, and no transaction's end could overtake it.
    if (this.cluster.context.settings.acks === 0 || this.transactions) await this.#sender.drained();
    // The sends' own promises settle a few ticks after their batches.
    await this.cluster.context.clock.nextTurn();
  }

  metrics(): ProducerMetrics {
    const { clock, telemetry } = this.cluster.context;
    const { records, bytes, failed, retried } = this.#meters;
    return {
      records: { ...records.read(clock.now()), failed, retried },
      bytes: bytes.read(clock.now()),
      bufferedBytes: this.memory.used + this.memory.waiting,
      requests: telemetry.requests(),
    };
  }

  /** A later call may shorten the time that an earlier one gave. */
  async close(timeoutMs: number): Promise<void> {
    this.#closing ??= this.#finishWork();
    await this.cluster.deadline(timeoutMs).wait(this.#closing);
    const message = "The producer was closed before the record was acknowledged.";
    this.#fail(new KafkaError("CLOSED", message), () => true);
    this.cluster.close();
    this.#backlog.advance();
    this.memory.advance();
  }

  async #finishWork(): Promise<void> {
    const { log, settings } = this.cluster.context;
    if (!this.transactions) return this.flush();
    try {
      await this.transactions.wrapUp(settings["max.block.ms"]);
    } catch (error) {
      log.warn(`The open transaction was left for its coordinator to end. ${messageOf(error)}`);
    }
  }

  #fail(error: unknown, select: (batch: ProducerBatch) => boolean, onlyTopic?: string): void {
    this.#backlog.fail(error, onlyTopic);
    for (const queue of this.#accumulator.active) {
      if (onlyTopic === undefined || queue.topic === onlyTopic) queue.abandon(select, () => error);
    }
  }

  #failed(records: number, error: unknown): void {
    this.#meters.failed += records;
    this.#session.onFailure(error);
  }
}
