import type { CallOnEach, CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { KafkaError } from "../common/errors.ts";
import { valuesOf } from "../common/results.ts";
import { Deadline } from "../common/time/deadline.ts";
import { describeNode, type Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";

export interface ChangeOptions extends CallOptions {
  /** Has the broker check the change, without making it. */
  validateOnly?: boolean;
}

/** A broker that is further behind than this has trouble of its own, and the change has been made all the same. */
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
 * Changes the cluster's metadata. Brokers hear of that a little after the controller has answered, so this then waits
 * for them: whichever broker the caller's next request reaches, from whichever client, knows of the change.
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
      // There is no waiting for a broker that is down, or that will not tell us.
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
