import type { Clock } from "../common/time/clock.ts";

const TICK_MS = 250;

/**
 * The time by which records expire. It stands still while the process is suspended, as on Lambda, or its event loop
 * is blocked: no broker can be blamed for that time, and an answer may be waiting unread.
 */
export class RunningTime {
  readonly #clock: Clock;
  #readAt: number;
  #now = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#readAt = clock.now();
  }

  now(): number {
    const readAt = this.#clock.now();
    this.#now += Math.min(readAt - this.#readAt, 2 * TICK_MS);
    this.#readAt = readAt;
    return this.#now;
  }

  /** When to look again for `deadline`, by the clock. That is often, since only looking shows that we are running. */
  nextLookFor(deadline: number): number {
    return this.#readAt + Math.min(deadline - this.#now, TICK_MS);
  }
}
