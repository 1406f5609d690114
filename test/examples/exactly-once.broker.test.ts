import { expect, onTestFinished, test } from "vitest";
import { AdminClient, KafkaProducer } from "../../src/index.ts";
import { runTool } from "../../tools/kafka/tools.ts";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker } from "../support/consumers.ts";
import { startExample } from "./process.ts";

const { cluster, admin } = sharedBroker();
const WAIT = { timeout: 30_000 };

async function newPipeline(configs = {}) {
  const [input, output] = await Promise.all([admin.createTopic(), admin.createTopic({ configs })]);
  const [group, id] = [uniqueName("group"), uniqueName("copier")];
  const client = new AdminClient({ "bootstrap.servers": cluster.bootstrapServers });
  onTestFinished(() => client.close());
  const endOfOutput = async (isolationLevel) =>
    (await client.listOffsets([{ topic: output, partition: 0, timestamp: "latest" }], { isolationLevel }))[0].offset;
  return {
    write: (values) => admin.produce(input, 0, values).then(() => values),
    start: () => startExample("exactly-once.mjs", [cluster.bootstrapServers, input, group, output, id]),
    /** Spares the test the 45 s that a dead member's session lasts. */
    evict: () => client.removeMembersFromConsumerGroup(group, "all"),
    async fence() {
      const producer = new KafkaProducer({ "bootstrap.servers": cluster.bootstrapServers, "transactional.id": id });
      await producer.initTransactions().finally(() => producer.close());
    },
    position: async () => (await client.listConsumerGroupOffsets(group, { requireStable: true }))[0]?.offset,
    hasOpenTransaction: async () => (await endOfOutput("read_committed")) < (await endOfOutput("read_uncommitted")),
    /** By Java's console consumer. A last record of our own shows that there is nothing after the `count` expected. */
    async read(count: number) {
      await admin.produce(output, 0, ["end"]);
      const flags = `--topic ${output} --partition 0 --offset earliest --isolation-level read_committed`;
      const limits = `--max-messages ${count + 1} --timeout-ms 20000`;
      const { stdout } = await runTool(cluster, "console-consumer", `${flags} ${limits}`.split(" "));
      return String(stdout).trimEnd().split("\n");
    },
  };
}

/** Suspends it at a moment when it has written records that it has not committed. */
async function suspendMidway(example, pipeline, values) {
  for (;;) {
    values.push(...(await pipeline.write(numbered(2000, "order-", values.length))));
    example.child.kill("SIGSTOP");
    // Twice, since a commit that was already on its way may end the transaction.
    if ((await pipeline.hasOpenTransaction()) && (await pipeline.hasOpenTransaction())) return;
    example.child.kill("SIGCONT");
    await pipeline.hasOpenTransaction();
  }
}

test("killed in a transaction and started again, it writes each input once", async () => {
  const pipeline = await newPipeline();
  const values = await pipeline.write(numbered(2000, "order-"));
  const first = pipeline.start();
  await expect.poll(pipeline.position, WAIT).toBeDefined();
  await suspendMidway(first, pipeline, values);
  await first.stop("SIGKILL");
  await pipeline.evict();

  const second = pipeline.start();
  await expect.poll(pipeline.position, WAIT).toBe(BigInt(values.length));
  const { stderr, exitCode } = await second.stop("SIGTERM");
  expect({ stderr, exitCode }).toEqual({ stderr: "", exitCode: 0 });
  expect(await pipeline.read(values.length)).toEqual([...values.map((value) => value.toUpperCase()), "end"]);
});

test("it exits when another producer takes its id", async () => {
  const pipeline = await newPipeline();
  await pipeline.write(["a"]);
  const example = pipeline.start();
  await expect.poll(pipeline.position, WAIT).toBe(1n);
  await pipeline.fence();
  await pipeline.write(["b"]);

  expect(await example.exited).toMatchObject({ stderr: expect.stringContaining("PRODUCER_FENCED"), exitCode: 1 });
  expect(await pipeline.position()).toBe(1n);
});

test("it stops at a record whose copy is refused, with those before it committed", async () => {
  const pipeline = await newPipeline({ "max.message.bytes": "1000" });
  await pipeline.write(["small", "x".repeat(2000)]);
  const { stdout, stderr, exitCode } = await pipeline.start().exited;

  expect({ stdout, exitCode }).toEqual({ stdout: "", exitCode: 1 });
  expect(stderr).toMatch(/The handler failed on offset 1 .*MESSAGE_TOO_LARGE/);
  expect(await pipeline.position()).toBe(1n);
  expect(await pipeline.read(1)).toEqual(["SMALL", "end"]);
});
