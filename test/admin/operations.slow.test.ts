import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { throwIfError } from "../../src/admin/response-errors.ts";
import { Coordinator } from "../../src/cluster/routing/coordinator.ts";
import { KafkaShareConsumer } from "../../src/index.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { apis } from "../../src/protocol/index.ts";
import { startCluster } from "../../tools/kafka/index.ts";
import { Admin, silentLogger, uniqueName } from "../support/admin.ts";
import { batch } from "../support/batches.ts";
import { numbered, take, testConsumer, valuesOf } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";
import { startJavaAdmin, withNumbers } from "./java-admin.ts";
import { failureOf, outcomesOf, testAdmin } from "./support.ts";

let cluster;
let setup: Admin;
let java;
let a: number;
let b: number;
let c: number;
const connect = () => testAdmin(cluster.bootstrapServers);
const eventually = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 60_000, interval: 100 });
const byJson = (list) => list.map((each) => JSON.stringify(each)).sort();

beforeAll(async () => {
  cluster = await startCluster({
    brokers: 3,
    logDirs: 2,
    properties: {
      "auto.leader.rebalance.enable": false,
      // Lets a producer write to a transaction that no coordinator knows.
      "transaction.partition.verification.enable": false,
      "group.streams.initial.rebalance.delay.ms": 0,
      "group.streams.topology.description.plugin.class":
        "org.apache.kafka.server.streams.InMemoryTopologyDescriptionPlugin",
    },
  });
  [a, b, c] = cluster.brokers.map(({ id }) => id);
  setup = new Admin(cluster.bootstrapServers);
  java = await startJavaAdmin({ "bootstrap.servers": cluster.bootstrapServers });
});

afterAll(async () => {
  setup?.close();
  await java?.stop();
  await cluster?.stop();
});

/** Sends a request to a group's coordinator, as a member would. */
function asMember(groupId: string, api, body) {
  const coordinator = new Coordinator(setup.cluster, groupId);
  const handle = (response, operation) => {
    if (response.errorCode !== errorCodes.MEMBER_ID_REQUIRED) throwIfError(response, operation);
    return response;
  };
  return setup.cluster.calls.run({
    what: api.name,
    attempt: () => coordinator.send({ api, body: { groupId, ...body }, handle }),
  });
}

async function partitionOf(admin, topic: string) {
  return (await admin.describeTopics([topic]))[0].partitions[0];
}

test("a partition is moved to other brokers, and its preferred leader elected", async () => {
  const admin = connect();
  const topic = await setup.createTopic({ replicas: [[a]] });
  const partition = { topic, partition: 0 };
  await setup.produce(topic, 0, numbered(10));

  const grown = [{ ...partition, replicas: [b, c] }];
  const strict = admin.alterPartitionReassignments(grown, { allowReplicationFactorChange: false });
  expect(await outcomesOf(strict)).toEqual(["INVALID_REPLICATION_FACTOR"]);
  const mixed = [...grown, { topic, partition: 1, replicas: [a] }, { topic: "missing", partition: 0, replicas: [a] }];
  expect(await outcomesOf(admin.alterPartitionReassignments(mixed))).toEqual([
    partition,
    "UNKNOWN_TOPIC_OR_PARTITION",
    "UNKNOWN_TOPIC_OR_PARTITION",
  ]);
  await eventually(async () => expect((await partitionOf(admin, topic)).replicas).toEqual([b, c]));
  expect(await admin.listOffsets([{ ...partition, timestamp: "latest" }])).toMatchObject([{ offset: 10n }]);
  for (const [replicas, code] of [
    [null, "NO_REASSIGNMENT_IN_PROGRESS"],
    [[99], "INVALID_REPLICA_ASSIGNMENT"],
  ])
    expect(await outcomesOf(admin.alterPartitionReassignments([{ ...partition, replicas }]))).toEqual([code]);

  const { leader } = await partitionOf(admin, topic);
  const other = leader === b ? c : b;
  await admin.alterPartitionReassignments([{ ...partition, replicas: [other, leader] }]);
  expect(await partitionOf(admin, topic)).toMatchObject({ leader, replicas: [other, leader] });
  expect(await admin.electLeaders("preferred", [partition])).toEqual([{ ...partition, elected: true }]);
  expect(await partitionOf(admin, topic)).toMatchObject({ leader: other });
  expect(await outcomesOf(admin.electLeaders("preferred", [partition, { topic, partition: 1 }]))).toEqual([
    { ...partition, elected: false },
    "UNKNOWN_TOPIC_OR_PARTITION",
  ]);
});

