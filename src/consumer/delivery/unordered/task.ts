import { copyOf, isBytes, toBinaryString } from "../../../common/bytes.ts";
import type { KafkaError } from "../../../common/errors.ts";
import type { Backoff } from "../../../common/time/backoff.ts";
import type { ConsumerRecord } from "../../../protocol/records/record.ts";
import { HEADER_BYTES, RECORD_BYTES } from "../../fetch/completed-fetch.ts";
import type { AnyRecord } from "../../fetch/decoded-records.ts";
import { copyOfRecord, sizeOfData } from "../../fetch/record-copies.ts";
import type { PartitionState } from "../../partition/partition-state.ts";
import type { RecordDelivery } from "../../partition/unordered-progress.ts";

/** One record of an unordered run, from when it leaves its partition's buffer until it is finished. */
export interface Task {
  readonly state: PartitionState;
  readonly offset: bigint;
  readonly record: AnyRecord;
  /** The record as it came from the broker. */
  original: ConsumerRecord | undefined;
  /** Undefined if it waits for no other record. */
  readonly key: string | undefined;
  readonly delivery: RecordDelivery;
  /** A deserializer has failed on the record, so it still has its bytes. */
  isRaw: boolean;
  /** That failure, until it is reported. */
  failure: KafkaError | undefined;
  attempts: Backoff | undefined;
  /** What it counts against the budget. 0 until it first has to wait. */
  waitingBytes: number;
}

/** Equal only for equal bytes. Decoding as UTF-8 would make all invalid sequences the same. */
export function keyOf({ key }: ConsumerRecord): string | undefined {
  return key === null ? undefined : toBinaryString(key);
}

/**
 * Copies the record's bytes out of their batch, or a few waiting records would keep many batches in memory. Returns
 * about how much the task then takes.
 */
export function detach(task: Task, keepsOriginal: boolean): number {
  const { record } = task;
  const original = task.original as ConsumerRecord;
  const ownBytes = (holder: object, field: string) => {
    const bytes: unknown = Reflect.get(holder, field);
    // This `slice` copies a Buffer too, and gives a Buffer. `Reflect.set` leaves alone a record that was frozen.
    if (isBytes(bytes)) Reflect.set(holder, field, Uint8Array.prototype.slice.call(bytes));
  };
  ownBytes(record, "key");
  for (const holder of [record, ...record.headers]) ownBytes(holder, "value");
  task.original = keepsOriginal ? copyOfRecord(original, (bytes) => bytes && copyOf(bytes)) : undefined;
  task.failure = undefined;
  const recordBytes = RECORD_BYTES + original.headers.length * HEADER_BYTES + sizeOfData([original]);
  // The task and its delivery take about as much as one more record.
  return recordBytes * (keepsOriginal ? 2 : 1) + RECORD_BYTES + (task.key?.length ?? 0);
}
