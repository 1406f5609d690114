import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startCluster } from "../../tools/kafka/index.ts";
import { Admin, uniqueName } from "../support/admin.ts";
import { numbered, pollUntil, testConsumer } from "../support/consumers.ts";
import { describedLines, failureOf, outcomesOf, testAdmin, toolSays } from "./support.ts";

const AUTHORIZERS = {
  "3.9.1": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
  "2.8.2": "kafka.security.authorizer.AclAuthorizer",
  "2.1.1": "kafka.security.auth.SimpleAclAuthorizer",
};

describe.each(Object.keys(AUTHORIZERS))("Kafka %s", (version) => {
  let cluster;
  let setup;
  const connect = () => testAdmin(cluster.bootstrapServers, { "default.api.timeout.ms": 15_000 });

  beforeAll(async () => {
    const properties = { "authorizer.class.name": AUTHORIZERS[version], "allow.everyone.if.no.acl.found": true };
    cluster = await startCluster({ version, properties });
    setup = new Admin(cluster.bootstrapServers);
  });

  afterAll(async () => {
    setup?.close();
    await cluster?.stop();
  });

  /** Whether the broker has what came with `release`. If not, the call has to say so, and name `what` is missing. */
  async function since(release: string, what: string, call: Promise<unknown>) {
    if (version >= release) return call.then(() => true);
    expect(await failureOf(call)).toMatchObject({
      code: "UNSUPPORTED_VERSION",
      retriable: false,
      message: expect.stringContaining(what),
    });
    return false;
  }

  test("operations", async () => {
    const admin = connect();
    const topic = await setup.createTopic();
    const partition = { topic, partition: 0 };
    const transaction = await setup.beginTransaction(topic, 0);
    await transaction.produce(["open"]);

    const [{ logDirs }] = await admin.describeLogDirs([1], { partitions: [partition] });
    expect(logDirs).toMatchObject([
      { error: null, totalBytes: version < "3.3" ? null : expect.any(BigInt), replicas: [partition] },
    ]);
    const replica = { ...partition, brokerId: 1 };
    expect(await admin.alterReplicaLogDirs([{ ...replica, logDir: logDirs[0].path }])).toEqual([replica]);
    await since(
      "2.4",
      "AlterPartitionReassignments",
      admin.alterPartitionReassignments([{ ...partition, replicas: [1] }]),
    );
    await since(
      "4.1",
      "AlterPartitionReassignments",
      admin.alterPartitionReassignments([{ ...partition, replicas: [1] }], { allowReplicationFactorChange: false }),
    );
    const election = admin.electLeaders("preferred", [partition]);
    if (await since("2.2", "ElectLeaders", election)) {
      expect(await election).toEqual([{ ...partition, elected: false }]);
      expect(await admin.electLeaders("unclean", "all")).toEqual([]);
    }

    await since("3.0", "ListTransactions", admin.listTransactions());
    await since("4.1", "ListTransactions", admin.listTransactions({ transactionalIdPattern: "a.*" }));
    const producers = admin.describeProducers([partition]);
    if (await since("2.8", "DescribeProducers", producers)) {
      await admin.abortTransaction({ ...partition, ...(await producers)[0].activeProducers[0] });
      expect(await admin.describeProducers([partition])).toMatchObject([
        { activeProducers: [{ currentTransactionStartOffset: null }] },
      ]);
    }
    expect(await admin.fenceProducers(["first", "second"])).toMatchObject([{ producerEpoch: 0 }, { producerEpoch: 0 }]);

    const entity = { user: "CN=a b", clientId: null };
    if (
      await since("2.6", "AlterClientQuotas", admin.alterClientQuotas([{ entity, set: { consumer_byte_rate: 1024 } }]))
    )
      expect(await admin.describeClientQuotas()).toEqual([{ entity, quotas: { consumer_byte_rate: 1024 } }]);
    const credential = { user: "alice", mechanism: "SCRAM-SHA-512", password: "made-up" };
    if (await since("2.7", "AlterUserScramCredentials", admin.alterUserScramCredentials([credential])))
      expect(await admin.describeUserScramCredentials()).toMatchObject([
        { user: "alice", credentials: [{ iterations: 4096 }] },
      ]);

    await admin.alterConsumerGroupOffsets(topic, [{ ...partition, offset: 0 }]);
    expect(await admin.listGroups({ types: ["classic"] })).toContainEqual(
      expect.objectContaining({ groupId: topic, isSimpleConsumerGroup: true }),
    );
    expect(await outcomesOf(admin.describeClassicGroups([topic, "missing"]))).toMatchObject([
      { state: "Empty" },
      "GROUP_ID_NOT_FOUND",
    ]);
    await since("4.2", "ShareGroupDescribe", admin.deleteShareGroups([topic]));
    await admin.deleteConsumerGroups([topic]);
    await since("3.7", "ListConfigResources", admin.listClientMetricsResources());
    await since("4.1", "ListConfigResources", admin.listConfigResources());
    await since("3.0", "DescribeQuorum", admin.describeMetadataQuorum());
    expect("metadata.version" in (await admin.describeFeatures()).finalizedFeatures).toBe(version >= "3.3");
    await admin.deleteTopics([topic]);
  });

  test("topics", async () => {
    const admin = connect();
    const [name, missing] = [uniqueName("topic"), uniqueName("missing")];
    const topic = { name, partitions: 2, replicationFactor: 1 };
    await admin.createTopics([topic], { validateOnly: true });
    await admin.createTopics([topic]);
    expect(await outcomesOf(admin.createTopics([topic]))).toEqual(["TOPIC_ALREADY_EXISTS"]);
    await admin.createPartitions([{ name, partitions: 3 }]);

    const [described, unknown] = await outcomesOf(admin.describeTopics([name, missing]));
    expect(unknown).toBe("UNKNOWN_TOPIC_OR_PARTITION");
    expect(described.partitions.map(({ partition, replicas }) => [partition, replicas])).toEqual(
      [0, 1, 2].map((each) => [each, [1]]),
    );
    const [java] = describedLines(await toolSays(cluster, "topics", "--describe", "--topic", name));
    expect([java.PartitionCount, java.TopicId ?? null]).toEqual(["3", described.topicId]);
    expect(await admin.listTopics()).toContainEqual({ name, topicId: described.topicId, isInternal: false });
    expect(await admin.describeCluster()).toMatchObject({ controller: 1, brokers: cluster.info.brokers });

    expect(await outcomesOf(admin.deleteTopics([name, missing]))).toEqual([{ name }, "UNKNOWN_TOPIC_OR_PARTITION"]);
    expect((await admin.listTopics()).map((each) => each.name)).not.toContain(name);
    await admin.createTopics([topic]);

    await since("2.4", "replication factor", admin.createTopics([{ name: uniqueName("defaults") }]));
    await since("2.4", "ListPartitionReassignments", admin.listPartitionReassignments());
  });

  test("records", async () => {
    const admin = connect();
    const partition = { topic: await setup.createTopic(), partition: 0 };
    await setup.produce(
      partition.topic,
      0,
      numbered(4).map((value, at) => ({ value, timestamp: 1000 * (at + 1) })),
    );
    expect(await admin.deleteRecords([{ ...partition, beforeOffset: 1 }])).toEqual([
      { ...partition, lowWatermark: 1n },
    ]);
    const list = (...timestamps) => admin.listOffsets(timestamps.map((timestamp) => ({ ...partition, timestamp })));
    expect((await list("earliest", "latest", 2500)).map(({ offset }) => offset)).toEqual([1n, 4n, 2n]);
    await since("3.0", "max-timestamp", list("latest", "max-timestamp"));
    await since("4.2", "earliest-pending-upload", list("earliest-pending-upload"));
  });

  test("configs", async () => {
    const admin = connect();
    const topic = { type: "topic", name: await setup.createTopic({ configs: { "retention.ms": "5000" } }) };
    const brokers = ["", "1"].map((name) => ({ type: "broker", name }));
    const altering = admin.incrementalAlterConfigs([
      { ...topic, set: { "retention.ms": 7000 } },
      ...brokers.map((broker, at) => ({ ...broker, set: { "log.cleaner.backoff.ms": 20_000 + at } })),
    ]);
    const isAltered = await since("2.3", "IncrementalAlterConfigs", altering);
    const [{ configs }, all, one] = await admin.describeConfigs([topic, ...brokers]);
    expect(configs["retention.ms"]).toMatchObject({ value: isAltered ? "7000" : "5000", source: "dynamic-topic" });
    expect([all, one].map((each) => each.configs["log.cleaner.backoff.ms"]?.value)).toEqual(
      isAltered ? ["20000", "20001"] : [undefined, "15000"],
    );
    expect(await outcomesOf(admin.describeConfigs([{ type: "topic", name: "missing" }]))).toEqual([
      "UNKNOWN_TOPIC_OR_PARTITION",
    ]);
  });

  test("a type of resource that the broker lacks fails alone", async () => {
    const admin = connect();
    const topic = { type: "topic", name: await setup.createTopic() };
    const group = { type: "group", name: "g" };
    const describing = admin.describeConfigs([group, topic]);
    expect(await outcomesOf(describing)).toMatchObject(["INVALID_REQUEST", topic]);
    expect((await failureOf(describing)).message).toContain("from Kafka 4.0 on");
    const altering = admin.incrementalAlterConfigs([{ ...group, set: { "consumer.session.timeout.ms": 50_000 } }]);
    expect((await failureOf(altering)).message).toContain(
      version < "2.3" ? "IncrementalAlterConfigs" : "from Kafka 4.0 on",
    );
  });

  test("groups", async () => {
    const admin = connect();
    const [topic, groupId] = [await setup.createTopic({ partitions: 2 }), uniqueName("group")];
    const partitions = [0, 1].map((partition) => ({ topic, partition }));
    const member = testConsumer(cluster.bootstrapServers, { "group.id": groupId, "enable.auto.commit": false });
    member.subscribe([topic]);
    await pollUntil(member, () => member.assignment().length === 2);
    const { memberId } = member.groupMetadata();

    expect(await outcomesOf(admin.describeConsumerGroups([groupId, "missing"]))).toMatchObject([
      { type: "classic", state: "Stable", partitionAssignor: "range", members: [{ memberId, assignment: partitions }] },
      "GROUP_ID_NOT_FOUND",
    ]);
    expect(await admin.listConsumerGroups()).toEqual([
      { groupId, type: "classic", state: version < "2.6" ? null : "Stable", isSimpleConsumerGroup: false },
    ]);
    expect(await admin.listConsumerGroups({ types: ["consumer"] })).toEqual([]);
    await since("2.6", "statesFilter", admin.listConsumerGroups({ states: ["Stable"] }));
    const offsets = partitions.map((each) => ({ ...each, offset: 7n }));
    expect((await failureOf(admin.alterConsumerGroupOffsets(groupId, offsets))).message).toContain("has members");
    expect(await outcomesOf(admin.deleteConsumerGroups([groupId]))).toEqual(["NON_EMPTY_GROUP"]);
    await since("2.4", "LeaveGroup", admin.removeMembersFromConsumerGroup(groupId, [{ memberId }]));
    await member.close();

    await admin.alterConsumerGroupOffsets(groupId, offsets);
    const isDeleted = await since("2.4", "OffsetDelete", admin.deleteConsumerGroupOffsets(groupId, [partitions[0]]));
    expect(await admin.listConsumerGroupOffsets(groupId)).toMatchObject(offsets.slice(isDeleted ? 1 : 0));
    expect(await outcomesOf(admin.deleteConsumerGroups([groupId, "missing"]))).toEqual([
      { groupId },
      "GROUP_ID_NOT_FOUND",
    ]);
  });

  test("ACLs", async () => {
    const admin = connect();
    const principal = "User:reader";
    const acl = {
      resourceType: "topic",
      resourceName: "sales-",
      patternType: "prefixed",
      principal,
      operation: "read",
    };
    const created = await admin.createAcls([acl]);
    expect(await admin.describeAcls()).toEqual(created);
    expect(await admin.deleteAcls([{ principal }])).toEqual([created]);
    expect(await admin.describeAcls()).toEqual([]);

    const tokens = { resourceType: "user", resourceName: "User:owner", principal, operation: "create-tokens" };
    await since("3.3", "create-tokens", admin.createAcls([tokens, acl]));
    expect(await admin.describeAcls({ resourceType: "topic" })).toEqual(created);
    await since("3.3", "create-tokens", admin.describeAcls({ operation: "create-tokens" }));
    await since("3.3", "user", admin.deleteAcls([{ resourceType: "user" }]));
  });
});
