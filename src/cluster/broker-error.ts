import { KafkaError } from "../common/errors.ts";
import { nameOf } from "../common/topic-partition.ts";
import { describeNode, type Node } from "../network/node.ts";
import { type ErrorName, errorCodes, errorName, isRetriableCode } from "../protocol/error-codes.ts";

const ADVICE: Partial<Record<ErrorName, string>> = {
  UNKNOWN_TOPIC_OR_PARTITION: "Check the name, and that it has been created.",
  INVALID_TOPIC_EXCEPTION:
    "A topic's name is 1 to 249 letters, digits, dots, dashes and underscores, and internal ones cannot be written to.",
  LEADER_NOT_AVAILABLE: "Check that a broker with an in-sync replica is up.",
  TOPIC_AUTHORIZATION_FAILED: "Check the topic's ACLs: consuming needs Read, producing Write, and other work its own.",
  GROUP_AUTHORIZATION_FAILED: "Check the group's ACLs: consuming needs Read.",
  INVALID_SESSION_TIMEOUT:
    "Keep session.timeout.ms between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms.",
  GROUP_MAX_SIZE_REACHED: "Remove a member, or raise the broker's limit on the size of a group.",
  FENCED_INSTANCE_ID: "Another consumer has joined with the same group.instance.id. Give each its own.",
  UNRELEASED_INSTANCE_ID: "Another consumer is in the group with the same group.instance.id. Give each its own.",
  UNSUPPORTED_ASSIGNOR: "Check group.remote.assignor against the broker's group.consumer.assignors.",
  OFFSET_METADATA_TOO_LARGE: "Keep a commit's metadata within the broker's offset.metadata.max.bytes.",
  MESSAGE_TOO_LARGE: "Check the topic's max.message.bytes.",
  NOT_ENOUGH_REPLICAS: "Fewer replicas are in sync than the topic's min.insync.replicas.",
  UNSUPPORTED_FOR_MESSAGE_FORMAT: "Some services refuse compression or idempotence: try without.",
  PRODUCER_FENCED:
    "Another producer has taken this transactional.id, or the transaction outlasted transaction.timeout.ms. Close this one.",
  INVALID_PRODUCER_EPOCH:
    "Another producer has taken this transactional.id, or the transaction outlasted transaction.timeout.ms.",
  INVALID_PRODUCER_ID_MAPPING:
    "The transactional.id was idle for the broker's transactional.id.expiration.ms (7 days by default), and has expired. " +
    "Close this producer, create a new one, and call initTransactions.",
  INVALID_TRANSACTION_TIMEOUT: "Keep transaction.timeout.ms within the broker's transaction.max.timeout.ms.",
  TRANSACTIONAL_ID_AUTHORIZATION_FAILED: "Check the transactional id's ACLs: it needs Write.",
  UNSTABLE_OFFSET_COMMIT: "An open transaction has committed offsets for it.",
};

export interface Operation {
  /** What failed: "Fetch", or `JoinGroup for group "billing"`. */
  readonly what: string;
  readonly node?: Node;
  readonly topic?: string;
  readonly partition?: number;
  /** More about it, in the broker's words or ours. */
  readonly detail?: string | null;
}

/** An error code from a broker, as an error that says what failed, where, and what to check. */
export function brokerError(code: number, { what, node, topic, partition, detail }: Operation): KafkaError {
  const name = errorName(code);
  let subject = what;
  if (topic !== undefined)
    subject += ` of ${partition === undefined ? `topic "${topic}"` : nameOf({ topic, partition })}`;
  const where = node ? ` at ${describeNode(node)}` : "";
  const number = errorCodes[name] === code ? "" : ` (code ${code})`;
  const message = [`${subject} failed${where}: ${name}${number}.`, detail, ADVICE[name]].filter(Boolean).join(" ");
  return new KafkaError(name, message, { retriable: isRetriableCode(code), topic, partition });
}

export function throwIfError(code: number, operation: Operation): void {
  if (code !== errorCodes.NONE) throw brokerError(code, operation);
}
