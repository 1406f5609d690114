import { didYouMean } from "../common/nearest.ts";
import { KafkaError } from "../index.ts";

/** The error for a topic that does not exist. It suggests the most similar name in `existing`. */
export function missingTopic(topic: string, existing: Iterable<string>): KafkaError {
  // Do not suggest internal topics. They are rarely meant, and on a new cluster they may be the only topics.
  const candidates = [...existing].filter((name) => topic.startsWith("_") || !name.startsWith("__"));
  const message = `There is no topic "${topic}".${didYouMean(topic, candidates)}`;
  return new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", message, { topic });
}
