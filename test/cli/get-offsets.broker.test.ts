import { beforeAll, expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { sharedBroker } from "../support/consumers.ts";
import { fillTopic, T0 } from "./groups-run.ts";
import { runCliHere } from "./in-process.ts";
import { runners } from "./topics-run.ts";

const { cluster, admin } = sharedBroker();
const { run, json, sameAsJava } = runners("offsets", () => cluster);
const topic = uniqueName("orders");

beforeAll(async () => {
  await fillTopic(admin, topic);
  await admin.addPartitions(topic, 12);
});

test("the ends of logs, and offsets at a time, are as Kafka's tool prints them", async () => {
  expect((await sameAsJava(`--topic ${topic}`)).stdout).toMatch(/:0:10\n.*:1:5\n.*:10:0\n/);
  expect((await sameAsJava(`--topic-partitions ${topic}:-3 --time ${T0 + 360_000}`)).stdout).toBe(`${topic}:0:6\n`);
});

test("the flags of old tutorials work, with no notice", async () => {
  const args = `--broker-list ${cluster.bootstrapServers} --topic ${topic} --partitions 0 --time -2 --offsets 1`;
  const { stdout, stderr } = await runCliHere(["offsets", ...args.split(" ")]);
  expect([String(stdout), stderr]).toEqual([`${topic}:0:2\n`, ""]);
});

test("--json has every partition, and the record's time", async () => {
  const none = { offset: null, timestamp: null, leaderEpoch: null, error: null };
  expect((await json(`--topic ${topic} --partitions 0,1 --time 2024-01-31T09:35:30Z`)).objects).toEqual([
    { topic, partition: 0, offset: "6", timestamp: T0 + 360_000, leaderEpoch: 0, error: null },
    { topic, partition: 1, ...none },
  ]);
});

test.each([
  [`--topic x${topic}`, `Did you mean "${topic}"?`, 1],
  [`--topic-partitions ${topic}:0,x${topic}`, `Did you mean "${topic}"?`, 0],
  [`--topic ${topic} --partitions 12`, "ends at partition 11.", 1],
  [`--topic ${topic} --time 1706693400`, "write 1706693400000.", 1],
])("a likely mistake is pointed out (%#)", async (args, hint, exitCode) => {
  expect(await run(args)).toMatchObject({ stderr: expect.stringContaining(hint), exitCode });
});
