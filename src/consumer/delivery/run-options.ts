import { checkFields, checkOptions, invalidArgument } from "../../cluster/arguments.ts";
import type { RawRecord } from "../../common/errors.ts";

export interface HandlerContext {
  /** Aborted when the consumer closes or the partition is lost: nothing that the handler does will be committed. */
  readonly signal: AbortSignal;
}

export type ErrorDecision = "retry" | "skip" | "throw";

export interface RunOptions<Failed> {
  /** How many partitions are handled at once; by default, all. */
  concurrency?: number;
  /**
   * Decides what follows when the handler throws, or a record will not deserialize (it then gets the raw record).
   * Under `runBatches`, a handler's failure is that of its whole batch. `attempt` counts from 1. A retry waits for
   * `retry.backoff.ms`, doubling. The default is `"throw"`: the run rejects with `HANDLER_FAILED`, whose `cause` is the
   * handler's error, or with `DESERIALIZATION_FAILED`.
   */
  onError?(
    error: unknown,
    failed: Failed | RawRecord,
    attempt: number,
  ): ErrorDecision | undefined | Promise<ErrorDecision | undefined>;
  /** Stops the run gracefully: it resolves once the handlers that are running have finished. */
  signal?: AbortSignal;
}

export function checkRunArguments(
  handler: unknown,
  options: { concurrency?: number; onError?: unknown; signal?: AbortSignal },
): void {
  const { concurrency = Infinity, onError } = checkOptions(options);
  if (typeof handler !== "function") {
    // kafkajs takes { eachMessage } or { eachBatch }.
    const usage = "eachBatch" in Object(handler) ? "runBatches(async (records)" : "run(async (record)";
    throw invalidArgument(`The handler must be a function, as in ${usage} => { ... }, options).`);
  }
  // Calling one runs none of its code, so every record would count as finished.
  if (String(Reflect.get(handler, Symbol.toStringTag)).endsWith("GeneratorFunction"))
    throw invalidArgument("The handler must not be a generator function.");
  checkFields(options, ["concurrency", "onError", "signal"], "The options object");
  if (onError !== undefined && typeof onError !== "function")
    throw invalidArgument('onError must be a function, such as () => "skip".');
  if (!(concurrency >= 1) || concurrency !== Math.floor(concurrency))
    throw invalidArgument("concurrency must be a whole number, 1 or more.");
}