test("log dirs are described as Java describes them, and a replica is moved between them", async () => {
  const admin = connect();
  const topic = await setup.createTopic({ replicas: [[a]] });
  const replica = { topic, partition: 0, brokerId: a };
  await setup.produce(topic, 0, numbered(10));

  const [{ logDirs }] = await admin.describeLogDirs([a], { partitions: [replica] });
  const theirs = await java.ask("describeLogDirs", a);
  expect(logDirs.map(({ path }) => path)).toEqual(Object.keys(theirs).sort());
  const from = logDirs.find(({ replicas }) => replicas.length > 0);
  const to = logDirs.find(({ replicas }) => replicas.length === 0);
  const { totalBytes, isCordoned, replicaInfos } = theirs[from.path];
  expect(withNumbers(from)).toMatchObject({ error: null, totalBytes, isCordoned });
  expect(withNumbers(from.replicas)).toEqual([{ topic, partition: 0, ...replicaInfos[`${topic}-0`] }]);
  expect(from.usableBytes).toSatisfy((bytes) => bytes > 0n && bytes < from.totalBytes);

  const [ofC] = await admin.describeLogDirs([c], { partitions: [] });
  const moves = [
    { ...replica, logDir: to.path },
    { ...replica, brokerId: b, logDir: "/no/such/dir" },
    { ...replica, brokerId: c, logDir: ofC.logDirs[0].path },
    { ...replica, brokerId: 99, logDir: to.path },
  ];
  const outcomes = await outcomesOf(admin.alterReplicaLogDirs(moves));
  expect(outcomes).toEqual([replica, "LOG_DIR_NOT_FOUND", "REPLICA_NOT_AVAILABLE", "BROKER_NOT_AVAILABLE"]);
  const none = { currentLogDir: null, currentOffsetLag: null, futureLogDir: null, futureOffsetLag: null };
  await eventually(async () =>
    expect(await admin.describeReplicaLogDirs([replica, { ...replica, brokerId: b }])).toEqual([
      { ...replica, ...none, currentLogDir: to.path, currentOffsetLag: 0n },
      { ...replica, ...none, brokerId: b },
    ]),
  );
  const all = JSON.parse(JSON.stringify(await admin.describeLogDirs([b, a])));
  expect(all[1].logDirs.find(({ path }) => path === to.path).replicas).toContainEqual(
    expect.objectContaining({ topic, size: String(from.replicas[0].size) }),
  );
});

