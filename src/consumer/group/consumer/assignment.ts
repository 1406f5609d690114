import type { ClusterMetadata } from "../../../cluster/metadata.ts";
import { groupBy, type TopicPartition } from "../../../common/topic-partition.ts";

/** Partitions by topic id, as a KIP-848 coordinator gives them and wants them back. */
export type Assignment = readonly { readonly topicId: string; readonly partitions: readonly number[] }[];

export function sameAssignment(a: Assignment, b: Assignment): boolean {
  const count = (assignment: Assignment) => assignment.reduce((sum, { partitions }) => sum + partitions.length, 0);
  return count(a) === count(b) && count(merge(a, b)) === count(a);
}

export function merge(a: Assignment, b: Assignment): Assignment {
  return [...groupBy([...a, ...b], ({ topicId }) => topicId)].map(([topicId, parts]) => ({
    topicId,
    partitions: [...new Set(parts.flatMap(({ partitions }) => partitions))],
  }));
}

/** An assignment that the coordinator wants a member to reach, with as many of its topics' names as are known. */
export class Target {
  readonly assignment: Assignment;
  /** An id never changes its name, so one that has been found outlasts any gap in the metadata. */
  readonly #names = new Map<string, string>();
  #unnamed: string[];

  constructor(assignment: Assignment, previous: Target | undefined) {
    this.assignment = assignment;
    this.#unnamed = assignment.map(({ topicId }) => topicId);
    if (previous) this.#learn(previous.#names);
  }

  get hasUnnamedTopics(): boolean {
    return this.#unnamed.length > 0;
  }

  /** Says whether the metadata has a name that was missing. */
  findNames(metadata: ClusterMetadata): boolean {
    return this.hasUnnamedTopics && this.#learn(new Map(metadata.topics().map(({ id, name }) => [id, name])));
  }

  /** Whether a change of subscription adds or drops any of its topics. */
  differsBetween(before: readonly string[], after: readonly string[]): boolean {
    return before !== after && [...this.#names.values()].some((name) => before.includes(name) !== after.includes(name));
  }

  partitionsIn(topics: readonly string[]): TopicPartition[] {
    const wanted = new Set(topics);
    return this.assignment.flatMap(({ topicId, partitions }) => {
      const topic = this.#names.get(topicId);
      return topic !== undefined && wanted.has(topic) ? partitions.map((partition) => ({ topic, partition })) : [];
    });
  }

  #learn(names: ReadonlyMap<string, string>): boolean {
    const found = this.#unnamed.filter((id) => names.has(id));
    for (const id of found) this.#names.set(id, names.get(id) as string);
    this.#unnamed = this.#unnamed.filter((id) => !names.has(id));
    return found.length > 0;
  }
}
