import { checkArray, checkInt64, checkPartition, invalidArgument } from "../../cluster/arguments.ts";
import { encodeUtf8 } from "../../common/bytes.ts";
import { checkFields } from "../../common/fields.ts";
import { groupBy, nameOf } from "../../common/topic-partition.ts";
import { ConsumerRecord, type TimestampType } from "../../protocol/records/record.ts";
import { ConsumerRecords } from "./consumer-records.ts";

export interface ConsumerRecordFields<K, V> {
  readonly topic: string;
  readonly value: V | null;
  /** @default null */
  readonly key?: K | null;
  /** @default 0 */
  readonly partition?: number;
  /** @default 0n */
  readonly offset?: bigint | number;
  /** @default 0 */
  readonly timestamp?: number;
  /** @default "CreateTime" */
  readonly timestampType?: TimestampType;
  /** A string is encoded as UTF-8. */
  readonly headers?: readonly { readonly key: string; readonly value: string | Uint8Array | null }[];
  /** @default null */
  readonly leaderEpoch?: number | null;
}

const FIELDS = ["topic", "value", "key", "partition", "offset", "timestamp", "timestampType", "headers", "leaderEpoch"];

/** A record like those that a consumer delivers, for testing a handler. The key and value are already deserialized. */
export function createConsumerRecord<K = never, V = never>(
  fields: ConsumerRecordFields<K, V>,
): ConsumerRecord<Exclude<K, null>, Exclude<V, null>>;
export function createConsumerRecord<K, V>(fields: ConsumerRecordFields<K, V>): ConsumerRecord<K, V> {
  checkFields(fields, FIELDS, "A record");
  const { topic, value, key = null, partition = 0, offset = 0n, headers = [] } = fields;
  const { timestamp = 0, timestampType = "CreateTime", leaderEpoch = null } = fields;
  if (value === undefined) throw invalidArgument("A record needs a value. For a tombstone, give null.");
  const exactOffset = checkInt64(offset, "offset", checkPartition({ topic, partition }));
  const encoded = checkArray(headers, "headers, each { key, value }").map((header) => {
    checkFields(header, ["key", "value"], "A header");
    return { key: header.key, value: typeof header.value === "string" ? encodeUtf8(header.value) : header.value };
  });
  return new ConsumerRecord(topic, partition, exactOffset, timestamp, timestampType, key, value, encoded, leaderEpoch);
}

/** What `poll` would return with these records, for mocking it in a test. */
export function createConsumerRecords<K = never, V = never>(
  records: readonly ConsumerRecordFields<K, V>[],
): ConsumerRecords<Exclude<K, null>, Exclude<V, null>> {
  const partitions = [...groupBy(checkArray(records, "records").map(createConsumerRecord), nameOf).values()];
  const nextOffsets = partitions.map((each) => {
    const { topic, partition, offset, leaderEpoch } = each.at(-1) as ConsumerRecord<unknown, unknown>;
    return { topic, partition, offset: offset + 1n, leaderEpoch };
  });
  return new ConsumerRecords(partitions.flat(), nextOffsets);
}
