import { jsonValue } from "../../common/json.ts";

export interface Header {
  key: string;
  value: Uint8Array | null;
}

/** Who set the timestamp: the producer, the broker, or nobody (message format 0, where it is -1). */
export type TimestampType = "CreateTime" | "LogAppendTime" | "NoTimestampType";

/** One record of a partition. It stays valid however long it is kept; its bytes are views that keep their neighbours alive. */
export class ConsumerRecord<K = Uint8Array, V = Uint8Array> {
  // Declared, not defined: a defined field would be set twice for every record.
  declare readonly topic: string;
  declare readonly partition: number;
  declare readonly offset: bigint;
  /** Milliseconds since 1970. */
  declare readonly timestamp: number;
  declare readonly timestampType: TimestampType;
  declare readonly key: K | null;
  /** Null is a tombstone. */
  declare readonly value: V | null;
  /** In the order written. Keys may repeat. */
  declare readonly headers: Header[];
  /** The epoch of the leader that wrote the record; null in message formats 0 and 1. */
  declare readonly leaderEpoch: number | null;

  constructor(
    topic: string,
    partition: number,
    offset: bigint,
    timestamp: number,
    timestampType: TimestampType,
    key: K | null,
    value: V | null,
    headers: Header[],
    leaderEpoch: number | null,
  ) {
    this.topic = topic;
    this.partition = partition;
    this.offset = offset;
    this.timestamp = timestamp;
    this.timestampType = timestampType;
    this.key = key;
    this.value = value;
    this.headers = headers;
    this.leaderEpoch = leaderEpoch;
  }

  /** The value of the last header with this key, or undefined if there is none. */
  header(key: string): Uint8Array | null | undefined {
    return this.headers.findLast((header) => header.key === key)?.value;
  }

  /** For `JSON.stringify`: the offset as a string, and bytes as base64. */
  toJSON(): object {
    return {
      ...this,
      offset: jsonValue(this.offset),
      key: jsonValue(this.key),
      value: jsonValue(this.value),
      headers: this.headers.map(({ key, value }) => ({ key, value: jsonValue(value) })),
    };
  }
}
