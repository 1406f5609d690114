import { addAbortSignal, type Readable } from "node:stream";
import { hasCode } from "../../common/errors.ts";
import { KafkaError, type KafkaProducer, type ProducerRecord } from "../../index.ts";
import { printDiagnostic } from "../stderr.ts";
import { Failures } from "./failures.ts";
import type { InputRecord } from "./line-reader.ts";
import { LineSplitter } from "./lines.ts";
import type { ProduceOptions } from "./options.ts";
import { awaitTopic } from "./topic.ts";

/** Keeping track of a short record takes more memory than its bytes, which are all that `buffer.memory` counts. */
const MAX_UNSETTLED = 100_000;
/** Few enough to be garbage before the collector has to move them. */
const RECORDS_PER_SEND = 512;
/** Every later record would fail in the same way. */
const FATAL_ERRORS = /^(?:\w*AUTH\w+_FAILED|INVALID_TOPIC_EXCEPTION)$/;

/** Takes lines to the producer, and keeps track of what became of each. */
export class ProduceLoop {
  /** How many lines have been dealt with. */
  lines = 0;
  sent = 0;
  unsettled = 0;
  readonly failures = new Failures(printDiagnostic);
  readonly #producer: KafkaProducer;
  readonly #options: ProduceOptions;
  readonly #stop = new AbortController();
  readonly #gathered: ProducerRecord[] = [];
  #gatheredLines: number[] = [];
  #partitions = 0;
  #hasMovedRecords = false;

  constructor(producer: KafkaProducer, options: ProduceOptions) {
    this.#producer = producer;
    this.#options = options;
  }

  /** Says whether it came to the end of the input. Throws at a bad line. Either way, `flush` has to follow. */
  async write(input: Readable, prompt: () => void): Promise<boolean> {
    const { signal } = this.#stop;
    const splitter = new LineSplitter();
    try {
      prompt();
      for await (const chunk of addAbortSignal(signal, input)) {
        await this.#writeLines(splitter.push(chunk), prompt);
        await (this.unsettled < MAX_UNSETTLED ? this.#producer.ready() : this.flush());
      }
      await this.#writeLines(splitter.end(), prompt);
    } catch (error) {
      if (hasCode(error, "ABORTED") || (error as Error).name === "AbortError") return false;
      if (error !== input.errored || error instanceof KafkaError) throw error;
      throw new KafkaError("ILLEGAL_STATE", `Cannot read the input: ${input.errored?.message}`);
    }
    return !signal.aborted;
  }

  /** Takes no more lines. */
  stop(): void {
    this.#stop.abort();
  }

  /** Resolves once the fate of every record is known and told. */
  async flush(): Promise<void> {
    await this.#producer.flush();
    this.failures.flush();
  }

  async #writeLines(lines: Iterator<Buffer>, prompt: () => void): Promise<void> {
    const { topic, read, sync } = this.#options;
    try {
      while (!this.#stop.signal.aborted) {
        let record: InputRecord | undefined;
        try {
          const line = lines.next();
          if (line.done) return;
          record = read(line.value);
        } catch (error) {
          if (!(error instanceof KafkaError)) throw error;
          throw new KafkaError(error.code, `Line ${this.lines + 1}: ${error.message}`);
        }
        if (record) {
          this.#partitions ||= await this.#awaitTopic();
          const { key, value, headers, partition, timestamp } = record;
          this.#gathered.push({ topic, key, value, headers, partition: partition && this.#fit(partition), timestamp });
          this.#gatheredLines.push(this.lines + 1);
        }
        this.lines++;
        if (sync || this.#gathered.length === RECORDS_PER_SEND) this.#sendGathered();
        if (sync) await this.flush();
        prompt();
      }
    } finally {
      this.#sendGathered();
    }
  }

  async #awaitTopic(): Promise<number> {
    const { signal } = this.#stop;
    const partitions = await awaitTopic(this.#options, signal);
    // Until the producer knows the topic too, it queues each record on its own, which takes far more memory.
    await this.#producer.partitionsFor(this.#options.topic, { signal });
    return partitions;
  }

  /** In one call, since a promise for each record would take most of the command's time. */
  #sendGathered(): void {
    const lines = this.#gatheredLines;
    if (lines.length === 0) return;
    const settle = () => {
      this.unsettled -= lines.length;
    };
    const report = ({ results }: KafkaError) => {
      results?.forEach((result, at) => {
        if (result.status === "fulfilled") return;
        this.failures.add(lines[at] as number, result.reason);
        if (this.#options.sync || FATAL_ERRORS.test(result.reason.code)) this.stop();
      });
      settle();
    };
    this.sent += lines.length;
    this.unsettled += lines.length;
    this.#producer.send(this.#gathered).then(settle, report);
    // The producer has copied the records, but holds on to their array.
    this.#gathered.length = 0;
    this.#gatheredLines = [];
  }

  /** In a copy to a smaller topic, the remainder keeps the records of each partition together and in order. */
  #fit(partition: number): number {
    const count = this.#partitions;
    if (partition >= count && !this.#hasMovedRecords) {
      this.#hasMovedRecords = true;
      printDiagnostic(
        `Line ${this.lines + 1}: "${this.#options.topic}" has no partition ${partition}. This record goes to partition ` +
          `${partition % count}, and others like it to their partition modulo ${count}.`,
      );
    }
    return partition % count;
  }
}
