export type Cancel = () => void;

/** The clients' only source of time, so that a test can control it. */
export interface Clock {
  /** Milliseconds from some origin. It never runs backwards. */
  now(): number;
  /** Milliseconds since 1970. */
  wallTime(): number;
  after(delayMs: number, callback: () => void): Cancel;
  /** Resolves once the runtime has had a turn to read its sockets. */
  nextTurn(): Promise<void>;
}

/** Runtimes treat a longer delay as 1 ms. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** One timer for a deadline that keeps moving. Moving the deadline later does not reset the timer until it fires. */
export class Alarm {
  readonly #clock: Clock;
  readonly #ring: () => void;
  #dueAt = Infinity;
  #armedFor = Infinity;
  #cancel: Cancel | undefined;

  constructor(clock: Clock, ring: () => void) {
    this.#clock = clock;
    this.#ring = ring;
  }

  /** Infinity turns it off. */
  set(time: number): void {
    this.#dueAt = time;
    if (time >= this.#armedFor && time !== Infinity) return;
    this.#cancel?.();
    this.#cancel = undefined;
    this.#armedFor = time;
    if (time === Infinity) return;
    const delay = Math.min(Math.max(Math.ceil(time - this.#clock.now()), 0), MAX_DELAY_MS);
    this.#cancel = this.#clock.after(delay, () => this.#fire());
  }

  clear(): void {
    this.set(Infinity);
  }

  #fire(): void {
    const dueAt = this.#dueAt;
    this.clear();
    if (this.#clock.now() >= dueAt) this.#ring();
    else this.set(dueAt);
  }
}
