import { checkOptions, invalidArgument } from "../../cluster/arguments.ts";
import { rawSenderOf } from "../../cluster/raw-sender.ts";
import { LEASE_TRANSACTIONS } from "../../cluster/transaction-lease.ts";
import { invalidConfig } from "../../common/config/invalid-config.ts";
import { KAFKAJS_OPTIONS } from "../../common/config/kafkajs-options.ts";
import type { RawRecord } from "../../common/errors.ts";
import { checkFields } from "../../common/fields.ts";

export interface HandlerContext {
  /** Aborted when the consumer closes or the partition is lost: nothing that the handler does will be committed. */
  readonly signal: AbortSignal;
  /**
   * Aborted when a graceful stop or a revocation is waiting for this handler, and also whenever `signal` is. What the
   * handler finishes still counts. If it throws the abort's error, its record comes again and has not failed.
   */
  readonly stopping: AbortSignal;
}

export interface BatchContext extends HandlerContext {
  /**
   * Marks the batch as done up to and including this record. Once it has been called, the rest of the batch comes
   * again, whether the handler returns or throws.
   */
  readonly finish: (record: Pick<RawRecord, "topic" | "partition" | "offset">) => void;
}

export type ErrorDecision = "retry" | "skip" | "dead-letter" | "throw";

export interface RetryOptions {
  /**
   * How often a record is tried in all, the first time included. It may be `Infinity`.
   * @default 5
   */
  attempts?: number;
  /**
   * The wait before the first retry. It doubles each time, with 20% jitter.
   * @default 200
   */
  backoffMs?: number;
  /** @default 30000 */
  maxBackoffMs?: number;
}

export interface DeadLetterOptions {
  /** A `KafkaProducer`. Its serializers are not used. Close it after the run has ended. */
  producer: { send(record: never): Promise<unknown>; flush(): Promise<void> };
  /** A function gets the record with its original bytes. By default, the record's topic with `-dlt` added. */
  topic?: string | ((record: RawRecord) => string);
}

export interface RunOptions<Failed> {
  /** How many handlers run at once. By default, one for each partition; with the order "key" or "none", 64. */
  concurrency?: number;
  /**
   * Which records wait for each other: those of one partition, those of one partition whose keys have equal bytes, or
   * none. `runBatches` and `transaction` take only "partition".
   * @default "partition"
   */
  order?: "partition" | "key" | "none";
  /** Tries a record again when the handler, or a deserializer function of yours, throws. */
  retry?: RetryOptions;
  /** Writes a record that has failed for good to another topic, and goes on. A batch is narrowed down to such records. */
  deadLetter?: DeadLetterOptions;
  /**
   * Is asked first when the handler throws, or a record will not deserialize (it then gets the raw record). Under
   * `runBatches`, it gets the batch's unfinished records. `attempt` counts from 1. If it gives nothing, `retry` applies,
   * then `deadLetter`, and then the run rejects: with `HANDLER_FAILED`, whose `cause` is the handler's error, or with
   * `DESERIALIZATION_FAILED`.
   */
  onError?(
    error: unknown,
    failed: Failed | RawRecord,
    attempt: number,
    // biome-ignore lint/suspicious/noConfusingVoidType: a function that only logs has this type
  ): ErrorDecision | undefined | void | Promise<ErrorDecision | undefined | void>;
  /**
   * Exactly once: a `KafkaProducer` with a `transactional.id`. What the handler sends with it is committed together with
   * the record's offset, or not at all. The run begins and ends the transactions. Close the producer after it has ended.
   */
  transaction?: { send(record: never): Promise<unknown>; commitTransaction(): Promise<void> };
  /** Stops the run gracefully: it resolves once the handlers that are running have finished. */
  signal?: AbortSignal;
}

