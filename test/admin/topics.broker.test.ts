import { expect, test } from "vitest";
import { CLUSTER_ID } from "../../tools/kafka/properties.ts";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker } from "../support/consumers.ts";
import { describedLines, failureOf, outcomesOf, testAdmin, toolSays } from "./support.ts";

const { cluster, admin: setup } = sharedBroker();
const connect = () => testAdmin(cluster.bootstrapServers);

test("topics are created, grown, described and deleted as kafka-topics sees them", async () => {
  const admin = connect();
  const prefix = uniqueName("admin");
  const [counted, placed, plain, gone] = ["counted", "placed", "plain", "gone"].map((each) => `${prefix}-${each}`);
  const created = await admin.createTopics([
    { name: plain },
    { name: counted, partitions: 2, replicationFactor: 1, configs: { "retention.ms": 2n ** 60n, preallocate: false } },
    { name: placed, assignments: [[1], [1]] },
    { name: gone },
  ]);
  expect(created).toEqual([{ name: plain }, { name: counted }, { name: placed }, { name: gone }]);
  await admin.createPartitions([
    { name: counted, partitions: 4 },
    { name: placed, partitions: 3, assignments: [[1]] },
  ]);
  expect(await admin.deleteTopics([gone])).toEqual([{ name: gone }]);

  const lines = describedLines(await toolSays(cluster, "topics", "--describe", "--topic", `${prefix}-.*`));
  const java = lines.filter((line) => line.TopicId).sort((a, b) => a.Topic.localeCompare(b.Topic));
  expect(java.map((line) => [line.Topic, line.PartitionCount])).toEqual([
    [counted, "4"],
    [placed, "3"],
    [plain, "1"],
  ]);
  expect(java[0].Configs.split(",")).toEqual(
    expect.arrayContaining([`retention.ms=${2n ** 60n}`, "preallocate=false"]),
  );

  const listings = java.map((line) => ({ name: line.Topic, topicId: line.TopicId, isInternal: false }));
  expect((await admin.listTopics()).filter(({ name }) => name.startsWith(prefix))).toEqual(listings);
  const partition = {
    leader: 1,
    replicas: [1],
    inSyncReplicas: [1],
    offlineReplicas: [],
    eligibleLeaderReplicas: [],
    lastKnownEligibleLeaderReplicas: [],
  };
  expect(await admin.describeTopics([plain, placed, plain])).toEqual([
    { ...listings[2], partitions: [{ topic: plain, partition: 0, ...partition }] },
    { ...listings[1], partitions: [0, 1, 2].map((number) => ({ topic: placed, partition: number, ...partition })) },
    { ...listings[2], partitions: [{ topic: plain, partition: 0, ...partition }] },
  ]);
});

test("each topic of a call has its own outcome, and the good ones go ahead", async () => {
  const admin = connect();
  const [taken, name, missing] = [
    await setup.createTopic({ partitions: 2 }),
    uniqueName("good"),
    uniqueName("missing"),
  ];
  const creating = admin.createTopics([
    { name: taken },
    { name },
    { name: "not valid" },
    { name: uniqueName("wide"), replicationFactor: 2 },
    { name: uniqueName("odd"), configs: { "retention.mss": 1 } },
    { name: uniqueName("elsewhere"), assignments: [[9]] },
  ]);
  expect(await outcomesOf(creating)).toEqual([
    "TOPIC_ALREADY_EXISTS",
    { name },
    "INVALID_TOPIC_EXCEPTION",
    "INVALID_REPLICATION_FACTOR",
    "INVALID_CONFIG",
    "INVALID_REPLICA_ASSIGNMENT",
  ]);
  const error = await failureOf(creating);
  expect(error).toMatchObject({ code: "TOPIC_ALREADY_EXISTS", topic: taken, retriable: false });
  expect(error.message).toContain("5 of 6 failed.");
  expect(error.results[4].reason.message).toContain("retention.mss");

  const growing = admin.createPartitions([taken, name, missing].map((each) => ({ name: each, partitions: 2 })));
  expect(await outcomesOf(growing)).toEqual(["INVALID_PARTITIONS", { name }, "UNKNOWN_TOPIC_OR_PARTITION"]);
  expect(await outcomesOf(admin.describeTopics([missing, name, "not valid"]))).toMatchObject([
    "UNKNOWN_TOPIC_OR_PARTITION",
    { name, partitions: { length: 2 } },
    "INVALID_TOPIC_EXCEPTION",
  ]);
  // The broker creates topics on demand, so this also shows that no call above has asked it to.
  expect(await outcomesOf(admin.deleteTopics([missing, name]))).toEqual(["UNKNOWN_TOPIC_OR_PARTITION", { name }]);
});

