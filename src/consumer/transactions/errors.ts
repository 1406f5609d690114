import { hasCode, isRetriable, KafkaError } from "../../common/errors.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Call } from "./run-transaction.ts";

/** The group has moved on, and does not take this member's offsets. */
const REBALANCE_ERRORS = [
  "REBALANCE_IN_PROGRESS",
  "ILLEGAL_GENERATION",
  "UNKNOWN_MEMBER_ID",
  "STALE_MEMBER_EPOCH",
  "FENCED_MEMBER_EPOCH",
  "FENCED_INSTANCE_ID",
];

/** An abort clears these. If the producer has been fenced, the abort says so. */
const ABORTABLE_ERRORS = [
  "TRANSACTION_ABORTABLE",
  "INVALID_TXN_STATE",
  "INVALID_PRODUCER_EPOCH",
  "UNKNOWN_PRODUCER_ID",
  "OUT_OF_ORDER_SEQUENCE_NUMBER",
];

export function isRebalance(error: unknown): boolean {
  return hasCode(error, ...REBALANCE_ERRORS);
}

/** Whether the same records may succeed in another transaction. Such a failure never skips a record or makes it a dead letter. */
export function isTransient(error: unknown): boolean {
  return isRetriable(error) || isRebalance(error) || hasCode(error, ...ABORTABLE_ERRORS);
}

export function notOurs({ name, topic, partition }: PartitionState): KafkaError {
  return new KafkaError("REBALANCE_IN_PROGRESS", `${name} is no longer ours.`, { topic, partition });
}

export function overdueError({ state: { name, topic, partition }, first }: Call, limitMs: number): KafkaError {
  const message =
    `The handler for offset ${first.offset} of ${name} did not finish within ${limitMs} ms, so its transaction is aborted. ` +
    'That is three quarters of the producer\'s "transaction.timeout.ms": raise it, or give the handler a timeout.';
  return new KafkaError("TIMEOUT", message, { topic, partition, offset: first.offset });
}

export function unacknowledgedError(topics: readonly string[], limitMs: number): KafkaError {
  const to = topics.length > 0 ? ` to ${topics.map((topic) => `"${topic}"`).join(", ")}` : "";
  const message =
    `Sends${to} were not acknowledged within ${limitMs} ms, which is three quarters of "transaction.timeout.ms". ` +
    "Check the brokers, that the topics exist, and that the handler does not take that long.";
  return new KafkaError("TIMEOUT", message, { retriable: true });
}
