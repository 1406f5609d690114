// The checks of the consumer's arguments. Programs and their tests match these texts, so they are kafkajs's.
import { types } from "node:util";
import { KafkaJSNonRetriableError } from "../errors.ts";
import type {
  ConsumerSubscribeTopic,
  ConsumerSubscribeTopics,
  TopicPartitionOffset,
  TopicPartitionOffsetAndMetadata,
} from "./types.ts";

/** The special offsets of `seek`. */
export const EARLIEST = -2n;
export const LATEST = -1n;

export interface Place {
  readonly topic: string;
  readonly partition: number;
  readonly offset: bigint;
}

export interface Selection {
  readonly topic: string;
  readonly partitions?: readonly number[];
}

function refuse(message: string): never {
  throw new KafkaJSNonRetriableError(message);
}

/** Programs pass numbers, bigints and `Long` objects as well as strings. */
export function offsetOf(offset: unknown): bigint {
  if (!/^-?\d{1,19}$/.test(String(offset))) refuse(`Invalid offset, expected a long received ${offset}`);
  return BigInt(String(offset));
}

function checkPlace({ topic, partition, offset }: TopicPartitionOffset, lowest: bigint): Place {
  if (!topic) refuse(`Invalid topic ${topic}`);
  if (!isPartition(partition)) refuse(`Invalid partition, expected a number received ${partition}`);
  const place = { topic, partition: Number(partition), offset: offsetOf(offset) };
  return place.offset < lowest ? refuse("Offset must not be a negative number") : place;
}

function isPartition(partition: unknown): boolean {
  return /^\d+$/.test(String(partition));
}

export function checkSeek(place: TopicPartitionOffset): Place {
  return checkPlace(place, EARLIEST);
}

export function checkCommit(given: TopicPartitionOffsetAndMetadata): Place & { readonly metadata: string | null } {
  const place = checkPlace(given, 0n);
  const { metadata = null } = given;
  if (metadata !== null && typeof metadata !== "string") {
    refuse(`Invalid offset metadata, expected string or null, received ${metadata}`);
  }
  return { ...place, metadata };
}

export function checkSelections(selections: readonly Selection[], verb: "pause" | "resume"): Selection[] {
  return selections.map((selection) => {
    if (!selection?.topic) refuse(`Invalid topic ${selection}`);
    const { topic, partitions } = selection;
    if (partitions !== undefined && !(Array.isArray(partitions) && partitions.every(isPartition))) {
      refuse(`Array of valid partitions required to ${verb} specific partitions instead of ${partitions}`);
    }
    return { topic, partitions: partitions?.map(Number) };
  });
}

export function checkSubscription(given: ConsumerSubscribeTopics | ConsumerSubscribeTopic): (string | RegExp)[] {
  const { topic, topics } = given as Partial<ConsumerSubscribeTopics & ConsumerSubscribeTopic>;
  if (!topic && !topics) refuse('Missing required argument "topics"');
  const wanted = topics ?? [topic as string | RegExp];
  if (!Array.isArray(wanted)) refuse('Argument "topics" must be an array');
  for (const each of wanted) {
    if (typeof each === "string" || types.isRegExp(each)) continue;
    refuse(`Invalid topic ${each} (${typeof each}), the topic name has to be a String or a RegExp`);
  }
  return wanted;
}
