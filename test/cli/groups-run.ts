import { expect } from "vitest";
import { KafkaConsumer } from "../../src/index.ts";
import type { ClusterInfo } from "../../tools/kafka/index.ts";
import { type Admin, silentLogger } from "../support/admin.ts";
import { runCliHere } from "./in-process.ts";
import { useClusterTools } from "./java-tools.ts";
import { tempFile, toolFile } from "./tool-file.ts";

const runTool = useClusterTools();

/** 2024-01-31T09:30:00Z. */
export const T0 = 1_706_693_400_000;

/** Three partitions, from offsets 2 to 10, 0 to 5, and empty. Record n is n minutes after T0. */
export async function fillTopic(admin: Admin, name: string): Promise<string> {
  const records = (length: number) => Array.from({ length }, (_, n) => ({ value: "v", timestamp: T0 + n * 60_000 }));
  await admin.createTopic({ name, partitions: 3 });
  await admin.produce(name, 0, records(10));
  await admin.produce(name, 1, records(5));
  await admin.deleteRecords(name, 0, 2n);
  return name;
}

/** Commits an offset for partition 0, 1 and so on, as a consumer that is in no group does. */
export async function commit(servers: string, group: string, topic: string, offsets: number[]): Promise<void> {
  const consumer = new KafkaConsumer({ "bootstrap.servers": servers, "group.id": group, logger: silentLogger });
  try {
    await consumer.commitSync(offsets.map((offset, partition) => ({ topic, partition, offset, leaderEpoch: 0 })));
  } finally {
    await consumer.close();
  }
}

const wordsOf = (args: string | string[]) => (typeof args === "string" ? args.split(" ") : args);

export async function groups({ bootstrapServers }: { bootstrapServers: string }, args: string | string[]) {
  const { stdout, ...rest } = await runCliHere(["groups", "--bootstrap-server", bootstrapServers, ...wordsOf(args)]);
  return { stdout: String(stdout), ...rest };
}

export async function groupsJson(cluster: { bootstrapServers: string }, args: string | string[]) {
  const { stdout, ...rest } = await groups(cluster, [...wordsOf(args), "--json"]);
  const lines = stdout.split("\n").slice(0, -1);
  return { objects: lines.map((line) => JSON.parse(line)), ...rest };
}

/** Kafka's tool comes in by another listener. Where it prints in the order of a HashMap, lines are compared sorted. */
function comparable(args: string[], stdout: string): string[] {
  const lines = stdout.replace(/127\.0\.0\.1:\d{5}/g, "127.0.0.1:#####").split("\n");
  const isOrdered = args.includes("--describe") && !args.includes("--members");
  return isOrdered ? lines : [...lines.map((line) => (line === "" ? "blank" : "text")), ...lines.sort()];
}

/**
 * Runs Kafka's tool and ours, expects the same standard output and exit status, and gives ours. So that each can make
 * its own change, TWIN stands for "java" in one and "wire" in the other. FILE is the path of a file with `file` in it.
 */
export async function sameAsJava(cluster: ClusterInfo, args: string | string[], file = "") {
  const words = wordsOf(args);
  const fileFor = (twin: string) => file.replaceAll("TWIN", twin);
  const wordsFor = (twin: string, path: (content: string) => string) =>
    words.map((word) => (word === "FILE" ? path(fileFor(twin)) : word.replaceAll("TWIN", twin)));
  const [java, ours] = await Promise.all([
    runTool(
      cluster,
      "consumer-groups",
      wordsFor("java", (content) => toolFile(cluster, content)),
      fileFor("java"),
    ),
    groups(cluster, wordsFor("wire", tempFile)),
  ]);
  const expected = words.join().includes("TWIN")
    ? String(java.stdout).replaceAll("-java", "-wire")
    : String(java.stdout);
  if (expected.includes("Error: ")) {
    // Kafka's tool prints errors among its results, and exits with 0.
    const isError = (line: string) => /^(?:Error: |\* Group )/.test(line);
    // It says "Request succeeded" even above a row that failed.
    const lines = expected.split("\n").filter((line) => !line.startsWith("Request succeeded"));
    for (const line of lines.filter(isError)) expect(ours.stderr).toContain(line);
    const results = (all: string[]) => all.filter((line) => line.trim() && !line.startsWith("GROUP ")).sort();
    expect([results(ours.stdout.split("\n")), ours.exitCode]).toEqual([
      results(lines.filter((line) => !isError(line))),
      1,
    ]);
    return ours;
  }
  expect([comparable(words, ours.stdout), ours.exitCode], ours.stderr).toEqual([
    comparable(words, expected),
    java.exitCode,
  ]);
  return ours;
}
