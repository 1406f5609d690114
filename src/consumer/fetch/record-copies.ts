import { ConsumerRecord } from "../../protocol/records/record.ts";

/** A copy with its own list of headers. `copyBytes` makes its key, its value and the values of its headers. */
export function copyOfRecord(record: ConsumerRecord, copyBytes = (bytes: Uint8Array | null) => bytes): ConsumerRecord {
  const { topic, partition, offset, timestamp, timestampType, leaderEpoch } = record;
  const [key, value] = [copyBytes(record.key), copyBytes(record.value)];
  const headers = record.headers.map((header) => ({ key: header.key, value: copyBytes(header.value) }));
  return new ConsumerRecord(topic, partition, offset, timestamp, timestampType, key, value, headers, leaderEpoch);
}

/** Copies that stay as they are even if the caller's code writes to the records' bytes. They share one allocation. */
export function copiesOf(records: readonly ConsumerRecord[]): ConsumerRecord[] {
  const memory = new Uint8Array(sizeOfData(records));
  let end = 0;
  const copyBytes = (bytes: Uint8Array | null) => {
    if (bytes === null) return null;
    memory.set(bytes, end);
    end += bytes.length;
    return memory.subarray(end - bytes.length, end);
  };
  return records.map((record) => copyOfRecord(record, copyBytes));
}

export function copyWithOwnBytes(record: ConsumerRecord): ConsumerRecord {
  return copiesOf([record])[0] as ConsumerRecord;
}

/** The bytes of all keys, values and header values. */
export function sizeOfData(records: readonly ConsumerRecord[]): number {
  let size = 0;
  for (const { key, value, headers } of records) {
    size += (key?.length ?? 0) + (value?.length ?? 0);
    for (const header of headers) size += header.value?.length ?? 0;
  }
  return size;
}
