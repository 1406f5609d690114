import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/**
 * Calls `listener` at the next SIGINT or SIGTERM, with the status that a shell gives a process which that signal ends.
 * Unless it listens again, the signal after that ends the process at once.
 */
export function onNextSignal(listener: (status: number) => void): void {
  const handle = (signal: (typeof SIGNALS)[number]) => {
    listener(128 + constants.signals[signal]);
    // Only now, so that a listener which listens again leaves no moment without one.
    for (const name of SIGNALS) process.off(name, handle);
  };
  for (const name of SIGNALS) process.on(name, handle);
}
