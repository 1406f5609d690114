import type { Clock } from "../common/clock.ts";
import type { RequestMetrics } from "../common/telemetry.ts";
import type { TopicPartition } from "../common/topic-partition.ts";

export interface PartitionMetrics extends TopicPartition {
  /** How far the position is behind the end, as of the last fetch; null until both are known. */
  lag: number | null;
}

/** A snapshot, in plain numbers. Totals count from the consumer's creation; rates cover the last 30 to 60 seconds. */
export interface ConsumerMetrics {
  partitions: PartitionMetrics[];
  /** Records handed to the caller. */
  records: { total: number; perSecond: number };
  /** Bytes of record batches fetched, as they were on the wire. */
  bytes: { total: number; perSecond: number };
  /** What counts against `fetch.buffer.max.bytes` now. */
  bufferedBytes: number;
  rebalances: { total: number; lastDurationMs: number | null };
  commits: { total: number; failed: number };
  /** By the name of the API. */
  requests: Record<string, RequestMetrics>;
}

const WINDOW_MS = 30_000;

/** A total and its recent rate. Adding reads no clock: `sample` is called often enough by background work. */
export class Meter {
  #total = 0;
  #older: { time: number; total: number };
  #newer: { time: number; total: number };

  constructor(now: number) {
    this.#older = { time: now, total: 0 };
    this.#newer = this.#older;
  }

  add(amount: number): void {
    this.#total += amount;
  }

  sample(now: number): void {
    if (now - this.#newer.time < WINDOW_MS) return;
    this.#older = this.#newer;
    this.#newer = { time: now, total: this.#total };
  }

  read(now: number): { total: number; perSecond: number } {
    this.sample(now);
    const seconds = (now - this.#older.time) / 1000;
    return { total: this.#total, perSecond: seconds > 0 ? (this.#total - this.#older.total) / seconds : 0 };
  }
}

export class ConsumerMeters {
  readonly records: Meter;
  readonly bytes: Meter;
  readonly rebalances: ConsumerMetrics["rebalances"] = { total: 0, lastDurationMs: null };
  readonly commits: ConsumerMetrics["commits"] = { total: 0, failed: 0 };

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
