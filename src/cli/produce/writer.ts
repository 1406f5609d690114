import { addAbortSignal, type Readable } from "node:stream";
import { hasCode } from "../../common/errors.ts";
import { KafkaError, type KafkaProducer } from "../../index.ts";
import { printDiagnostic } from "../stderr.ts";
import { Failures } from "./failures.ts";
import type { InputRecord } from "./line-reader.ts";
import { LineSplitter } from "./lines.ts";
import type { ProduceOptions } from "./options.ts";
import { awaitTopic } from "./topic.ts";

/** A short record's promise takes more memory than its bytes, which are all that `buffer.memory` counts. */
const MAX_UNSETTLED = 50_000;
/** Every later record would fail in the same way. */
const HOPELESS = /^(?:\w*AUTH\w+_FAILED|ILLEGAL_STATE)$/;

/** Takes lines to the producer, and keeps track of what became of each. */
export class Writer {
  /** How many lines have been dealt with. */
  lines = 0;
  sent = 0;
  unsettled = 0;
  readonly failures = new Failures(printDiagnostic);
  readonly #producer: KafkaProducer;
  readonly #options: ProduceOptions;
  readonly #stop = new AbortController();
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
    const { signal } = this.#stop;
    while (!signal.aborted) {
      let record: InputRecord | undefined;
      try {
        const line = lines.next();
        if (line.done) return;
        record = this.#options.read(line.value);
      } catch (error) {
        if (!(error instanceof KafkaError)) throw error;
        throw new KafkaError(error.code, `Line ${this.lines + 1}: ${error.message}`);
      }
      if (record) {
        this.#partitions ||= await awaitTopic(this.#options, signal);
        this.#send(record, this.lines + 1);
      }
      this.lines++;
      if (this.#options.sync) await this.flush();
      prompt();
    }
  }

  #send({ key, value, headers, partition, timestamp }: InputRecord, line: number): void {
    const { topic, sync } = this.#options;
    this.sent++;
    this.unsettled++;
    this.#producer
      .send({ topic, key, value, headers, partition: partition && this.#fit(partition, line), timestamp })
      .then(this.#settle, (error: KafkaError) => {
        this.failures.add(line, error);
        if (sync || HOPELESS.test(error.code)) this.stop();
        this.#settle();
      });
  }

  readonly #settle = (): void => {
    this.unsettled--;
  };

  /** In a copy to a smaller topic, the remainder keeps the records of each partition together and in order. */
  #fit(partition: number, line: number): number {
    const count = this.#partitions;
    if (partition >= count && !this.#hasMovedRecords) {
      this.#hasMovedRecords = true;
      printDiagnostic(
        `Line ${line}: "${this.#options.topic}" has no partition ${partition}. This record goes to partition ` +
          `${partition % count}, and others like it to their partition modulo ${count}.`,
      );
    }
    return partition % count;
  }
}
