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

/** Calls `listener` on either outcome. */
export function whenDone(future: RequestFuture<unknown>, listener: () => void): void {
  future.addListener({ onSuccess: listener, onFailure: listener });
}

/** Begins a chain, so that what its first step throws becomes a failure like any other. */
export function attempt<T>(step: () => T | RequestFuture<T>): RequestFuture<T> {
  return RequestFuture.success(undefined).compose(step);
}
