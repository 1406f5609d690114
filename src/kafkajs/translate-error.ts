import { KafkaError } from "../common/errors.ts";
import { type ErrorName, errorCodes, isRetriableCode } from "../protocol/error-codes.ts";
import { adviceFor } from "./advice.ts";
import {
  KafkaJSConnectionError,
  KafkaJSError,
  KafkaJSNonRetriableError,
  KafkaJSNumberOfRetriesExceeded,
  type KafkaJSNumberOfRetriesExceededMetadata,
  KafkaJSOffsetOutOfRange,
  KafkaJSProtocolError,
  KafkaJSRequestTimeoutError,
  KafkaJSSASLAuthenticationError,
} from "./errors.ts";

/** kafkajs knows these codes by the names that they had in Kafka 0.10. */
const OLD_NAMES: Partial<Record<ErrorName, string>> = {
  UNKNOWN_SERVER_ERROR: "UNKNOWN",
  NOT_LEADER_OR_FOLLOWER: "NOT_LEADER_FOR_PARTITION",
  COORDINATOR_LOAD_IN_PROGRESS: "GROUP_LOAD_IN_PROGRESS",
  COORDINATOR_NOT_AVAILABLE: "GROUP_COORDINATOR_NOT_AVAILABLE",
  NOT_COORDINATOR: "NOT_COORDINATOR_FOR_GROUP",
};

/** Kafka's own texts for the errors that programs recognize by their message. Ours is then in the `cause`. */
const MATCHED_TEXTS: Partial<Record<ErrorName, string>> = {
  UNKNOWN_TOPIC_OR_PARTITION: "This server does not host this topic-partition",
  REBALANCE_IN_PROGRESS: "The group is rebalancing, so a rejoin is needed",
  UNKNOWN_MEMBER_ID: "The coordinator is not aware of this member",
  OFFSET_OUT_OF_RANGE: "The requested offset is not within the range of offsets maintained by the server",
  INVALID_TOPIC_EXCEPTION: "The request attempted to perform an operation on an invalid topic",
  TOPIC_AUTHORIZATION_FAILED: "Not authorized to access topics: [Topic authorization failed]",
  INVALID_PARTITIONS: "Number of partitions is invalid",
  INVALID_REPLICA_ASSIGNMENT: "Replica assignment is invalid",
  TOPIC_ALREADY_EXISTS: "Topic with this name already exists",
};

/** The error for one of the protocol's codes. `cause` is our own error, if there is one. */
export function protocolError(name: ErrorName, cause?: KafkaError): KafkaJSProtocolError {
  const code = errorCodes[name];
  const message = MATCHED_TEXTS[name] ?? adviceFor(cause?.message ?? name);
  const fields = { name, message, type: OLD_NAMES[name] ?? name, code, retriable: isRetriableCode(code), cause };
  return new KafkaJSProtocolError(fields);
}

/**
 * The error that kafkajs throws in the same case, with ours as its `cause`. Any other error passes through.
 * Our clients retry until a deadline, so a timeout is kafkajs's "retries exceeded", which reports `retries`.
 */
export function translateError(error: unknown, retries?: KafkaJSNumberOfRetriesExceededMetadata): unknown {
  if (!(error instanceof KafkaError)) return error;
  if (error.code !== "TIMEOUT") return translateFailure(error);
  const last =
    error.cause instanceof KafkaError
      ? translateFailure(error.cause)
      : new KafkaJSRequestTimeoutError(adviceFor(error.message), { cause: error });
  return new KafkaJSNumberOfRetriesExceeded(last, retries);
}

/** Of a call on several items, the first item's own error. Any other error passes through. */
export function firstFailure(error: unknown): unknown {
  const results = error instanceof KafkaError ? error.results : undefined;
  return results?.find((result) => result.status === "rejected")?.reason ?? error;
}

/** The items of a call that a broker refused, each with its error. If anything else went wrong, this throws `error`. */
export function refusedItems<T>(error: unknown, items: readonly T[]): { item: T; error: KafkaJSProtocolError }[] {
  if (!(error instanceof KafkaError && error.results)) throw error;
  return error.results.flatMap((result, at) => {
    if (result.status === "fulfilled") return [];
    const refusal = translateError(result.reason);
    if (!(refusal instanceof KafkaJSProtocolError)) throw result.reason;
    return [{ item: items[at] as T, error: refusal }];
  });
}

/** For `promise.catch`. */
export function rethrowTranslated(error: unknown): never {
  throw translateError(error);
}

/** One failure, without regard to retries. */
export function translateFailure(cause: KafkaError): KafkaJSError {
  const { code, topic, partition } = cause;
  const message = adviceFor(cause.message);
  switch (code) {
    case "NETWORK_EXCEPTION":
    case "WRONG_PROTOCOL":
    case "SSL_AUTHENTICATION_FAILED":
      return new KafkaJSConnectionError(message, { code: systemCode(cause), cause });
    case "TIMEOUT":
    case "REQUEST_TIMED_OUT":
      return new KafkaJSRequestTimeoutError(message, { cause });
    case "SASL_AUTHENTICATION_FAILED":
      return new KafkaJSSASLAuthenticationError(message, { cause });
    case "COMMIT_FAILED":
      return protocolError("UNKNOWN_MEMBER_ID", cause);
  }
  if (code === "OFFSET_OUT_OF_RANGE" && topic !== undefined && partition !== undefined) {
    return new KafkaJSOffsetOutOfRange(protocolError(code, cause), { topic, partition });
  }
  if (Object.hasOwn(errorCodes, code)) return protocolError(code as ErrorName, cause);
  return cause.retriable ? new KafkaJSError(message, { cause }) : new KafkaJSNonRetriableError(message, { cause });
}

/** The socket's own code, such as `ECONNREFUSED`. */
function systemCode(error: unknown): string | undefined {
  if (error instanceof KafkaError) return systemCode(error.cause);
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}
