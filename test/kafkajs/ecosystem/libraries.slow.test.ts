import { afterAll, beforeAll, expect, test } from "vitest";
import { AdminClient } from "../../../src/index.ts";
import { InMemoryKafka } from "../../../src/testing/index.ts";
import { type Cluster, startCluster } from "../../../tools/kafka/index.ts";
import { startApicurio } from "../../integrations/apicurio.ts";
import { uniqueName } from "../../support/admin.ts";
import { installPackages, run } from "./packages.ts";

let cluster: Cluster;

beforeAll(async () => {
  await installPackages();
  cluster = await startCluster();
});

afterAll(() => cluster?.stop());

/** Creates a topic for each suffix, and runs a program on them. It must end by itself. */
async function linesOf(program: string[], servers: string, suffixes = [""], ...more: string[]): Promise<string[]> {
  const prefix = uniqueName("kafkajs");
  await using admin = new AdminClient({ "bootstrap.servers": servers });
  const partitions = suffixes.length > 1 ? 2 : 1;
  await admin.createTopics(suffixes.map((suffix) => ({ name: prefix + suffix, partitions, replicationFactor: 1 })));
  return (await run(process.execPath, [...program, servers, prefix, ...more])).trimEnd().split("\n");
}

async function expectNestToWork(servers: string): Promise<void> {
  expect(await linesOf(["--import", "tsx", "nest.ts"], servers, [".created", ".price", ".price.reply"])).toEqual([
    "events 0,1,2,3,4,5 with attempts at 3: 2",
    "1 tea cost 3 1 jam cost 3",
    "2 tea cost 6 2 jam cost 6",
    "3 tea cost 9 3 jam cost 9",
    "refused: Internal server error",
    "reply partitions 0,1",
  ]);
}

test("two NestJS instances handle events, and each gets the replies to its own requests", () =>
  expectNestToWork(cluster.bootstrapServers));

test("the same NestJS program runs on the in-memory Kafka", async () => {
  await using kafka = new InMemoryKafka();
  await expectNestToWork(await kafka.listen());
});

test("OpenTelemetry's instrumentation follows each message from its send to its handler", async () => {
  expect(await linesOf(["traced.cjs"], cluster.bootstrapServers)).toEqual([
    "send T in nothing",
    "send T in transaction",
    "transaction in nothing",
    "process T in send T",
    "process T in send T",
  ]);
});

test("kafkajs-snappy compresses what @kafkajs/confluent-schema-registry encodes and decodes", async ({
  onTestFinished,
}) => {
  const registry = await startApicurio();
  onTestFinished(() => registry.stop());
  expect(await linesOf(["plug-ins.mjs"], cluster.bootstrapServers, [""], registry.url)).toEqual([
    "batches through the plug-in: 1",
    '{"item":"tea"}',
    '{"item":"jam"}',
  ]);
});
