import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough, type Readable, type Writable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { Janitor } from "./janitor.ts";
import { JAVA_FLAGS } from "./java-process.ts";

/** Kafka's scripts, without "kafka-" and ".sh", and their classes under org.apache.kafka.tools. */
const TOOLS = {
  acls: "AclCommand",
  configs: "ConfigCommand",
  "console-consumer": "consumer.ConsoleConsumer",
  "console-producer": "ConsoleProducer",
  "console-share-consumer": "consumer.ConsoleShareConsumer",
  "consumer-groups": "consumer.group.ConsumerGroupCommand",
  "delete-records": "DeleteRecordsCommand",
  "get-offsets": "GetOffsetShell",
  "leader-election": "LeaderElectionCommand",
  "log-dirs": "LogDirsCommand",
  "producer-perf-test": "ProducerPerformance",
  "reassign-partitions": "reassign.ReassignPartitionsCommand",
  "share-groups": "consumer.group.ShareGroupCommand",
  topics: "TopicCommand",
  transactions: "TransactionsCommand",
  "verifiable-consumer": "VerifiableConsumer",
  "verifiable-producer": "VerifiableProducer",
};

export type ToolName = keyof typeof TOOLS;
export type ToolHome = { classpath: string } | { containerId: string };

export interface ToolTarget {
  tools: ToolHome & { servers: string };
}

export interface ToolResult {
  stdout: Buffer;
  stderr: string;
  /** Null if a signal killed it. */
  exitCode: number | null;
}

export interface RunningTool {
  stdin: Writable;
  /** The output as it comes. `exited` has all of it too, whether or not this is read. */
  stdout: Readable;
  exited: Promise<ToolResult>;
  /** SIGTERM, the default, lets a consumer leave its group. */
  stop(signal?: "SIGTERM" | "SIGKILL"): Promise<ToolResult>;
}

/** Runs one of Kafka's tools to its end. `--bootstrap-server` is added; for a file, pass /dev/stdin. */
export function runTool(
  cluster: ToolTarget,
  name: ToolName,
  args: string[],
  input: Uint8Array | string = "",
): Promise<ToolResult> {
  const tool = startTool(cluster, name, args);
  tool.stdin.end(input);
  return tool.exited;
}

export function startTool({ tools }: ToolTarget, name: ToolName, args: string[]): RunningTool {
  const command = [`org.apache.kafka.tools.${TOOLS[name]}`, "--bootstrap-server", tools.servers, ...args];
  const { child, janitor, signal } =
    "classpath" in tools ? onJvm(tools.classpath, command) : inContainer(tools.containerId, command);
  // A tool that exits without reading its input says why on stderr; the broken pipe adds nothing.
  child.stdin.on("error", () => {});
  const stdout = new PassThrough();
  child.stdout.on("data", (chunk) => stdout.write(chunk)).on("end", () => stdout.end());
  const exited = Promise.all([buffer(child.stdout.pipe(new PassThrough())), text(child.stderr), once(child, "close")])
    .then(([stdout, stderr]) => ({ stdout, stderr, exitCode: child.exitCode }))
    .finally(() => janitor.sweep());
  return {
    stdin: child.stdin,
    stdout,
    exited,
    stop(name = "SIGTERM") {
      signal(name);
      return exited;
    },
  };
}

function onJvm(classpath: string, command: string[]) {
  const directory = mkdtempSync(join(tmpdir(), "kafka-wire-tool-"));
  const janitor = new Janitor(directory);
  const flags = [
    ...JAVA_FLAGS,
    "-XX:TieredStopAtLevel=1",
    "-Dfile.encoding=UTF-8",
    `-Djava.io.tmpdir=${directory}`,
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
  ];
  const child = janitor.watch(spawn("java", [...flags, "-cp", classpath, ...command]));
  return { child, janitor, signal: (name: NodeJS.Signals) => void child.kill(name) };
}

/** Uses the docker command, because testcontainers' `exec` takes no input and gives its output only as text. */
function inContainer(id: string, command: string[]) {
  // `docker exec` passes no signal on, so the tool notes its pid for a second `exec` to use.
  const pidFile = `/tmp/${randomUUID()}.pid`;
  const script = `echo $$ > ${pidFile} && exec /opt/kafka/bin/kafka-run-class.sh "$@"`;
  const janitor = new Janitor();
  const child = janitor.watch(spawn("docker", ["exec", "-i", id, "bash", "-c", script, "bash", ...command]));
  const signal = (name: NodeJS.Signals) => {
    const kill = `until [ -s ${pidFile} ]; do sleep 0.1; done; kill -s ${name} $(< ${pidFile})`;
    execFile("docker", ["exec", id, "bash", "-c", kill]);
  };
  return { child, janitor, signal };
}
