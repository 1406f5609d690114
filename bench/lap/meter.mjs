import { existsSync, readFileSync, writeSync } from "node:fs";

export function peakResidentBytes() {
  // On Linux, maxRSS begins at the size of the parent that forked us.
  if (!existsSync("/proc/self/status")) return process.resourceUsage().maxRSS * 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]) * 1024;
}

/** Times a stretch, by the clock and by the CPU of all the process's threads. */
export class Stopwatch {
  #cpuAtStart = cpuSeconds();
  #startedAt = performance.now();

  get seconds() {
    return (performance.now() - this.#startedAt) / 1000;
  }

  read() {
    return { seconds: this.seconds, cpuSeconds: cpuSeconds() - this.#cpuAtStart };
  }
}

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** Ends the process, with the result as its last line of output. */
export function finish(result) {
  writeSync(1, `\n${JSON.stringify({ ...result, peakBytes: peakResidentBytes() })}`);
  process.exit();
}

/** Ends the process at once, since a client might catch an error and try again. */
export function fail(reason) {
  writeSync(2, `${reason}\n`);
  process.exit(1);
}
