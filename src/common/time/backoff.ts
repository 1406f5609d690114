/** A delay that doubles with each failure up to a limit, with 20% jitter so that clients do not retry together. */
export function backoffMs(failures: number, initialMs: number, maxMs: number, random: () => number): number {
  const doubled = initialMs * 2 ** Math.min(Math.max(failures - 1, 0), 30);
  return Math.min(Math.min(doubled, maxMs) * (0.8 + 0.4 * random()), maxMs);
}

/** Counts one activity's consecutive failures, and says when it may be retried. */
export class Backoff {
  failures = 0;
  retryAt = -Infinity;
  readonly #retryAtAfter: (failures: number) => number;

  constructor(retryAtAfter: (failures: number) => number) {
    this.#retryAtAfter = retryAtAfter;
  }

  fail(): void {
    this.retryAt = this.#retryAtAfter(++this.failures);
  }

  reset(): void {
    this.failures = 0;
    this.retryAt = -Infinity;
  }
}
