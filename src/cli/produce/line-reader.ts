import type { ProducerRecord } from "../../index.ts";

export interface InputRecord extends Omit<ProducerRecord, "topic" | "headers"> {
  readonly headers?: readonly InputHeader[];
  /** The number of partitions of the topic that the record was read from. */
  partitionCount?: number | undefined;
}
export type InputHeader = Extract<ProducerRecord["headers"], readonly unknown[]>[number];

/** Returns a line's record, if it has one, or throws a KafkaError. No error repeats the line: it may hold a secret. */
export type LineReader = (line: Buffer) => InputRecord | undefined;
