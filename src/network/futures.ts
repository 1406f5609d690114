import { RequestFuture } from "./request-future.ts";

/** The values of all the futures, in order, or the first failure. */
export function allOf<T>(futures: readonly RequestFuture<T>[]): RequestFuture<T[]> {
  const all = new RequestFuture<T[]>();
  let waiting = futures.length;
  if (waiting === 0) all.complete([]);
  for (const future of futures) {
    future.addListener({
      onSuccess: () => --waiting === 0 && all.complete(futures.map((each) => each.value())),
      onFailure: (error) => all.isDone() || all.raise(error),
    });
  }
  return all;
}

/** Calls `listener` when the future succeeds or fails. */
export function whenDone(future: RequestFuture<unknown>, listener: () => void): void {
  future.addListener({ onSuccess: listener, onFailure: listener });
}

/** Runs `step` as a future, so that an exception becomes a failed future. */
export function attempt<T>(step: () => T | RequestFuture<T>): RequestFuture<T> {
  return RequestFuture.success(undefined).compose(step);
}
