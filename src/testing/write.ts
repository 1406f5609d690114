import { checkArray, invalidArgument } from "../cluster/arguments.ts";
import { encodeUtf8, isBytes } from "../common/bytes.ts";
import { checkFields } from "../common/fields.ts";
import { groupBy } from "../common/topic-partition.ts";
import type { PartitionOffset } from "../consumer/consumer.ts";
import { headerList, type ProducerHeaders } from "../producer/headers.ts";
import { byMurmur2 } from "../producer/partitioners.ts";
import { MAX_RECORD_OVERHEAD, sizeOfFields } from "../protocol/records/batch-writer.ts";
import { HEADER_BYTES } from "../protocol/records/layout.ts";
import { StoredBatch } from "./model/log/stored-batch.ts";
import type { Partition } from "./model/partition.ts";
import type { Topic } from "./model/topics.ts";
import { checkWhole } from "./options.ts";

/** A string is encoded as UTF-8. */
export interface RecordToWrite {
  readonly key?: string | Uint8Array | null;
  /** Null is a tombstone. */
  readonly value: string | Uint8Array | null;
  readonly headers?: ProducerHeaders;
  /** By default, the one that a producer would choose for the key; with no key, 0. */
  readonly partition?: number;
  /** Milliseconds since 1970; now, by default. */
  readonly timestamp?: number;
}

type Encoded = ReturnType<typeof encode>;

/** Java's `batch.size`. */
const BATCH_BYTES = 16_384;

/** Appends records as a producer would, and gives the place of each. */
export function writeRecords(topic: Topic, given: readonly RecordToWrite[], now: number): PartitionOffset[] {
  const records = checkArray(given, "records").map((record) => encode(record, topic, now));
  for (const [index, ofPartition] of groupBy(records, ({ partition }) => partition)) {
    const partition = topic.partitions[index] as Partition;
    for (const batch of inBatches(ofPartition, Math.min(BATCH_BYTES, Number(partition.config("max.message.bytes"))))) {
      const { baseOffset } = partition.append(StoredBatch.of(batch));
      for (const [at, record] of batch.entries()) record.offset = BigInt(baseOffset + at);
    }
  }
  return records.map(({ partition, offset }) => ({ topic: topic.name, partition, offset }));
}

function encode(record: RecordToWrite, { name: topic, partitions }: Topic, now: number) {
  checkFields(record, ["key", "value", "headers", "partition", "timestamp"], "A record");
  const key = bytesOf(record.key ?? null, "A record's key");
  const value = bytesOf(record.value, "A record's value");
  const headers = headerList(record.headers ?? [], topic).map((header) => {
    checkFields(header, ["key", "value"], "A header");
    if (typeof header.key !== "string") throw invalidArgument("A header's key must be a string.");
    return { key: encodeUtf8(header.key), value: bytesOf(header.value, "A header's value") };
  });
  const partition = record.partition ?? byMurmur2.partition({ topic, key, value }, partitions.length) ?? 0;
  checkWhole(partition, `A partition of topic "${topic}"`, 0, partitions.length - 1);
  const timestamp = checkWhole(record.timestamp ?? now, "A record's timestamp", 0);
  return { key, value, headers, partition, timestamp, offset: -1n };
}

function bytesOf(data: unknown, what: string): Uint8Array | null {
  if (typeof data === "string") return encodeUtf8(data);
  if (data === null || isBytes(data)) return data;
  throw invalidArgument(`${what} must be a string, a Uint8Array or null. For JSON, call JSON.stringify.`);
}

function inBatches(records: readonly Encoded[], maxBytes: number): Encoded[][] {
  const batches: Encoded[][] = [];
  let room = 0;
  for (const record of records) {
    const size = sizeOfFields(record) + MAX_RECORD_OVERHEAD;
    if (size > room) {
      batches.push([]);
      room = maxBytes - HEADER_BYTES;
    }
    batches.at(-1)?.push(record);
    room -= size;
  }
  return batches;
}
