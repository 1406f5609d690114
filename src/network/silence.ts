import { hasCode, isRetriable, type KafkaError } from "../common/errors.ts";
import type { Clock } from "../common/time/clock.ts";
import { FATAL_ERRORS } from "./endpoint.ts";

/** A series of requests that all failed, with no answer in between. */
export interface Outage {
  readonly durationMs: number;
  readonly error: KafkaError;
}

/** Measures how long some brokers have left every request without a useful answer. */
export class Silence {
  readonly #clock: Clock;
  readonly #memoryMs: number;
  #pending = 0;
  #answeredAt = -Infinity;
  #failures: { readonly since: number; readonly lastAt: number; readonly error: KafkaError } | undefined;

  /** An outage is forgotten once nothing has been asked for `memoryMs`: the brokers are then not needed. */
  constructor(clock: Clock, memoryMs: number) {
    this.#clock = clock;
    this.#memoryMs = memoryMs;
  }

  get outage(): Outage | undefined {
    const now = this.#clock.now();
    this.#forgetIfUnused(now);
    if (!this.#failures) return undefined;
    const { since, lastAt, error } = this.#failures;
    return { durationMs: (this.#pending > 0 ? now : lastAt) - since, error };
  }

  get answeredAt(): number {
    return this.#answeredAt;
  }

  /** Call this as a request is sent, and the result when it is done. */
  begin(): (error?: unknown) => void {
    const sentAt = this.#clock.now();
    this.#forgetIfUnused(sentAt);
    this.#pending++;
    return (error) => this.#end(sentAt, error);
  }

  #end(sentAt: number, error: unknown): void {
    const now = this.#clock.now();
    this.#pending--;
    if (error === undefined) {
      this.#answeredAt = now;
      this.#failures = undefined;
    } else if (isRetriable(error) || hasCode(error, ...FATAL_ERRORS)) {
      // A broker may hold a request for long, as it does a JoinGroup. Only a timeout shows that the wait was silence.
      const since = error.code === "REQUEST_TIMED_OUT" ? Math.max(sentAt, this.#answeredAt) : now;
      this.#failures = { since: this.#failures?.since ?? since, lastAt: now, error };
    }
  }

  #forgetIfUnused(now: number): void {
    if (this.#failures && this.#pending === 0 && now - this.#failures.lastAt > this.#memoryMs)
      this.#failures = undefined;
  }
}