test("an open transaction is listed and described as Java sees it, and then terminated", async () => {
  const admin = connect();
  const topic = await setup.createTopic({ replicas: [[a, b]] });
  const partition = { topic, partition: 0 };
  const transactionalId = uniqueName("billing");
  const producer = testProducer(cluster.bootstrapServers, {
    "transactional.id": transactionalId,
    "transaction.timeout.ms": 200_000,
  });
  await setup.produce(topic, 0, ["before"]);
  await producer.initTransactions();
  producer.beginTransaction();
  await producer.send({ ...partition, value: "open" });

  const [described] = await admin.describeTransactions([transactionalId]);
  const { coordinatorId, topicPartitions, ...fields } = await java.ask("describeTransactions", transactionalId);
  expect(withNumbers(described)).toEqual({
    ...fields,
    transactionalId,
    coordinator: expect.objectContaining({ id: coordinatorId }),
    partitions: [partition],
  });
  expect([fields.state, topicPartitions]).toEqual(["Ongoing", [`${topic}-0`]]);

  const { producerId, coordinator, producerEpoch } = described;
  const listed = [{ transactionalId, producerId, state: "Ongoing", coordinator }];
  expect(await admin.listTransactions()).toContainEqual(listed[0]);
  expect(await admin.listTransactions({ producerIds: [producerId], states: ["Ongoing"], minDurationMs: 0 })).toEqual(
    listed,
  );
  expect(await admin.listTransactions({ transactionalIdPattern: `${transactionalId.slice(0, -1)}.` })).toEqual(listed);
  for (const filter of [{ states: ["Empty"] }, { minDurationMs: 3_600_000 }, { transactionalIdPattern: "billing" }])
    expect(await admin.listTransactions({ producerIds: [producerId], ...filter })).toEqual([]);
  expect((await failureOf(admin.listTransactions({ transactionalIdPattern: "(" }))).code).toBe(
    "INVALID_REGULAR_EXPRESSION",
  );
  expect(await outcomesOf(admin.describeTransactions(["missing", transactionalId]))).toEqual([
    "TRANSACTIONAL_ID_NOT_FOUND",
    described,
  ]);

  const [{ activeProducers }] = await admin.describeProducers([partition]);
  expect(withNumbers(activeProducers)).toEqual((await java.ask("describeProducers", topic)).activeProducers);
  expect(activeProducers).toMatchObject([{ producerId, currentTransactionStartOffset: 1n }]);
  expect(await admin.describeProducers([partition], { brokerId: b })).toMatchObject([
    { activeProducers: [{ producerId }] },
  ]);
  expect(await outcomesOf(admin.describeProducers([partition], { brokerId: c }))).toEqual(["NOT_LEADER_OR_FOLLOWER"]);
  expect(await outcomesOf(admin.describeProducers([{ topic, partition: 1 }]))).toEqual(["UNKNOWN_TOPIC_OR_PARTITION"]);

  await admin.forceTerminateTransaction(transactionalId);
  expect(await admin.describeProducers([partition])).toMatchObject([
    { activeProducers: [{ currentTransactionStartOffset: null }] },
  ]);
  expect((await failureOf(producer.commitTransaction())).code).toMatch(/PRODUCER_FENCED|INVALID_PRODUCER_EPOCH/);
  const stale = await failureOf(admin.abortTransaction({ ...partition, ...activeProducers[0] }));
  expect([stale.code, stale.message]).toEqual(["INVALID_PRODUCER_EPOCH", expect.stringContaining("describeProducers")]);

  const [fenced] = await admin.fenceProducers([transactionalId, uniqueName("unused")]);
  expect(fenced.producerEpoch).toBeGreaterThan(producerEpoch);
  expect(await admin.describeTransactions([transactionalId])).toMatchObject([
    { ...fenced, state: "Empty", partitions: [] },
  ]);
});

test("quotas are set, found by each kind of filter, and deleted", async () => {
  const admin = connect();
  const [user, clientId] = [uniqueName("CN=a b,O=é"), uniqueName("app")];
  const entities = [{ user }, { user, clientId }, { clientId: null, user }, { clientId }, { ip: "192.0.2.7" }];
  const keyOf = (entity) => (entity.ip ? "connection_creation_rate" : "producer_byte_rate");
  const all = entities.map((entity, at) => ({ entity, quotas: { [keyOf(entity)]: 1000 + at } }));
  const changes = all.map(({ entity, quotas }) => ({ entity, set: quotas }));

  await admin.alterClientQuotas(changes, { validateOnly: true });
  expect(await admin.describeClientQuotas({ user })).toEqual([]);
  expect(await admin.alterClientQuotas(changes)).toEqual(entities.map((entity) => ({ entity })));
  expect(await admin.describeClientQuotas()).toEqual(expect.arrayContaining(all));
  const inJava = all.map(({ entity: { clientId, ...rest }, quotas }) => [
    clientId === undefined ? rest : { ...rest, "client-id": clientId },
    quotas,
  ]);
  expect(await java.ask("describeClientQuotas")).toEqual(expect.arrayContaining(inJava));

  const found = async (filter, options = {}) =>
    (await admin.describeClientQuotas(filter, options)).map(({ quotas }) => Object.values(quotas)[0] - 1000).sort();
  expect(await found({ user })).toEqual([0, 1, 2]);
  expect(await found({ user }, { strict: true })).toEqual([0]);
  expect(await found({ user, clientId: true })).toEqual([1, 2]);
  expect(await found({ user, clientId: null })).toEqual([2]);
  expect(await found({ clientId })).toEqual([1, 3]);

  const mixed = [
    { entity: { user }, set: { request_percentage: 12.5 }, delete: ["producer_byte_rate"] },
    { entity: { clientId }, set: { bytes: 1 } },
  ];
  expect(await outcomesOf(admin.alterClientQuotas(mixed))).toEqual([{ entity: { user } }, "INVALID_REQUEST"]);
  expect(await admin.describeClientQuotas({ user }, { strict: true })).toEqual([
    { entity: { user }, quotas: { request_percentage: 12.5 } },
  ]);
  const left = [...(await admin.describeClientQuotas({ user })), ...all.slice(3)];
  await admin.alterClientQuotas(left.map(({ entity, quotas }) => ({ entity, delete: Object.keys(quotas) })));
  for (const entity of entities) expect(await found(entity)).toEqual([]);
});

