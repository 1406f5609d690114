import { expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { sharedBroker } from "../support/consumers.ts";
import { runners } from "./topics-run.ts";

const { cluster, admin } = sharedBroker();
const { run, json, sameAsJava } = runners("topics", () => cluster);

test("a topic is created, described, grown and deleted as by Kafka's tool", async () => {
  const name = uniqueName("orders.eu");
  const configs = "--config retention.ms=5000 --config cleanup.policy=compact,delete --config segment.ms=70000";
  const created = await sameAsJava(`--create --topic ${name}-TWIN --partitions 2 ${configs}`);
  expect(created.stdout).toMatch(/^WARNING: .*\nCreated topic /);
  await sameAsJava(`--alter --topic ${name}-TWIN --partitions 3`);
  await sameAsJava(`--describe --topic ${name}-.*`);

  const [java, wire] = (await json(`--describe --topic ${name}-.*`)).objects;
  expect(wire).toEqual({ ...java, topic: `${name}-wire`, topicId: expect.stringMatching(/^[\w-]{22}$/) });
  expect(wire).toMatchObject({ partitionCount: 3, replicationFactor: 1, configs: { "retention.ms": "5000" } });

  expect(await run(`--delete --topic ${name}-.*`)).toEqual({
    stdout: "",
    stderr: `kafka-wire: Deleted topic ${name}-java.\nkafka-wire: Deleted topic ${name}-wire.\n`,
    exitCode: 0,
  });
  expect((await run(`--list --topic ${name}-.*`)).stdout).toBe("\n");
});

test("a change to orders.v1 leaves orders-v1 alone", async () => {
  const name = uniqueName("orders");
  for (const suffix of [".v1", "-v1"]) await admin.createTopic({ name: name + suffix });
  expect((await run(`--alter --topic ${name}.v1 --partitions 2`)).stderr).toContain(`${name}.v1 now has 2 partitions`);
  expect((await run(`--delete --topic ${name}.v1`)).stderr).toBe(`kafka-wire: Deleted topic ${name}.v1.\n`);
  expect((await run(`--delete --topic ${name}.v1`)).exitCode).toBe(1);
  expect((await json(`--describe --topic ${name}.*`)).objects).toMatchObject([
    { topic: `${name}-v1`, partitionCount: 1 },
  ]);
});

test("failures are worded as by Kafka's tool, with the nearest topic on standard error", async () => {
  const name = await admin.createTopic();
  expect((await sameAsJava(`--create --topic ${name}`)).stdout).toContain("already exists");
  const missing = await sameAsJava(`--delete --topic x${name}`);
  expect([missing.stderr, missing.exitCode]).toEqual([expect.stringContaining(`Did you mean "${name}"?`), 1]);
});

test("--json gives each topic's outcome, and nothing else", async () => {
  const name = uniqueName("a_b");
  const [small, large] = [`${name}-1`, await admin.createTopic({ name: `${name}-2`, partitions: 4 })];
  const create = `--create --topic ${small} --if-not-exists`;
  expect((await json(create)).objects).toEqual([{ topic: small, created: true, error: null }]);
  expect(await json(create)).toMatchObject({ objects: [{ created: false, error: null }], exitCode: 0 });
  expect(await json(`--alter --topic ${small},${large} --partitions 3`)).toMatchObject({
    objects: [
      { topic: small, altered: true, error: null },
      { topic: large, altered: false, error: { code: "INVALID_PARTITIONS" } },
    ],
    exitCode: 1,
  });
  expect((await json(`--list --topic ${small}`)).objects).toEqual([
    { topic: small, topicId: expect.any(String), isInternal: false },
  ]);
  expect((await json(`--delete --topic ${small}`)).objects).toEqual([{ topic: small, deleted: true, error: null }]);
  expect(await json(`--describe --topic ${small}`)).toMatchObject({ objects: [], exitCode: 1 });
});
