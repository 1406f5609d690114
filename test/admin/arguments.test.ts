import { expect, test } from "vitest";
import { failureOf } from "./support.ts";
import { testAdmin } from "./test-admin.ts";

const partition = { topic: "t", partition: 0 };
const topic = { type: "topic", name: "t" };
const scram = { user: "u", mechanism: "SCRAM-SHA-256", password: "s3cret" };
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
  ["alterPartitionReassignments", [[partition]], "null to cancel"],
  ["alterPartitionReassignments", [[{ ...partition, replicas: [] }]], "at least one"],
  ["alterPartitionReassignments", [[{ ...partition, replicas: [1, 1] }]], "broker 1 among the replicas of t-0 twice"],
  ["alterPartitionReassignments", [[{ ...partition, replica: [1] }]], 'Did you mean "replicas"?'],
  ["electLeaders", ["clean", "all"], '"preferred", "unclean"'],
  ["electLeaders", ["unclean"], '"all"'],
  ["electLeaders", ["unclean", null], "Expected an array"],
  ["describeLogDirs", [["1"]], "A broker's id"],
  ["describeReplicaLogDirs", [[{ ...partition, broker: 1 }]], "brokerId"],
  ["alterReplicaLogDirs", [[{ ...partition, brokerId: 1 }]], "logDir"],
  ["listConfigResources", [{ types: ["topics"] }], '"topic"'],
  ["listGroups", [{ types: ["queue"] }], '"share"'],
  ["listConsumerGroups", [{ types: ["share"] }], '"consumer".'],
  ["alterShareGroupOffsets", ["g", [{ ...partition, offset: 1 }]], "startOffset"],
  ["deleteShareGroupOffsets", ["g", [partition]], "A topic's name"],
  ["deleteShareGroups", [["g", "g"]], "twice"],
  ["listTransactions", [{ states: ["open"] }], '"Ongoing"'],
  ["listTransactions", [{ producerIds: ["1"] }], "producerIds"],
  ["listTransactions", [{ transactionalIdPattern: /a/ }], "transactionalIdPattern must be a string"],
  ["forceTerminateTransaction", [""], "A transactional id"],
  ["describeProducers", [[partition], { brokerId: -1 }], "brokerId"],
  ["abortTransaction", [{ ...partition, producerId: 1, producerEpoch: 0 }], "coordinatorEpoch"],
  ["describeClientQuotas", [{ "client-id": "a" }], "clientId"],
  ["alterClientQuotas", [[{ entity: {} }]], "needs a user"],
  ["alterClientQuotas", [[{ entity: { user: "u", clientId: undefined } }]], "as its clientId"],
  ["alterClientQuotas", [[{ entity: { user: true } }]], "as its user"],
  ["alterClientQuotas", [[{ entity: { user: "u" }, set: { rate: "1" } }]], 'quota "rate"'],
  [
    "alterClientQuotas",
    [[{ entity: { user: "u", clientId: null } }, { entity: { clientId: null, user: "u" } }]],
    "twice",
  ],
  ["describeUserScramCredentials", [{ timeoutMs: 1 }], "Expected an array"],
  ["alterUserScramCredentials", [[{ ...scram, password: undefined }]], "password must be"],
  ["alterUserScramCredentials", [[{ ...scram, mechanism: "PLAIN" }]], '"SCRAM-SHA-512"'],
  ["alterUserScramCredentials", [[{ ...scram, iterations: 1e9 }]], "4096 to 16384"],
  ["alterUserScramCredentials", [[{ ...scram, salt: "s3cret" }]], "salt must be"],
  ["alterUserScramCredentials", [[{ ...scram, delete: true }]], "either a password or"],
  ["alterUserScramCredentials", [[scram, scram]], "twice"],
  ["createDelegationToken", [{ renewers: ["alice"] }], '"User:alice"'],
  ["renewDelegationToken", ["s3cret!"], "in base64"],
  ["renewDelegationToken", [{ hmac: "s3cret" }], "a token's hmac"],
  ["expireDelegationToken", ["AAAA", { expiryTimePeriodMs: -1 }], "expiryTimePeriodMs"],
  ["updateFeatures", [[{ feature: "f", level: 1 }]], "maxVersionLevel"],
  ["updateFeatures", [[{ feature: "f", maxVersionLevel: 0, upgradeType: "downgrade" }]], '"safe-downgrade"'],
  ["addRaftVoter", [3, "A".repeat(22), []], "at least one endpoint"],
  ["removeRaftVoter", [3, null], "voterDirectoryId"],
  ["unregisterBroker", ["1"], "brokerId"],
])("%s refuses %j before it connects", async (method, args, words) => {
  const { admin, cluster } = testAdmin();
  const { code, message } = await failureOf(admin[method](...args));
  expect([code, message, cluster.sockets]).toEqual(["INVALID_ARGUMENT", expect.stringContaining(words), []]);
  expect(message).not.toContain("s3cret");
});

test("a call on nothing gives nothing, and asks no broker", async () => {
  const { admin, cluster } = testAdmin();
  const results = await Promise.all([
    ...[
      ...["createTopics", "createPartitions", "deleteTopics", "describeTopics", "listOffsets", "deleteRecords"],
      ...["describeConfigs", "incrementalAlterConfigs", "describeConsumerGroups", "deleteConsumerGroups"],
      ...["createAcls", "deleteAcls", "alterPartitionReassignments", "describeLogDirs", "alterReplicaLogDirs"],
      ...["describeShareGroups", "deleteShareGroups", "describeTransactions", "describeProducers", "fenceProducers"],
      ...["alterClientQuotas", "describeUserScramCredentials", "alterUserScramCredentials", "updateFeatures"],
    ].map((method) => admin[method]([])),
    ...["removeMembersFromConsumerGroup", "alterConsumerGroupOffsets", "deleteConsumerGroupOffsets"].map((method) =>
      admin[method]("g", []),
    ),
    admin.listConsumerGroupOffsets("g", { partitions: [] }),
    admin.electLeaders("unclean", []),
  ]);
  expect([results, cluster.sockets]).toEqual([results.map(() => []), []]);
});
