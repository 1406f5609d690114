import type { Cancel } from "../../common/time/clock.ts";

/** Those who wait for a piece of state to change, such as a fetch that has no data yet. */
export class Watchers {
  readonly #listeners = new Set<() => void>();

  add(listener: () => void): Cancel {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  notify(): void {
    for (const listener of this.#listeners) listener();
  }
}
