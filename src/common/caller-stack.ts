import { KafkaError } from "./errors.ts";
import { inMicrotask } from "./time/microtask.ts";

/** An outage can fail a million sends with one error. A stack for each would take seconds, so the rest share it. */
const MAX_COPIES = 1000;
const copiesLeft = new WeakMap<KafkaError, number>();

/**
 * An error that a response or a timer created has no frame of the caller's code. Call this in the promise reaction that
 * rejects the call: the runtime then gives the copy the frames of the functions that await it, and a call that succeeds
 * pays nothing. It is a copy because one failure can reject many calls.
 */
export function withCallerStack(error: unknown): unknown {
  // A subclass is the user's own.
  if (!(error instanceof KafkaError) || error.constructor !== KafkaError) return error;
  const left = copiesLeft.get(error) ?? MAX_COPIES;
  if (left === 0) return error;
  copiesLeft.set(error, left - 1);
  return keepStack(new KafkaError(error.code, error.message, error));
}

/** For an error that the user's code threw. `withCallerStack` will pass it through as it is. */
export function keepStack(error: unknown): unknown {
  if (error instanceof KafkaError) copiesLeft.set(error, 0);
  return error;
}

function rethrowWithCallerStack(error: unknown): never {
  throw withCallerStack(error);
}

/** The outcome of `work`, with the caller's stack if it fails. */
export function forCaller<T>(work: PromiseLike<T>): Promise<T> {
  return Promise.resolve(work).catch(rethrowWithCallerStack);
}

/** Resolve a promise with this in place of rejecting it. It fails a step later, when that promise leads to the caller. */
export function failureForCaller(error: unknown): Promise<never> {
  return forCaller(new Promise<never>((_, reject) => inMicrotask(() => reject(error))));
}
