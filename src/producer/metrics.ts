import type { Context } from "../common/context.ts";
import type { RequestMetrics } from "../common/telemetry.ts";
import { Meter } from "../common/time/meter.ts";

/** A snapshot, in plain numbers. Totals count from the producer's creation; rates cover the last 30 to 60 seconds. */
export interface ProducerMetrics {
  /** Records that were acknowledged, those that failed, and those that were sent again. */
  records: { total: number; perSecond: number; failed: number; retried: number };
  /** Bytes of acknowledged batches, before compression. */
  bytes: { total: number; perSecond: number };
  /** What counts against `buffer.memory` now. */
  bufferedBytes: number;
  /** By the name of the API. */
  requests: Record<string, RequestMetrics>;
}

/** Counts what `metrics()` reports. */
export class ProducerMeters {
  readonly #context: Context;
  readonly #records: Meter;
  readonly #bytes: Meter;
  #failed = 0;
  #retried = 0;

  constructor(context: Context) {
    const now = context.clock.now();
    this.#context = context;
    this.#records = new Meter(now);
    this.#bytes = new Meter(now);
  }

  countAcknowledged(records: number, bytes: number): void {
    const now = this.#context.clock.now();
    this.#records.sample(now);
    this.#records.add(records);
    this.#bytes.sample(now);
    this.#bytes.add(bytes);
  }

  countFailed(records: number): void {
    this.#failed += records;
  }

  countRetried(records: number): void {
    this.#retried += records;
  }

  read(bufferedBytes: number): ProducerMetrics {
    const { clock, telemetry } = this.#context;
    return {
      records: { ...this.#records.read(clock.now()), failed: this.#failed, retried: this.#retried },
      bytes: this.#bytes.read(clock.now()),
      bufferedBytes,
      requests: telemetry.requests(),
    };
  }
}