const RUN_OPTIONS = ["concurrency", "order", "retry", "deadLetter", "onError", "transaction", "signal"];
/** The source of a function whose first parameter is a pattern with one of these fields at its top level. */
const KAFKAJS_PARAMETER = /^[\w$\s]*\(\s*\{(?:[\w$\s,:]*,)?\s*(message|batch)\s*[,:}]/;
const ORDERS = ["partition", "key", "none"];

export function checkRunArguments(handler: unknown, options: RunOptions<never>, inBatches: boolean): void {
  const {
    concurrency = Infinity,
    order = "partition",
    retry,
    deadLetter,
    onError,
    transaction,
  } = checkOptions(options);
  if (typeof handler !== "function") {
    // kafkajs takes { eachMessage } or { eachBatch }.
    const usage = "eachBatch" in Object(handler) ? "runBatches(async (records)" : "run(async (record)";
    throw invalidArgument(`The handler must be a function, as in ${usage} => { ... }, options).`);
  }
  // Calling one runs none of its code, so every record would count as finished.
  if (String(Reflect.get(handler, Symbol.toStringTag)).endsWith("GeneratorFunction"))
    throw invalidArgument("The handler must not be a generator function.");
  // The field would be undefined, and a handler that does not trip over that would finish every record unseen.
  const field = KAFKAJS_PARAMETER.exec(Function.prototype.toString.call(handler))?.[1];
  if (field) {
    const given = inBatches ? "an array of records" : "the record itself, as in ({ key, value }) => { ... }";
    throw invalidArgument(
      `The handler takes { ${field} }, as in kafkajs, but it gets ${given}. kafka-wire/kafkajs runs kafkajs's handlers.`,
    );
  }
  checkFields(options, RUN_OPTIONS, "The options object");
  if (onError !== undefined && typeof onError !== "function")
    throw invalidArgument('onError must be a function, such as () => "skip".');
  if (!isCount(concurrency)) throw invalidArgument("concurrency must be a whole number, 1 or more.");
  if (!ORDERS.includes(order)) throw invalidArgument('order must be "partition", "key" or "none".');
  if (order !== "partition" && inBatches)
    throw invalidArgument(`A batch is consecutive records of one partition, so the order "${order}" needs run.`);
  if (retry !== undefined) retrySettings(retry);
  if (transaction !== undefined) checkTransaction(transaction, order);
  if (deadLetter !== undefined) checkDeadLetter(deadLetter, transaction);
}

/** Checks the option, and fills in its defaults. */
export function retrySettings(retry: RetryOptions): Required<RetryOptions> {
  // The names that kafkajs has for these.
  if (["retries", "initialRetryTime", "maxRetryTime"].some((name) => name in Object(retry)))
    throw invalidArgument("retry takes { attempts, backoffMs, maxBackoffMs }. attempts includes the first try.");
  checkFields(retry, ["attempts", "backoffMs", "maxBackoffMs"], "retry");
  for (const name of ["backoffMs", "maxBackoffMs"] as const) {
    const value = retry[name];
    if (value !== undefined && !(Number.isFinite(value) && value >= 0))
      throw invalidArgument(`retry.${name} must be a finite number of milliseconds, 0 or more.`);
  }
  const { attempts = 5, backoffMs = Math.min(200, retry.maxBackoffMs ?? Infinity) } = retry;
  const { maxBackoffMs = Math.max(30_000, backoffMs) } = retry;
  if (!isCount(attempts))
    throw invalidArgument("retry.attempts includes the first try, so it must be a whole number, 1 or more.");
  if (maxBackoffMs < backoffMs) throw invalidArgument("retry.maxBackoffMs must not be less than retry.backoffMs.");
  return { attempts, backoffMs, maxBackoffMs };
}

/** `what` starts a sentence. */
export function checkDeadLetterTopic(topic: unknown, what: string): void {
  if (typeof topic !== "string" || !/^(?!\.\.?$)[\w.-]{1,249}$/.test(topic))
    throw invalidArgument(`${what} must be a topic's name: 1 to 249 ASCII letters, digits, ".", "_" or "-".`);
}

function checkTransaction(transaction: unknown, order: string): void {
  if (!(LEASE_TRANSACTIONS in Object(transaction)) || !rawSenderOf(transaction)?.isTransactional)
    throw invalidArgument('transaction must be a KafkaProducer that has a "transactional.id".');
  if (order !== "partition") {
    throw invalidArgument(
      `transaction cannot be used with the order "${order}": a transaction ends at one offset in each partition. ` +
        "For more throughput, do not await the sends, or use runBatches.",
    );
  }
}

function checkDeadLetter(deadLetter: DeadLetterOptions, transaction: unknown): void {
  if (rawSenderOf(deadLetter)) throw invalidArgument("Give the producer as deadLetter: { producer }.");
  checkFields(deadLetter, ["producer", "topic"], "deadLetter");
  const { producer, topic } = deadLetter;
  const sender = rawSenderOf(producer);
  if (!sender) throw invalidArgument("deadLetter.producer must be a KafkaProducer.");
  if (!sender.isAcknowledged)
    throw invalidArgument('deadLetter.producer must not have "acks" 0: a dead letter could be lost unnoticed.');
  if (sender.isTransactional && producer !== transaction) {
    throw invalidArgument(
      'deadLetter.producer has a "transactional.id", so it can send only in a transaction. ' +
        "Give it as the option transaction too, or use a producer without one.",
    );
  }
  if (topic !== undefined && typeof topic !== "function")
    checkDeadLetterTopic(topic, "deadLetter.topic, unless it is a function,");
}

/** Infinity is one. */
function isCount(value: number): boolean {
  return typeof value === "number" && value >= 1 && value === Math.floor(value);
}

/** In a consumer's configuration they would be unknown keys, which get only a warning. */
export function refuseRunOptions(config: object): void {
  const key = RUN_OPTIONS.find((name) => name in Object(config));
  if (!key) return;
  const message = `There is no setting "${key}". It is an option of run: consumer.run(handler, { ${key}: ... }).`;
  // kafkajs has a setting of this name, for its requests.
  throw invalidConfig(key === "retry" ? `${message} For requests, use ${KAFKAJS_OPTIONS.get(key)}.` : message);
}
