import { KafkaError, messageOf } from "./errors.ts";

const FAILURES_SHOWN = 3;

/**
 * Waits for every item of a call, and resolves with their values in order. If any item failed, it rejects, so that no
 * failure goes unnoticed. The error has the first failure's code and cause, and every outcome in `results`.
 */
export async function allResults<T>(each: Iterable<T | PromiseLike<T>>): Promise<T[]> {
  return valuesOf(await Promise.allSettled(each));
}

export function valuesOf<T>(results: readonly PromiseSettledResult<T>[]): T[] {
  const failures = results.flatMap((result) => (result.status === "rejected" ? [result.reason as unknown] : []));
  if (failures.length === 0) return results.map((result) => (result as PromiseFulfilledResult<T>).value);

  const messages = [...new Set(failures.map(messageOf))];
  const count = results.length > 1 ? [`${failures.length} of ${results.length} failed.`] : [];
  const rest = messages.length > FAILURES_SHOWN ? ["The error's results has the others."] : [];
  const [reason] = failures;
  const first = reason instanceof KafkaError ? reason : new KafkaError("INVALID_ARGUMENT", "", { cause: reason });
  throw new KafkaError(first.code, [...count, ...messages.slice(0, FAILURES_SHOWN), ...rest].join(" "), {
    retriable: failures.every((failure) => failure instanceof KafkaError && failure.retriable),
    cause: first.cause,
    topic: first.topic,
    partition: first.partition,
    results,
  });
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === "function";
}
