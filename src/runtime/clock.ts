import type { Clock } from "../common/time/clock.ts";

/** The real clock. Runtimes differ only in how to wait for the next turn of the event loop. */
export function clockWith(onNextTurn: (callback: () => void) => unknown): Clock {
  return {
    now: () => performance.now(),
    wallTime: () => Date.now(),
    after(delayMs, callback) {
      const timer = setTimeout(callback, delayMs);
      return () => clearTimeout(timer);
    },
    nextTurn: () => new Promise((resolve) => onNextTurn(resolve)),
  };
}
