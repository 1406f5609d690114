import type { Context } from "../../common/context.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { PartitionState } from "./partition-state.ts";

export type PartitionListener = (state: PartitionState) => void;

/** The partitions that the consumer has now. It tells its listeners of every change in any of them. */
export class Assignment {
  readonly #context: Context;
  readonly #states = new Map<string, PartitionState>();
  readonly #listeners = new Set<PartitionListener>();
  #revision = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  get size(): number {
    return this.#states.size;
  }

  /** Grows when partitions are added or removed. */
  get revision(): number {
    return this.#revision;
  }

  all(): PartitionState[] {
    return [...this.#states.values()];
  }

  get(partition: TopicPartition): PartitionState | undefined {
    return this.#states.get(nameOf(partition));
  }

  /** The listener is called inside the transition, so it should only take note. Returns a function that removes it. */
  onChange(listener: PartitionListener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  add(partitions: readonly TopicPartition[], ownership: "assigning" | "active"): PartitionState[] {
    const distinct = new Map(partitions.map((partition) => [nameOf(partition), partition]));
    return [...distinct.values()].map((partition) => {
      const state = new PartitionState(partition, ownership, this.#context.backoff(), this.#notify);
      this.#states.set(state.name, state);
      this.#revision++;
      this.#notify(state);
      return state;
    });
  }

  remove(states: readonly PartitionState[]): void {
    for (const state of states) {
      if (this.#states.get(state.name) === state) this.#states.delete(state.name);
      this.#revision++;
      state.changeOwnership("gone");
    }
  }

  readonly #notify = (state: PartitionState): void => {
    for (const listener of this.#listeners) listener(state);
  };
}