test("config resources are listed", async () => {
  const admin = connect();
  const topic = await setup.createTopic();
  const name = uniqueName("subscription");
  await admin.incrementalAlterConfigs([{ type: "client-metrics", name, set: { "interval.ms": 60_000 } }]);
  const ours = await admin.listConfigResources();
  const expected = [
    { type: "topic", name: topic },
    { type: "broker", name: `${b}` },
    { type: "broker-logger", name: `${b}` },
    { type: "client-metrics", name },
  ];
  expect(ours).toEqual(expect.arrayContaining(expected));
  const theirs = (await java.ask("listConfigResources")).map(({ type, name }) => ({
    type: type.toLowerCase().replace("_", "-"),
    name,
  }));
  expect(theirs).toEqual(expect.arrayContaining(expected));
  expect(byJson(await admin.listConfigResources({ types: ["broker"] }))).toEqual(
    byJson(theirs.filter(({ type }) => type === "broker")),
  );
  expect(await admin.listClientMetricsResources()).toContainEqual({ name });
  await admin.incrementalAlterConfigs([{ type: "client-metrics", name, delete: ["interval.ms"] }]);
});

test("classic groups are described, of consumers or not", async () => {
  const admin = connect();
  const topic = await setup.createTopic();
  const [groupId, workers] = [uniqueName("classic"), uniqueName("connect")];
  await setup.produce(topic, 0, ["one"]);
  const consumer = testConsumer(cluster.bootstrapServers, {
    "group.id": groupId,
    "group.protocol": "classic",
    "auto.offset.reset": "earliest",
  });
  consumer.subscribe([topic]);
  await take(consumer, 1);

  const join = {
    sessionTimeoutMs: 60_000,
    rebalanceTimeoutMs: 60_000,
    protocolType: "connect",
    protocols: [{ name: "sessioned", metadata: Uint8Array.of(1, 2) }],
  };
  const { memberId } = await asMember(workers, apis.JoinGroup, join);
  const { generationId } = await asMember(workers, apis.JoinGroup, { ...join, memberId });
  const assignments = [{ memberId, assignment: Uint8Array.of(3) }];
  await asMember(workers, apis.SyncGroup, {
    memberId,
    generationId,
    assignments,
    protocolType: "connect",
    protocolName: "sessioned",
  });

  const [ours, connectors] = await admin.describeClassicGroups([groupId, workers]);
  const { protocol, protocolData, state, coordinator, members } = await java.ask("describeClassicGroups", groupId);
  expect(ours).toMatchObject({ protocol, protocolData, state, coordinator: { id: coordinator.id } });
  expect(ours.members).toMatchObject([
    { memberId: members[0].memberId, host: members[0].host, assignment: [{ topic, partition: 0 }] },
  ]);
  expect(connectors).toMatchObject({ protocol: "connect", protocolData: "sessioned", state: "Stable" });
  expect(connectors.members).toMatchObject([
    { memberId, assignment: [], memberMetadata: Uint8Array.of(1, 2), memberAssignment: Uint8Array.of(3) },
  ]);
  const listing = {
    groupId: workers,
    type: "classic",
    protocol: "connect",
    state: "Stable",
    isSimpleConsumerGroup: false,
  };
  const listed = await admin.listGroups({ protocolTypes: ["connect"], states: ["Stable"] });
  expect(listed.filter((each) => [groupId, workers].includes(each.groupId))).toEqual([listing]);
  expect(await outcomesOf(admin.describeClassicGroups(["missing"]))).toEqual(["GROUP_ID_NOT_FOUND"]);
});

