import { Alarm } from "../common/clock.ts";
import type { Context } from "../common/context.ts";
import { isRetriable, KafkaError } from "../common/errors.ts";
import { attempt, whenDone } from "../network/futures.ts";
import type { NetworkClient } from "../network/network-client.ts";
import { RequestFuture } from "../network/request-future.ts";

export interface CallOptions {
  /** How long the call may take, retries included; `default.api.timeout.ms` by default. */
  timeoutMs?: number;
  /** Rejects the call with the code `ABORTED`. */
  signal?: AbortSignal;
}

export interface Call<T> extends CallOptions {
  /** What is being done, for errors: "Committing offsets". */
  readonly what: string;
  /** One try. It is made again, after a backoff, for as long as it fails with a retriable error. */
  readonly attempt: () => T | RequestFuture<T>;
  /** The client makes it for itself, so `wakeup` leaves it alone. */
  readonly isInternal?: boolean;
  /** What holds the call up, where its own attempts do not show it. */
  readonly obstacle?: () => KafkaError | undefined;
}

export function abortedError(what: string, signal: AbortSignal): KafkaError {
  return new KafkaError("ABORTED", `${what} was aborted.`, { cause: signal.reason });
}

export function timeoutError(what: string, timeoutMs: number, cause: KafkaError | undefined): KafkaError {
  const message = `${what} timed out after ${timeoutMs} ms. ${cause?.message ?? "The broker has not answered yet."}`;
  return new KafkaError("TIMEOUT", message, {
    retriable: true,
    cause,
    topic: cause?.topic,
    partition: cause?.partition,
  });
}

/** The one place where work is retried until a deadline. */
export class Calls {
  readonly #context: Context;
  readonly #network: NetworkClient;
  readonly #pending = new Map<RequestFuture<unknown>, Call<unknown>>();

  constructor(context: Context, network: NetworkClient) {
    this.#context = context;
    this.#network = network;
  }

  run<T>(call: Call<T>): RequestFuture<T> {
    const { clock, settings, log } = this.#context;
    const { what, signal, timeoutMs = settings["default.api.timeout.ms"] } = call;
    if (signal?.aborted) return RequestFuture.failure(abortedError(what, signal));

    const result = new RequestFuture<T>();
    const fail = (error: unknown) => result.isDone() || result.raise(error);
    const backoff = this.#context.backoff();
    let lastFailure: KafkaError | undefined;

    const tryOnce = () =>
      attempt(call.attempt).addListener({
        onSuccess: (value) => result.isDone() || result.complete(value),
        onFailure(error) {
          if (result.isDone() || !isRetriable(error)) return void fail(error);
          log.debug(`${what} will be tried again. ${error.message}`);
          lastFailure = error;
          backoff.fail();
          retry.set(backoff.retryAt);
        },
      });
    const retry = new Alarm(clock, tryOnce);
    const deadline = new Alarm(clock, () =>
      fail(timeoutError(what, timeoutMs, lastFailure ?? call.obstacle?.() ?? this.#network.trouble())),
    );
    const abort = () => signal && fail(abortedError(what, signal));

    deadline.set(clock.now() + timeoutMs);
    signal?.addEventListener("abort", abort);
    this.#pending.set(result, call);
    whenDone(result, () => {
      retry.clear();
      deadline.clear();
      signal?.removeEventListener("abort", abort);
      this.#pending.delete(result);
    });
    tryOnce();
    return result;
  }

  /** Fails the calls that a user is waiting for. Says whether there were any. */
  interrupt(error: KafkaError): boolean {
    const users = [...this.#pending].filter(([, call]) => !call.isInternal);
    for (const [result] of users) if (!result.isDone()) result.raise(error);
    return users.length > 0;
  }

  failAll(error: KafkaError): void {
    for (const result of this.#pending.keys()) result.raise(error);
  }
}
