import { isBytes } from "../../common/bytes.ts";
import type { DetailedMetadata } from "../../producer/batching/producer-batch.ts";
import type { ProducerRecord } from "../../producer/encoder.ts";
import type { ProducerHeader } from "../../producer/serializers.ts";
import { KafkaJSNonRetriableError } from "../errors.ts";
import type { IHeaders, Message, RecordMetadata, TopicMessages } from "./types.ts";

/** A message that has been checked, as one of our records. */
export interface Outgoing {
  readonly message: Message;
  readonly record: ProducerRecord;
}

/** Checks every message before any is sent. A custom partitioner is asked even about a message that names a partition. */
export function outgoingOf(topicMessages: readonly TopicMessages[], hasCustomPartitioner: boolean): Outgoing[] {
  const all: Outgoing[] = [];
  for (const { topic, messages } of topicMessages) {
    if (!topic || typeof topic !== "string") throw new KafkaJSNonRetriableError("Invalid topic");
    if (!Array.isArray(messages)) {
      throw new KafkaJSNonRetriableError(`Invalid messages array [${messages}] for topic "${topic}"`);
    }
    for (const message of messages) all.push({ message, record: recordOf(topic, message, hasCustomPartitioner) });
  }
  return all;
}

function recordOf(topic: string, message: Message, hasCustomPartitioner: boolean): ProducerRecord {
  if (message?.value === undefined) {
    throw new KafkaJSNonRetriableError(
      `Invalid message without value for topic "${topic}": ${JSON.stringify(message, outline)}`,
    );
  }
  const { key = null, value, headers, partition = null, timestamp } = message;
  return {
    topic,
    key: checkData(key, "key", topic),
    value: checkData(value, "value", topic),
    headers: headers ? headerList(headers, topic) : undefined,
    partition: partition === null || hasCustomPartitioner ? null : wholeNumber(partition, "partition", topic),
    timestamp: timestamp ? wholeNumber(timestamp, "timestamp", topic) : null,
  };
}

/** A replacer for `JSON.stringify`. Headers and a misnamed value may hold secrets, so only short fields are shown. */
function outline(name: string, field: unknown): unknown {
  if (name === "" || field === undefined || field === null || typeof field === "number") return field;
  return typeof field === "string" && field.length <= 8 ? field : "...";
}

function headerList(headers: IHeaders, topic: string): ProducerHeader[] {
  const list: ProducerHeader[] = [];
  for (const key of Object.keys(headers)) {
    const given = headers[key];
    if (given === undefined) continue;
    for (const value of Array.isArray(given) ? given : [given]) {
      list.push({ key, value: checkData(value, `header "${key}"`, topic) });
    }
  }
  return list;
}

function checkData(data: unknown, part: string, topic: string): string | Uint8Array | null {
  if (typeof data === "string" || data === null || isBytes(data)) return data;
  throw new KafkaJSNonRetriableError(
    `Invalid ${part} in a message for topic "${topic}": it must be a string, a Buffer or null, not of type ${typeof data}`,
  );
}

function wholeNumber(given: string | number, part: string, topic: string): number {
  const number = Math.trunc(Number(given));
  if (Number.isSafeInteger(number) && number >= 0) return number;
  throw new KafkaJSNonRetriableError(`Invalid ${part} ${given} in a message for topic "${topic}"`);
}

/** One entry for each partition, from its first record. */
export function metadataByPartition(results: readonly DetailedMetadata[]): RecordMetadata[] {
  const topics = new Map<string, RecordMetadata[]>();
  for (const { topic, partition, offset, logAppendTime, logStartOffset } of results) {
    let partitions = topics.get(topic);
    if (!partitions) {
      partitions = [];
      topics.set(topic, partitions);
    }
    partitions[partition] ??= {
      topicName: topic,
      partition,
      errorCode: 0,
      baseOffset: String(offset),
      logAppendTime: String(logAppendTime),
      logStartOffset: String(logStartOffset),
    };
  }
  // `flat` leaves out the holes.
  return [...topics.values()].flat();
}
