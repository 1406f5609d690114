import type { ConsumerRecord } from "../../index.ts";

export type PrintedRecord = Pick<
  ConsumerRecord,
  "topic" | "partition" | "offset" | "timestamp" | "timestampType" | "leaderEpoch" | "key" | "value" | "headers"
>;

export interface Sink {
  bytes(bytes: Uint8Array): void;
  text(text: string): void;
}

export type Formatter = (record: PrintedRecord, sink: Sink) => void;
