import { expect, test } from "vitest";
import { failureOf } from "./support.ts";
import { testAdmin } from "./test-admin.ts";

const partition = { topic: "t", partition: 0 };
const topic = { type: "topic", name: "t" };
const acl = { resourceType: "topic", resourceName: "t", principal: "User:reader", operation: "read" };

test.each([
  ["createTopics", [{ name: "t" }], "Expected an array"],
  ["createTopics", [["t"]], "must be an object"],
  ["createTopics", [[{ name: "t", numPartitions: 3 }]], 'Did you mean "partitions"?'],
  ["createTopics", [[{ name: "t", partitions: 0 }]], "from 1 to"],
  ["createTopics", [[{ name: "t", replicationFactor: 40_000 }]], "to 32767"],
  ["createTopics", [[{ name: "t", partitions: 1, assignments: [[1]] }]], "either assignments"],
  ["createTopics", [[{ name: "t", configs: new Map() }]], "plain object"],
  ["createTopics", [[{ name: "t", configs: { "retention.ms": 2 ** 63 } }]], "below 2^53"],
  ["createTopics", [[{ name: "t" }, { name: "t" }]], 'topic "t" twice'],
  ["createTopics", [[{ name: "t" }], { validateOnly: "false" }], "true or false"],
  ["createPartitions", [[{ name: "t" }]], "whole number"],
  ["deleteTopics", ["t"], "Expected an array"],
  ["deleteTopics", [["t"], { validateOnly: true }], 'no field "validateOnly"'],
  ["deleteTopics", [["t"], { timeoutMs: -1 }], "A timeout"],
  ["deleteRecords", [[{ ...partition, offset: 5 }]], "beforeOffset"],
  ["deleteRecords", [[{ ...partition, beforeOffset: -1 }]], "beforeOffset"],
  ["listOffsets", [[{ ...partition, timestamp: "newest" }]], '"latest"'],
  ["listOffsets", [[], { isolationLevel: "committed" }], '"read_committed"'],
  ["describeConfigs", [[{ type: "broker", name: 1 }]], "as a string"],
  ["describeConfigs", [[{ type: "topics", name: "t" }]], '"topic"'],
  ["incrementalAlterConfigs", [[{ ...topic, configs: { a: 1 } }]], 'no field "configs"'],
  ["incrementalAlterConfigs", [[{ ...topic, set: { a: null } }]], 'The value of "a"'],
  ["incrementalAlterConfigs", [[{ ...topic, set: { a: 1 }, delete: ["a"] }]], "twice"],
  ["listConsumerGroups", [{ states: ["Running"] }], '"Stable"'],
  ["deleteConsumerGroups", [[undefined]], "must be a string"],
  ["removeMembersFromConsumerGroup", ["g", [{}]], "groupInstanceId"],
  ["removeMembersFromConsumerGroup", ["g"], '"all"'],
  ["alterConsumerGroupOffsets", ["g", [partition]], "offset"],
  ["createAcls", [[{ ...acl, principal: "reader" }]], "type and a name"],
  ["createAcls", [[{ ...acl, patternType: "match" }]], '"prefixed"'],
  ["deleteAcls", [[{}]], "needs a field"],
  ["deleteAcls", [[{ resourceType: "topic", principal: undefined }]], "none that is undefined"],
  ["deleteAcls", [[{ principle: "User:reader" }]], 'Did you mean "principal"?'],
  ["describeConfigs", [[{ ...topic, configNames: ["a"] }]], 'no field "configNames". Its fields are type, name.'],
  ["describeConfigs", [[null]], "must be an object"],
  ["listOffsets", [[{ ...partition, timeStamp: 5 }]], 'Did you mean "timestamp"?'],
  ["listOffsets", [[{ ...partition, timestamp: 5, isolationLevel: "read_committed" }]], 'no field "isolationLevel"'],
  ["deleteRecords", [[{ ...partition, beforeOfset: 5 }]], 'Did you mean "beforeOffset"?'],
  ["alterConsumerGroupOffsets", ["g", [{ ...partition, offset: 1, metaData: "a" }]], 'Did you mean "metadata"?'],
  ["deleteConsumerGroupOffsets", ["g", [{ ...partition, partitions: [1, 2] }]], 'Did you mean "partition"?'],
  ["listConsumerGroupOffsets", ["g", { partitions: [{ topic: "t", partitionId: 0 }] }], 'Did you mean "partition"?'],
  ["listPartitionReassignments", [{ partition: [partition] }], 'Did you mean "partitions"?'],
  ["removeMembersFromConsumerGroup", ["g", [{ memberId: "m", groupInstanceID: "i" }]], '"groupInstanceId"?'],
])("%s refuses %j before it connects", async (method, args, words) => {
  const { admin, cluster } = testAdmin();
  const { code, message } = await failureOf(admin[method](...args));
  expect([code, message, cluster.sockets]).toEqual(["INVALID_ARGUMENT", expect.stringContaining(words), []]);
});

test("a call on nothing gives nothing, and asks no broker", async () => {
  const { admin, cluster } = testAdmin();
  const results = await Promise.all([
    ...[
      ...["createTopics", "createPartitions", "deleteTopics", "describeTopics", "listOffsets", "deleteRecords"],
      ...["describeConfigs", "incrementalAlterConfigs", "describeConsumerGroups", "deleteConsumerGroups"],
      ...["createAcls", "deleteAcls"],
    ].map((method) => admin[method]([])),
    ...["removeMembersFromConsumerGroup", "alterConsumerGroupOffsets", "deleteConsumerGroupOffsets"].map((method) =>
      admin[method]("g", []),
    ),
    admin.listConsumerGroupOffsets("g", { partitions: [] }),
  ]);
  expect([results, cluster.sockets]).toEqual([results.map(() => []), []]);
});