test("a share group is described, rewound and deleted", async () => {
  const admin = connect();
  const topic = await setup.createTopic();
  const partition = { topic, partition: 0 };
  const [groupId, ofConsumers] = [uniqueName("jobs"), uniqueName("billing")];
  await setup.produce(topic, 0, numbered(10));
  const unread = { ...partition, startOffset: null, leaderEpoch: null, lag: null };
  expect(await admin.listShareGroupOffsets(groupId)).toEqual([]);
  expect(await admin.listShareGroupOffsets(groupId, { partitions: [partition] })).toEqual([unread]);

  const offsets = [
    { ...partition, startOffset: 7 },
    { topic: "missing", partition: 0, startOffset: 0 },
  ];
  expect(await outcomesOf(admin.alterShareGroupOffsets(groupId, offsets))).toEqual([
    partition,
    "UNKNOWN_TOPIC_OR_PARTITION",
  ]);
  const listed = await admin.listShareGroupOffsets(groupId);
  expect(listed).toMatchObject([{ ...partition, startOffset: 7n }]);

  const worker = new KafkaShareConsumer({
    "bootstrap.servers": cluster.bootstrapServers,
    "group.id": groupId,
    "client.id": "worker",
    "value.deserializer": "string",
    logger: silentLogger,
  });
  onTestFinished(() => worker.close());
  worker.subscribe([topic]);
  expect(valuesOf(await take(worker, 3))).toEqual(["7", "8", "9"]);
  await worker.commitSync();

  const [ours] = await admin.describeShareGroups([groupId]);
  const { groupState, groupEpoch, targetAssignmentEpoch, coordinator, members } = await java.ask(
    "describeShareGroups",
    groupId,
  );
  const { memberId, host, memberEpoch } = members[0];
  expect(ours).toMatchObject({
    state: groupState,
    groupEpoch,
    targetAssignmentEpoch,
    coordinator: { id: coordinator.id },
  });
  expect(ours.members).toEqual([
    {
      memberId,
      host,
      memberEpoch,
      clientId: "worker",
      rackId: null,
      subscribedTopics: [topic],
      assignment: [partition],
    },
  ]);
  expect(await admin.listGroups({ types: ["share"] })).toContainEqual({
    groupId,
    type: "share",
    protocol: "share",
    state: "Stable",
    isSimpleConsumerGroup: false,
  });
  expect(await java.ask("listGroups")).toContainEqual({
    groupId,
    type: "Share",
    protocol: "share",
    groupState: "Stable",
  });
  for (const change of [
    () => admin.alterShareGroupOffsets(groupId, listed),
    () => admin.deleteShareGroupOffsets(groupId, [topic]),
    () => admin.deleteShareGroups([groupId]),
  ])
    expect(await outcomesOf(change())).toEqual(["NON_EMPTY_GROUP"]);

  await worker.close();
  await setup.produce(topic, 0, numbered(4));
  const after = await admin.listShareGroupOffsets(groupId, { partitions: [partition] });
  expect(after).toMatchObject([{ lag: 4n }]);
  expect(withNumbers(after)).toEqual([
    { ...partition, ...(await java.ask("listShareGroupOffsets", groupId))[`${topic}-0`] },
  ]);
  expect(await outcomesOf(admin.deleteShareGroupOffsets(groupId, [topic, "missing"]))).toEqual([
    { topic },
    "UNKNOWN_TOPIC_OR_PARTITION",
  ]);
  expect(await admin.listShareGroupOffsets(groupId)).toEqual([]);

  await admin.alterConsumerGroupOffsets(ofConsumers, [{ ...partition, offset: 1 }]);
  expect(await outcomesOf(admin.deleteShareGroups([ofConsumers, groupId, "missing"]))).toEqual([
    "GROUP_ID_NOT_FOUND",
    { groupId },
    "GROUP_ID_NOT_FOUND",
  ]);
  expect(await outcomesOf(admin.deleteStreamsGroups([ofConsumers]))).toEqual(["GROUP_ID_NOT_FOUND"]);
  expect(await admin.listConsumerGroupOffsets(ofConsumers)).toMatchObject([{ offset: 1n }]);
  expect(await outcomesOf(admin.describeShareGroups([groupId]))).toEqual(["GROUP_ID_NOT_FOUND"]);
});

