import { checkCallOptions, invalidArgument } from "../../cluster/arguments.ts";
import type { CallOptions } from "../../cluster/calls.ts";
import { Cancellation } from "../../common/cancellation.ts";
import { KafkaError } from "../../common/errors.ts";
import { Alarm, type Clock } from "../../common/time/clock.ts";
import { type Placement, promiseOf, type RecordMetadata } from "./producer-batch.ts";
import { sendAll, unlessExpired } from "./send-all.ts";

const USAGE =
  "send takes a record such as { topic, key, value }, or an array of records, and then { signal, timeoutMs }.";

/** Thousands of sends may share a signal, and a runtime warns of a leak if each adds a listener. */
const signals = new WeakMap<AbortSignal, Cancellation>();

export function checkSendOptions(options: unknown, extra: unknown): CallOptions {
  const isRecords = typeof options !== "object" || options === null || Array.isArray(options) || "topic" in options;
  if (isRecords || extra !== undefined) throw invalidArgument(USAGE);
  return checkCallOptions(options);
}

/** The `signal` and `timeoutMs` of one call of `send`. */
export class SendLimits {
  /** Withdraws the call's records that have not joined a batch. Its reason is their error. */
  readonly #withdrawal = new Cancellation();
  /** The error for the records that are in a batch, once the call stops waiting for them. */
  readonly #expired: Promise<KafkaError>;
  readonly #alarm: Alarm;
  readonly #stopListening: (() => void) | undefined;

  /** `onExpired` is called at once, and `expired` resolves when the withdrawn records have had their own errors. */
  constructor(clock: Clock, { signal, timeoutMs = Infinity }: CallOptions, onExpired: (error: KafkaError) => void) {
    let resolve: (error: KafkaError) => void;
    this.#expired = new Promise((done) => {
      resolve = done;
    });
    // With a signal that is aborted already, each record fails by itself, as one that was not sent.
    const hasBegun = !signal?.aborted;
    const expire = (code: string, what: string, cause?: unknown) => {
      if (this.#withdrawal.isCancelled) return;
      const unsent = `The send ${what}. The record was not sent.`;
      this.#withdrawal.cancel(new KafkaError(code, unsent, { cause, retriable: code === "TIMEOUT" }));
      const error = new KafkaError(code, `The send ${what}. The record may still be written.`, { cause });
      if (hasBegun) onExpired(error);
      void clock.nextTurn().then(() => resolve(error));
    };
    this.#alarm = new Alarm(clock, () => expire("TIMEOUT", `timed out after ${timeoutMs} ms`));
    this.#alarm.set(clock.now() + timeoutMs);
    this.#stopListening =
      signal && cancellationOf(signal).onCancel(() => expire("ABORTED", "was aborted", signal.reason));
  }

  /** Sends one record or an array, and settles when they have, or at the limit. */
  send<T>(
    given: T | readonly T[],
    append: (record: T, withdrawal: Cancellation) => Placement,
  ): Promise<RecordMetadata | RecordMetadata[]> {
    const appendOne = (record: T) => append(record, this.#withdrawal);
    const result: Promise<RecordMetadata | RecordMetadata[]> = Array.isArray(given)
      ? sendAll(given, appendOne, this.#expired)
      : unlessExpired(promiseOf(appendOne(given as T)), this.#expired);
    return result.finally(() => {
      this.#alarm.clear();
      this.#stopListening?.();
    });
  }
}

function cancellationOf(signal: AbortSignal): Cancellation {
  const known = signals.get(signal);
  const cancellation = known ?? new Cancellation();
  const cancel = () => cancellation.cancel(new KafkaError("ABORTED", "The signal was aborted."));
  if (signal.aborted) cancel();
  else if (!known) signal.addEventListener("abort", cancel, { once: true });
  signals.set(signal, cancellation);
  return cancellation;
}
