import { createHash } from "node:crypto";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker } from "../support/consumers.ts";
import { matches, startExample } from "./process.ts";

const { cluster, admin, consumer } = sharedBroker();

async function newTopicAndGroup(partitions: number) {
  const topic = await admin.createTopic({ partitions });
  const group = uniqueName("group");
  return {
    write: (partition, values) => admin.produce(topic, partition, values),
    start: (file, ...args) => startExample(file, [cluster.bootstrapServers, topic, group, ...args]),
    async committed() {
      const all = Array.from({ length: partitions }, (_, partition) => ({ topic, partition }));
      return (await consumer({ "group.id": group }).committed(all)).map(({ offset }) => offset);
    },
  };
}

test("worker-threads.mjs shares the partitions among its threads, and each commits when stopped", async () => {
  const { write, start, committed } = await newTopicAndGroup(2);
  const example = start("worker-threads.mjs", "2");
  const owners = (stdout) => new Map(matches(stdout, /thread (\d) has partitions (\d)\n/g).map(([a, b]) => [b, a]));
  await example.until((stdout) => owners(stdout).size === 2);
  for (const partition of [0, 1]) await write(partition, numbered(3, `p${partition}-`));

  const digests = (stdout) => matches(stdout, /thread (\d): partition (\d), offset (\d), SHA-256 (\w+)\n/g);
  await example.until((stdout) => digests(stdout).length === 6);
  const { stdout, stderr, exitCode } = await example.stop("SIGTERM");

  expect({ stderr, exitCode }).toEqual({ stderr: "", exitCode: 0 });
  expect(new Set(digests(stdout).map(([thread]) => thread)).size).toBe(2);
  for (const [, partition, offset, digest] of digests(stdout))
    expect(digest).toBe(createHash("sha256").update(`p${partition}-${offset}`).digest("hex"));
  expect(await committed()).toEqual([3n, 3n]);
});

test("graceful-stop.mjs finishes the record in hand on SIGTERM, and commits just what it finished", async () => {
  const { write, start, committed } = await newTopicAndGroup(1);
  await write(0, numbered(200));
  const example = start("graceful-stop.mjs");
  await example.until((stdout) => stdout.includes("packing 1"));
  const { stdout, stderr, exitCode } = await example.stop("SIGTERM");

  expect({ stderr, exitCode }).toEqual({ stderr: "", exitCode: 0 });
  const begun = matches(stdout, /packing (\d+)/g).length;
  expect(begun).toBeLessThan(200);
  const expected = numbered(begun).map((value) => `packing ${value}\nshipped ${value}\n`);
  expect(stdout).toBe(`${expected.join("")}stopped\n`);
  expect(await committed()).toEqual([BigInt(begun)]);
});

describe("pipeline.mjs", () => {
  async function temporaryDirectory() {
    const directory = await mkdtemp(join(tmpdir(), "kafka-wire-example-"));
    onTestFinished(() => rm(directory, { recursive: true }));
    return directory;
  }

  test("copies every record to the file, and commits them", async () => {
    const { write, start, committed } = await newTopicAndGroup(1);
    await write(0, numbered(3000));
    const file = join(await temporaryDirectory(), "orders.jsonl");
    const example = start("pipeline.mjs", file);
    const stored = (stdout) => matches(stdout, /stored (\d+)\n/g).reduce((sum, [count]) => sum + Number(count), 0);
    await example.until((stdout) => stored(stdout) === 3000);

    expect(await example.stop("SIGINT")).toMatchObject({ stderr: "", exitCode: 0 });
    expect(await readFile(file, "utf8")).toBe(`${numbered(3000).join("\n")}\n`);
    expect(await committed()).toEqual([3000n]);
  });

  test("commits nothing of what it read ahead when the file cannot be written", async () => {
    const { write, start, committed } = await newTopicAndGroup(1);
    await write(0, numbered(100));
    const file = join(await temporaryDirectory(), "missing", "orders.jsonl");

    const result = await start("pipeline.mjs", file).exited;
    expect(result).toMatchObject({ stderr: expect.stringContaining("ENOENT"), exitCode: 1 });
    expect(await committed()).toEqual([0n]);
  });
});

test("transport.mjs reaches a broker by a name that only its transport knows", async () => {
  const topic = await admin.createTopic();
  const { stdout, exitCode } = await startExample("transport.mjs", [`kafka.invalid:9092=${cluster.bootstrapServers}`])
    .exited;
  expect([stdout.split("\n"), exitCode]).toEqual([expect.arrayContaining([topic]), 0]);
});
