import type { Context } from "../common/context.ts";
import { isRetriable, KafkaError } from "../common/errors.ts";
import { Alarm } from "../common/time/clock.ts";
import { attempt, whenDone } from "../network/futures.ts";
import type { NetworkClient } from "../network/network-client.ts";
import { RequestFuture } from "../network/request-future.ts";
import { eachOf } from "./each.ts";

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
  readonly attempt: (ifWanted: IfWanted) => T | RequestFuture<T>;
  /** The client makes it for itself, so `wakeup` leaves it alone. */
  readonly isInternal?: boolean;
  /** For what is usually ready within moments: the backoff doubles from here, if that is below `retry.backoff.ms`. */
  readonly firstBackoffMs?: number;
  /** What holds the call up, where its own attempts do not show it. */
  readonly lastError?: () => KafkaError | undefined;
}

/**
 * Gives a request's body back, or throws if the call has ended. A request can wait long for a lookup or a connection,
 * and a change must not leave after its caller has been told of a timeout or an abort.
 */
export type IfWanted = <Body>(body: Body) => Body;

export interface CallOnEach<Item, T> extends Omit<Call<T>, "attempt"> {
  readonly items: readonly Item[];
  /** One try at some of the items, with a future for each. Those that are due for another try get it together. */
  readonly attempt: (items: Item[], ifWanted: IfWanted) => RequestFuture<T>[];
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

interface Task<Item, T> {
  readonly item: Item;
  readonly result: RequestFuture<T>;
  lastFailure?: KafkaError;
}

/** The one place where work is retried until a deadline. */
export class Calls {
  readonly #context: Context;
  readonly #network: NetworkClient;
  readonly #pending = new Map<RequestFuture<unknown>, Pick<Call<unknown>, "isInternal">>();

  constructor(context: Context, network: NetworkClient) {
    this.#context = context;
    this.#network = network;
  }

  run<T>(call: Call<T>): RequestFuture<T> {
    const [result] = this.runEach({
      ...call,
      items: [call],
      attempt: (_, ifWanted) => [attempt(() => call.attempt(ifWanted))],
    });
    return result as RequestFuture<T>;
  }

  /** A call on several things, under one deadline. Each ends by itself, and only those that failed are tried again. */
  runEach<Item, T>(call: CallOnEach<Item, T>): RequestFuture<T>[] {
    const { clock, settings, log } = this.#context;
    const { what, items, signal, firstBackoffMs = Infinity, timeoutMs = settings["default.api.timeout.ms"] } = call;
    if (items.length === 0) return [];
    if (signal?.aborted) return items.map(() => RequestFuture.failure(abortedError(what, signal)));

    const tasks: Task<Item, T>[] = items.map((item) => ({ item, result: new RequestFuture<T>() }));
    const unfinished = new Set(tasks);
    const backoff = this.#context.backoff();
    let due = [...tasks];

    const onFailure = (task: Task<Item, T>, error: unknown) => {
      if (task.result.isDone()) return;
      if (!isRetriable(error)) return task.result.raise(error);
      log.debug(`${what} will be tried again. ${error.message}`);
      task.lastFailure = error;
      if (due.push(task) > 1) return;
      backoff.fail();
      retry.set(Math.min(backoff.retryAt, clock.now() + firstBackoffMs * 2 ** (backoff.failures - 1)));
    };
    const ifWanted: IfWanted = (body) => {
      if (unfinished.size === 0) throw new KafkaError("ABORTED", `${what} has ended, so its request was not sent.`);
      return body;
    };
    const tryDue = () => {
      const tried = due;
      due = [];
      const futures = eachOf(
        tried,
        attempt(() =>
          call.attempt(
            tried.map(({ item }) => item),
            ifWanted,
          ),
        ),
      );
      for (const [at, task] of tried.entries()) {
        futures[at]?.addListener({
          onSuccess: (value) => task.result.isDone() || task.result.complete(value),
          onFailure: (error) => onFailure(task, error),
        });
      }
    };
    const retry = new Alarm(clock, tryDue);
    const deadline = new Alarm(clock, () => {
      const lastError = call.lastError?.() ?? this.#network.lastError();
      for (const { result, lastFailure } of unfinished)
        result.raise(timeoutError(what, timeoutMs, lastFailure ?? lastError));
    });
    const abort = () => {
      for (const { result } of unfinished) result.raise(abortedError(what, signal as AbortSignal));
    };

    deadline.set(clock.now() + timeoutMs);
    signal?.addEventListener("abort", abort);
    for (const task of tasks) {
      this.#pending.set(task.result, call);
      whenDone(task.result, () => {
        this.#pending.delete(task.result);
        unfinished.delete(task);
        if (unfinished.size > 0) return;
        retry.clear();
        deadline.clear();
        signal?.removeEventListener("abort", abort);
      });
    }
    tryDue();
    return tasks.map(({ result }) => result);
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
