import { KafkaError } from "../../index.ts";
import { jsonLine, printable, printLines } from "../print.ts";
import { printDiagnostic } from "../stderr.ts";

/** How Java names and words the errors with which a cluster says no. Scripts look for these. */
const EXCEPTIONS: Record<string, [name: string, message: string]> = {
  GROUP_AUTHORIZATION_FAILED: ["GroupAuthorizationException", "Group authorization failed."],
  GROUP_ID_NOT_FOUND: ["GroupIdNotFoundException", "The group id does not exist."],
  GROUP_SUBSCRIBED_TO_TOPIC: [
    "GroupSubscribedToTopicException",
    "Deleting offsets of a topic is forbidden while the consumer group is actively subscribed to it.",
  ],
  INVALID_GROUP_ID: ["InvalidGroupIdException", "The group id is invalid."],
  NON_EMPTY_GROUP: ["GroupNotEmptyException", "The group is not empty."],
  TOPIC_AUTHORIZATION_FAILED: ["TopicAuthorizationException", "Topic authorization failed."],
  UNKNOWN_MEMBER_ID: ["UnknownMemberIdException", "The coordinator is not aware of this member."],
  UNKNOWN_TOPIC_OR_PARTITION: ["UnknownTopicOrPartitionException", "This server does not host this topic-partition."],
};

export const isRefusal = ({ code }: KafkaError) => Object.hasOwn(EXCEPTIONS, code);

export const javaMessage = (error: KafkaError) => EXCEPTIONS[error.code]?.[1] ?? error.message;

export function javaException(error: KafkaError, message = javaMessage(error)): string {
  return isRefusal(error) ? `org.apache.kafka.common.errors.${EXCEPTIONS[error.code]?.[0]}: ${message}` : message;
}

/** Ends the command as an exception ends Kafka's tool. `message` is that tool's; `advice` is ours. */
export class Refusal extends Error {
  readonly advice: string;

  constructor(message: string, advice: string) {
    super(message);
    this.advice = advice;
  }
}

/**
 * What the command prints, and its exit status. When the cluster says no, Kafka's tool says so on standard output and
 * exits with 0, and so do we; but under `--json`, standard output is all data, and the status tells.
 */
export class Report {
  readonly isJson: boolean;
  status = 0;

  constructor(isJson: boolean) {
    this.isJson = isJson;
  }

  print(objects: readonly object[], lines: () => string[]): Promise<void> {
    return printLines(this.isJson ? objects.map(jsonLine) : lines().map(printable));
  }

  /** One of the notices that Kafka's tool prints among its results. */
  async notice(text: string): Promise<void> {
    if (this.isJson) printDiagnostic(text);
    else await printLines(["", printable(text)]);
  }

  async refuse(message: string, advice?: string): Promise<void> {
    if (this.isJson) this.status = 1;
    if (!this.isJson || advice === undefined) await this.notice(`Error: ${message}`);
    if (advice !== undefined) printDiagnostic(advice);
  }

  /** For the failure of one thing among several, which the results show. One that is no refusal is never passed over. */
  failed(error: KafkaError): void {
    if (this.isJson || !isRefusal(error)) this.status = 1;
  }
}

/** The value or the error of each thing in a call on several. */
export async function outcomesOf<T>(call: Promise<T[]>): Promise<(T | KafkaError)[]> {
  try {
    return await call;
  } catch (error) {
    if (!(error instanceof KafkaError) || !error.results) throw error;
    return error.results.map((result) => {
      if (result.status === "fulfilled") return result.value as T;
      if (result.reason instanceof KafkaError) return result.reason;
      throw result.reason;
    });
  }
}

export const errorJson = (error: KafkaError | undefined) =>
  error ? { code: error.code, message: error.message } : null;
