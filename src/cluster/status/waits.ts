import { CHECK_EVERY_MS } from "./status.ts";

/** A longer time between two looks means that the process was suspended, which is no fault of what it waits for. */
const MAX_GAP_MS = 5000;

/** Stands for a mark that cannot be read for now. The wait goes on, if there was one. */
export const UNKNOWN = Symbol("unknown");

export interface Wait {
  readonly name: string;
  /** Any value that changes when there is progress. */
  readonly mark: unknown;
  readonly durationMs: number;
}

/** Finds the longest wait without progress. It compares marks from time to time, so a record costs nothing for it. */
export class Waits {
  readonly #list: (known: Iterable<string>) => Iterable<readonly [name: string, mark: unknown]>;
  #waits = new Map<string, Wait>();
  #longest: Wait | undefined;
  #lookedAt = -Infinity;

  /** `list` gives all that is waiting now. It gets the names that it gave last time. */
  constructor(list: (known: Iterable<string>) => Iterable<readonly [name: string, mark: unknown]>) {
    this.#list = list;
  }

  /** The longest wait, if it has lasted for `limitMs`. Such a wait is always checked afresh. */
  over(limitMs: number, now: number): Wait | undefined {
    if (now >= this.#lookedAt + CHECK_EVERY_MS || this.#isOver(limitMs)) this.#look(now);
    return this.#isOver(limitMs) ? this.#longest : undefined;
  }

  #isOver(limitMs: number): boolean {
    return this.#longest !== undefined && this.#longest.durationMs >= limitMs;
  }

  #look(now: number): void {
    const passedMs = Math.min(now - this.#lookedAt, MAX_GAP_MS);
    const before = this.#waits;
    this.#lookedAt = now;
    this.#waits = new Map();
    this.#longest = undefined;
    for (const [name, mark] of this.#list(before.keys())) {
      const old = before.get(name);
      const goesOn = old && (mark === UNKNOWN || mark === old.mark);
      if (!goesOn && mark === UNKNOWN) continue;
      const wait = goesOn ? { ...old, durationMs: old.durationMs + passedMs } : { name, mark, durationMs: 0 };
      this.#waits.set(name, wait);
      if (wait.durationMs > (this.#longest?.durationMs ?? 0)) this.#longest = wait;
    }
  }
}
