import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/**
 * Calls `listener` at the next SIGINT or SIGTERM, with the shell's exit status for that signal. A further signal ends
 * the process at once, unless the listener calls `onNextSignal` again.
 */
export function onNextSignal(listener: (status: number) => void): void {
  const handle = (signal: (typeof SIGNALS)[number]) => {
    listener(128 + constants.signals[signal]);
    // Remove the handlers last, so that there is no moment without a handler if the listener registers a new one.
    for (const name of SIGNALS) process.off(name, handle);
  };
  for (const name of SIGNALS) process.on(name, handle);
}
