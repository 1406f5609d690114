import type { CallOptions } from "../../cluster/calls.ts";
import { KafkaError } from "../../common/errors.ts";
import { whenDone } from "../../network/futures.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerCluster } from "../context.ts";
import type { PartitionState } from "../partition/partition-state.ts";

/** Waits for the background work that finds a partition its position. */
export function awaitPosition(
  cluster: ConsumerCluster,
  state: PartitionState,
  options: CallOptions,
): RequestFuture<bigint> {
  const { scheduler, calls, metadata } = cluster;
  const { topic, partition } = state;
  const found = new RequestFuture<bigint>();
  const waiter = {
    advance() {
      const { error, position } = state;
      if (found.isDone()) return Infinity;
      if (position && (!state.need || state.isInCallersHands)) {
        found.complete(position.offset);
      } else if (error) {
        state.error = undefined;
        scheduler.wake();
        found.raise(error);
      } else if (!state.isOwned) {
        found.raise(
          new KafkaError("NOT_ASSIGNED", `${state.name} is no longer assigned to this consumer.`, { topic, partition }),
        );
      } else if (metadata.topic(topic)?.error?.retriable === false) {
        found.raise(metadata.topic(topic)?.error);
      }
      return Infinity;
    },
  };
  const lastError = () => {
    const leader = metadata.topic(topic) && metadata.leader(state);
    return state.lastFailure ?? (leader instanceof KafkaError ? leader : undefined);
  };

  scheduler.start();
  scheduler.add(waiter);
  waiter.advance();
  const result = calls.run({
    ...options,
    what: `Finding the position in ${state.name}`,
    attempt: () => found,
    lastError,
  });
  whenDone(result, () => scheduler.remove(waiter));
  return result;
}
