// Other clients as members of a group. Each shows the partitions that it holds and the "partition offset" of what it read.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { startTool } from "../../tools/kafka/index.ts";
import { requireProgram } from "../debug/tools.ts";

const JAVA_ASSIGNORS = {
  range: "Range",
  roundrobin: "RoundRobin",
  sticky: "Sticky",
  "cooperative-sticky": "CooperativeSticky",
};

function newMember(stop: () => Promise<unknown>) {
  onTestFinished(async () => void (await stop()));
  const member = { held: new Set<number>(), read: [] as string[], stop };
  const change = (isAssigned: boolean, partitions: number[]) => {
    for (const partition of partitions) member.held[isAssigned ? "add" : "delete"](partition);
  };
  return { member, change };
}

/** With no strategy, under KIP-848. */
export function javaMember(cluster, groupId: string, topic: string, strategy?: string) {
  const protocol = strategy
    ? [
        "--group-protocol",
        "classic",
        "--assignment-strategy",
        `org.apache.kafka.clients.consumer.${JAVA_ASSIGNORS[strategy]}Assignor`,
      ]
    : ["--group-protocol", "consumer"];
  const tool = startTool(cluster, "verifiable-consumer", [
    "--topic",
    topic,
    "--group-id",
    groupId,
    "--verbose",
    ...protocol,
  ]);
  const { member, change } = newMember(() => tool.stop());
  createInterface(tool.stdout).on("line", (line) => {
    const event = line.startsWith("{") ? JSON.parse(line) : {};
    if (event.name === "record_data") member.read.push(`${event.partition} ${event.offset}`);
    if (event.name?.startsWith("partitions_"))
      change(
        event.name === "partitions_assigned",
        event.partitions.map(({ partition }) => partition),
      );
  });
  return member;
}

export function requireKcat() {
  requireProgram(["kcat"], "apt install kcat, or brew install kcat");
}

export function kcatMember(cluster, groupId: string, topic: string, strategy: string) {
  const settings = [
    `partition.assignment.strategy=${strategy}`,
    "auto.offset.reset=earliest",
    "heartbeat.interval.ms=200",
  ];
  const child = spawn("kcat", [
    "-b",
    cluster.bootstrapServers,
    ...settings.flatMap((each) => ["-X", each]),
    "-u",
    "-f",
    "%p %o\n",
    "-G",
    groupId,
    topic,
  ]);
  const closed = once(child, "close");
  const { member, change } = newMember(() => (child.kill() ? closed : Promise.resolve()));
  createInterface(child.stdout).on("line", (line) => member.read.push(line));
  createInterface(child.stderr).on("line", (line) => {
    if (!line.includes("rebalanced")) return;
    change(
      line.includes("assign"),
      [...line.matchAll(/\[(\d+)\]/g)].map(([, partition]) => Number(partition)),
    );
  });
  return member;
}

export function installPeers() {
  execFileSync("npm", ["ci", "--silent"], { cwd: new URL(".", import.meta.url), shell: process.platform === "win32" });
}

export async function kafkajsMember(cluster, groupId: string, topic: string) {
  const { Kafka, logLevel } = createRequire(import.meta.url)("kafkajs");
  const kafka = new Kafka({ brokers: cluster.bootstrapServers.split(","), logLevel: logLevel.NOTHING });
  const consumer = kafka.consumer({ groupId, heartbeatInterval: 200, maxWaitTimeInMs: 100 });
  const { member } = newMember(() => consumer.disconnect());
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
    member.held = new Set(payload.memberAssignment[topic]);
  });
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) => member.read.push(`${partition} ${message.offset}`),
  });
  return member;
}
