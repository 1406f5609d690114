import type { Clock } from "../common/time/clock.ts";

export interface Timers<Timer> {
  readonly performance: { now(): number };
  setTimeout(callback: () => void, delayMs: number): Timer;
  clearTimeout(timer: Timer): void;
  setImmediate(callback: () => void): unknown;
}

/**
 * The real clock. It keeps the functions that it is given, so fake timers that a test installs later do not stop it:
 * the brokers' time goes on. Only the date follows them, since it goes into the records that the test writes.
 */
export function clockWith<Timer>({ performance, setTimeout, clearTimeout, setImmediate }: Timers<Timer>): Clock {
  return {
    now: () => performance.now(),
    wallTime: () => Date.now(),
    after(delayMs, callback) {
      const timer = setTimeout(callback, delayMs);
      return () => clearTimeout(timer);
    },
    nextTurn: () => new Promise((resolve) => setImmediate(resolve)),
  };
}
