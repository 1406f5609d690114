import type { Exchange } from "../wire/frame.ts";

export interface Latency {
  readonly api: string;
  readonly count: number;
  readonly median: number;
  readonly p99: number;
  readonly max: number;
}

/** Each bucket is 2% wider than the previous one, so percentiles are accurate to 1% and memory stays bounded. */
const GROWTH = 1.02;
const LEAST_MS = 0.001;

export class Latencies {
  readonly #byApi = new Map<string, { buckets: number[]; count: number; max: number }>();

  onExchange({ request, response }: Exchange): void {
    if (!request || !response) return;
    const ms = Math.max(LEAST_MS, response.time - request.time);
    const entry = this.#byApi.get(request.api) ?? { buckets: [], count: 0, max: 0 };
    this.#byApi.set(request.api, entry);
    const bucket = Math.round(Math.log(ms / LEAST_MS) / Math.log(GROWTH));
    entry.buckets[bucket] = (entry.buckets[bucket] ?? 0) + 1;
    entry.count++;
    entry.max = Math.max(entry.max, ms);
  }

  /** Slowest first. */
  get all(): Latency[] {
    const rows = [...this.#byApi].map(([api, { buckets, count, max }]) => {
      const percentile = (fraction: number) => {
        let seen = 0;
        const bucket = buckets.findIndex((size = 0) => {
          seen += size;
          return seen >= fraction * count;
        });
        return fraction * count > count - 1 ? max : Math.min(max, LEAST_MS * GROWTH ** bucket);
      };
      return { api, count, median: percentile(0.5), p99: percentile(0.99), max };
    });
    return rows.sort((a, b) => b.max - a.max);
  }
}
