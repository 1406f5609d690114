import { type KafkaConsumer, KafkaError, type PartitionInfo, type TopicPartition } from "../../index.ts";
import { missingTopic } from "../missing-topic.ts";
import { INTERNAL_TOPICS } from "../topic-pattern.ts";
import type { ConsumeOptions } from "./options.ts";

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

/** The partitions that `--until-end` or `--tail` reads. Throws if there are none. */
export async function partitionsToRead(
  consumer: KafkaConsumer,
  { topics, partition, settings }: ConsumeOptions,
  signal: AbortSignal,
): Promise<TopicPartition[]> {
  const missing = (what: string) =>
    new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", `${what}, so there is no end to read to.`);
  if (typeof topics !== "string") {
    const internalToo = settings["exclude.internal.topics"]?.trim().toLowerCase() === "false";
    const found = [...(await consumer.listTopics({ signal }))]
      .filter(([topic]) => topics.test(topic) && (internalToo || !INTERNAL_TOPICS.includes(topic)))
      .flatMap(([, partitions]) => partitions);
    if (found.length === 0) throw missing("No topic's whole name matches --include");
    return found;
  }
  const all = await findTopic(consumer, topics, signal);
  if (all instanceof KafkaError) throw all;
  const found = all.filter((info) => partition === undefined || info.partition === partition);
  if (found.length === 0) throw missing(`Topic "${topics}" has only the partitions 0 to ${all.length - 1}`);
  return found;
}
