import { beforeAll, describe, expect, test, vi } from "vitest";
import { runTool } from "../../tools/kafka/index.ts";
import { commit, fillTopic, T0 } from "./groups-run.ts";
import { toolFile } from "./tool-file.ts";
import { runners } from "./topics-run.ts";
import { admin, cluster, useCluster } from "./use-cluster.ts";

const topics = runners("topics", () => cluster);
const offsets = runners("offsets", () => cluster);

async function fillCluster() {
  await commit(cluster.bootstrapServers, "billing", await fillTopic(admin, "orders"), [4]);
  const configs = { "retention.ms": "-1", "cleanup.policy": "compact", "segment.bytes": "9000000", "flush.ms": "9" };
  await admin.createTopic({ name: "orders.eu", partitions: 11, configs: { ...configs, "max.message.bytes": "900" } });
}

describe("topics on one broker", () => {
  useCluster({});
  beforeAll(fillCluster);

  test.each([
    "--list",
    "--list --exclude-internal",
    "--list --topic nothing",
    "--list --topic 'orders,__.*'",
    "--describe",
    "--describe --topics-with-overrides --exclude-internal",
    "--describe --topic orders\\.eu --partition-size-limit-per-response 4",
    "--describe --topic nothing",
    "--describe --topic nothing --if-exists",
    "--describe --topic-id AAAAAAAAAAAAAAAAAAAAAA --topic orders --if-exists",
    "--describe --topic-id BBBBBBBBBBBBBBBBBBBBBA",
    "--create --topic orders --if-not-exists",
    "--create --topic new --replication-factor 2",
    "--create --topic new --replica-assignment 7",
    "--alter --topic orders --partitions 3",
    "--alter --topic orders --partitions 2",
    "--alter --topic nothing --partitions 2 --if-exists",
    "--alter --topic orders --config retention.ms=1",
    "--delete --topic nothing --if-exists",
    "--list --describe",
  ])("%s", async (args) => {
    await topics.sameAsJava(args);
  });

  test("an empty --topic deletes nothing, and fails", async () => {
    expect(await topics.run(["--delete", "--topic", ""])).toMatchObject({ exitCode: 1 });
    expect((await topics.run("--list --exclude-internal")).stdout).toBe("orders\norders.eu\n");
  });

  test("a topic is found by its id", async () => {
    const [{ topicId }] = (await topics.json("--list --topic orders")).objects;
    expect((await topics.sameAsJava(`--describe --topic-id ${topicId}`)).stdout).toContain("Topic: orders\t");
  });

  test.each([
    ["--topic new --config retention.mss=1", "Unknown topic config name: retention.mss"],
    ["--topic new --config retention.ms=soon", "Not a number of type LONG"],
    ["--topic orders_eu", "collides with existing topic: orders.eu"],
    ["--topic a/b", "contains one or more characters other than"],
  ])("--create %s gives Kafka's reason", async (args, reason) => {
    const java = await runTool(cluster, "topics", ["--create", ...args.split(" ")]);
    const ours = await topics.run(`--create ${args}`);
    expect(ours.stdout).toContain(reason);
    expect([ours.stdout, ours.exitCode]).toEqual([expect.stringContaining(String(java.stdout).trim()), java.exitCode]);
  });
});

describe("offsets on one broker", () => {
  useCluster({});
  beforeAll(fillCluster);

  test.each([
    "",
    "--exclude-internal-topics --time earliest",
    "--topic orders --time max-timestamp",
    "--topic orders --time -4",
    "--topic orders --time latest-tiered",
    "--topic orders --time -6",
    "--topic orders --time 0",
    `--topic orders --time ${T0 + 1e9}`,
    "--topic orders,__.* --partitions 1,10,",
    "--topic-partitions orders:1,orders.eu:9-,:-1,__.*:1-2",
    "--topic-partitions orders:,orders:0,nothing",
    "--topic-partitions orders:2-2",
    "--topic-partitions orders:x",
    "--topic nothing",
  ])("offsets %s", async (args) => {
    await offsets.sameAsJava(args);
  });
});

