import { toBinaryString } from "../../../common/bytes.ts";
import type { Backoff } from "../../../common/time/backoff.ts";
import type { ConsumerRecord } from "../../../protocol/records/record.ts";
import { HEADER_BYTES, RECORD_BYTES } from "../../fetch/completed-fetch.ts";
import { copyWithOwnBytes, sizeOfData } from "../../fetch/record-copies.ts";
import type { PartitionState } from "../../partition/partition-state.ts";
import type { RecordDelivery } from "../../partition/unordered-progress.ts";
import type { Step } from "../attempts.ts";

/** One record of an unordered run, from when it leaves its partition's buffer until it is finished. */
export interface Task {
  readonly state: PartitionState;
  /** The record as it came from the broker. Each call deserializes a copy of it. */
  original: ConsumerRecord;
  /** Undefined if it waits for no other record. */
  readonly key: string | undefined;
  readonly delivery: RecordDelivery;
  /** The deserializers and the handler each have attempts of their own. */
  attempts: Partial<Record<Step, Backoff>> | undefined;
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
export function detach(task: Task): number {
  const { original, key } = task;
  task.original = copyWithOwnBytes(original);
  // The task and its delivery take about as much as one more record.
  return 2 * RECORD_BYTES + original.headers.length * HEADER_BYTES + sizeOfData([original]) + (key?.length ?? 0);
}
