import { isThenable } from "./results.ts";
import { printable } from "./text.ts";
import type { Clock } from "./time/clock.ts";

/** What `console` and pino have. Each call is given one line of text. */
export interface Logger {
  debug(message: string): void;
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

export const consoleLogger: Logger = {
  debug() {},
  info() {},
  warn: (message) => console.warn(message),
  error: (message) => console.error(message),
};

const REPEAT_AFTER_MS = 30_000;

/** Writes to the user's logger, saying which client is speaking. */
export class Log {
  readonly #logger: Logger;
  readonly #clock: Clock;
  readonly #prefix: string;
  readonly #lastWarned = new Map<string, number>();

  constructor(logger: Logger, clock: Clock, clientId: string) {
    this.#logger = logger;
    this.#clock = clock;
    this.#prefix = `[kafka-wire ${clientId}] `;
  }

  debug(message: string): void {
    this.#write("debug", message);
  }

  info(message: string): void {
    this.#write("info", message);
  }

  warn(message: string): void {
    this.#write("warn", message);
  }

  /** For a fault that every retry meets again: one warning per subject, and a reminder while it lasts. */
  warnOngoing(subject: string, message: string): void {
    const now = this.#clock.now();
    for (const [earlier, time] of this.#lastWarned) {
      if (now - time < REPEAT_AFTER_MS) break;
      this.#lastWarned.delete(earlier);
    }
    if (this.#lastWarned.has(subject)) {
      this.debug(message);
    } else {
      this.#lastWarned.set(subject, now);
      this.warn(message);
    }
  }

  /** A logger that fails is ignored: it must not stop the client's work, and there is nowhere else to report it. */
  #write(level: keyof Logger, message: string): void {
    try {
      // Names in a message come from the wire, and must not start a new line or drive a terminal.
      const result: unknown = this.#logger[level](printable(this.#prefix + message));
      if (isThenable(result)) result.then(undefined, () => {});
    } catch {}
  }
}
