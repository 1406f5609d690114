import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import type { Broker } from "../broker.ts";
import { median, printTable, printTarget, whole } from "../report.ts";

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const PROCESSES = 11;

/** What a user's test waits for: a new topic with one record, and a new group's reading of it. */
export async function timeInMemoryKafka(broker: Broker, node: string): Promise<void> {
  const [memory, real, starts] = [[], [], []];
  const lap = async (...args: string[]) =>
    JSON.parse((await promisify(execFile)(node, [path("../lap/in-memory.mjs"), ...args])).stdout);
  while (starts.length < PROCESSES) {
    memory.push(await lap());
    real.push(await lap(broker.cluster.bootstrapServers));
    starts.push(await timeToListen(node));
  }
  const medians = (laps: number[][]) => [0, 2].map((at) => median(laps.map((times) => times[at])));
  printTable(
    ["To a group's first record, ms", "First in a process", "Third"],
    [
      ["InMemoryKafka, its creation included", ...medians(memory).map(whole)],
      ["Real Kafka that is already running", ...medians(real).map(whole)],
    ],
  );
  const [first, start] = [medians(memory)[0], median(starts)];
  printTarget("from `new InMemoryKafka` to a group's first record in under 50 ms", `${whole(first)} ms`, first < 50);
  printTarget("`kafka-wire broker` is ready in under 500 ms", `${whole(start)} ms`, start < 500);
}

async function timeToListen(node: string): Promise<number> {
  const start = performance.now();
  const child = spawn(node, [path("../../dist/cli.js"), "broker", "--listen", "0"]);
  const [line] = await once(child.stderr, "data");
  const ms = performance.now() - start;
  child.kill();
  await once(child, "close");
  if (!String(line).startsWith("listening")) throw new Error(`kafka-wire broker failed: ${line}`);
  return ms;
}
