import { messageOf } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { type ConsumerRecords, type KafkaConsumer, KafkaError } from "../../index.ts";
import type { Formatter, PrintedRecord } from "../format/formatter.ts";
import { type Output, outputFailed } from "../output.ts";
import { printDiagnostic } from "../stderr.ts";
import { EndOffsets } from "./end-offsets.ts";
import type { ConsumeOptions } from "./options.ts";
import { start } from "./start.ts";

const POLL_MS = 60_000;
/** `poll` does not return when the position advances without records, so `--until-end` checks positions this often. */
const POLL_UNTIL_END_MS = 50;

/**
 * Polls the consumer and prints the records. Each poll lets the consumer commit the previous poll's records. So before
 * the next poll, every record is either written or rewound with a seek.
 */
export class ConsumeLoop {
  /** As in Java, this includes records that failed to deserialize. */
  processed = 0;
  readonly #consumer: KafkaConsumer;
  readonly #options: ConsumeOptions;
  readonly #format: Formatter;
  readonly #output: Output;
  readonly #stop: AbortSignal;
  readonly #printedUpTo = new Map<string, bigint>();
  #ends: EndOffsets | undefined;
  #outputEnded = false;
  #failure: KafkaError | undefined;

  constructor(consumer: KafkaConsumer, options: ConsumeOptions, format: Formatter, output: Output, stop: AbortSignal) {
    this.#consumer = consumer;
    this.#options = options;
    this.#format = format;
    this.#output = output;
    this.#stop = stop;
  }

  async read(): Promise<void> {
    try {
      await this.#loop();
    } catch (error) {
      // A call that was aborted by the stop signal is not a failure.
      if (!this.#stop.aborted) throw error;
    }
    if (this.#failure) throw this.#failure;
  }

  /** Commits explicitly, because `close` does not commit the records of the last poll. */
  async commit(timeoutMs: number | undefined): Promise<void> {
    if (this.#options.commits && this.#consumer.assignment().length > 0)
      await this.#consumer.commitSync(undefined, { timeoutMs });
  }

  get #done(): boolean {
    return (
      this.processed >= this.#options.maxMessages ||
      this.#outputEnded ||
      this.#failure !== undefined ||
      this.#stop.aborted
    );
  }

  async #loop(): Promise<void> {
    const signal = this.#stop;
    const { untilEnd, timeoutMs } = this.#options;
    if (untilEnd) this.#ends = await EndOffsets.lookUp(this.#consumer, this.#options, signal);
    await start(this.#consumer, this.#options, this.#ends, this.#printedUpTo, signal);
    // Check before the first poll: fetching from an `--offset` past the end would reset the position to the beginning.
    await this.#ends?.checkPositions(signal);

    let deadline = performance.now() + timeoutMs;
    while (!this.#done && !this.#ends?.reached) {
      const left = Math.max(0, Math.ceil(deadline - performance.now()));
      const records = await this.#consumer.poll(Math.min(left, untilEnd ? POLL_UNTIL_END_MS : POLL_MS), { signal });
      if (records.count > 0) {
        await this.#print(records);
        deadline = performance.now() + timeoutMs;
        continue;
      }
      await this.#ends?.checkPositions(signal);
      if (performance.now() >= deadline && !this.#ends?.reached) {
        const message = `No record came for ${timeoutMs} ms (--timeout-ms)`;
        if (untilEnd) throw new KafkaError("TIMEOUT", `${message}, and the end was not reached.`);
        printDiagnostic(`${message}.`);
        return;
      }
    }
  }

  async #print(records: ConsumerRecords): Promise<void> {
    const runs = records.partitions().map((partition) => ({
      partition,
      records: records.records(partition),
      formatted: 0,
      written: 0,
    }));
    const flush = async () => {
      if (await this.#flush()) for (const run of runs) run.written = run.formatted;
    };
    for (const run of runs) {
      const end = this.#ends?.of(run.partition);
      for (const record of run.records) {
        if (this.#done || (end !== undefined && record.offset >= end) || !this.#write(record)) break;
        run.formatted++;
        if (this.#output.full) await flush();
      }
    }
    if (!this.#outputEnded) await flush();

    for (const { partition, records, written } of runs) {
      const unwritten = records[written];
      if (unwritten) this.#consumer.seek(partition, unwritten.offset);
      const next = unwritten?.offset ?? (records[written - 1] as PrintedRecord).offset + 1n;
      this.#printedUpTo.set(nameOf(partition), next);
      this.#ends?.advance(partition, next);
    }
  }

  /** Returns false if the record cannot be formatted and the command must stop. */
  #write(record: PrintedRecord): boolean {
    this.processed++;
    try {
      this.#format(record, this.#output);
    } catch (cause) {
      const message = `Cannot print the record at offset ${record.offset} of ${nameOf(record)}: ${messageOf(cause)}`;
      if (this.#options.skipOnError) printDiagnostic(`${message} (skipped)`);
      else this.#failure = new KafkaError("DESERIALIZATION_FAILED", `${message} (--skip-message-on-error goes on)`);
    }
    return this.#failure === undefined;
  }

  async #flush(): Promise<boolean> {
    const result = await this.#output.flush(this.#stop);
    if (result === "written") return true;
    this.#outputEnded = true;
    if (result instanceof Error) this.#failure = outputFailed(result);
    return false;
  }
}
