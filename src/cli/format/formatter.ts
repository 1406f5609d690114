import type { ConsumerRecord } from "../../index.ts";

export type PrintedRecord = Pick<
  ConsumerRecord,
  "topic" | "partition" | "offset" | "timestamp" | "timestampType" | "leaderEpoch" | "key" | "value" | "headers"
> & {
  /** Only a share group counts deliveries. */
  readonly deliveryCount?: number;
};

export interface Sink {
  bytes(bytes: Uint8Array): void;
  text(text: string): void;
}

/** `partitionCount` is that of the record's topic. It is looked up only for `--json`. */
export type Formatter = (record: PrintedRecord, sink: Sink, partitionCount?: number) => void;
