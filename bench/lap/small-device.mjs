// One client reads a topic behind a slow handler, and then sits idle.
import { setTimeout as delay } from "node:timers/promises";
import { finish, peakResidentBytes, Stopwatch } from "./meter.mjs";

/** The handler waits a millisecond after this many records, so the broker is always ahead of it. */
const PAUSE_EVERY = 100;
/** For the last collections and compilations to end. */
const SETTLE_MS = 15_000;
const IDLE_MS = 20_000;

const job = JSON.parse(process.argv[2]);
const { frugally } = await import(`../clients/${job.module}.mjs`);
let [records, bytes, earlyBytes] = [0, 0, 0];

await frugally(job, (value) => {
  bytes += value.length;
  if (++records === job.records / 4) earlyBytes = peakResidentBytes();
  // The topic may hold a few more, which are read while it settles.
  if (records === job.records) void idle(bytes);
  return records % PAUSE_EVERY === 0 ? delay(1) : undefined;
});

async function idle(bytes) {
  await delay(SETTLE_MS);
  const stopwatch = new Stopwatch();
  await delay(IDLE_MS);
  const { seconds, cpuSeconds } = stopwatch.read();
  finish({ bytes, earlyBytes, idleShare: cpuSeconds / seconds });
}
