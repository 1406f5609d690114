import type { Operation } from "../cluster/broker-error.ts";
import type { CallOnEach, CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { KafkaError } from "../common/errors.ts";
import { valuesOf } from "../common/results.ts";
import { Deadline } from "../common/time/deadline.ts";
import type { RequestBody } from "../network/network-client.ts";
import { describeNode, type Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { Api, ResponseOf } from "../protocol/api.ts";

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

export type StepOptions = CallOptions & { timeoutMs: number };

/** For a call of several steps. The returned function gives the options for a step, with the time that remains. */
export function withOneDeadline({ context }: Cluster, { timeoutMs, signal }: CallOptions): () => StepOptions {
  const deadline = new Deadline(context.clock, timeoutMs ?? context.settings["default.api.timeout.ms"]);
  return () => ({ signal, timeoutMs: Math.ceil(deadline.remainingMs) });
}

/**
 * Changes the cluster's metadata, then waits until every broker has the change. Brokers get it a little after the
 * controller responds, and the caller's next request, from any client, may go to any of them.
 */
export async function changeMetadata<Item, T>(cluster: Cluster, call: MetadataChange<Item, T>): Promise<T[]> {
  const stepOptions = withOneDeadline(cluster, call);
  const results = await Promise.allSettled(cluster.calls.runEach(call));
  const applied = results.flatMap((result, at) =>
    result.status === "fulfilled" ? [{ item: call.items[at] as Item, value: result.value }] : [],
  );
  if (applied.length > 0 && !call.validateOnly)
    await waitForBrokers(cluster, stepOptions(), (broker) => call.isVisibleOn(broker, applied));
  return valuesOf(results);
}

/** The second half of `changeMetadata`. It never fails: the change has been made. */
export async function waitForBrokers(
  { calls, metadata }: Cluster,
  { signal, timeoutMs }: StepOptions,
  isVisibleOn: (broker: Node) => RequestFuture<boolean>,
): Promise<void> {
  const send = (broker: Node) =>
    isVisibleOn(broker).compose(
      (isVisible) => {
        if (isVisible) return;
        throw new KafkaError("TIMEOUT", `The change has yet to reach ${describeNode(broker)}.`, { retriable: true });
      },
      // Do not wait for a broker that is down, or that returns an error.
      () => {},
    );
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
}

/** One try at a change that any broker passes on to the controller. Metadata is loaded for `waitForBrokers`. */
export function askToChange<A extends Api>(
  { metadata, network }: Cluster,
  api: A,
  body: RequestBody<A>,
): RequestFuture<{ response: ResponseOf<A>; operation: Operation }> {
  return metadata.load([]).compose(() => {
    const node = network.leastLoadedNode();
    return network
      .send(node, api, body, { connection: "controller" })
      .compose((response) => ({ response, operation: { what: api.name, node } }));
  });
}
