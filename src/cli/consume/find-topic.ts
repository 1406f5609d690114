import type { KafkaConsumer, KafkaError, PartitionInfo } from "../../index.ts";
import { missingTopic } from "../missing-topic.ts";

/** The partitions of a topic. If it does not exist, an error that suggests a similar topic. */
export async function findTopic(
  consumer: KafkaConsumer,
  topic: string,
  signal: AbortSignal,
): Promise<PartitionInfo[] | KafkaError> {
  const partitions = await consumer.partitionsFor(topic, { signal });
  if (partitions.length > 0) return partitions;
  const existing = await consumer.listTopics({ signal });
  // `partitionsFor` may have auto-created the topic. Do not suggest the same name.
  existing.delete(topic);
  return missingTopic(topic, existing.keys());
}
