import { keepStack } from "../../common/caller-stack.ts";
import type { Context } from "../../common/context.ts";
import { KafkaError, messageOf, type RawRecord } from "../../common/errors.ts";
import { Backoff, backoffMs } from "../../common/time/backoff.ts";
import { nameOf } from "../../common/topic-partition.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import type { ConsumerSettings } from "../config.ts";
import { isBuiltIn } from "../deserializers.ts";
import { type AnyRecord, failedPartOf } from "../fetch/decoded-records.ts";
import type { ConsumerMetrics } from "../metrics.ts";
import type { WriteDeadLetter } from "./dead-letter-writer.ts";
import { describe, detailOf, handlerError, kindOf } from "./failure-messages.ts";
import type { HandlerScope } from "./handler-scope.ts";
import { type ErrorDecision, type RetryOptions, type RunOptions, retrySettings } from "./run-options.ts";

/** A record or a batch that the handler threw on, or the raw record that a deserializer threw on. */
export type Failed = AnyRecord | AnyRecord[] | RawRecord;

export interface Failure {
  readonly error: unknown;
  readonly failed: Failed;
  /** Where `failed` starts. */
  readonly at: Pick<RawRecord, "topic" | "partition" | "offset">;
  /** With `deadLetter`, the last record of `failed` as it came from the broker. */
  readonly original: ConsumerRecord | undefined;
}

/** "unfinished": the handler was told to give up. "split": each half of the batch is to be tried. */
export type Outcome = "finished" | "unfinished" | "retry" | "split";

export type RecordOutcome = Exclude<Outcome, "split">;

const DECISIONS: unknown[] = ["retry", "skip", "dead-letter", "throw"];

/**
 * Decides what follows a failure, carries out skips and dead letters, and logs and counts all of it. It keeps nothing
 * about a record, so it serves any number of them at once.
 */
export class FailurePolicy {
  readonly #context: Context<ConsumerSettings>;
  readonly #options: RunOptions<Failed>;
  readonly #retry: Required<RetryOptions> | undefined;
  readonly #writeDeadLetter: WriteDeadLetter | undefined;
  readonly #counts: ConsumerMetrics["failures"];

  constructor(
    context: Context<ConsumerSettings>,
    counts: ConsumerMetrics["failures"],
    options: RunOptions<Failed>,
    writeDeadLetter: WriteDeadLetter | undefined,
  ) {
    this.#context = context;
    this.#options = options;
    this.#counts = counts;
    this.#retry = options.retry && retrySettings(options.retry);
    this.#writeDeadLetter = writeDeadLetter;
  }

  /** Counts the failures of one record or batch, and says when it may be tried again. */
  newAttempts(): Backoff {
    const retry = this.#retry;
    if (!retry) return this.#context.backoff();
    const { clock, random } = this.#context;
    // At least a millisecond, so that a record that always fails lets the event loop run.
    return new Backoff(
      (failures) => clock.now() + Math.max(1, backoffMs(failures, retry.backoffMs, retry.maxBackoffMs, random)),
    );
  }

  /** `handle` for a single record. */
  settle(
    error: unknown,
    record: AnyRecord | RawRecord,
    attempts: Backoff,
    scope: HandlerScope,
    original: ConsumerRecord | undefined,
  ): Promise<RecordOutcome> {
    const outcome = this.handle({ error, failed: record, at: original ?? record, original }, attempts, scope);
    return outcome as Promise<RecordOutcome>;
  }

