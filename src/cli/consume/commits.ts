import { type KafkaConsumer, KafkaError, type TopicPartition } from "../../index.ts";
import { printDiagnostic } from "../stderr.ts";
import type { RecordOutput } from "./record-output.ts";

/** A partition with no leader must not hold up the others for long. */
const START_TIMEOUT_MS = 5000;

/** Commits what the output has confirmed. The consumer's own auto commit is off, since it cannot know that. */
export class Commits {
  readonly #consumer: KafkaConsumer;
  readonly #output: RecordOutput;
  readonly #intervalMs: number;
  readonly #stop: AbortSignal;
  #nextAt: number;
  #isFinished = false;

  constructor(consumer: KafkaConsumer, output: RecordOutput, intervalMs: number, stop: AbortSignal) {
    this.#consumer = consumer;
    this.#output = output;
    this.#intervalMs = intervalMs;
    this.#stop = stop;
    this.#nextAt = performance.now() + intervalMs;
  }

  /** A commit is due after each interval, and as soon as the records pause. */
  get dueAt(): number {
    return Math.min(this.#nextAt, this.#output.settlesAt);
  }

  async commitIfDue(): Promise<void> {
    if (performance.now() < this.dueAt) return;
    // The consumer logs a failure, and the next commit covers the same records.
    if (await this.#mayCommit()) void this.#consumer.commitAsync();
    this.#nextAt = performance.now() + this.#intervalMs;
  }

  /** Stores where partitions start. If nothing else is committed, the next run would start at a later end of the log. */
  async commitStart(partitions: readonly TopicPartition[]): Promise<void> {
    const options = { timeoutMs: START_TIMEOUT_MS, signal: this.#stop };
    const positions = await Promise.allSettled(
      partitions.map(async (each) => ({ ...each, offset: await this.#consumer.position(each, options) })),
    );
    const offsets = positions.flatMap((position) => (position.status === "fulfilled" ? [position.value] : []));
    if (offsets.length > 0) await this.#warnOfFailure(this.#consumer.commitSync(offsets, options));
  }

  async commitBeforeRevocation(): Promise<void> {
    if (this.#isFinished || !(await this.#mayCommit())) return;
    await this.#warnOfFailure(this.#consumer.commitSync(undefined, { signal: this.#stop }));
  }

  async finish(timeoutMs: number | undefined): Promise<void> {
    this.#isFinished = true;
    if (await this.#mayCommit()) await this.#consumer.commitSync(undefined, { timeoutMs });
  }

  async #mayCommit(): Promise<boolean> {
    return (await this.#output.confirm()) && this.#consumer.assignment().length > 0;
  }

  async #warnOfFailure(commit: Promise<void>): Promise<void> {
    try {
      await commit;
    } catch (error) {
      if (!(error instanceof KafkaError)) throw error;
      if (!this.#stop.aborted) printDiagnostic(`A commit failed. ${error.message}`);
    }
  }
}
