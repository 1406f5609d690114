import type { Clock } from "../common/time/clock.ts";

const TICK_MS = 250;

/**
 * The clock for the timeouts of records. It stops while the process is suspended, as on Lambda, or while the event loop
 * is blocked. That time is not the broker's fault, and a response may be waiting unread.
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

  /** When to check `deadline` again, on the real clock. That is soon, since a long gap counts as a suspension. */
  nextCheckFor(deadline: number): number {
    return this.#readAt + Math.min(deadline - this.#now, TICK_MS);
  }
}
