import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { kafkaClasspath } from "../../tools/kafka/jars.ts";
import { LATEST } from "../../tools/kafka/plan.ts";

/** Java's Admin, in one JVM. `ask` takes one of the methods in JavaAdmin.java, and gives the fields of its result. */
export async function startJavaAdmin(config: Record<string, string>) {
  const source = fileURLToPath(new URL("JavaAdmin.java", import.meta.url));
  const flags = ["-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"];
  const settings = Object.entries(config).map((entry) => entry.join("="));
  const child = spawn("java", [...flags, "-cp", await kafkaClasspath(LATEST), source, ...settings], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async ask(...words: (string | number)[]) {
      child.stdin.write(`${words.join(" ")}\n`);
      const { done, value } = await lines.next();
      if (done) throw new Error(`Java's Admin ended at ${words.join(" ")}.`);
      return JSON.parse(value);
    },
    async stop() {
      child.kill();
      await closed;
    },
  };
}

/** Our result with numbers for bigints, as JSON.parse gives Java's longs. */
export function withNumbers(result) {
  if (typeof result === "bigint") return Number(result);
  if (typeof result !== "object" || result === null) return result;
  if (Array.isArray(result)) return result.map(withNumbers);
  return Object.fromEntries(Object.entries(result).map(([key, value]) => [key, withNumbers(value)]));
}
