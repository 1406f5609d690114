import type { CallOnEach, CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { KafkaError } from "../common/errors.ts";
import { valuesOf } from "../common/results.ts";
import { Deadline } from "../common/time/deadline.ts";
import { describeNode, type Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";

export interface ChangeOptions extends CallOptions {
  /** The broker validates the change, but does not apply it. */
  validateOnly?: boolean;
}

/** How long to wait for a lagging broker. The change is already applied, so the call succeeds after this time. */
const MAX_PROPAGATION_MS = 5000;

interface MetadataChange<Item, T> extends CallOnEach<Item, T> {
  readonly validateOnly?: boolean;
  /** Whether a broker already shows the changes that succeeded. */
  isVisibleOn(broker: Node, applied: { item: Item; value: T }[]): RequestFuture<boolean>;
}

/** For a call of several steps. The returned function gives the options for a step, with the time that remains. */
export function withOneDeadline({ context }: Cluster, { timeoutMs, signal }: CallOptions) {
  const deadline = new Deadline(context.clock, timeoutMs ?? context.settings["default.api.timeout.ms"]);
  return () => ({ signal, timeoutMs: Math.ceil(deadline.remainingMs) });
}

/**
 * Changes the cluster's metadata, then waits until every broker has the change. Brokers get it a little after the
 * controller responds, and the caller's next request, from any client, may go to any of them.
 */
export async function changeMetadata<Item, T>(cluster: Cluster, call: MetadataChange<Item, T>): Promise<T[]> {
  const { calls, metadata } = cluster;
  const stepOptions = withOneDeadline(cluster, call);
  const results = await Promise.allSettled(calls.runEach(call));
  const applied = results.flatMap((result, at) =>
    result.status === "fulfilled" ? [{ item: call.items[at] as Item, value: result.value }] : [],
  );
  if (applied.length === 0 || call.validateOnly) return valuesOf(results);

  const send = (broker: Node) =>
    call.isVisibleOn(broker, applied).compose(
      (isVisible) => {
        if (isVisible) return;
        throw new KafkaError("TIMEOUT", `The change has yet to reach ${describeNode(broker)}.`, { retriable: true });
      },
      // Do not wait for a broker that is down, or that returns an error.
      () => {},
    );
  const { signal, timeoutMs } = stepOptions();
  await Promise.allSettled(
    calls.runEach({
      what: "Waiting for the brokers",
      items: metadata.brokers,
      attempt: (brokers) => brokers.map(send),
      timeoutMs: Math.min(timeoutMs, MAX_PROPAGATION_MS),
      firstBackoffMs: 10,
      signal,
    }),
  );
  return valuesOf(results);
}
