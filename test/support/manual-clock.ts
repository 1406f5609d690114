import { setImmediate } from "node:timers/promises";
import type { Clock } from "../../src/common/time/clock.ts";

/** Node runs a tick that a microtask has queued only when no microtasks are left. */
const drainMicrotasks = () => new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));

/** A clock that moves only when a test moves it, from one timer to the next. */
export class ManualClock implements Clock {
  /** How many timers have fired. */
  fired = 0;
  /** The delays that were asked for. */
  readonly delays = { min: Infinity, max: -Infinity };
  #now = 0;
  /** The latest first; of those due together, the one set last. */
  readonly #timers: { time: number; callback: () => void }[] = [];

  get pendingTimers() {
    return this.#timers.length;
  }

  now() {
    return this.#now;
  }

  wallTime() {
    return 1_700_000_000_000 + Math.floor(this.#now);
  }

  after(delayMs: number, callback: () => void) {
    this.delays.min = Math.min(this.delays.min, delayMs);
    this.delays.max = Math.max(this.delays.max, delayMs);
    return this.at(this.#now + delayMs, callback);
  }

  at(time: number, callback: () => void) {
    const timers = this.#timers;
    const timer = { time, callback };
    let [low, high] = [0, timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (timers[middle].time <= time) high = middle;
      else low = middle + 1;
    }
    timers.splice(low, 0, timer);
    return () => {
      const index = timers.indexOf(timer);
      if (index >= 0) timers.splice(index, 1);
    };
  }

  /** Comes after whatever is due now, as a turn of the event loop would. */
  nextTurn() {
    return new Promise<void>((resolve) => this.after(0, resolve));
  }

  /** Time passes and nothing runs, as when the event loop is blocked. */
  jump(ms: number) {
    this.#now += ms;
  }

  /** Lets `ms` pass, with each timer and all that follows from it running in order. */
  async advance(ms: number) {
    await this.#pass(ms, () => false, setImmediate);
  }

  /** Lets time pass until `promise` settles, and gives its result. */
  async until<T>(promise: PromiseLike<T>, limitMs = 600_000): Promise<T> {
    let isSettled = false;
    const settled = () => (isSettled = true);
    promise.then(settled, settled);
    if (await this.#pass(limitMs, () => isSettled, setImmediate)) return promise;
    throw new Error(`Still waiting after ${limitMs} ms on the manual clock.`);
  }

  /**
   * Lets time pass until `isDone`, for at most `ms`, and gives its last answer. Only promises run between the timers,
   * and never the real event loop, so nothing outside can change their order.
   */
  run(ms: number, isDone: () => unknown) {
    return this.#pass(ms, isDone, drainMicrotasks);
  }

  async #pass(ms: number, isDone: () => unknown, drain: () => Promise<unknown>) {
    const end = this.#now + ms;
    for (await drain(); !isDone(); await drain()) {
      const isDue = this.#timers.at(-1)?.time <= end;
      const timer = isDue ? this.#timers.pop() : undefined;
      this.#now = Math.max(this.#now, timer?.time ?? end);
      if (!timer) return false;
      this.fired++;
      timer.callback();
    }
    return true;
  }
}