describe("on three brokers", () => {
  useCluster({ brokers: 3 });

  test("replicas go where they are assigned", async () => {
    await topics.sameAsJava("--create --topic placed-TWIN --replica-assignment 1:2,2:1");
    await topics.sameAsJava("--alter --topic placed-TWIN --partitions 3 --replica-assignment 1:2,2:1,2:3");
    const { objects } = await topics.json("--describe --topic placed-.*");
    const replicas = objects.map(({ partitions }) => partitions.map((each) => each.replicas.join(":")).join());
    expect(replicas).toEqual(["1:2,2:1,2:3", "1:2,2:1,2:3"]);
    await topics.sameAsJava("--delete --topic placed-TWIN");
    expect((await topics.run("--list --topic placed-.*")).stdout).toBe("\n");
  });

  describe("with one down", () => {
    beforeAll(async () => {
      const configs = { "min.insync.replicas": "2" };
      await admin.createTopic({ name: "at-min", replicas: [[1, 2, 3]], configs });
      await admin.createTopic({ name: "under-min", replicas: [[1, 3]], configs });
      await admin.createTopic({ name: "split", replicas: [[1], [3]] });
      await admin.createTopic({ name: "moving", replicas: [[3]] });
      await cluster.brokers[2].stop();
      await vi.waitFor(async () => expect((await admin.describe("split"))[1].leaderId).toBe(-1), 30_000);
    });

    test.each([
      ["--under-replicated-partitions", "at-min-0 moving-0 split-1 under-min-0"],
      ["--unavailable-partitions", "moving-0 split-1"],
      ["--under-min-isr-partitions", "moving-0 split-1 under-min-0"],
      ["--at-min-isr-partitions", "at-min-0 split-0"],
      ["--at-min-isr-partitions --unavailable-partitions", "at-min-0 moving-0 split-0 split-1"],
    ])("%s", async (flags, expected) => {
      await topics.sameAsJava(`--describe ${flags}`);
      const { objects } = await topics.json(`--describe ${flags}`);
      const names = objects.flatMap(({ topic, partitions }) => partitions.map((each) => `${topic}-${each.partition}`));
      expect(names.join(" ")).toBe(expected);
    });

    test("the offsets of a partition with no leader are skipped", async () => {
      const plain = await offsets.run("--topic split");
      expect(plain).toEqual({ stdout: "split:0:0\n", stderr: expect.stringContaining("split-1"), exitCode: 1 });
      expect(await offsets.json("--topic split")).toMatchObject({
        objects: [{ offset: "0" }, { offset: null, error: { code: "LEADER_NOT_AVAILABLE" } }],
        exitCode: 1,
      });
    });

    test("a replica that is being added is shown, and not counted", async () => {
      // With no leader to copy from, the move never ends.
      const plan = JSON.stringify({ version: 1, partitions: [{ topic: "moving", partition: 0, replicas: [1] }] });
      const args = ["--execute", "--reassignment-json-file", toolFile(cluster, plan)];
      expect(await runTool(cluster, "reassign-partitions", args, plan)).toMatchObject({ exitCode: 0 });
      const { stdout } = await topics.sameAsJava("--describe");
      expect(stdout).toMatch(/moving\t.*ReplicationFactor: 1\t.*\n.*Adding Replicas: 1\tRemoving Replicas: 3\t/);
    });
  });
});

describe.each(["3.9.1", "2.8.2", "2.1.1"] as const)("on Kafka %s", (version) => {
  useCluster({ version });
  beforeAll(fillCluster);

  test("topics are created, described, grown and deleted", async () => {
    await topics.sameAsJava("--create --topic new-TWIN --partitions 1 --replication-factor 1 --config retention.ms=5");
    await topics.sameAsJava("--create --topic orders --partitions 1 --replication-factor 1");
    await topics.sameAsJava("--alter --topic new-TWIN --partitions 2");
    expect((await topics.sameAsJava("--describe")).stdout).toContain("Topic: new-wire\tPartition: 1\t");
    await topics.sameAsJava("--delete --topic new-TWIN");
    expect((await topics.run("--list --topic new-wire")).stdout).toBe("\n");
  });

  test("offsets are listed, and a place that the broker does not know is a failure", async () => {
    expect((await offsets.sameAsJava("--topic orders --time -2")).stdout).toContain("orders:0:2\n");
    const maxTimestamp = "--topic orders --time max-timestamp";
    if (version === "3.9.1") await offsets.sameAsJava(maxTimestamp);
    else
      expect(await offsets.run(maxTimestamp)).toEqual({
        stdout: "",
        stderr: expect.stringContaining("Skip"),
        exitCode: 1,
      });
  });
});
