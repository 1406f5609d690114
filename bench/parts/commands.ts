import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { uniqueName } from "../../test/support/admin.ts";
import { type ClusterInfo, runTool, type ToolName } from "../../tools/kafka/index.ts";
import type { Broker } from "../broker.ts";
import { median, printTable, printTarget, whole } from "../report.ts";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
/** A command is short, so its rounds cost little. */
const RUNS_PER_ROUND = 3;

/** Times each command from start to exit, beside Kafka's tool with the same flags. */
export async function timeCommands({ cluster, admin }: Broker, node: string, rounds: number): Promise<void> {
  const topic = await admin.createTopic({ partitions: 6 });
  const group = uniqueName("bench");
  await admin.produce(topic, 0, ["first"]);
  await admin.coordinatorOf(group);
  const cases: [ours: string, kafkas: ToolName, flags: string][] = [
    ["groups", "consumer-groups", `--reset-offsets --to-earliest --execute --group ${group} --topic ${topic}`],
    ["groups", "consumer-groups", `--describe --group ${group}`],
    ["topics", "topics", "--list"],
    ["topics", "topics", `--describe --topic ${topic}`],
    ["offsets", "get-offsets", `--topic ${topic}`],
    ["produce", "console-producer", `--topic ${topic}`],
    ["consume", "console-consumer", `--from-beginning --max-messages 1 --topic ${topic}`],
  ];

  const rows = [];
  for (const [command, tool, flags] of cases) {
    const args = flags.split(" ");
    const [ours, kafkas] = [[], []];
    for (let run = 0; run < rounds * RUNS_PER_ROUND; run++) {
      ours.push(await time(() => runOurs(node, [command, "--bootstrap-server", cluster.bootstrapServers, ...args])));
      kafkas.push(await time(() => runKafkas(cluster, tool, args)));
    }
    const name = args[0] === "--topic" ? command : `${command} ${args[0]}`;
    rows.push({ name, ours: median(ours), kafkas: median(kafkas) });
  }
  printTable(
    ["Command", "Ours, ms", "Kafka's, ms", "Ratio"],
    rows.map(({ name, ours, kafkas }) => [`\`${name}\``, whole(ours), whole(kafkas), (ours / kafkas).toFixed(2)]),
  );
  const worst = Math.max(...rows.map(({ ours, kafkas }) => ours / kafkas));
  printTarget("every command in a fifth of the time of Kafka's", `${worst.toFixed(2)} at worst`, worst <= 0.2);
}

async function time(run: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await run();
  return performance.now() - startedAt;
}

function runOurs(node: string, args: string[]) {
  const run = promisify(execFile)(node, [CLI, ...args]);
  run.child.stdin.end("a line\n");
  return run;
}

async function runKafkas(cluster: ClusterInfo, tool: ToolName, args: string[]) {
  const { exitCode, stderr } = await runTool(cluster, tool, args, "a line\n");
  if (exitCode !== 0) throw new Error(`kafka-${tool} failed:\n${stderr}`);
}
