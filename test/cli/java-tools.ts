import { type ChildProcessByStdio, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll } from "vitest";
import { kafkaClasspath } from "../../tools/kafka/jars.ts";
import { LATEST } from "../../tools/kafka/plan.ts";
import type { TextResult } from "./in-process.ts";

const RUNNER = fileURLToPath(new URL("ToolRunner.java", import.meta.url));

/**
 * One JVM for all the runs of Kafka's tools in a file, since starting one costs seconds. The function takes a class
 * under org.apache.kafka.tools and all of its arguments. Await each run before the next.
 */
export function useJavaTools(): (tool: string, args: string[]) => Promise<TextResult> {
  let child: ChildProcessByStdio<Writable, Readable, null>;
  let lines: AsyncIterator<string>;
  beforeAll(async () => {
    const flags = ["-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"];
    const classpath = await kafkaClasspath(LATEST);
    child = spawn("java", [...flags, "-cp", classpath, RUNNER], { stdio: ["pipe", "pipe", "inherit"] });
    lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  });
  afterAll(() => void child.kill());
  return async (tool, args) => {
    const words = [`org.apache.kafka.tools.${tool}`, ...args];
    child.stdin.write(`${words.map((word) => Buffer.from(word).toString("base64"))}\n`);
    const { done, value } = await lines.next();
    if (done) throw new Error(`The JVM ended during ${tool}.`);
    const [status, ...texts] = value.split(",");
    const [stdout, stderr] = texts.map((text: string) => String(Buffer.from(text, "base64")));
    return { stdout, stderr, exitCode: Number(status) };
  };
}
