import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { LATEST } from "../../src/cluster/list-offsets.ts";
import { lookUpOffsets } from "../../src/cluster/lookups.ts";
import { OFFSETS_TOPIC } from "../../src/cluster/offsets-topic.ts";
import { AdminClient, KafkaConsumer } from "../../src/index.ts";
import { runTool } from "../../tools/kafka/index.ts";
import { silentLogger } from "../support/admin.ts";
import { commit, fillTopic, groups, groupsJson, sameAsJava } from "./groups-run.ts";
import { tempFile } from "./tool-file.ts";
import { admin, cluster, useCluster } from "./use-cluster.ts";

const LONG_TOPIC = "a-topic-whose-name-is-longer-than-any-column";
const ODD_GROUP = 'a group, "quoted"; and long';

const committed = async (group: string) =>
  (await groupsJson(cluster, ["--describe", "--group", group])).objects.map(({ currentOffset }) => currentOffset);

describe("beside Kafka's tool", () => {
  useCluster({
    properties: {
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "allow.everyone.if.no.acl.found": true,
    },
  });
  const members: KafkaConsumer[] = [];
  afterAll(() => Promise.all(members.map((member) => member.close())));

  /** Members that stay, and commit nothing. It resolves once the group has settled. */
  async function join(group: string, topics: string[], configs: object[]) {
    for (const config of configs) {
      const member = new KafkaConsumer({
        "bootstrap.servers": cluster.bootstrapServers,
        "group.id": group,
        "enable.auto.commit": false,
        ...(config["group.protocol"] ? {} : { "heartbeat.interval.ms": 200 }),
        logger: silentLogger,
        ...config,
      });
      members.push(member);
      member.subscribe(topics);
      void member.run(() => {});
      await vi.waitFor(() => expect(member.groupMetadata().generationId).toBeGreaterThan(0), 60_000);
    }
    const client = new AdminClient({ "bootstrap.servers": cluster.bootstrapServers });
    await vi.waitFor(async () => {
      const [{ state, members }] = await client.describeConsumerGroups([group]);
      const owned = members.flatMap(({ assignment }) => assignment);
      expect([state, members.length, owned.length]).toEqual(["Stable", configs.length, topics.length * 3]);
    }, 60_000);
    await client.close();
  }

  beforeAll(async () => {
    const servers = cluster.bootstrapServers;
    await fillTopic(admin, "orders");
    await fillTopic(admin, LONG_TOPIC);
    await admin.createTopic({ name: "wide", partitions: 12 });
    for (const group of ["idle", "classic", "modern", ODD_GROUP]) await commit(servers, group, "orders", [4, 5]);
    await commit(servers, "idle", LONG_TOPIC, [3]);
    await commit(servers, "idle", "wide", Array(12).fill(0));
    await commit(servers, "classic", "wide", [0]);
    const modern = { "group.protocol": "consumer" };
    await join("classic", ["orders", LONG_TOPIC], [{ "group.instance.id": "static-1" }, {}]);
    await join("modern", ["orders"], [modern, { ...modern, "client.id": "a-client-id-that-is-rather-long" }]);
    await join("migrating", ["orders"], [{}, modern]);
    await join("left", ["orders"], [modern]);
    await members.pop().close();
  });

  test.each([
    "--list",
    "--list --state",
    "--list --state stable,EMPTY --type",
    "--list --type consumer",
    "--list --type Classic --state=empty",
    "--list --state dead",
    "--describe --all-groups",
    "--describe --all-groups --offsets --verbose",
    "--describe --all-groups --members",
    "--describe --all-groups --members --verbose",
    "--describe --all-groups --state",
    "--describe --state --verbose --all-groups",
    "--describe --group modern --group idle --timeout 20000",
    "--describe --group idel",
    "--reset-offsets --group idle --topic orders --to-earliest",
    "--reset-offsets --group idle --all-topics --to-latest --dry-run",
    "--reset-offsets --group idle --topic orders --to-current --dry-run",
    `--reset-offsets --group idle --topic orders:0,2 --topic ${LONG_TOPIC}:1 --to-offset 3 --dry-run`,
    "--reset-offsets --group idle --topic orders --to-offset 1 --dry-run",
    "--reset-offsets --group idle --topic orders:0,1 --shift-by -3 --dry-run",
    "--reset-offsets --group idle --all-topics --shift-by 2 --dry-run",
    "--reset-offsets --group idle --topic orders --shift-by 1 --dry-run",
    "--reset-offsets --group idle --topic orders --to-datetime 2024-01-31T09:33:00.000 --dry-run",
    "--reset-offsets --group idle --topic orders --to-datetime 2024-01-31T10:36:00.001+01:00 --dry-run",
    "--reset-offsets --group idle --topic orders:0,1 --by-duration P9000D --dry-run",
    "--reset-offsets --group idle --topic orders --by-duration PT1H --dry-run",
    "--reset-offsets --group idle --all-topics --to-current --dry-run --export",
    "--reset-offsets --group idle --group left --all-topics --to-earliest --dry-run",
    "--reset-offsets --group idle --group left --topic orders --to-latest --dry-run --export",
    "--reset-offsets --group classic --topic orders --to-earliest --execute",
    "--reset-offsets --group modern --topic orders --to-earliest --execute --export",
    "--reset-offsets --group left --all-topics --to-earliest --dry-run",
    "--reset-offsets --group unborn --topic orders --to-earliest --dry-run",
    "--reset-offsets --group idle --topic ordres --to-earliest --dry-run",
    "--reset-offsets --group idle --topic ordres:0 --to-earliest --dry-run",
    "--reset-offsets --group idle --topic orders:0,7 --to-earliest --dry-run",
    "--delete --group classic",
    "--delete --group modern --group idel",
    "--delete-offsets --group classic --topic orders:0,1",
    "--delete-offsets --group modern --topic orders",
    "--delete-offsets --group idel --topic orders",
    "--delete-offsets --group idle --topic ordres",
    "--delete-offsets --group idle --topic orders:7",
    "--list --describe",
    "--describe",
    "--list --state stabel",
    "--reset-offsets --group idle --to-earliest --dry-run",
    "--reset-offsets --group idle --topic orders:x --to-earliest --dry-run",
  ])("%s", async (args) => {
    await sameAsJava(cluster, args);
  });

  test.each([
    ["--reset-offsets --topic orders --to-earliest --execute", "", ["2", "0", "0"]],
    ["--reset-offsets --all-topics --shift-by -1 --execute --export", "", ["3", "4"]],
    ["--reset-offsets --from-file FILE --execute", "orders,0,7\norders,1,99\n", ["7", "5"]],
    ["--reset-offsets --from-file FILE --execute --group left", "x-TWIN,orders,1,1\nother,orders,0,2\n", ["4", "1"]],
    ["--delete-offsets --topic orders:0", "", ["5"]],
    ["--delete-offsets --topic orders --topic wide --topic ordres", "", []],
    ["--delete", "", []],
    ["--delete --group modern", "", []],
  ])("%s, made by each", async (args, file, offsets) => {
    for (const twin of ["java", "wire"]) await commit(cluster.bootstrapServers, `x-${twin}`, "orders", [4, 5]);
    await sameAsJava(cluster, `${args} --group x-TWIN`, file);
    expect([await committed("x-java"), await committed("x-wire")]).toEqual([offsets, offsets]);
    await groups(cluster, "--delete --group x-java --group x-wire");
  });

  test("a reset makes a group that did not exist", async () => {
    await sameAsJava(cluster, "--reset-offsets --group new-TWIN --topic orders --to-latest --execute");
    expect([await committed("new-java"), await committed("new-wire")]).toEqual(Array(2).fill(["10", "5", "0"]));
  });

  test("we read what Kafka's tool exported, notices and all", async () => {
    const args = "--reset-offsets --all-groups --topic orders --to-datetime 2024-01-31T09:33:00.000 --dry-run --export";
    const exported = String((await runTool(cluster, "consumer-groups", args.split(" "))).stdout);
    expect(exported).toMatch(/^Warn: .*^"a group/ms);
    await groups(cluster, ["--reset-offsets", "--group", ODD_GROUP, "--from-file", tempFile(exported), "--execute"]);
    expect(await committed(ODD_GROUP)).toEqual(["3", "3", "0"]);
  });

  test("a group that ACLs forbid", async () => {
    await runTool(cluster, "acls", "--add --allow-principal User:other --group secret".split(" "));
    await vi.waitFor(async () => {
      expect((await groupsJson(cluster, "--describe --group secret")).stderr).toContain("GROUP_AUTHORIZATION_FAILED");
    }, 30_000);
    await sameAsJava(cluster, "--describe --group secret");
    await sameAsJava(cluster, "--delete --group secret");
    await sameAsJava(cluster, "--delete-offsets --group secret --topic orders:0");
  });

  test("a group that ACLs allow only to be described", async () => {
    await commit(cluster.bootstrapServers, "watched", "orders", [4, 5]);
    const rule = "--add --allow-principal User:ANONYMOUS --operation Describe --group watched";
    await runTool(cluster, "acls", rule.split(" "));
    await vi.waitFor(
      () => expect(commit(cluster.bootstrapServers, "watched", "orders", [4])).rejects.toThrow(),
      30_000,
    );
    await sameAsJava(cluster, "--describe --group watched");
    await sameAsJava(cluster, "--delete --group watched");
    await sameAsJava(cluster, "--delete-offsets --group watched --topic orders:0");
    expect(await committed("watched")).toEqual(["4", "5"]);
  });
});

describe("on three brokers", () => {
  useCluster({ brokers: 3, properties: { "offsets.topic.num.partitions": 50 } });

  test("a group's partition of __consumer_offsets is led by its coordinator, and takes its commits", async () => {
    const topic = await admin.createTopic();
    // The hash of the last is the one whose absolute value overflows.
    const ids = [
      "billing",
      "g",
      "grüße",
      "日本語のグループ",
      "🎉 party",
      "a-long-name-with-a-negative-hash",
      "polygenelubricants",
    ];
    const ends = async () => {
      const queries = Array.from({ length: 50 }, (_, partition) => ({
        topic: OFFSETS_TOPIC,
        partition,
        timestamp: LATEST,
      }));
      return (await lookUpOffsets(admin.cluster, queries, false, {})).map(({ offset }) => offset);
    };
    const coordinators = new Set();
    await admin.coordinatorOf("any");
    for (const id of ids) {
      const before = await ends();
      await commit(cluster.bootstrapServers, id, topic, [0]);
      const grown = (await ends()).flatMap((end, partition) => (end > before[partition] ? partition : []));
      const [{ offsetsPartition, coordinator }] = (await groupsJson(cluster, ["--describe", "--state", "--group", id]))
        .objects;
      const { leaderId } = (await admin.describe(OFFSETS_TOPIC))[offsetsPartition];
      expect([[offsetsPartition], coordinator.id, coordinator.id], id).toEqual([
        grown,
        leaderId,
        await admin.coordinatorOf(id),
      ]);
      coordinators.add(coordinator.id);
    }
    expect(coordinators.size).toBeGreaterThan(1);
    await sameAsJava(cluster, "--describe --all-groups --state");
  });

  test("a partition with no leader has no lag, holds up no other, and stops a reset", async () => {
    await admin.createTopic({ name: "split", replicas: [[1], [3]] });
    await commit(cluster.bootstrapServers, "split", "split", [0, 0]);
    await cluster.brokers[2].stop();
    await vi.waitFor(async () => expect((await admin.describe("split"))[1].leaderId).toBe(-1), 30_000);
    expect((await sameAsJava(cluster, "--describe --group split")).stdout).toMatch(/split +1 +0 +- +- /);
    const reset = await sameAsJava(cluster, "--reset-offsets --group split --all-topics --to-latest --execute");
    expect(reset.stderr).toContain("have no leader");
  });
});

describe.each(["3.9.1", "2.1.1"] as const)("on Kafka %s", (version) => {
  useCluster({ version });

  test("groups are listed, described, reset and deleted", async () => {
    await commit(cluster.bootstrapServers, "old", await fillTopic(admin, "orders"), [4, 5]);
    expect((await groups(cluster, "--list")).stdout).toBe("old\n");
    expect((await groupsJson(cluster, "--describe --group old")).objects.map(({ lag }) => lag)).toEqual(["6", "0"]);
    await groups(cluster, "--reset-offsets --group old --all-topics --to-datetime 2024-01-31T09:33Z --execute");
    expect(await committed("old")).toEqual(["3", "3"]);
    expect((await groupsJson(cluster, "--delete --all-groups")).objects).toEqual([
      { group: "old", deleted: true, error: null },
    ]);
    expect((await groups(cluster, "--describe --group old")).stderr).toContain("Group old not found.");
  });
});
