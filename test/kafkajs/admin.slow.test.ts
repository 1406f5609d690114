// Each program runs on kafkajs and on ours, and must return the same.
import { createRequire } from "node:module";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { install } from "../../scripts/install.mjs";
import * as ours from "../../src/kafkajs/index.ts";
import { type Cluster, startCluster } from "../../tools/kafka/index.ts";
import { uniqueName } from "../support/admin.ts";
import { HERE } from "./ecosystem/packages.ts";

let cluster: Cluster;
let original: typeof ours;

beforeAll(async () => {
  install(HERE, "kafkajs");
  original = createRequire(`${HERE}/`)("original-kafkajs");
  cluster = await startCluster({
    properties: {
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "allow.everyone.if.no.acl.found": true,
    },
  });
});

afterAll(() => cluster?.stop());

interface Stage {
  library: typeof ours;
  kafka: ours.Kafka;
  admin: ours.Admin;
  /** Of a topic with two partitions, and of a group that does not exist yet. */
  name: string;
}

/** kafkajs resolves a change before the brokers show it. */
const once = <T>(read: () => Promise<T>, isDone: (value: T) => unknown) =>
  vi.waitFor(async () => {
    const value = await read();
    expect(isDone(value)).toBeTruthy();
    return value;
  }, 30_000);

function failureOf(call: Promise<unknown>): Promise<unknown> {
  const describe = ({ name, type, code, retriable, topic, partition, errors, groups }) => ({
    ...{ name, type, code, retriable, topic, partition },
    errors: errors?.map(describe),
    groups: groups?.map(({ error, ...group }) => ({ ...group, error: describe(error) })),
  });
  return call.then(() => expect.unreachable(), describe);
}

const byPartition = <T extends { partition: number }>(all: T[]) => all.toSorted((a, b) => a.partition - b.partition);