test("validateOnly finds faults and changes nothing", async () => {
  const admin = connect();
  const [taken, name] = [await setup.createTopic(), uniqueName("dry")];
  const dry = { validateOnly: true };
  expect(await outcomesOf(admin.createTopics([{ name }, { name: taken }], dry))).toEqual([
    { name },
    "TOPIC_ALREADY_EXISTS",
  ]);
  await admin.createPartitions([{ name: taken, partitions: 5 }], dry);
  // Changes are applied in order, so once this one shows, those above would.
  await admin.createTopics([{ name: uniqueName("later") }]);
  expect(await outcomesOf(admin.describeTopics([name, taken]))).toMatchObject([
    "UNKNOWN_TOPIC_OR_PARTITION",
    { partitions: { length: 1 } },
  ]);
});

test("Kafka's own topics are listed only on request", async () => {
  const admin = connect();
  await setup.coordinatorOf("any");
  const offsets = expect.objectContaining({ name: "__consumer_offsets", isInternal: true });
  expect(await admin.listTopics()).not.toContainEqual(offsets);
  expect(await admin.listTopics({ listInternal: true })).toContainEqual(offsets);
});

test("records are deleted, and offsets listed, as kafka-get-offsets sees them", async () => {
  const admin = connect();
  const topic = await setup.createTopic({ partitions: 3 });
  await setup.produce(
    topic,
    0,
    [1000, 2000, 9000, 4000].map((timestamp) => ({ value: "v", timestamp })),
  );
  await setup.produce(topic, 1, numbered(3));
  const deleting = admin.deleteRecords([
    { topic, partition: 0, beforeOffset: 1 },
    { topic, partition: 1, beforeOffset: "latest" },
    { topic, partition: 2, beforeOffset: 5n },
    { topic, partition: 3, beforeOffset: 0 },
    { topic: uniqueName("missing"), partition: 0, beforeOffset: 0 },
  ]);
  expect(await outcomesOf(deleting)).toEqual([
    { topic, partition: 0, lowWatermark: 1n },
    { topic, partition: 1, lowWatermark: 3n },
    "OFFSET_OUT_OF_RANGE",
    "UNKNOWN_TOPIC_OR_PARTITION",
    "UNKNOWN_TOPIC_OR_PARTITION",
  ]);
  expect(await toolSays(cluster, "get-offsets", "--topic", topic, "--time", "earliest")).toBe(
    `${topic}:0:1\n${topic}:1:3\n${topic}:2:0\n`,
  );

  const expected = [
    ["earliest", 1n, null],
    ["latest", 4n, null],
    ["max-timestamp", 2n, 9000],
    ["earliest-local", 1n, null],
    ["latest-tiered", null, null],
    ["earliest-pending-upload", null, null],
    [1500, 1n, 2000],
    [9001n, null, null],
  ];
  const listed = await admin.listOffsets(expected.map(([timestamp]) => ({ topic, partition: 0, timestamp })));
  expect(listed.map(({ offset, timestamp }, at) => [expected[at][0], offset, timestamp])).toEqual(expected);
  expect(
    await outcomesOf(admin.listOffsets([3, 1].map((partition) => ({ topic, partition, timestamp: "latest" })))),
  ).toEqual(["UNKNOWN_TOPIC_OR_PARTITION", { topic, partition: 1, offset: 3n, timestamp: null, leaderEpoch: 0 }]);
});

test("with read_committed, the log ends where an open transaction begins", async () => {
  const admin = connect();
  const topic = await setup.createTopic();
  await setup.produce(topic, 0, ["plain"]);
  const transaction = await setup.beginTransaction(topic, 0);
  await transaction.produce(["open"]);
  const end = async (options) =>
    (await admin.listOffsets([{ topic, partition: 0, timestamp: "latest" }], options))[0].offset;
  expect([await end({}), await end({ isolationLevel: "read_committed" })]).toEqual([2n, 1n]);
  await transaction.end("commit");
  expect(await end({ isolationLevel: "read_committed" })).toBe(3n);
});

test("the cluster is described", async () => {
  expect(await connect().describeCluster()).toEqual({
    clusterId: CLUSTER_ID,
    controller: 1,
    brokers: [{ ...cluster.brokers[0], rack: null }],
  });
});

test("without an authorizer, each call on ACLs says so", async () => {
  const admin = connect();
  const acl = { resourceType: "topic", resourceName: "t", principal: "User:reader", operation: "read" };
  for (const call of [() => admin.createAcls([acl]), () => admin.describeAcls(), () => admin.deleteAcls([acl])]) {
    expect(await failureOf(call())).toMatchObject({
      code: "SECURITY_DISABLED",
      message: expect.stringMatching(/authorizer/i),
    });
  }
});
