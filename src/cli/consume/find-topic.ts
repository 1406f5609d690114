import type { KafkaConsumer, KafkaError, PartitionInfo } from "../../index.ts";
import { missingTopic } from "../missing-topic.ts";

/** The partitions of a topic, or else the error that says which topic may have been meant. */
export async function findTopic(
  consumer: KafkaConsumer,
  topic: string,
  signal: AbortSignal,
): Promise<PartitionInfo[] | KafkaError> {
  const partitions = await consumer.partitionsFor(topic, { signal });
  if (partitions.length > 0) return partitions;
  const existing = await consumer.listTopics({ signal });
  // Asking about it may have created it.
  existing.delete(topic);
  return missingTopic(topic, existing.keys());
}
