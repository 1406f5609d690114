import { fail } from "./meter.mjs";

/** Every `tickMs`, has `send(from, to)` send the records that have come due, whether or not earlier ones are stored. */
export function pace(perSecond, tickMs, send) {
  const startedAt = performance.now();
  let sent = 0;
  setInterval(() => {
    const due = Math.floor(((performance.now() - startedAt) * perSecond) / 1000);
    if (due > sent) send(sent, due).catch((error) => fail(error.stack));
    sent = due;
  }, tickMs);
}
