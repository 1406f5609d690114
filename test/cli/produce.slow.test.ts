import { once } from "node:events";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { startCluster } from "../../tools/kafka/index.ts";
import { Admin } from "../support/admin.ts";
import { take, testConsumer } from "../support/consumers.ts";
import { runCli, startCli } from "./process.ts";

let cluster;
let admin;

beforeAll(async () => {
  cluster = await startCluster({ properties: { "auto.create.topics.enable": false } });
  admin = new Admin(cluster.bootstrapServers);
});

afterAll(async () => {
  admin?.close();
  await cluster?.stop();
});

const argsFor = (topic: string, flags: string) =>
  `produce --bootstrap-server ${cluster.bootstrapServers} --topic ${topic} ${flags}`.split(" ");

async function freeze() {
  await cluster.brokers[0].freeze();
  onTestFinished(() => cluster.brokers[0].thaw());
}

/** A command whose first line has arrived, and whose broker has then stopped answering. */
async function stranded(flags: string) {
  const topic = await admin.createTopic();
  const cli = startCli(argsFor(topic, `--timeout 0 ${flags}`));
  cli.child.stdin.write("first\n");
  const consumer = testConsumer(cluster.bootstrapServers);
  consumer.assign([{ topic, partition: 0 }]);
  await take(consumer, 1);
  await consumer.close();
  await freeze();
  return cli;
}

test("a topic that nobody creates is waited for once, and the nearest is named", async () => {
  await admin.createTopic({ name: "payments" });
  const { stderr, exitCode } = await runCli(argsFor("paymnets", "--max-block-ms 2000"), "a\n".repeat(1000));
  expect(stderr).toContain('Did you mean "payments"?');
  expect(stderr.match(/timed out/g)).toHaveLength(1);
  expect(exitCode).toBe(1);
});

test("a topic that is created during the wait gets the records", async () => {
  const { child, exited } = startCli(argsFor("late", "--request-timeout-ms 30000 --message-send-max-retries 100"));
  child.stdin.end("a\n");
  await once(child.stderr, "data");
  await admin.createTopic({ name: "late" });
  expect((await exited).exitCode).toBe(0);
  const consumer = testConsumer(cluster.bootstrapServers);
  consumer.assign([{ topic: "late", partition: 0 }]);
  expect(await take(consumer, 1)).toMatchObject([{ value: "a" }]);
});

test("where no broker answers, it fails and names the address", async () => {
  await freeze();
  const { stderr, exitCode } = await runCli(argsFor("a", "--max-block-ms 500"), "a\n");
  expect(stderr).toContain(cluster.bootstrapServers);
  expect(stderr).toContain("Nothing was sent.");
  expect(exitCode).toBe(1);
});

test("lines that a broker never acknowledges are named", async () => {
  const { child, exited } = await stranded("--command-property delivery.timeout.ms=3000");
  child.stdin.end("second\nthird\n");
  expect(await exited).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/Lines 2-3: /) });
});

test("a second signal gives up on a broker that does not answer, and names the lines", async () => {
  const { child, exited } = await stranded("--request-timeout-ms 60000");
  // Far more than a pipe holds, so once it is written, some of it has been read.
  await new Promise((resolve) => child.stdin.write(`${"x".repeat(999)}\n`.repeat(2000), resolve));
  child.kill("SIGINT");
  expect(String(await once(child.stderr, "data"))).toContain("A second Ctrl-C gives up");
  child.kill("SIGINT");
  const { stderr, exitCode } = await exited;
  const [, last, next] = /Lines [12]-(\d+): .*closed.*Nothing from line (\d+) on/s.exec(stderr) ?? [];
  expect(Number(last) + 1, stderr).toBe(Number(next ?? 0));
  expect(exitCode).toBe(1);
});

test("three million records pass through a heap of 64 MB", async () => {
  vi.stubEnv("NODE_OPTIONS", "--max-old-space-size=64");
  onTestFinished(() => void vi.unstubAllEnvs());
  const partition = { topic: await admin.createTopic(), partition: 0 };
  const result = await runCli(argsFor(partition.topic, "--request-timeout-ms 30000"), "a\n".repeat(3_000_000));
  expect(result).toMatchObject({ exitCode: 0, stderr: "" });
  expect(await testConsumer(cluster.bootstrapServers).endOffsets([partition])).toMatchObject([{ offset: 3_000_000n }]);
});
