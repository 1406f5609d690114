import { encodeUtf8 } from "../common/bytes.ts";
import { hasMethods, INT16_MAX, INT32_MAX } from "../common/config/settings.ts";
import { KafkaError } from "../common/errors.ts";
import { checkFields } from "../common/fields.ts";
import { nearMiss } from "../common/nearest.ts";
import { nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { CallOptions } from "./calls.ts";

/** An offset to commit: the next to read, so one more than that of the last record handled. */
export interface OffsetToCommit extends TopicPartition {
  readonly offset: bigint | number;
  readonly leaderEpoch?: number | null;
  readonly metadata?: string;
  /** A record is not an offset to commit: use `commitRecords`. */
  readonly timestampType?: never;
}

export interface ExplicitOffset extends TopicPartition {
  readonly offset: bigint;
  readonly leaderEpoch: number | null;
  readonly metadata: string;
}

/** The other fields of our records and of our results about a partition. Any of these can be given as a partition. */
const RESULT_FIELDS = [
  ...["offset", "timestamp", "timestampType", "key", "value", "headers", "leaderEpoch", "metadata", "lowWatermark"],
  ...["leader", "replicas", "inSyncReplicas", "offlineReplicas", "addingReplicas", "removingReplicas"],
  ...["eligibleLeaderReplicas", "lastKnownEligibleLeaderReplicas"],
];

export function invalidArgument(message: string): KafkaError {
  return new KafkaError("INVALID_ARGUMENT", message);
}

export const ONE_CONFIG = "A client takes one argument: an object with all of its settings, serializers included.";
export const ONE_TIMEOUT = "close takes one argument, a timeout in milliseconds, and returns a promise.";

/** Refuses arguments that would be ignored, such as a callback. `usage` says how to make the call. */
export function checkNoMoreArguments(extra: readonly unknown[], usage: string): void {
  if (extra.some((argument) => argument !== undefined)) throw invalidArgument(usage);
}

/** Like `checkFields`, for an object that may also have fields of the caller's own: only a near miss is refused. */
export function checkSpelling(object: object, known: readonly string[], what: string): void {
  const isUnrelated = (key: string) => RESULT_FIELDS.includes(key) || known.includes(key) || !nearMiss(key, known);
  const unrelated = Object.keys(object ?? {}).filter(isUnrelated);
  checkFields(object, known, what, unrelated);
}

export function checkArray<T>(value: Iterable<T>, ofWhat: string): T[] {
  if (typeof value !== "object" || typeof value?.[Symbol.iterator] !== "function")
    throw invalidArgument(`Expected an array of ${ofWhat}.`);
  return [...value];
}

export function checkTopic(topic: string): string {
  if (typeof topic !== "string" || topic.trim() === "")
    throw invalidArgument("A topic's name must be a string that is not empty.");
  return topic;
}

export function checkPartition(given: TopicPartition): TopicPartition {
  const partition = given?.partition;
  if (!Number.isInteger(partition) || partition < 0 || partition > INT32_MAX) {
    throw invalidArgument("A partition is { topic, partition }, with a whole number from 0 up.");
  }
  return { topic: checkTopic(given.topic), partition };
}

/** `checkPartition`, for an argument whose only other fields are `others` and those of our own results. */
export function checkPartitionWith(given: TopicPartition, others: readonly string[], what: string): TopicPartition {
  checkFields(given, ["topic", "partition", ...others], what, RESULT_FIELDS);
  return checkPartition(given);
}

/** Other fields are allowed, so the caller's own objects will do. */
export function checkPartitions(partitions: Iterable<TopicPartition>): TopicPartition[] {
  return checkArray(partitions, "{ topic, partition }").map((given) => {
    checkSpelling(given, ["topic", "partition"], "A partition");
    return checkPartition(given);
  });
}

/** A number above 2^53 may already have been rounded, so it is refused. */
export function checkInt64(value: bigint | number, what: string, of: TopicPartition): bigint {
  const exact = typeof value === "bigint" || Number.isSafeInteger(value) ? BigInt(value) : -1n;
  if (exact >= 0n && exact < 2n ** 63n) return exact;
  throw invalidArgument(`The ${what} for ${nameOf(of)} must be a bigint or a safe integer, from 0 to 2^63 - 1.`);
}

export function checkOffsets(offsets: Iterable<OffsetToCommit>): ExplicitOffset[] {
  return checkArray(offsets, "{ topic, partition, offset }").map((given) => {
    const partition = checkPartition(given);
    checkSpelling(given, ["topic", "partition", "offset", "leaderEpoch", "metadata"], "An offset to commit");
    if ("value" in given && "key" in given) {
      throw invalidArgument(
        "A committed offset is the next to read, and a record's own would deliver it again: use commitRecords.",
      );
    }
    const { leaderEpoch = null, metadata = "" } = given;
    const isEpoch = leaderEpoch === null || (leaderEpoch === (leaderEpoch | 0) && leaderEpoch >= -1);
    if (!isEpoch || typeof metadata !== "string") {
      throw invalidArgument(
        `In the commit for ${nameOf(partition)}, leaderEpoch must be a whole number and metadata a string.`,
      );
    }
    // The request could not be encoded, and would fail the other commits that share it.
    if (metadata.length > INT16_MAX / 3 && encodeUtf8(metadata).length > INT16_MAX)
      throw invalidArgument(`In the commit for ${nameOf(partition)}, metadata is over ${INT16_MAX} bytes.`);
    return { ...partition, offset: checkInt64(given.offset, "offset", partition), leaderEpoch, metadata };
  });
}

export function checkTimeout(timeoutMs: number): number {
  if (typeof timeoutMs !== "number" || !(timeoutMs >= 0))
    throw invalidArgument("A timeout must be a number of milliseconds, 0 or more.");
  return timeoutMs;
}

export function checkOptions<Options extends { signal?: AbortSignal }>(options: Options): Options {
  if (typeof options !== "object" || options === null) throw invalidArgument("The options must be an object.");
  // A signal has no fields of its own to check, so one given in place of the options would be ignored.
  if (hasMethods<AbortSignal>(options, "addEventListener")) throw invalidArgument("Give a signal as { signal }.");
  if (options.signal !== undefined && !hasMethods<AbortSignal>(options.signal, "addEventListener")) {
    throw invalidArgument("The signal must be an AbortSignal, such as a controller's `signal`.");
  }
  return options;
}

/** `others` names the options that this call has beside `timeoutMs` and `signal`. */
export function checkCallOptions(options: CallOptions = {}, others: readonly string[] = []): CallOptions {
  const { timeoutMs, signal } = checkOptions(options);
  checkFields(options, ["timeoutMs", "signal", ...others], "The options object");
  return { timeoutMs: timeoutMs === undefined ? undefined : checkTimeout(timeoutMs), signal };
}