  /**
   * Asks `onError`, then `retry`, then `deadLetter`. Rejects if the run must fail. A retry is due at `attempts.retryAt`.
   *
   * Only single records become dead letters, so a batch is split instead. `isPart` says that it came from such a split:
   * the whole batch has had its retries, and a single record will have its own.
   */
  async handle(failure: Failure, attempts: Backoff, scope: HandlerScope, isPart = false): Promise<Outcome> {
    if (scope.excuses(failure.error, this.#options.signal)) return "unfinished";
    const attempt = attempts.failures + 1;
    this.#counts.total++;
    try {
      const decision = (await this.#askOnError(failure, attempt)) ?? this.#byOptions(failure, attempt, isPart);
      if (scope.isAbandoned) return "unfinished";
      attempts.fail();
      const outcome = await this.#carryOut(decision, failure, attempts);
      return scope.isAbandoned ? "unfinished" : outcome;
    } catch (fatal) {
      if (scope.isAbandoned) return "unfinished";
      throw fatal;
    }
  }

  async #carryOut(decision: ErrorDecision, failure: Failure, attempts: Backoff): Promise<Outcome> {
    const { error, at, original } = failure;
    if (decision === "throw")
      throw isOfDeserializer(failure) ? error : handlerError(error, at, Array.isArray(failure.failed));
    const count = countOf(failure);
    const warn = (kind: string, sequel: string) => {
      const [who, thrown] = isOfDeserializer(failure)
        ? ["A deserializer", (error as Error).cause]
        : ["The handler", error];
      const what = count === 0 ? `after finishing a batch of ${nameOf(at)}` : `on ${describe(at, count)}`;
      const message = `${who} threw ${kindOf(thrown)} ${what} (attempt ${attempts.failures}). ${sequel}${detailOf(thrown)}`;
      // An outage fails every record, so each kind of event warns only once in a while for each topic.
      this.#context.log.warnOngoing(`${kind} ${at.topic}`, message);
    };
    if (count === 0) {
      warn("finished", "No record is left to try again.");
    } else if (decision === "retry") {
      this.#counts.retried++;
      warn(decision, `Retrying in ${Math.round(attempts.retryAt - this.#context.clock.now())} ms.`);
      return "retry";
    } else if (decision === "skip") {
      this.#counts.skipped += count;
      warn(decision, "Skipping it.");
    } else if (count > 1) {
      warn("split", "Trying each half, to find the records that fail.");
      return "split";
    } else {
      const written = await (this.#writeDeadLetter as WriteDeadLetter)(original as ConsumerRecord, error);
      this.#counts.deadLettered++;
      warn(decision, `Its dead letter is at offset ${written.offset} of ${nameOf(written)}.`);
    }
    return "finished";
  }

  async #askOnError({ error, failed, at }: Failure, attempt: number): Promise<ErrorDecision | undefined> {
    let decision: Awaited<ReturnType<NonNullable<RunOptions<Failed>["onError"]>>>;
    try {
      // It may change its array.
      decision = await this.#options.onError?.(error, Array.isArray(failed) ? failed.slice() : failed, attempt);
    } catch (thrown) {
      throw keepStack(thrown);
    }
    if (decision === undefined || decision === null) return undefined;
    if (DECISIONS.includes(decision) && (decision !== "dead-letter" || this.#writeDeadLetter)) return decision;
    const mistake =
      decision === "dead-letter"
        ? 'onError gave "dead-letter", which needs the option deadLetter: { producer }'
        : 'onError must give "retry", "skip", "dead-letter", "throw" or nothing';
    const { topic, partition, offset } = at;
    const message = `${mistake}. It was asked about: ${messageOf(error)}`;
    throw new KafkaError("INVALID_ARGUMENT", message, { topic, partition, offset, cause: error });
  }

  #byOptions(failure: Failure, attempt: number, isPart: boolean): "retry" | "dead-letter" | "throw" {
    const part = isOfDeserializer(failure) ? failedPartOf(failure.error) : undefined;
    // Our own deserializers give the same result every time. A user's may have failed to reach a schema registry.
    const isHopeless = part !== undefined && isBuiltIn(this.#context.settings[`${part}.deserializer`]);
    const hasHadRetries = isPart && countOf(failure) > 1;
    if (attempt < (this.#retry?.attempts ?? 1) && !isHopeless && !hasHadRetries) return "retry";
    return this.#writeDeadLetter ? "dead-letter" : "throw";
  }
}

function isOfDeserializer({ error, failed }: Failure): boolean {
  return error instanceof KafkaError && error.record === failed;
}

function countOf({ failed }: Failure): number {
  return Array.isArray(failed) ? failed.length : 1;
}
