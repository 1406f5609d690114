import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listBrokers } from "../../tools/kafka/ready.ts";
import { matches, startExample } from "./process.ts";

test.each([
  ["it ends by itself", undefined, 0],
  ["Ctrl-C ends it", "SIGINT", 130],
] as const)("the demo's own Kafka and its data are gone when %s", async (_, signal, expectedExitCode) => {
  const directory = await mkdtemp(join(tmpdir(), "kafka-wire-demo-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  const demo = startExample("demo.ts", [], { TMPDIR: directory });
  await demo.until((stdout) => stdout.includes("is up on"));
  const { stdout, exitCode } = await (signal ? demo.stop(signal) : demo.exited);
  expect(exitCode).toBe(expectedExitCode);

  const [[port]] = matches(stdout, /is up on \S+:(\d+)/g);
  await expect(listBrokers(Number(port))).rejects.toMatchObject({ code: "ECONNREFUSED" });
  expect((await readdir(directory)).filter((name) => name.startsWith("kafka-wire"))).toEqual([]);
});
