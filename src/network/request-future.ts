import { KafkaError } from "../common/errors.ts";

export interface RequestFutureListener<T> {
  onSuccess?(value: T): void;
  onFailure?(error: unknown): void;
}

/** A step in a chain, as in Java: it completes the next future itself. Without `onFailure`, a failure propagates. */
export interface RequestFutureAdapter<T, U> {
  onSuccess(value: T, future: RequestFuture<U>): void;
  onFailure?(error: unknown, future: RequestFuture<U>): void;
}

type Outcome<T> = { readonly ok: true; readonly value: T } | { readonly ok: false; readonly error: unknown };

/**
 * The result of a request that may still be in flight. It can be awaited. Unlike a promise, it can be inspected, and
 * its listeners run synchronously when it settles, so a response updates state before any other code runs. A failure
 * with no listener is not an unhandled rejection.
 */
export class RequestFuture<T> implements PromiseLike<T> {
  #outcome: Outcome<T> | undefined;
  #listeners: RequestFutureListener<T>[] = [];

  static success<T>(value: T): RequestFuture<T> {
    const future = new RequestFuture<T>();
    future.complete(value);
    return future;
  }

  static failure<T = never>(error: unknown): RequestFuture<T> {
    const future = new RequestFuture<T>();
    future.raise(error);
    return future;
  }

  isDone(): boolean {
    return this.#outcome !== undefined;
  }

  succeeded(): boolean {
    return this.#outcome?.ok === true;
  }

  failed(): boolean {
    return this.#outcome?.ok === false;
  }

  /** Throws unless the future has succeeded. */
  value(): T {
    if (this.#outcome?.ok !== true) throw new KafkaError("ILLEGAL_STATE", "This future has not succeeded.");
    return this.#outcome.value;
  }

  /** Throws unless the future has failed. */
  exception(): unknown {
    if (this.#outcome?.ok !== false) throw new KafkaError("ILLEGAL_STATE", "This future has not failed.");
    return this.#outcome.error;
  }

  complete(value: T): void {
    this.#settle({ ok: true, value });
  }

  raise(error: unknown): void {
    this.#settle({ ok: false, error });
  }

  /** Listeners run in the order in which they were added. If the future is already done, the listener runs at once. */
  addListener(listener: RequestFutureListener<T>): void {
    if (this.#outcome) notify(listener, this.#outcome);
    else this.#listeners.push(listener);
  }

  /** Returns the future of the next step. Each function returns a value or another future, or throws. */
  compose<U>(
    onSuccess: (value: T) => U | RequestFuture<U>,
    onFailure?: (error: unknown) => U | RequestFuture<U>,
  ): RequestFuture<U>;
  compose<U>(adapter: RequestFutureAdapter<T, U>): RequestFuture<U>;
  compose<U>(
    step: ((value: T) => U | RequestFuture<U>) | RequestFutureAdapter<T, U>,
    recover?: (error: unknown) => U | RequestFuture<U>,
  ): RequestFuture<U> {
    const next = new RequestFuture<U>();
    const adapter: RequestFutureAdapter<T, U> =
      typeof step === "function"
        ? {
            onSuccess: (value) => next.#adopt(step(value)),
            onFailure: recover && ((error) => next.#adopt(recover(error))),
          }
        : step;
    this.addListener({
      onSuccess: (value) => next.#guard(() => adapter.onSuccess(value, next)),
      onFailure: (error) => next.#guard(() => (adapter.onFailure ? adapter.onFailure(error, next) : next.raise(error))),
    });
    return next;
  }

  /** Completes or fails `future` with the outcome of this one. */
  chain(future: RequestFuture<T>): void {
    this.addListener({ onSuccess: (value) => future.complete(value), onFailure: (error) => future.raise(error) });
  }

  // biome-ignore lint/suspicious/noThenProperty: this is what makes a future awaitable
  then<A = T, B = never>(
    onFulfilled?: ((value: T) => A | PromiseLike<A>) | null,
    onRejected?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    return new Promise<T>((onSuccess, onFailure) => this.addListener({ onSuccess, onFailure })).then(
      onFulfilled,
      onRejected,
    );
  }

  #adopt(result: T | RequestFuture<T>): void {
    if (result instanceof RequestFuture) result.chain(this);
    else this.complete(result);
  }

  #guard(step: () => void): void {
    try {
      step();
    } catch (error) {
      if (this.isDone()) throw error;
      this.raise(error);
    }
  }

  #settle(outcome: Outcome<T>): void {
    if (this.#outcome) throw new KafkaError("ILLEGAL_STATE", "This future is already done.");
    this.#outcome = outcome;
    for (const listener of this.#listeners.splice(0)) notify(listener, outcome);
  }
}

function notify<T>(listener: RequestFutureListener<T>, outcome: Outcome<T>): void {
  try {
    if (outcome.ok) listener.onSuccess?.(outcome.value);
    else listener.onFailure?.(outcome.error);
  } catch (error) {
    // As EventTarget does: report the error as uncaught, and let the other listeners and the connection continue.
    // biome-ignore lint/style/noRestrictedGlobals: from a promise, it would be a rejection and not an uncaught error
    queueMicrotask(() => {
      throw error;
    });
  }
}
