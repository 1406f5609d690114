import { KafkaError } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";

/** A status is often served over HTTP, and an error from the user's code may quote a record, as that of `JSON.parse` does. */
export function reasonFor(error: unknown): string {
  if (!(error instanceof KafkaError)) return "run has failed with an error from the application.";
  const { code, message, cause, topic, partition, offset } = error;
  if (cause === undefined || topic === undefined || partition === undefined || offset === undefined) return message;
  return `run has failed with ${code} at offset ${offset} of ${nameOf({ topic, partition })}.`;
}