/** A member of a new streams group, whose one subtopology reads `topic` into a store. */
async function joinStreams(topic: string) {
  const groupId = uniqueName("streams");
  const memberId = randomBytes(16).toString("base64url");
  const changelog = {
    name: `${groupId}-counts-changelog`,
    topicConfigs: [{ key: "cleanup.policy", value: "compact" }],
  };
  const tasks = { activeTasks: [], standbyTasks: [], warmupTasks: [] };
  let { memberEpoch } = await asMember(groupId, apis.StreamsGroupHeartbeat, {
    ...tasks,
    memberId,
    rebalanceTimeoutMs: 60_000,
    processId: "process",
    clientTags: [{ key: "zone", value: "east" }],
    topology: { subtopologies: [{ subtopologyId: "0", sourceTopics: [topic], stateChangelogTopics: [changelog] }] },
  });
  return {
    groupId,
    memberId,
    async heartbeat() {
      // Kafka 4.4 fails a heartbeat that has an endpoint while the group is not ready.
      const userEndpoint = tasks.activeTasks.length > 0 ? { host: "app.test", port: 8080 } : null;
      const response = await asMember(groupId, apis.StreamsGroupHeartbeat, {
        ...tasks,
        memberId,
        memberEpoch,
        userEndpoint,
      });
      memberEpoch = response.memberEpoch;
      tasks.activeTasks = response.activeTasks ?? tasks.activeTasks;
    },
    leave: () => asMember(groupId, apis.StreamsGroupHeartbeat, { memberId, memberEpoch: -1 }),
  };
}

test("a streams group is described, has its offsets changed, and is deleted", async () => {
  const admin = connect();
  const topic = uniqueName("words");
  const partition = { topic, partition: 0 };
  const { groupId, memberId, heartbeat, leave } = await joinStreams(topic);
  await eventually(async () => {
    await heartbeat();
    expect(await admin.describeStreamsGroups([groupId])).toMatchObject([{ state: "NotReady" }]);
  });
  expect(await admin.listGroups({ types: ["streams"], states: ["NotReady"] })).toContainEqual(
    expect.objectContaining({ groupId, protocol: "streams" }),
  );

  await setup.createTopic({ name: topic, partitions: 2 });
  const ours = await eventually(async () => {
    await heartbeat();
    const [group] = await admin.describeStreamsGroups([groupId]);
    expect(group).toMatchObject({
      state: "Stable",
      members: [
        { userEndpoint: { port: 8080 }, assignment: { activeTasks: [{ subtopologyId: "0", partitions: [0, 1] }] } },
      ],
    });
    return group;
  });
  const { groupState, groupEpoch, targetAssignmentEpoch, topologyEpoch, members } = await java.ask(
    "describeStreamsGroups",
    groupId,
  );
  expect(ours).toMatchObject({
    state: groupState,
    groupEpoch,
    targetAssignmentEpoch,
    topologyEpoch,
    topologyDescriptionStatus: "not-requested",
  });
  const { instanceId, clientHost, ...member } = members[0];
  expect(ours.members).toEqual([{ ...member, groupInstanceId: instanceId, host: clientHost }]);
  expect(member).toMatchObject({ memberId, clientTags: { zone: "east" } });
  expect(ours.subtopologies).toMatchObject([
    {
      sourceTopics: [topic],
      stateChangelogTopics: [
        { name: `${groupId}-counts-changelog`, partitions: 2, configs: { "cleanup.policy": "compact" } },
      ],
    },
  ]);
  expect(await outcomesOf(admin.deleteStreamsGroups([groupId]))).toEqual(["NON_EMPTY_GROUP"]);
  expect(await outcomesOf(admin.alterStreamsGroupOffsets(groupId, [{ ...partition, offset: 3 }]))).toEqual([
    "UNKNOWN_MEMBER_ID",
  ]);

  await leave();
  expect(await admin.alterStreamsGroupOffsets(groupId, [{ ...partition, offset: 3 }])).toEqual([partition]);
  expect(await admin.listStreamsGroupOffsets(groupId)).toMatchObject([{ ...partition, offset: 3n }]);
  expect(await java.ask("listStreamsGroupOffsets", groupId)).toMatchObject({ [`${topic}-0`]: { offset: 3 } });
  expect(await admin.deleteStreamsGroupOffsets(groupId, [partition])).toEqual([partition]);
  expect(await admin.listStreamsGroupOffsets(groupId)).toEqual([]);
  expect(await admin.deleteStreamsGroups([groupId])).toEqual([{ groupId }]);
  expect(await outcomesOf(admin.describeStreamsGroups([groupId]))).toEqual(["GROUP_ID_NOT_FOUND"]);
});

