import type { TopicPartition } from "../../common/topic-partition.ts";
import type { Selection } from "./arguments.ts";

/** What the program has paused, whether it is assigned or not. */
export class Pauses {
  readonly #topics = new Map<string, { readonly isPaused: boolean; readonly partitions: Map<number, boolean> }>();

  set({ topic, partitions }: Selection, isPaused: boolean): void {
    const known = partitions && this.#topics.get(topic);
    const entry = known ?? { isPaused: isPaused && !partitions, partitions: new Map() };
    this.#topics.set(topic, entry);
    for (const partition of partitions ?? []) entry.partitions.set(partition, isPaused);
  }

  has({ topic, partition }: TopicPartition): boolean {
    const entry = this.#topics.get(topic);
    return entry?.partitions.get(partition) ?? entry?.isPaused ?? false;
  }
}
