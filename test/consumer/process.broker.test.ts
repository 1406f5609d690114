import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { sharedBroker } from "../support/consumers.ts";

const { cluster, admin } = sharedBroker();

/** Fails if the program crashes, or is still running long after it should have exited. */
async function run(program, ...args) {
  const path = fileURLToPath(new URL(`programs/${program}.mjs`, import.meta.url));
  const command = ["--expose-gc", path, cluster.bootstrapServers, await admin.createTopic(), ...args];
  const timeout = program === "idle" ? 110_000 : 8000;
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command, { timeout });
  expect(stderr).toBe("");
  return stdout.trim().split("\n");
}

test.each(["connect", "silence", "backoff", "join", "fetch"])(
  "closed during %s, the process exits by itself",
  async (phase) => {
    expect(await run("close-during", phase)).toEqual(["closed"]);
  },
);

test("where nothing listens, each failure reaches its caller with the address, and none escapes", async () => {
  expect(await run("close-during", "refused")).toEqual(["TIMEOUT true", "TIMEOUT true", "TIMEOUT true", "closed"]);
});

test("the heap of idle consumers stays flat", { timeout: 120_000 }, async () => {
  const heaps = (await run("idle")).map(Number);
  // The first rounds warm the compiler. One promise kept for each of the last 8,000 fetches would be over this.
  expect(heaps[4] - heaps[2]).toBeLessThan(400_000);
});
