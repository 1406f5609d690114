import type { Cancellation } from "../cancellation.ts";
import { Alarm, type Clock } from "./clock.ts";

/** A time limit that several steps share. It passes early if `cancellation` fires. */
export class Deadline {
  /** On the clock's `now` scale. */
  readonly at: number;
  readonly #clock: Clock;
  readonly #cancellation: Cancellation | undefined;

  constructor(clock: Clock, timeoutMs: number, cancellation?: Cancellation) {
    this.at = clock.now() + timeoutMs;
    this.#clock = clock;
    this.#cancellation = cancellation;
  }

  get remainingMs(): number {
    return this.#cancellation?.isCancelled ? 0 : Math.max(0, this.at - this.#clock.now());
  }

  get hasPassed(): boolean {
    return this.remainingMs === 0;
  }

  /** The outcome of `step`, or undefined if the deadline passes first. The step itself is not stopped. */
  wait<T>(step: PromiseLike<T> | undefined): Promise<T | undefined> {
    const alarm = new Alarm(this.#clock, () => giveUp());
    let giveUp: () => void;
    let stopListening: (() => void) | undefined;
    return new Promise<T | undefined>((resolve, reject) => {
      giveUp = () => resolve(undefined);
      Promise.resolve(step).then(resolve, reject);
      alarm.set(this.at);
      stopListening = this.#cancellation?.onCancel(giveUp);
    }).finally(() => {
      alarm.clear();
      stopListening?.();
    });
  }
}
