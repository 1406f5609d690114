import type { Cancel } from "../../common/time/clock.ts";

/** They share one listener on the process, since Node warns of a leak from the eleventh on. */
const listeners = new Set<() => void>();

function notify(): void {
  for (const listener of listeners) listener();
}

export function onExit(listener: () => void): Cancel {
  if (listeners.size === 0) process.on("exit", notify);
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) process.off("exit", notify);
  };
}
