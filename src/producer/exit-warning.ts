import type { Platform } from "../common/context.ts";
import type { Log } from "../common/log.ts";
import type { Cancel } from "../common/time/clock.ts";
import type { Manager } from "../common/time/scheduler.ts";

export interface UnfinishedWork {
  exists(): boolean;
  /** What the end of the process would drop, and what to do about it. */
  describe(): string;
}

/** Warns if the process exits while records are unfinished. An idle producer does not listen, so it can be collected. */
export class ExitWarning implements Manager {
  readonly #platform: Platform;
  readonly #log: Log;
  readonly #work: UnfinishedWork;
  #stopListening: Cancel | undefined;

  constructor(platform: Platform, log: Log, work: UnfinishedWork) {
    this.#platform = platform;
    this.#log = log;
    this.#work = work;
  }

  /** Call this at each send, since the very next statement may end the process. */
  listen(): void {
    this.#stopListening ??= this.#platform.onExit?.(this.#warn);
  }

  advance(): number {
    if (this.#stopListening && !this.#work.exists()) this.close();
    return Infinity;
  }

  close(): void {
    this.#stopListening?.();
    this.#stopListening = undefined;
  }

  readonly #warn = () => {
    if (this.#work.exists()) this.#log.warn(this.#work.describe());
  };
}
