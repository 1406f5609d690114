import { fstatSync } from "node:fs";
import { messageOf } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { type ConsumerRecords, type KafkaConsumer, KafkaError, type TopicPartition } from "../../index.ts";
import type { Formatter, PrintedRecord } from "../format/formatter.ts";
import { type Progress, withProgress } from "../progress.ts";
import { printDiagnostic } from "../stderr.ts";
import { Commits } from "./commits.ts";
import type { ConsumeOptions } from "./options.ts";
import { endQuietRead } from "./quiet.ts";
import type { RecordOutput } from "./record-output.ts";
import { start, startAtTails } from "./start.ts";

const POLL_MS = 60_000;

/**
 * Polls the consumer and prints the records. A commit covers all that `poll` has returned, so each record is either
 * printed or rewound with a seek.
 */
export class ConsumeLoop {
  /** As in Java, this includes records that failed to deserialize. */
  processed = 0;
  readonly #consumer: KafkaConsumer;
  readonly #options: ConsumeOptions;
  readonly #format: Formatter;
  readonly #output: RecordOutput;
  readonly #commits: Commits | undefined;
  readonly #partitionCounts = new Map<string, number>();
  readonly #stop: AbortSignal;
  readonly #printedUpTo = new Map<string, bigint>();
  /** With `--tail` and `--until-end`, where each partition ends. Later records would make the tail too long. */
  #ends: ReadonlyMap<string, bigint> | undefined;
  /** How many records have been read, whether or not `--key` lets them through. */
  #seen = 0;
  #failure: KafkaError | undefined;

  constructor(
    consumer: KafkaConsumer,
    options: ConsumeOptions,
    format: Formatter,
    output: RecordOutput,
    stop: AbortSignal,
  ) {
    this.#consumer = consumer;
    this.#options = options;
    this.#format = format;
    this.#output = output;
    this.#stop = stop;
    if (options.commits) this.#commits = new Commits(consumer, output, options.commitIntervalMs, stop);
  }

  async read(): Promise<void> {
    try {
      await (this.#isCopy
        ? withProgress(
            () => this.#loop(),
            () => this.#progress(),
          )
        : this.#loop());
    } catch (error) {
      // A call that was aborted by the stop signal is not a failure.
      if (!this.#stop.aborted) throw error;
    }
    if (this.#failure) throw this.#failure;
  }

  /** Completes the output and commits it. Call this after `read`, even if that failed. */
  async finish(timeoutMs: number | undefined): Promise<void> {
    await this.#commits?.finish(timeoutMs);
    if (this.#output.failure) throw this.#output.failure;
  }

  /** A pipe that never ends, as into `grep`, is being watched, and a line of progress would be in the way. */
  get #isCopy(): boolean {
    const { untilEnd, maxMessages } = this.#options;
    return !process.stdout.isTTY && (untilEnd || maxMessages < Infinity || fstatSync(process.stdout.fd).isFile());
  }

  #progress(): Progress {
    const { untilEnd, maxMessages } = this.#options;
    const lags = untilEnd
      ? this.#consumer.assignment().map((partition) => this.#consumer.currentLag(partition))
      : [null];
    const left = lags.reduce((sum, lag) => sum + Number(lag ?? Infinity), 0);
    const fraction = Math.max(this.#seen / (this.#seen + left), this.processed / maxMessages);
    return { records: this.#seen, fraction };
  }

  get #done(): boolean {
    return (
      this.processed >= this.#options.maxMessages ||
      this.#output.hasEnded ||
      this.#failure !== undefined ||
      this.#stop.aborted
    );
  }

  async #loop(): Promise<void> {
    const signal = this.#stop;
    const { untilEnd, timeoutMs, tail } = this.#options;
    if (tail === undefined) await start(this.#consumer, this.#options, this.#printedUpTo, this.#commits, signal);
    else {
      const ends = await startAtTails(this.#consumer, this.#options, tail, signal);
      if (untilEnd) this.#ends = ends;
    }
    const source = untilEnd ? this.#consumer.untilEnd() : this.#consumer;

    let deadline = performance.now() + timeoutMs;
    while (!this.#done) {
      await this.#commits?.commitIfDue();
      if (this.#done) return;
      const left = Math.max(0, Math.ceil(Math.min(deadline, this.#commits?.dueAt ?? Infinity) - performance.now()));
      const records = await source.poll(Math.min(left, POLL_MS), { signal });
      if (!records) return;
      if (records.count > 0) {
        await this.#print(records);
        deadline = performance.now() + timeoutMs;
      } else if (performance.now() >= deadline) {
        if (!untilEnd) return endQuietRead(this.#consumer, timeoutMs, signal);
        throw new KafkaError(
          "TIMEOUT",
          `No record came for ${timeoutMs} ms (--timeout-ms), and the end was not reached.`,
        );
      }
    }
  }

  async #print(records: ConsumerRecords): Promise<void> {
    const unprinted = new Set(records.partitions());
    try {
      for (const partition of unprinted) {
        const run = records.records(partition);
        const partitionCount = this.#options.json ? await this.#partitionCountOf(partition) : undefined;
        const end = this.#ends?.get(nameOf(partition));
        let printed = 0;
        for (const record of run) {
          const isWanted = this.#options.hasKey(record.key) && (end === undefined || record.offset < end);
          if (this.#done || (isWanted && !this.#write(record, partitionCount))) break;
          printed++;
          if (this.#output.sink.full) await this.#output.flush();
        }
        this.#seen += printed;
        unprinted.delete(partition);
        const next = run[printed]?.offset ?? (run[printed - 1] as PrintedRecord).offset + 1n;
        if (printed < run.length) this.#consumer.seek(partition, next);
        this.#printedUpTo.set(nameOf(partition), next);
      }
    } finally {
      // A lookup that fails or is aborted leaves partitions over.
      for (const each of unprinted) this.#consumer.seek(each, (records.records(each)[0] as PrintedRecord).offset);
      await this.#output.flush();
    }
  }

  /** Looked up once for each topic, and again when a record shows that the topic has grown. */
  async #partitionCountOf({ topic, partition }: TopicPartition): Promise<number> {
    let count = this.#partitionCounts.get(topic) ?? 0;
    if (partition >= count) {
      const { length } = await this.#consumer.partitionsFor(topic, { signal: this.#stop });
      count = Math.max(length, partition + 1);
      this.#partitionCounts.set(topic, count);
    }
    return count;
  }

  /** Returns false if the record cannot be formatted and the command must stop. */
  #write(record: PrintedRecord, partitionCount: number | undefined): boolean {
    this.processed++;
    try {
      this.#format(record, this.#output.sink, partitionCount);
    } catch (cause) {
      const message = `Cannot print the record at offset ${record.offset} of ${nameOf(record)}: ${messageOf(cause)}`;
      if (this.#options.skipOnError) printDiagnostic(`${message} (skipped)`);
      else this.#failure = new KafkaError("DESERIALIZATION_FAILED", `${message} (--skip-message-on-error goes on)`);
    }
    return this.#failure === undefined;
  }
}
