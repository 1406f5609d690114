import { existsSync, readFileSync } from "node:fs";

export function peakResidentBytes() {
  // On Linux, maxRSS begins at the size of the parent that forked us.
  if (!existsSync("/proc/self/status")) return process.resourceUsage().maxRSS * 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]) * 1024;
}