const programs: Record<string, (stage: Stage) => Promise<unknown[]>> = {
  async topics({ admin, name }) {
    const count = async () => (await admin.fetchTopicMetadata({ topics: [name] })).topics[0].partitions.length;
    const [{ partitions }] = (await admin.fetchTopicMetadata({ topics: [name] })).topics;
    const { brokers, clusterId } = await admin.describeCluster();
    return [
      partitions.find(({ partitionId }) => partitionId === 1),
      [brokers.toSorted((a, b) => a.nodeId - b.nodeId), clusterId],
      await admin.createTopics({ topics: [{ topic: name }] }),
      await admin.createTopics({ topics: [{ topic: `${name}-2` }], validateOnly: true, waitForLeaders: false }),
      await failureOf(
        admin.createTopics({ topics: [{ topic: name }, { topic: `${name}-3`, replicationFactor: 9 }] }),
      ).then(({ errors, ...error }) => [error, errors.toSorted((a, b) => a.code - b.code)]),
      await admin.createPartitions({ topicPartitions: [{ topic: name, count: 3 }] }),
      await once(count, (partitions) => partitions === 3),
      await failureOf(admin.createPartitions({ topicPartitions: [{ topic: name, count: 1 }] })),
      await failureOf(admin.fetchTopicMetadata({ topics: [`${name}-2`] })),
      await admin.deleteTopics({ topics: [name] }),
      (await once(admin.listTopics, (topics) => !topics.includes(name))).includes(name),
    ];
  },

  async offsets({ kafka, admin, name }) {
    const producer = kafka.producer();
    await producer.connect();
    const now = Date.now();
    const messages = [0, 1, 2].map((at) => ({ value: "a", partition: 0, timestamp: `${now + at}` }));
    const sent = await producer.send({ topic: name, messages });
    await producer.disconnect();
    const group = { groupId: name, topic: name };
    const committed = async (options = {}) =>
      (await admin.fetchOffsets({ groupId: name, topics: [name], ...options })).map(({ partitions }) =>
        byPartition(partitions),
      );
    return [
      sent,
      byPartition(await admin.fetchTopicOffsetsByTimestamp(name, now + 2)),
      byPartition(await admin.fetchTopicOffsetsByTimestamp(name, now + 3)),
      await admin.deleteTopicRecords({ topic: name, partitions: [{ partition: 0, offset: "1" }] }),
      byPartition(await admin.fetchTopicOffsets(name)),
      await committed(),
      await admin.resetOffsets({ ...group, earliest: true }),
      await committed({ topics: undefined }),
      await committed({ resolveOffsets: true }),
      await admin.setOffsets({ ...group, partitions: [{ partition: 0, offset: "2" }] }),
      await committed(),
    ];
  },

  async groups({ library, kafka, admin, name }) {
    const consumer = kafka.consumer({ groupId: name, maxWaitTimeInMs: 50 });
    await consumer.connect();
    await consumer.subscribe({ topic: name });
    await consumer.run({ eachMessage: async () => {} });
    const [{ members, ...group }] = (await admin.describeGroups([name])).groups;
    const { assignment } = library.AssignerProtocol.MemberAssignment.decode(members[0].memberAssignment);
    const whileRunning = [
      [group, Object.keys(members[0]).sort(), assignment[name].sort()],
      (await admin.listGroups()).groups.filter(({ groupId }) => groupId === name),
      await admin.resetOffsets({ groupId: name, topic: name }).catch(({ name, message }) => [name, message]),
      await failureOf(admin.deleteGroups([name])),
    ];
    await consumer.disconnect();
    return [...whileRunning, await admin.deleteGroups([name]), await admin.describeGroups([name])];
  },

  async configs({ library, admin, name }) {
    const resource = { type: library.ConfigResourceTypes.TOPIC, name };
    const configNames = ["retention.ms", "cleanup.policy"];
    const read = async () => {
      const { resources } = await admin.describeConfigs({
        resources: [{ ...resource, configNames }],
        includeSynonyms: true,
      });
      return resources.map((each) => ({
        ...each,
        errorMessage: each.errorMessage || null,
        configEntries: each.configEntries.toSorted((a, b) => a.configName.localeCompare(b.configName)),
      }));
    };
    const replace = (name: string, value: string) =>
      admin.alterConfigs({ resources: [{ ...resource, configEntries: [{ name, value }] }] });
    const shows = (value: string) => once(read, (all) => JSON.stringify(all).includes(`"${value}"`));
    return [
      await replace("retention.ms", "123456"),
      await shows("123456"),
      await replace("cleanup.policy", "compact"),
      await shows("compact"),
      await failureOf(replace("retention.ms", "long")),
    ];
  },

  async acls({ library, admin, name }) {
    const { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } = library;
    const acl = {
      resourceType: AclResourceTypes.TRANSACTIONAL_ID,
      resourceName: name,
      resourcePatternType: ResourcePatternTypes.PREFIXED,
      principal: "User:any",
      host: "*",
      operation: AclOperationTypes.DESCRIBE,
      permissionType: AclPermissionTypes.DENY,
    };
    const filter = {
      resourceType: AclResourceTypes.ANY,
      resourceName: `${name}-1`,
      resourcePatternType: ResourcePatternTypes.MATCH,
      operation: AclOperationTypes.ANY,
      permissionType: AclPermissionTypes.ANY,
    };
    const matching = (count: number) =>
      once(
        async () => (await admin.describeAcls(filter)).resources,
        ({ length }) => length === count,
      );
    return [
      await admin.createAcls({ acl: [acl] }),
      await matching(1),
      (await admin.deleteAcls({ filters: [filter] })).filterResponses,
      await matching(0),
    ];
  },

  async reassignments({ admin, name }) {
    const [{ nodeId }] = (await admin.describeCluster()).brokers.toSorted((a, b) => a.nodeId - b.nodeId);
    const moveTo = (id: number) =>
      admin.alterPartitionReassignments({
        topics: [{ topic: name, partitionAssignment: [{ partition: 1, replicas: [id] }] }],
      });
    return [
      await moveTo(nodeId),
      await failureOf(moveTo(99)),
      (await admin.listPartitionReassignments({ topics: [{ topic: name, partitions: [1] }] })).topics,
    ];
  },
};

async function resultsOf(library: typeof ours, program: (typeof programs)[string]): Promise<unknown> {
  const name = uniqueName("kafkajs");
  const config = {
    brokers: cluster.bootstrapServers.split(","),
    logLevel: ours.logLevel.NOTHING,
    connectionTimeout: 20_000,
  };
  const setUp = new ours.Kafka(config).admin();
  const replicas = [Math.min(...(await setUp.describeCluster()).brokers.map(({ nodeId }) => nodeId))];
  await setUp.createTopics({
    topics: [{ topic: name, replicaAssignment: [0, 1].map((partition) => ({ partition, replicas })) }],
  });
  await setUp.disconnect();

  const kafka = new library.Kafka(config);
  const admin = kafka.admin();
  await admin.connect();
  try {
    return JSON.parse(JSON.stringify(await program({ library, kafka, admin, name })).replaceAll(name, "NAME"));
  } finally {
    await admin.disconnect();
  }
}

test.each(Object.keys(programs))("the admin's calls on %s give what kafkajs's do", async (subject) => {
  expect(await resultsOf(ours, programs[subject])).toEqual(await resultsOf(original, programs[subject]));
});
