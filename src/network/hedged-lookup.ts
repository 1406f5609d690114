import { isRetriable } from "../common/errors.ts";
import { Alarm, type Clock } from "../common/time/clock.ts";
import { attempt } from "./futures.ts";
import type { Node } from "./node.ts";
import { RequestFuture } from "./request-future.ts";

/** A healthy broker answers a lookup well within this time, even on a new TLS connection to another region. */
const FIRST_HEDGE_DELAY_MS = 1000;

/** Asks one broker. The request's body must pass through `ifWanted`, which throws once another broker has answered. */
export type Lookup<T> = (node: Node, ifWanted: <Body>(body: Body) => Body) => RequestFuture<T>;

export interface LookupRoute {
  readonly first: Node;
  /** Whether `first` was chosen only because it is its turn. If it fails, the lookup goes on with the best broker. */
  readonly isRotation: boolean;
  /** The best broker apart from those given, if there is one. */
  next(excluded: readonly Node[]): Node | undefined;
}

/**
 * Asks one broker, and others too while no answer comes: after 1 s, then 2 s more, 4 s more and so on. The first answer
 * wins, so a frozen broker costs a second, not a request timeout.
 */
export function hedgedLookup<T>(clock: Clock, route: LookupRoute, lookup: Lookup<T>): RequestFuture<T> {
  const result = new RequestFuture<T>();
  const asked: Node[] = [];
  const waitingFor = new Set<Node>();
  let delayMs = FIRST_HEDGE_DELAY_MS;
  /** Once this one has failed, no broker is asked twice, so that the lookup ends even if none ever answers. */
  let primary = route.isRotation ? undefined : route.first;

  const ifWanted = <Body>(body: Body) => {
    if (result.isDone()) throw new Error("Another broker has answered.");
    return body;
  };
  const onFailure = (node: Node, error: unknown) => {
    waitingFor.delete(node);
    if (result.isDone()) return;
    if (route.isRotation && node === route.first) {
      if (primary ? waitingFor.size > 0 : askAnother([node])) return;
    } else if (isRetriable(error) && waitingFor.size > 0) {
      return;
    }
    alarm.clear();
    result.raise(error);
  };
  const ask = (node: Node) => {
    asked.push(node);
    waitingFor.add(node);
    attempt(() => lookup(node, ifWanted)).addListener({
      onSuccess(value) {
        alarm.clear();
        if (!result.isDone()) result.complete(value);
      },
      onFailure: (error) => onFailure(node, error),
    });
  };
  const askAnother = (excluded: readonly Node[]) => {
    const node = route.next(excluded);
    primary ??= node;
    if (node) ask(node);
    return node !== undefined;
  };
  const alarm = new Alarm(clock, () => {
    delayMs *= 2;
    alarm.set(clock.now() + delayMs);
    askAnother(primary && !waitingFor.has(primary) ? asked : [...waitingFor]);
  });

  alarm.set(clock.now() + delayMs);
  ask(route.first);
  return result;
}
