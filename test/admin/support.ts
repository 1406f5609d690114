import { expect, onTestFinished } from "vitest";
import { AdminClient, KafkaError } from "../../src/index.ts";
import { runTool, type ToolName } from "../../tools/kafka/index.ts";
import { silentLogger } from "../support/admin.ts";

/** An admin with short waits, which closes with the test. */
export function testAdmin(bootstrapServers: string, config: object = {}) {
  const admin = new AdminClient({
    "bootstrap.servers": bootstrapServers,
    "retry.backoff.ms": 20,
    logger: silentLogger,
    ...config,
  });
  onTestFinished(() => admin.close(0));
  return admin;
}

/** What one of Kafka's tools prints. It has to succeed. */
export async function toolSays(cluster, name: ToolName, ...args: string[]) {
  const { stdout, stderr, exitCode } = await runTool(cluster, name, args);
  expect(exitCode, `${stdout}${stderr}`).toBe(0);
  return stdout.toString();
}

/** The error of a call that has to fail. */
export async function failureOf(call: Promise<unknown>) {
  const error = await call.then(
    (value) =>
      expect.unreachable(
        `The call gave ${JSON.stringify(value, (_, each) => (typeof each === "bigint" ? `${each}` : each))}`,
      ),
    (error) => error,
  );
  expect(error).toBeInstanceOf(KafkaError);
  return error as KafkaError;
}

/** For a call of which some part has to fail: each thing's value, or the code of its error. */
export async function outcomesOf(call: Promise<unknown>) {
  const { results } = await failureOf(call);
  return results.map((result) => (result.status === "fulfilled" ? result.value : result.reason.code));
}

/** The `key: value` pairs on each line of `kafka-topics --describe`. */
export function describedLines(output: string) {
  return output
    .trim()
    .split("\n")
    .map((line) => Object.fromEntries([...line.matchAll(/(\w+): ?([^\t]*)/g)].map(([, key, value]) => [key, value])));
}

/** The words on each line of a table that begins with `first`. */
export function rowsOf(output: string, first: string) {
  const rows = output.split("\n").map((line) => line.trim().split(/\s+/));
  return rows.filter(([word]) => word === first).sort();
}
