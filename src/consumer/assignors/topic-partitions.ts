import { byTopic, type TopicPartition } from "../../common/topic-partition.ts";

/** Partitions as the consumer protocol lists them. */
export interface TopicPartitions {
  readonly topic: string;
  readonly partitions: readonly number[];
}

export function nest(partitions: Iterable<TopicPartition>): TopicPartitions[] {
  return byTopic(partitions).map(([topic, each]) => ({ topic, partitions: each.map(({ partition }) => partition) }));
}
