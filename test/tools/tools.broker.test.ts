import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { expect, inject, test } from "vitest";
import { runTool, startTool } from "../../tools/kafka/index.ts";

const cluster = inject("cluster");

test("bytes pass unchanged into one tool and out of another, which runs until it is stopped", async () => {
  const topic = `tools-${randomUUID()}`;
  // The console producer reads its input as text, so this has to be valid UTF-8.
  const line = Buffer.from("grüße\0日本\n");
  expect(await runTool(cluster, "console-producer", ["--topic", topic], line)).toMatchObject({ exitCode: 0 });

  const consumer = startTool(cluster, "console-consumer", ["--topic", topic, "--partition", "0", "--offset", "0"]);
  await once(consumer.stdout, "data");
  const { stdout, stderr } = await consumer.stop();
  expect(stdout).toEqual(line);
  expect(stderr).toContain("Processed a total of 1 messages");
});

test("a tool that fails gives its exit code and its complaint", async () => {
  const { exitCode, stdout, stderr } = await runTool(cluster, "topics", ["--describe", "--topic", "never-made"]);
  expect(exitCode).toBe(1);
  expect(`${stdout}${stderr}`).toContain("never-made");
});
