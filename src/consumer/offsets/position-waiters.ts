import type { CallOptions } from "../../cluster/calls.ts";
import { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { whenDone } from "../../network/futures.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import { WorkList } from "../partition/work-list.ts";

/** The pending calls of `position`, which wait for Positions to find their partition one. */
export class PositionWaiters implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #work: WorkList;
  readonly #waiters = new Map<PartitionState, Set<RequestFuture<bigint>>>();

  constructor(cluster: ConsumerCluster, assignment: Assignment) {
    this.#cluster = cluster;
    this.#work = new WorkList(cluster, assignment);
  }

  wait(state: PartitionState, options: CallOptions): RequestFuture<bigint> {
    const { scheduler, calls, metadata } = this.#cluster;
    const found = new RequestFuture<bigint>();
    const lastError = () => {
      const leader = metadata.topic(state.topic) && metadata.leader(state);
      return state.lastRetriedError ?? (leader instanceof KafkaError ? leader : undefined);
    };
    const waiters = this.#waiters.get(state) ?? new Set();
    this.#waiters.set(state, waiters.add(found));
    scheduler.start();
    this.#settle(state);
    const what = `Finding the position in ${state.name}`;
    const result = calls.run({ ...options, what, attempt: () => found, lastError });
    whenDone(result, () => {
      waiters.delete(found);
      if (waiters.size === 0) this.#waiters.delete(state);
    });
    return result;
  }

  advance(now: number): number {
    for (const state of this.#work.take(now)) this.#settle(state);
    return Infinity;
  }

  #settle(state: PartitionState): void {
    const waiters = this.#waiters.get(state);
    const outcome = waiters && this.#outcome(state);
    if (outcome === undefined) return;
    for (const found of waiters ?? []) {
      if (found.isDone()) continue;
      if (typeof outcome === "bigint") found.complete(outcome);
      else found.raise(outcome);
    }
  }

  #outcome(state: PartitionState): bigint | KafkaError | undefined {
    const { topic, partition, name, position, fetchState } = state;
    if (position && (fetchState.kind !== "awaitValidation" || state.hasUnfinished)) return position.offset;
    if (state.error) return state.takeError();
    if (!state.isOwned)
      return new KafkaError("NOT_ASSIGNED", `${name} is no longer assigned to this consumer.`, { topic, partition });
    const error = this.#cluster.metadata.topic(topic)?.error;
    return error?.retriable === false ? error : undefined;
  }
}
