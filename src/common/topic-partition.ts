export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

/** Kafka's name for a partition, such as "orders-3". It is unique, so it can be used as a map key. */
export function nameOf({ topic, partition }: TopicPartition): string {
  return `${topic}-${partition}`;
}

/** The names of some partitions, for a message. */
export function namesOf(partitions: readonly TopicPartition[]): string {
  const shown = partitions.slice(0, 10).map(nameOf).join(", ");
  return partitions.length > 10 ? `${shown} and ${partitions.length - 10} more` : shown || "no partitions";
}

/** A plain copy, for handing to the caller. */
export function toTopicPartition({ topic, partition }: TopicPartition): TopicPartition {
  return { topic, partition };
}

export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Nests partitions under their topics, as requests do. */
export function byTopic<T extends TopicPartition>(partitions: Iterable<T>): [topic: string, partitions: T[]][] {
  return [...groupBy(partitions, ({ topic }) => topic)];
}

/** The partitions of a message that nests them under their topics. */
export function flatten(topics: readonly { topic: string; partitions: readonly number[] }[]): TopicPartition[] {
  return topics.flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })));
}
