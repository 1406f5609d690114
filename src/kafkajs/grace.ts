import { platform } from "#platform";
import type { Cancel } from "../common/time/clock.ts";

/** How long `stop` and `disconnect` wait for a broker. Container runtimes kill a process 10 s after they ask it to stop. */
export const STOP_GRACE_MS = 5000;

/** Work that may retry for as long as it likes, until the program stops. From then on it has a limited time. */
export class Grace {
  readonly #limitMs: number;
  readonly #running = new Set<AbortController>();
  #cancel: Cancel | undefined;

  constructor(limitMs: number) {
    this.#limitMs = limitMs;
  }

  async run<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    this.#running.add(controller);
    try {
      return await work(controller.signal);
    } finally {
      this.#running.delete(controller);
      if (this.#running.size === 0) this.#reset();
    }
  }

  /** Starts the time, if any work is running. Work that begins before all of it has ended shares that time. */
  start(): void {
    if (this.#running.size === 0) return;
    this.#cancel ??= platform.clock.after(this.#limitMs, () => {
      this.#reset();
      for (const controller of [...this.#running]) controller.abort();
    });
  }

  #reset(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }
}
