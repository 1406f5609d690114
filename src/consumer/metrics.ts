import type { RequestMetrics } from "../common/telemetry.ts";
import type { Clock } from "../common/time/clock.ts";
import { Meter } from "../common/time/meter.ts";
import type { TopicPartition } from "../common/topic-partition.ts";

export interface PartitionMetrics extends TopicPartition {
  /**
   * How far the position is behind the end of the log, which is at most 5 s old; null until both are known. Under the
   * order "key" or "none", the unfinished records before the position count too.
   */
  lag: number | null;
}

/** A snapshot, in plain numbers. Totals count from the consumer's creation; rates cover the last 30 to 60 seconds. */
export interface ConsumerMetrics {
  partitions: PartitionMetrics[];
  /** Records delivered to the caller. */
  records: { total: number; perSecond: number };
  /** Bytes of record batches fetched, as they were on the wire. */
  bytes: { total: number; perSecond: number };
  /** What counts against `fetch.buffer.max.bytes` now. */
  bufferedBytes: number;
  rebalances: { total: number; lastDurationMs: number | null };
  commits: { total: number; failed: number };
  /** Under `run`: the calls of the handler or a deserializer that threw, the retries, and the records given up. */
  failures: { total: number; retried: number; skipped: number; deadLettered: number };
  /** By the name of the API. */
  requests: Record<string, RequestMetrics>;
}

export class ConsumerMeters {
  readonly records: Meter;
  readonly bytes: Meter;
  readonly rebalances: ConsumerMetrics["rebalances"] = { total: 0, lastDurationMs: null };
  readonly commits: ConsumerMetrics["commits"] = { total: 0, failed: 0 };
  readonly failures: ConsumerMetrics["failures"] = { total: 0, retried: 0, skipped: 0, deadLettered: 0 };

  constructor(clock: Clock) {
    this.records = new Meter(clock.now());
    this.bytes = new Meter(clock.now());
  }

  advance(now: number): number {
    this.records.sample(now);
    this.bytes.sample(now);
    return Infinity;
  }
}
