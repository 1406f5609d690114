import type { CallOnEach, CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { KafkaError } from "../common/errors.ts";
import { valuesOf } from "../common/results.ts";
import { describeNode, type Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";

export interface ChangeOptions extends CallOptions {
  /** Has the broker check the change, without making it. */
  validateOnly?: boolean;
}

/** A broker that is further behind than this has trouble of its own, and the change has been made all the same. */
const MAX_LAG_MS = 5000;

interface Change<Item, T> extends CallOnEach<Item, T> {
  readonly validateOnly?: boolean;
  /** Whether a broker already shows the changes that succeeded. */
  isShownBy(broker: Node, made: { item: Item; value: T }[]): RequestFuture<boolean>;
}

/** For a call of several steps: gives each the time that is left. */
export function countdown({ context }: Cluster, { timeoutMs, signal }: CallOptions) {
  const endsAt = context.clock.now() + (timeoutMs ?? context.settings["default.api.timeout.ms"]);
  return () => ({ signal, timeoutMs: Math.max(Math.ceil(endsAt - context.clock.now()), 0) });
}

/**
 * Changes the cluster's metadata. Brokers hear of that a little after the controller has answered, so this then waits
 * for them: whichever broker the caller's next request reaches, from whichever client, knows of the change.
 */
export async function change<Item, T>(cluster: Cluster, call: Change<Item, T>): Promise<T[]> {
  const { calls, metadata } = cluster;
  const left = countdown(cluster, call);
  const results = await Promise.allSettled(calls.runEach(call));
  const made = results.flatMap((result, at) =>
    result.status === "fulfilled" ? [{ item: call.items[at] as Item, value: result.value }] : [],
  );
  if (made.length === 0 || call.validateOnly) return valuesOf(results);

  const ask = (broker: Node) =>
    call.isShownBy(broker, made).compose(
      (isShown) => {
        if (isShown) return;
        throw new KafkaError("TIMEOUT", `The change has yet to reach ${describeNode(broker)}.`, { retriable: true });
      },
      // There is no waiting for a broker that is down, or that will not tell us.
      () => {},
    );
  const { signal, timeoutMs } = left();
  await Promise.allSettled(
    calls.runEach({
      what: "Waiting for the brokers",
      items: metadata.brokers,
      attempt: (brokers) => brokers.map(ask),
      timeoutMs: Math.min(timeoutMs, MAX_LAG_MS),
      firstBackoffMs: 10,
      signal,
    }),
  );
  return valuesOf(results);
}
