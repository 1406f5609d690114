import { LATEST, listOffsets } from "../../cluster/list-offsets.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { whenDone } from "../../network/futures.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Fetcher } from "../fetch/fetcher.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";

/** An end offset can be two periods old, plus a round trip, so this keeps it under 5 s. */
const PERIOD_MS = 2000;

/** Keeps lag true for partitions that are not being fetched, because they are paused or their buffer is full. */
export class EndOffsets implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #assignment: Assignment;
  readonly #fetcher: Fetcher;
  readonly #inFlight = new Set<PartitionState>();
  readonly #answeredAt = new WeakMap<PartitionState, number>();
  #dueAt: number | undefined;

  constructor(cluster: ConsumerCluster, assignment: Assignment, fetcher: Fetcher) {
    this.#cluster = cluster;
    this.#assignment = assignment;
    this.#fetcher = fetcher;
  }

  /** When a broker last told of the partition's end, to within a period. */
  answeredAt(state: PartitionState): number | undefined {
    return this.#answeredAt.get(state);
  }

  advance(now: number): number {
    if (this.#assignment.size === 0) {
      this.#dueAt = undefined;
      return Infinity;
    }
    this.#dueAt ??= now + PERIOD_MS;
    if (now < this.#dueAt) return this.#dueAt;
    this.#dueAt = now + PERIOD_MS;
    const { metadata } = this.#cluster;
    const stale: PartitionState[] = [];
    for (const state of this.#assignment.all()) {
      if (!state.isOwned || !state.position || !metadata.partition(state)) continue;
      if (this.#fetcher.hasWatched(state, now - PERIOD_MS)) this.#answeredAt.set(state, now);
      else if (!this.#inFlight.has(state)) stale.push(state);
    }
    if (stale.length > 0) this.#refresh(stale);
    return this.#dueAt;
  }

  /** A failure is left to the next period. */
  #refresh(states: readonly PartitionState[]): void {
    const readCommitted = this.#cluster.context.settings["isolation.level"] === "read_committed";
    const queries = states.map(({ topic, partition }) => ({ topic, partition, timestamp: LATEST }));
    for (const [at, future] of listOffsets(this.#cluster, queries, readCommitted).entries()) {
      const state = states[at] as PartitionState;
      const { endOffset, topicId } = state;
      this.#inFlight.add(state);
      whenDone(future, () => {
        this.#inFlight.delete(state);
        if (future.succeeded()) this.#answeredAt.set(state, this.#cluster.context.clock.now());
        // A fetch response that came meanwhile is at least as recent.
        const isNewest = state.endOffset === endOffset && state.topicId === topicId;
        if (!future.failed() && isNewest && future.value().offset >= 0n) state.updateEndOffset(future.value().offset);
      });
    }
  }
}
