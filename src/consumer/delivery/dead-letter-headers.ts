import { encodeUtf8, viewOf } from "../../common/bytes.ts";
import { messageOf } from "../../common/errors.ts";
import type { ConsumerRecord, Header } from "../../protocol/records/record.ts";
import { failedPartOf } from "../fetch/decoded-records.ts";

const PREFIX = "kafka_dlt-";
export const ORIGINAL_TOPIC = `${PREFIX}original-topic`;
const EXCEPTION_HEADER = /^kafka_dlt-(?:exception-cause-fqcn|(?:key-)?exception-(?:fqcn|message|stacktrace))$/;

// An error can quote a whole response, or the record itself.
const MAX_MESSAGE_BYTES = 2048;
const MAX_STACK_BYTES = 8192;
const MAX_CAUSES = 8;

/**
 * The headers of a dead letter, as Spring Kafka's DeadLetterPublishingRecoverer writes them: each time that a record
 * dies, its `original` headers are added and its `exception` headers are replaced.
 *
 * The first choice is complete. The others are for a record near the size limit, and the last adds nothing to it.
 */
export function headerChoices(original: ConsumerRecord, groupId: string | null, error: unknown): Header[][] {
  const kept = original.headers.filter(({ key }) => !EXCEPTION_HEADER.test(key));
  const origin = originHeaders(original, groupId);
  const exception = exceptionHeaders(error);
  return [
    [...kept, ...exception, ...origin],
    [...kept, ...exception.slice(0, -1), ...origin],
    [...kept, ...origin],
    kept,
  ];
}

/** What stands for Java's class name. Many subclasses of Error do not set `name`. */
export function classNameOf(error: unknown): string {
  if (typeof error !== "object" || error === null) return error === null ? "null" : typeof error;
  const names = [(error as Error).name, error.constructor?.name];
  return names.find((name) => typeof name === "string" && name !== "Error" && /^[\w.$]{1,200}$/.test(name)) ?? "Error";
}

function originHeaders(record: ConsumerRecord, groupId: string | null): Header[] {
  const partition = new Uint8Array(4);
  viewOf(partition).setInt32(0, record.partition);
  return [
    { key: ORIGINAL_TOPIC, value: encodeUtf8(record.topic) },
    { key: `${PREFIX}original-partition`, value: partition },
    { key: `${PREFIX}original-offset`, value: int64(record.offset) },
    { key: `${PREFIX}original-timestamp`, value: int64(BigInt(record.timestamp)) },
    text("original-timestamp-type", record.timestampType),
    ...(groupId === null ? [] : [text("original-consumer-group", groupId)]),
  ];
}

/** The stack trace is the last. */
function exceptionHeaders(error: unknown): Header[] {
  const chain = [error];
  for (let cause = causeOf(error); cause !== undefined && chain.length < MAX_CAUSES; cause = causeOf(cause)) {
    if (chain.includes(cause)) break;
    chain.push(cause);
  }
  const part = failedPartOf(error);
  const name = part === "key" ? "key-exception" : "exception";
  return [
    text(`${name}-fqcn`, classNameOf(error)),
    // In Spring, this one names what the user's own code threw.
    text("exception-cause-fqcn", classNameOf(part ? causeOf(error) : error)),
    text(`${name}-message`, messageOf(error), MAX_MESSAGE_BYTES),
    text(`${name}-stacktrace`, chain.map(stackOf).join("\nCaused by: "), MAX_STACK_BYTES),
  ];
}

function causeOf(error: unknown): unknown {
  return (error as { cause?: unknown } | null | undefined)?.cause ?? undefined;
}

/** A stack begins with the message. A long one is cut, so that it leaves room for the frames. */
function stackOf(error: unknown): string {
  const stack = (error as { stack?: unknown } | null | undefined)?.stack;
  const message = messageOf(error);
  const short = message.slice(0, MAX_MESSAGE_BYTES / 4);
  return typeof stack === "string" ? stack.replace(message, () => short) : `${classNameOf(error)}: ${short}`;
}

function text(name: string, value: string, maxBytes = Infinity): Header {
  const bytes = new Uint8Array(Math.min(maxBytes, 3 * value.length));
  // This writes only whole characters.
  return { key: PREFIX + name, value: bytes.subarray(0, new TextEncoder().encodeInto(value, bytes).written) };
}

function int64(value: bigint): Uint8Array {
  const bytes = new Uint8Array(8);
  viewOf(bytes).setBigInt64(0, value);
  return bytes;
}
