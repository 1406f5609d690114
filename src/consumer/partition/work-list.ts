import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "./assignment.ts";
import type { PartitionState } from "./partition-state.ts";

/**
 * The partitions that one piece of background work has to look at: those whose state or metadata has changed, and
 * those whose wait is over. Work that reads only this list misses no change, and never visits an idle partition.
 */
export class WorkList {
  readonly #cluster: ConsumerCluster;
  readonly #assignment: Assignment;
  readonly #due = new Set<PartitionState>();
  readonly #waiting = new Map<PartitionState, number>();
  #nextAt = Infinity;
  #metadataVersion = 0;

  constructor(cluster: ConsumerCluster, assignment: Assignment) {
    this.#cluster = cluster;
    this.#assignment = assignment;
    assignment.onChange((state) => {
      this.#due.add(state);
      cluster.scheduler.wake();
    });
  }

  /** When the first wait ends. */
  get nextAt(): number {
    return this.#nextAt;
  }

  /** For changes that come in bursts, and are best handled together. */
  addForNextTurn(state: PartitionState): void {
    this.#due.add(state);
    this.#cluster.scheduler.wakeNextTurn();
  }

  addAt(state: PartitionState, time: number): void {
    this.#waiting.set(state, time);
    this.#nextAt = Math.min(this.#nextAt, time);
  }

  take(now: number): PartitionState[] {
    const { version } = this.#cluster.metadata;
    if (version !== this.#metadataVersion) for (const state of this.#assignment.all()) this.#due.add(state);
    this.#metadataVersion = version;
    if (now >= this.#nextAt) this.#endWaits(now);
    if (this.#due.size === 0) return [];

    const due = [...this.#due];
    this.#due.clear();
    for (const state of due) this.#waiting.delete(state);
    if (this.#waiting.size === 0) this.#nextAt = Infinity;
    return due;
  }

  #endWaits(now: number): void {
    this.#nextAt = Infinity;
    for (const [state, time] of this.#waiting) {
      if (time <= now) this.#due.add(state);
      else this.#nextAt = Math.min(this.#nextAt, time);
    }
  }
}
