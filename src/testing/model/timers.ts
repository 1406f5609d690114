import { Alarm, type Clock } from "../../common/time/clock.ts";

/** Named timeouts. Setting a name again replaces its timeout. */
export class Timers {
  readonly #clock: Clock;
  readonly #timers = new Map<unknown, { alarm: Alarm; delayMs: number }>();
  #isPaused = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  has(name: unknown): boolean {
    return this.#timers.has(name);
  }

  set(name: unknown, delayMs: number, onTimeout: () => void): void {
    this.clear(name);
    const alarm = new Alarm(this.#clock, () => {
      this.#timers.delete(name);
      onTimeout();
    });
    this.#timers.set(name, { alarm, delayMs });
    if (!this.#isPaused) alarm.set(this.#clock.now() + delayMs);
  }

  clear(name: unknown): void {
    this.#timers.get(name)?.alarm.clear();
    this.#timers.delete(name);
  }

  pause(): void {
    this.#isPaused = true;
    for (const { alarm } of this.#timers.values()) alarm.clear();
  }

  /** Starts every timeout again from its beginning. */
  restart(): void {
    this.#isPaused = false;
    for (const { alarm, delayMs } of this.#timers.values()) alarm.set(this.#clock.now() + delayMs);
  }
}
