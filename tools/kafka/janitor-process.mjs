// The other end of janitor.ts. Reads "+pid" and "-pid" lines, and cleans up when its input ends.
import { rmSync } from "node:fs";
import { createInterface } from "node:readline";

const pids = new Set();
for await (const line of createInterface({ input: process.stdin })) {
  pids[line.startsWith("+") ? "add" : "delete"](Number(line.slice(1)));
}

for (const pid of pids) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has already exited.
  }
}

// A process that is still dying may write one more file.
const directory = process.argv[2];
if (directory) rmSync(directory, { recursive: true, force: true, maxRetries: 10 });
