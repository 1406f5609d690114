import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { runTool, startCluster } from "../../tools/kafka/index.ts";
import { toolFile } from "../cli/tool-file.ts";
import { Admin } from "../support/admin.ts";
import { numbered } from "../support/consumers.ts";
import { describedLines, outcomesOf, testAdmin, toolSays } from "./support.ts";

// Under ZooKeeper the controller is one of the brokers, so only there can a client see it move.
describe.each(["4.4.0", "2.8.2"])("three brokers of Kafka %s", (version) => {
  let cluster;
  const connect = () => testAdmin(cluster.bootstrapServers);
  /** An admin whose first requests go to this broker. */
  const connectTo = ({ host, port }) => testAdmin(`${host}:${port}`);

  beforeAll(async () => {
    cluster = await startCluster({ version, brokers: 3, properties: { "max.request.partition.size.limit": 2 } });
  });
  afterAll(() => cluster?.stop());

  test("a change is known to every broker once its call resolves", async () => {
    const admin = connect();
    const onEach = (look) => Promise.all(cluster.brokers.map((broker) => look(connectTo(broker))));
    for (const name of numbered(5, "known-")) {
      await admin.createTopics([{ name, partitions: 1, replicationFactor: 3 }]);
      await onEach((each) => each.describeTopics([name]));
      await admin.deleteTopics([name]);
      expect(await onEach((each) => each.listTopics())).toEqual([[], [], []]);
    }
  });

  test("descriptions that take several pages are whole, and agree with kafka-topics", async () => {
    const admin = connect();
    const assignments = [
      [1, 2],
      [2, 3],
      [3, 1],
      [1, 3],
      [2, 1],
    ];
    await admin.createTopics([
      { name: "paged-c", assignments },
      { name: "paged-a", assignments: assignments.slice(0, 2) },
    ]);
    const [c, b, a] = await outcomesOf(admin.describeTopics(["paged-c", "paged-b", "paged-a"]));
    expect([b, c.partitions.map(({ replicas }) => replicas)]).toEqual(["UNKNOWN_TOPIC_OR_PARTITION", assignments]);
    const java = describedLines(await toolSays(cluster, "topics", "--describe", "--topic", "paged-.*"));
    expect(
      [...a.partitions, ...c.partitions].map(
        (each) => `${each.topic} ${each.partition} ${each.leader} ${each.replicas}`,
      ),
    ).toEqual(
      java
        .filter((line) => line.Partition)
        .map((line) => `${line.Topic} ${line.Partition} ${line.Leader} ${line.Replicas}`)
        .sort(),
    );
  });

  test("each broker answers for its own configs", async () => {
    const admin = connect();
    const key = "log.cleaner.backoff.ms";
    await admin.incrementalAlterConfigs([
      { type: "broker", name: "", set: { [key]: 20_000 } },
      { type: "broker", name: "2", set: { [key]: 22_000 } },
    ]);
    const described = await admin.describeConfigs(["3", "2", "1"].map((name) => ({ type: "broker", name })));
    expect(
      described.map(({ configs }) => [configs["broker.rack"].value, configs[key].value, configs[key].source]),
    ).toEqual([
      ["rack-3", "20000", "dynamic-default-broker"],
      ["rack-2", "22000", "dynamic-broker"],
      ["rack-1", "20000", "dynamic-default-broker"],
    ]);
    expect(await toolSays(cluster, "configs", "--describe", "--broker", "2")).toContain(`${key}=22000`);
  });

  test("a reassignment is listed while it lasts", async () => {
    const admin = connect();
    const partition = { topic: "reassigned", partition: 0 };
    await admin.createTopics([{ name: partition.topic, assignments: [[1]] }]);
    // At this rate, the copy would take days.
    const throttled = { "leader.replication.throttled.replicas": "*" };
    await admin.incrementalAlterConfigs([
      { type: "topic", name: partition.topic, set: throttled },
      { type: "broker", name: "1", set: { "leader.replication.throttled.rate": 1 } },
    ]);
    const setup = new Admin(cluster.bootstrapServers);
    onTestFinished(() => setup.close());
    for (let at = 0; at < 8; at++) await setup.produce(partition.topic, 0, ["x".repeat(900_000)]);
    expect(await admin.listPartitionReassignments()).toEqual([]);

    const plan = JSON.stringify({ version: 1, partitions: [{ ...partition, replicas: [2] }] });
    const flags = ["--execute", "--reassignment-json-file", toolFile(cluster, plan)];
    const { stdout, stderr } = await runTool(cluster, "reassign-partitions", flags, plan);
    expect(`${stdout}${stderr}`).toContain("Successfully started");
    const moving = [{ ...partition, replicas: [2, 1], addingReplicas: [2], removingReplicas: [1] }];
    expect(await admin.listPartitionReassignments()).toEqual(moving);
    expect(await admin.listPartitionReassignments({ partitions: [partition] })).toEqual(moving);
    expect(await admin.listPartitionReassignments({ partitions: [{ ...partition, partition: 1 }] })).toEqual([]);
  });

  test("calls follow the controller, coordinators and leaders when a broker dies", async () => {
    const admin = connect();
    const topic = "moving";
    await admin.createTopics([
      {
        name: topic,
        assignments: [
          [1, 2, 3],
          [2, 3, 1],
          [3, 1, 2],
        ],
      },
    ]);
    const partitions = [0, 1, 2].map((partition) => ({ topic, partition }));
    const groupIds = numbered(6, "group-");
    // Twice, since followers learn that a write is committed only with the next, and a new coordinator shows no more than that.
    for (const groupId of [...groupIds, ...groupIds]) {
      await admin.alterConsumerGroupOffsets(groupId, [{ ...partitions[0], offset: 5 }]);
    }
    const coordinators = async () =>
      (await admin.describeConsumerGroups(groupIds)).map(({ coordinator }) => coordinator.id);
    const before = await coordinators();
    expect(new Set(before)).toEqual(new Set([1, 2, 3]));

    const { controller } = await admin.describeCluster();
    await cluster.brokers[controller - 1].kill();
    const [groups, moved, ends] = await Promise.all([
      admin.listConsumerGroups(),
      coordinators(),
      admin.listOffsets(partitions.map((each) => ({ ...each, timestamp: "latest" }))),
      admin.deleteRecords(partitions.map((each) => ({ ...each, beforeOffset: "latest" }))),
      admin.createTopics([{ name: "after", partitions: 2, replicationFactor: 2 }]),
      ...groupIds.map((groupId) => admin.alterConsumerGroupOffsets(groupId, [{ ...partitions[1], offset: 6 }])),
    ]);
    // Until another broker has taken them over, nobody lists the dead one's groups.
    const idsOf = (listed) => listed.map(({ groupId }) => groupId);
    expect(idsOf(groups)).toEqual(expect.arrayContaining(groupIds.filter((_, at) => before[at] !== controller)));
    expect(idsOf(await admin.listConsumerGroups())).toEqual(groupIds);
    expect(moved).not.toContain(controller);
    expect(ends.map(({ offset }) => offset)).toEqual([0n, 0n, 0n]);
    for (const groupId of groupIds)
      expect((await admin.listConsumerGroupOffsets(groupId)).map(({ offset }) => offset)).toEqual([5n, 6n]);
    expect(await admin.deleteConsumerGroups(groupIds)).toHaveLength(6);

    const { brokers } = await admin.describeCluster();
    expect(brokers.map(({ id }) => id)).toEqual([1, 2, 3].filter((id) => id !== controller));
  });
});
