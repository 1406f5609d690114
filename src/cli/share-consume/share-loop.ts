import { messageOf } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { nameOf } from "../../common/topic-partition.ts";
import {
  type AcknowledgeType,
  KafkaError,
  type KafkaShareConsumer,
  type ShareRecord,
  type ShareRecords,
} from "../../index.ts";
import { endQuietRead } from "../consume/quiet.ts";
import type { RecordOutput } from "../consume/record-output.ts";
import type { Formatter } from "../format/formatter.ts";
import { printDiagnostic } from "../stderr.ts";

const POLL_MS = 60_000;

interface Options {
  topic: string;
  /** For each record that is printed. */
  type: AcknowledgeType;
  rejectsOnError: boolean;
  format: Formatter;
  maxMessages: number;
  timeoutMs: number;
}

/** Prints each poll's records, and acknowledges them once the output has taken them. `close` releases all others. */
export class ShareLoop {
  /** As in Java, this includes records that failed to deserialize. */
  processed = 0;
  readonly #consumer: KafkaShareConsumer;
  readonly #options: Options;
  readonly #output: RecordOutput;
  readonly #stop: AbortSignal;
  /** With `--release`, the highest offset that was printed in each partition. */
  readonly #released = new Map<string, bigint>();
  #hasComeRound = false;
  #failure: KafkaError | undefined;
  #refusal: KafkaError | undefined;

  constructor(consumer: KafkaShareConsumer, options: Options, output: RecordOutput, stop: AbortSignal) {
    this.#consumer = consumer;
    this.#options = options;
    this.#output = output;
    this.#stop = stop;
    consumer.setAcknowledgementCommitCallback((_, error) => {
      this.#refusal ??= error ?? undefined;
    });
  }

  async read(): Promise<void> {
    const { topic, timeoutMs } = this.#options;
    this.#consumer.subscribe([topic]);
    let deadline = performance.now() + timeoutMs;
    while (!this.#done && !this.#hasComeRound) {
      const left = Math.max(0, Math.ceil(deadline - performance.now()));
      const records = await this.#consumer.poll(Math.min(left, POLL_MS), { signal: this.#stop }).catch((error) => {
        // A poll that was aborted by the stop signal is not a failure.
        if (!this.#stop.aborted) throw error;
      });
      if (records?.count) {
        await this.#print(records);
        deadline = performance.now() + timeoutMs;
      } else if (records && performance.now() >= deadline) {
        await endQuietRead(this.#consumer, timeoutMs, this.#stop);
        if (this.processed === 0) printDiagnostic("A new share group starts at the end of the topic: see --help.");
        return;
      }
    }
    if (this.#failure) throw this.#failure;
    if (this.#hasComeRound) {
      printDiagnostic("The released records have come back. Going on would use up their deliveries, and lose them.");
    }
  }

  async finish(timeoutMs: number | undefined): Promise<void> {
    await this.#consumer.commitSync({ timeoutMs });
    if (this.#output.failure) throw this.#output.failure;
    if (this.#refusal) {
      const { code, message } = this.#refusal;
      throw new KafkaError(code, `Some printed records may be delivered again. ${message}`);
    }
  }

  get #done(): boolean {
    const isOver = this.processed >= this.#options.maxMessages || this.#failure !== undefined;
    return isOver || this.#output.hasEnded || this.#stop.aborted;
  }

  async #print(records: ShareRecords): Promise<void> {
    const types = new Map<ShareRecord, AcknowledgeType>();
    for (const record of records) {
      if (this.#done) break;
      if (this.#isRepeat(record)) this.#hasComeRound = true;
      else types.set(record, this.#write(record));
      if (this.#output.sink.full) await this.#output.flush();
    }
    await this.#output.flush();
    if (await this.#output.confirm()) {
      for (const [record, type] of types) this.#consumer.acknowledge(record, type);
    } else {
      printDiagnostic(
        `The output has ended, so ${counted(records.count, "record")} went back to the group with one delivery used. ` +
          "A record is dropped after 5 by default. To take only a few, use --max-messages.",
      );
    }
  }

  /** The broker delivers a released record again at once, and archives it at the group's limit of deliveries. */
  #isRepeat(record: ShareRecord): boolean {
    if (this.#options.type !== "release") return false;
    if (record.offset <= (this.#released.get(nameOf(record)) ?? -1n)) return record.deliveryCount > 1;
    this.#released.set(nameOf(record), record.offset);
    return false;
  }

  #write(record: ShareRecord): AcknowledgeType {
    this.processed++;
    try {
      this.#options.format(record, this.#output.sink);
      return this.#options.type;
    } catch (cause) {
      const message = `Cannot print the record at offset ${record.offset} of ${nameOf(record)}: ${messageOf(cause)}`;
      if (this.#options.rejectsOnError) {
        printDiagnostic(`${message} (rejected)`);
        return "reject";
      }
      this.#failure = new KafkaError("DESERIALIZATION_FAILED", `${message} (--reject-message-on-error goes on)`);
      return "release";
    }
  }
}
