import { expect } from "vitest";
import type { ClusterInfo } from "../../tools/kafka/index.ts";
import { runCliHere } from "./in-process.ts";
import { useClusterTools } from "./java-tools.ts";

const runTool = useClusterTools();
const TOOLS = { topics: "topics", offsets: "get-offsets" } as const;

type Command = keyof typeof TOOLS;
type Args = string | string[];

const wordsOf = (args: Args) => (typeof args === "string" ? args.split(" ").filter(Boolean) : args);

/** Kafka's tool describes topics in the order of a HashMap. Each topic's own lines keep their order. */
function byTopic(stdout: string): string {
  const topicOf = (line: string) => /^\t?Topic: (\S+)/.exec(line)?.[1] ?? "";
  const lines = stdout.split(/(?<=\n)/);
  return lines.sort((a, b) => Number(topicOf(a) > topicOf(b)) - Number(topicOf(a) < topicOf(b))).join("");
}

/** Ways to run `kafka-wire topics` or `offsets` on a cluster, which may be started later. */
export function runners(command: Command, cluster: () => ClusterInfo) {
  async function run(args: Args) {
    const { stdout, ...rest } = await runCliHere([
      command,
      "--bootstrap-server",
      cluster().bootstrapServers,
      ...wordsOf(args),
    ]);
    return { stdout: String(stdout), ...rest };
  }

  async function json(args: Args) {
    const { stdout, ...rest } = await run([...wordsOf(args), "--json"]);
    const lines = stdout.split("\n").slice(0, -1);
    return { objects: lines.map((line) => JSON.parse(line)), ...rest };
  }

  /**
   * Runs Kafka's tool and ours, expects the same standard output and exit status, and gives ours. So that each can make
   * its own change, TWIN stands for "java" in one and "wire" in the other.
   */
  async function sameAsJava(args: Args) {
    const wordsFor = (twin: string) => wordsOf(args).map((word) => word.replaceAll("TWIN", twin));
    // Kafka's tool ends before every broker knows of its change. Ours comes later, and waits until they know of both.
    const java = await runTool(cluster(), TOOLS[command], wordsFor("java"));
    const ours = await run(wordsFor("wire"));
    const stdout = byTopic(String(java.stdout));
    const expected = String(args).includes("TWIN") ? stdout.replaceAll("-java", "-wire") : stdout;
    expect([ours.stdout, ours.exitCode], `${args}\n${ours.stderr}`).toEqual([expected, java.exitCode]);
    return ours;
  }

  return { run, json, sameAsJava };
}
