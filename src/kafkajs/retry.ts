export interface RetryOptions {
  /** The longest wait before a retry, in ms. @default 30000 */
  maxRetryTime?: number;
  /** The wait before the first retry, in ms. @default 300 */
  initialRetryTime?: number;
  /** The part of each wait that is random. @default 0.2 */
  factor?: number;
  /** Each wait is this many times the last. @default 2 */
  multiplier?: number;
  /** @default 5 */
  retries?: number;
  /** For a consumer: whether to start again after a crash with a retriable error. By default it does. */
  restartOnFailure?: (error: Error) => Promise<boolean>;
}

/** The largest timeout that a setting takes. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** kafkajs counts retries, and our clients retry until a deadline. This converts. */
export class Retry {
  readonly retries: number;
  readonly restartOnFailure: RetryOptions["restartOnFailure"];
  readonly #initialMs: number;
  readonly #maxMs: number;
  readonly #factor: number;
  readonly #multiplier: number;

  constructor(options: RetryOptions) {
    this.retries = options.retries ?? 5;
    this.restartOnFailure = options.restartOnFailure;
    this.#initialMs = options.initialRetryTime ?? 300;
    this.#maxMs = options.maxRetryTime ?? 30_000;
    this.#factor = options.factor ?? 0.2;
    this.#multiplier = options.multiplier ?? 2;
  }

  /** The wait before the next retry, when `retryCount` retries have been made. */
  waitMs(retryCount: number): number {
    return Math.ceil(this.#meanWaitMs(retryCount) * (1 + this.#factor * (2 * Math.random() - 1)));
  }

  /** What `KafkaJSNumberOfRetriesExceeded` reports. */
  get exhausted(): { retryCount: number; retryTime: number } {
    return { retryCount: this.retries, retryTime: this.waitMs(this.retries) };
  }

  /** The sum of all waits. It is 9.3 s by default. */
  get totalWaitMs(): number {
    // `retries` may be Infinity. Long before this many, each wait is the same as the last.
    const counted = Math.min(this.retries, 100);
    let total = (this.retries - counted) * Math.max(1, this.#meanWaitMs(counted));
    for (let count = 0; count < counted; count++) total += this.#meanWaitMs(count);
    return Math.min(Math.ceil(total), MAX_TIMEOUT_MS);
  }

  #meanWaitMs(retryCount: number): number {
    return this.#initialMs && Math.min(this.#initialMs * this.#multiplier ** retryCount, this.#maxMs);
  }
}
