import { setImmediate } from "node:timers/promises";
import type { Clock } from "../../src/common/time/clock.ts";

/** A clock that moves only when a test moves it. */
export class ManualClock implements Clock {
  /** How many timers have fired. */
  fired = 0;
  /** The delays that were asked for. */
  readonly delays = { min: Infinity, max: -Infinity };
  #now = 0;
  #timers = new Set<{ at: number; callback: () => void }>();

  get pendingTimers() {
    return this.#timers.size;
  }

  now() {
    return this.#now;
  }

  wallTime() {
    return 1_700_000_000_000 + this.#now;
  }

  after(delayMs: number, callback: () => void) {
    this.delays.min = Math.min(this.delays.min, delayMs);
    this.delays.max = Math.max(this.delays.max, delayMs);
    const timer = { at: this.#now + delayMs, callback };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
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
    const end = this.#now + ms;
    do await setImmediate();
    while (this.#fireNext(end));
    this.#now = Math.max(this.#now, end);
  }

  /** Lets time pass until `promise` settles, and gives its result. */
  async until<T>(promise: PromiseLike<T>, limitMs = 600_000): Promise<T> {
    const end = this.#now + limitMs;
    let isSettled = false;
    const settled = () => (isSettled = true);
    promise.then(settled, settled);
    do await setImmediate();
    while (!isSettled && this.#fireNext(end));
    if (!isSettled) throw new Error(`Still waiting after ${limitMs} ms on the manual clock.`);
    return promise;
  }

  #fireNext(end: number) {
    let next;
    for (const timer of this.#timers) if (timer.at <= end && (!next || timer.at < next.at)) next = timer;
    if (!next) return false;
    this.#timers.delete(next);
    this.#now = Math.max(this.#now, next.at);
    this.fired++;
    next.callback();
    return true;
  }
}