describe("on a cluster set up for it", () => {
  test("a streams group's topology is described", async () => {
    const admin = connect();
    const topic = await setup.createTopic();
    const { groupId, memberId, leave } = await joinStreams(topic);
    const describeIt = async () =>
      (await admin.describeStreamsGroups([groupId], { includeTopologyDescription: true }))[0];
    expect(await describeIt()).toMatchObject({ topologyDescription: null, topologyDescriptionStatus: "not-stored" });
    const nodes = [
      { name: "in", nodeType: 1, sourceTopics: [topic], successors: ["count"] },
      { name: "count", nodeType: 2, stores: ["counts"], successors: ["out"] },
      { name: "out", nodeType: 3, sinkTopic: "totals" },
    ];
    const topologyDescription = { subtopologies: [{ subtopologyId: "0", nodes }], globalStores: [] };
    await asMember(groupId, apis.StreamsGroupTopologyDescriptionUpdate, { memberId, topologyDescription });
    const described = await describeIt();
    expect(described.topologyDescriptionStatus).toBe("available");
    expect(described.topologyDescription.subtopologies[0].nodes).toEqual(
      expect.arrayContaining(
        nodes.map(({ nodeType, ...node }, at) =>
          expect.objectContaining({ ...node, type: ["source", "processor", "sink"][at] }),
        ),
      ),
    );
    await leave();
  });

  test("a hanging transaction is found and aborted", async () => {
    const admin = connect();
    const topic = await setup.createTopic({ replicas: [[a]] });
    const partition = { topic, partition: 0 };
    const producerId = 987_654n;
    const records = batch(["hanging"], { transaction: { producerId, baseSequence: 0 } });
    const body = {
      transactionalId: "gone",
      acks: -1,
      timeoutMs: 30_000,
      topicData: [{ name: topic, partitionData: [{ index: 0, records }] }],
    };
    // From version 12 on, the leader would add the partition to a transaction.
    const written = await setup.cluster.network.send(cluster.info.brokers[0], apis.Produce, body, { maxVersion: 11 });
    expect(written.responses[0].partitionResponses).toMatchObject([{ errorCode: 0 }]);
    await setup.produce(topic, 0, ["after"]);
    const stable = async () =>
      (await admin.listOffsets([{ ...partition, timestamp: "latest" }], { isolationLevel: "read_committed" }))[0]
        .offset;
    expect([await stable(), await admin.listTransactions({ producerIds: [producerId] })]).toEqual([0n, []]);

    const [{ activeProducers }] = await admin.describeProducers([partition]);
    expect(activeProducers).toMatchObject([{ producerId, coordinatorEpoch: null, currentTransactionStartOffset: 0n }]);
    await admin.abortTransaction({ ...partition, ...activeProducers[0] });
    expect(await stable()).toBe(3n);
    const consumer = testConsumer(cluster.bootstrapServers, {
      "isolation.level": "read_committed",
      "auto.offset.reset": "earliest",
    });
    consumer.assign([partition]);
    expect(valuesOf(await take(consumer, 1))).toEqual(["after"]);
  });

  test("a throttled move between log dirs shows its future replica", async () => {
    const admin = connect();
    const topic = await setup.createTopic({ replicas: [[b]] });
    const replica = { topic, partition: 0, brokerId: b };
    for (let count = 0; count < 5; count++) await setup.produce(topic, 0, ["x".repeat(900_000)]);
    await admin.incrementalAlterConfigs([
      { type: "broker", name: `${b}`, set: { "replica.alter.log.dirs.io.max.bytes.per.second": 1 } },
    ]);
    const [{ currentLogDir }] = await admin.describeReplicaLogDirs([replica]);
    const [{ logDirs }] = await admin.describeLogDirs([b]);
    const logDir = logDirs.find(({ path }) => path !== currentLogDir).path;
    await admin.alterReplicaLogDirs([{ ...replica, logDir }]);
    const [moving] = await admin.describeReplicaLogDirs([replica]);
    expect(moving).toMatchObject({ currentLogDir, futureLogDir: logDir });
    expect(moving.futureOffsetLag).toBeGreaterThan(0n);
  });

  test("every partition that needs it gets its preferred leader", async () => {
    const admin = connect();
    const topic = await setup.createTopic({
      replicas: [
        [a, b],
        [a, b],
      ],
    });
    await admin.alterPartitionReassignments([{ topic, partition: 1, replicas: [b, a] }]);
    expect(await admin.electLeaders("preferred", "all")).toEqual([{ topic, partition: 1, elected: true }]);
    expect(await admin.electLeaders("preferred", "all")).toEqual([]);
  });

  test("with a broker gone: a move is cancelled, an unclean election held, and the broker unregistered", async () => {
    const admin = connect();
    const throttled = { "follower.replication.throttled.replicas": "*" };
    const [moved, preferring, lost] = [
      { topic: await setup.createTopic({ replicas: [[a]] }), partition: 0 },
      { topic: await setup.createTopic({ replicas: [[c, a]] }), partition: 0 },
      { topic: await setup.createTopic({ replicas: [[c]], configs: throttled }), partition: 0 },
    ];
    // Broker a gets a replica of `lost` that never catches up.
    for (let count = 0; count < 5; count++) await setup.produce(lost.topic, 0, ["x".repeat(900_000)]);
    await admin.incrementalAlterConfigs([
      { type: "broker", name: `${a}`, set: { "follower.replication.throttled.rate": 1 } },
    ]);
    await admin.alterPartitionReassignments([{ ...lost, replicas: [c, a] }]);
    await cluster.brokers[2].stop();
    await eventually(async () => expect(await partitionOf(admin, lost.topic)).toMatchObject({ leader: null }));

    await admin.alterPartitionReassignments([{ ...moved, replicas: [c] }]);
    const moving = { replicas: [c, a], addingReplicas: [c], removingReplicas: [a] };
    expect(await admin.listPartitionReassignments({ partitions: [moved] })).toEqual([{ ...moved, ...moving }]);
    expect(await java.ask("listPartitionReassignments", moved.topic)).toEqual({ [`${moved.topic}-0`]: moving });
    expect(await admin.alterPartitionReassignments([{ ...moved, replicas: null }])).toEqual([moved]);
    expect(await admin.listPartitionReassignments({ partitions: [moved] })).toEqual([]);

    expect(await outcomesOf(admin.electLeaders("preferred", [preferring]))).toEqual(["PREFERRED_LEADER_NOT_AVAILABLE"]);
    const { results } = await failureOf(admin.electLeaders("preferred", "all"));
    expect(results.map(({ reason }) => reason?.topic)).toContain(preferring.topic);
    expect(await admin.electLeaders("unclean", [lost, moved])).toEqual([
      { ...lost, elected: true },
      { ...moved, elected: false },
    ]);
    expect(await partitionOf(admin, lost.topic)).toMatchObject({ leader: a });

    await admin.unregisterBroker(c);
    expect(await outcomesOf(admin.alterPartitionReassignments([{ ...moved, replicas: [c] }]))).toEqual([
      "INVALID_REPLICA_ASSIGNMENT",
    ]);
    expect((await failureOf(admin.unregisterBroker(c))).code).toBe("BROKER_ID_NOT_REGISTERED");
  });
});
