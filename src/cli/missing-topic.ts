import { didYouMean } from "../common/nearest.ts";
import { KafkaError } from "../index.ts";

/** Says that there is no such topic, and which of `existing` may have been meant. */
export function missingTopic(topic: string, existing: Iterable<string>): KafkaError {
  // Kafka's own topics are seldom what was meant, and may be all that there are.
  const candidates = [...existing].filter((name) => topic.startsWith("_") || !name.startsWith("__"));
  const message = `There is no topic "${topic}".${didYouMean(topic, candidates)}`;
  return new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", message, { topic });
}
