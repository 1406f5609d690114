import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";
import { type ClusterInfo, runTool } from "../../tools/kafka/index.ts";
import { kafkaClasspath } from "../../tools/kafka/jars.ts";
import { LATEST } from "../../tools/kafka/plan.ts";
import type { TextResult } from "./in-process.ts";

const RUNNER = fileURLToPath(new URL("ToolRunner.java", import.meta.url));
const FLAGS = [
  "-XX:TieredStopAtLevel=1",
  "-XX:+UseSerialGC",
  "-Dfile.encoding=UTF-8",
  "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
];

async function startRunner() {
  const child = spawn("java", [...FLAGS, "-cp", await kafkaClasspath(LATEST), RUNNER], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  return { child, lines: createInterface(child.stdout)[Symbol.asyncIterator]() };
}

/**
 * One JVM for all the runs of Kafka's tools in a file, since starting one costs seconds. The function takes a class
 * under org.apache.kafka.tools and all of its arguments. Runs take turns.
 */
export function useJavaTools(): (tool: string, args: string[]) => Promise<TextResult> {
  let runner: ReturnType<typeof startRunner> | undefined;
  afterAll(async () => void (await runner)?.child.kill());
  return async (tool, args) => {
    runner ??= startRunner();
    const { child, lines } = await runner;
    const words = [`org.apache.kafka.tools.${tool}`, ...args];
    child.stdin.write(`${words.map((word) => Buffer.from(word).toString("base64"))}\n`);
    const { done, value } = await lines.next();
    if (done) throw new Error(`The JVM ended during ${tool}.`);
    const [status, ...texts] = value.split(",");
    const [stdout, stderr] = texts.map((text: string) => String(Buffer.from(text, "base64")));
    return { stdout, stderr, exitCode: Number(status) };
  };
}

const CLASSES = {
  topics: "TopicCommand",
  "get-offsets": "GetOffsetShell",
  "consumer-groups": "consumer.group.ConsumerGroupCommand",
};

/** Like `runTool`, in one JVM. A cluster in a container, where there may be no Java outside, or of an older Kafka runs its own. */
export function useClusterTools() {
  const runJava = useJavaTools();
  return async (cluster: ClusterInfo, name: keyof typeof CLASSES, args: string[], input = "") =>
    "classpath" in cluster.tools && cluster.tools.classpath === (await kafkaClasspath(LATEST))
      ? runJava(CLASSES[name], ["--bootstrap-server", cluster.tools.servers, ...args])
      : runTool(cluster, name, args, input);
}
