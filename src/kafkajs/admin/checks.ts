import { KafkaJSNonRetriableError } from "../errors.ts";

// The texts of these errors are kafkajs's, since programs and their tests compare them.

export function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw new KafkaJSNonRetriableError(message);
}

export function isString(value: unknown): value is string {
  return typeof value === "string";
}

export function checkTopicName(topic: unknown): void {
  demand(topic && isString(topic), `Invalid topic ${topic}`);
}

export function checkGroupId(groupId: unknown): void {
  demand(groupId, `Invalid groupId ${groupId}`);
}

/** An array with one entry for each of some topics. */
export function checkTopicEntries(entries: readonly { topic: string }[], what = "topics"): void {
  demand(Array.isArray(entries), `Invalid ${what} array ${entries}`);
  const names = entries.map(({ topic }) => topic);
  demand(names.every(isString), `Invalid ${what} array, the topic names have to be a valid string`);
  demand(
    new Set(names).size === names.length,
    `Invalid ${what} array, it cannot have multiple entries for the same topic`,
  );
}

/** What kafkajs passes on from a response that succeeded. Its types call the null message a string. */
export const NO_ERROR = { errorCode: 0, errorMessage: null as unknown as string };
