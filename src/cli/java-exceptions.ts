import type { KafkaError } from "../index.ts";

/** Java's exception class and message for each error code. Scripts search the output for these. */
const EXCEPTIONS: Record<string, [name: string, message: string]> = {
  GROUP_AUTHORIZATION_FAILED: ["GroupAuthorizationException", "Group authorization failed."],
  GROUP_ID_NOT_FOUND: ["GroupIdNotFoundException", "The group id does not exist."],
  GROUP_SUBSCRIBED_TO_TOPIC: [
    "GroupSubscribedToTopicException",
    "Deleting offsets of a topic is forbidden while the consumer group is actively subscribed to it.",
  ],
  INVALID_GROUP_ID: ["InvalidGroupIdException", "The group id is invalid."],
  NON_EMPTY_GROUP: ["GroupNotEmptyException", "The group is not empty."],
  OFFSET_OUT_OF_RANGE: [
    "OffsetOutOfRangeException",
    "The requested offset is not within the range of offsets maintained by the server.",
  ],
  POLICY_VIOLATION: ["PolicyViolationException", "Request parameters do not satisfy the configured policy."],
  TOPIC_AUTHORIZATION_FAILED: ["TopicAuthorizationException", "Topic authorization failed."],
  UNKNOWN_MEMBER_ID: ["UnknownMemberIdException", "The coordinator is not aware of this member."],
  UNKNOWN_TOPIC_OR_PARTITION: ["UnknownTopicOrPartitionException", "This server does not host this topic-partition."],
};

export const hasJavaException = ({ code }: KafkaError) => Object.hasOwn(EXCEPTIONS, code);

export const javaMessage = (error: KafkaError) => EXCEPTIONS[error.code]?.[1] ?? error.message;

/** Java uses a different message if FindCoordinator itself is not authorized. */
function lookupMessage({ code, message }: KafkaError): string | undefined {
  const groupId = /^FindCoordinator for group "(.*)" failed/s.exec(message)?.[1];
  if (code !== "GROUP_AUTHORIZATION_FAILED" || groupId === undefined) return undefined;
  const key = `CoordinatorKey(idValue='${groupId}', type=GROUP)`;
  return `FindCoordinator request for groupId \`${key}\` failed due to authorization failure`;
}

export function javaException(error: KafkaError, message = lookupMessage(error) ?? javaMessage(error)): string {
  return hasJavaException(error)
    ? `org.apache.kafka.common.errors.${EXCEPTIONS[error.code]?.[0]}: ${message}`
    : message;
}

/**
 * Ends the command, as an exception ends Kafka's tool. `message` is the text of Kafka's tool, and `advice` is our own.
 */
export class CommandFailure extends Error {
  readonly advice: string;

  constructor(message: string, advice: string) {
    super(message);
    this.advice = advice;
  }
}
