import { invalidArgument } from "../cluster/arguments.ts";
import { copyOf } from "../common/bytes.ts";
import { KafkaError, messageOf } from "../common/errors.ts";
import { checkFields } from "../common/fields.ts";
import { nameOf } from "../common/topic-partition.ts";
import { type DeserializerName, findDeserializer } from "../consumer/deserializers.ts";
import { ConsumerRecord } from "../protocol/records/record.ts";
import { StoredBatch } from "./model/log/stored-batch.ts";
import type { Partition } from "./model/partition.ts";
import type { Topic } from "./model/topics.ts";

/** The names that a consumer takes, such as "string" and "json". By default, keys and values are bytes. */
export interface ReadOptions<
  Key extends DeserializerName = DeserializerName,
  Value extends DeserializerName = DeserializerName,
> {
  readonly "key.deserializer"?: Key;
  readonly "value.deserializer"?: Value;
}

const SETTINGS = ["key.deserializer", "value.deserializer"] as const;

/** What a `read_committed` consumer would get. The bytes are copies, so that a test cannot harm the log. */
function committedRecords({ log, topic, partition }: Partition): ConsumerRecord[] {
  return [...log.committedBatches()]
    .flatMap((batch) => new StoredBatch(copyOf(batch.bytes)).records(topic, partition))
    .filter(({ offset }) => offset >= log.startOffset);
}

export function readRecords({ partitions }: Topic, options: ReadOptions): ConsumerRecord<unknown, unknown>[] {
  checkFields(options, SETTINGS, "The options object");
  const [ofKey, ofValue] = SETTINGS.map((setting) => {
    const deserialize = findDeserializer(options[setting] ?? "bytes");
    if (!deserialize)
      throw invalidArgument(`"${setting}" must be the name of a deserializer, such as "string" or "json".`);
    return deserialize;
  });
  return partitions.flatMap(committedRecords).map((record) => {
    const { topic, partition, offset, timestamp, timestampType, headers, leaderEpoch } = record;
    try {
      const [key, value] = [record.key && ofKey?.(record.key), record.value && ofValue?.(record.value)];
      return new ConsumerRecord(topic, partition, offset, timestamp, timestampType, key, value, headers, leaderEpoch);
    } catch (cause) {
      const message = `Cannot deserialize the record at offset ${offset} of ${nameOf(record)}: ${messageOf(cause)}`;
      throw new KafkaError("DESERIALIZATION_FAILED", message, { cause, topic, partition, offset, record });
    }
  });
}
