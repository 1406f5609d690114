import { addAbortSignal, type Readable } from "node:stream";
import { hasCode } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { KafkaError, type KafkaProducer, type ProducerRecord } from "../../index.ts";
import { printDiagnostic } from "../stderr.ts";
import { asUtf8 } from "../text-file.ts";
import { Failures } from "./failures.ts";
import type { InputRecord } from "./line-reader.ts";
import { LineSplitter } from "./lines.ts";
import type { ProduceOptions } from "./options.ts";
import { awaitTopic } from "./topic.ts";

/**
 * Limits the records in flight. Tracking a short record takes more memory than its bytes, and `buffer.memory` counts
 * only the bytes.
 */
const MAX_UNSETTLED = 100_000;
/** Small enough that the records are garbage before the collector promotes them to the old generation. */
const RECORDS_PER_SEND = 512;
/** After one of these errors, every later record would fail in the same way. */
const FATAL_ERRORS = /^(?:\w*AUTH\w+_FAILED|INVALID_TOPIC_EXCEPTION)$/;

/** Sends input lines to the producer, and tracks the outcome of each. */
export class ProduceLoop {
  /** The number of input lines processed so far. */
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

  /** Returns whether it reached the end of the input. Throws at a bad line. In both cases, call `flush` afterwards. */
  async write(input: Readable, prompt: () => void): Promise<boolean> {
    const { signal } = this.#stop;
    const splitter = new LineSplitter();
    try {
      prompt();
      for await (const chunk of asUtf8(addAbortSignal(signal, input))) {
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

  /** Stops reading input. */
  stop(): void {
    this.#stop.abort();
  }

  /** Resolves once every record is acknowledged or has failed, and the failures are printed. */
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
          const { key, value, headers, timestamp } = record;
          this.#gathered.push({ topic, key, value, headers, partition: this.#partitionOf(record), timestamp });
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
    // Load the producer's metadata too. Without it, the producer queues each record separately, which takes far more
    // memory.
    await this.#producer.partitionsFor(this.#options.topic, { signal });
    return partitions;
  }

  /**
   * Sends the gathered records in one call, because a promise for each record would take most of the command's time.
   */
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
    // The producer has copied the records, but keeps a reference to the array. Emptying it frees them.
    this.#gathered.length = 0;
    this.#gatheredLines = [];
  }

  /**
   * A record keeps its partition if the two topics have as many. Otherwise a key goes where later records with that key
   * will, and records with no key stay together and in order.
   */
  #partitionOf({ key, partition, partitionCount }: InputRecord): number | undefined {
    const count = this.#partitions;
    if (typeof partition !== "number") return undefined;
    if (partition < count && (partitionCount ?? count) === count) return partition;
    if (!this.#hasMovedRecords) {
      this.#hasMovedRecords = true;
      const difference =
        partition < count
          ? `has ${counted(count, "partition")}, not ${partitionCount}`
          : `has no partition ${partition}`;
      printDiagnostic(
        `Line ${this.lines + 1}: "${this.#options.topic}" ${difference}. Such records are partitioned by their key ` +
          `or, with no key, go to their partition modulo ${count}.`,
      );
    }
    return key === null ? partition % count : undefined;
  }
}
