import type { Field } from "../field.ts";
import { nullableStruct, struct, structs } from "../struct.ts";
import { array, bytes, int8, int32, int64, string, uuid } from "../types.ts";

export interface RecordType {
  /** The numbers that a key of this type may begin with. */
  readonly typeIds: readonly number[];
  /** `maxVersion` and `flexibleSince` describe the value. A key has one version, which is never flexible. */
  readonly maxVersion: number;
  readonly flexibleSince: number;
  readonly key: Field<object, unknown>;
  readonly value: Field<object, unknown>;
}

const KIP_848 = { maxVersion: 0, flexibleSince: 0 };
const groupKey = struct({ groupId: string });
const memberKey = struct({ groupId: string, memberId: string });
const partitionsWithEpochs = structs({
  topicId: uuid,
  partitions: array(int32),
  assignmentEpochs: array(int32).nullable().tagged(0),
});

/** What the group coordinator writes for consumer groups, under the names of its schemas. */
export const RECORD_TYPES = {
  OffsetCommit: {
    // Kafka 4 calls type 0 LegacyOffsetCommit. Its fields are the same.
    typeIds: [0, 1],
    maxVersion: 4,
    flexibleSince: 4,
    key: struct({ group: string, topic: string, partition: int32 }),
    value: struct({
      offset: int64,
      leaderEpoch: int32.since(3).default(-1),
      metadata: string,
      commitTimestamp: int64,
      expireTimestamp: int64.since(1).until(1).default(-1n),
      topicId: uuid.since(4).tagged(0),
    }),
  },
  GroupMetadata: {
    typeIds: [2],
    maxVersion: 4,
    flexibleSince: 4,
    key: struct({ group: string }),
    value: struct({
      protocolType: string,
      generation: int32,
      protocol: string.nullable(),
      leader: string.nullable(),
      currentStateTimestamp: int64.since(2).default(-1n),
      members: structs({
        memberId: string,
        groupInstanceId: string.since(3).nullable().default(null),
        clientId: string,
        clientHost: string,
        rebalanceTimeout: int32.since(1).default(-1),
        sessionTimeout: int32,
        subscription: bytes,
        assignment: bytes,
      }),
    }),
  },
  ConsumerGroupMetadata: {
    typeIds: [3],
    ...KIP_848,
    key: groupKey,
    value: struct({ epoch: int32, metadataHash: int64.tagged(0) }),
  },
  ConsumerGroupPartitionMetadata: {
    typeIds: [4],
    ...KIP_848,
    key: groupKey,
    value: struct({
      topics: structs({
        topicId: uuid,
        topicName: string,
        numPartitions: int32,
        partitionMetadata: structs({ partition: int32, racks: array(string) }),
      }),
    }),
  },
  ConsumerGroupMemberMetadata: {
    typeIds: [5],
    ...KIP_848,
    key: memberKey,
    value: struct({
      instanceId: string.nullable(),
      rackId: string.nullable(),
      clientId: string,
      clientHost: string,
      subscribedTopicNames: array(string),
      subscribedTopicRegex: string.nullable(),
      rebalanceTimeoutMs: int32,
      serverAssignor: string.nullable(),
      classicMemberMetadata: nullableStruct(
        { sessionTimeoutMs: int32, supportedProtocols: structs({ name: string, metadata: bytes }) },
        0,
      ).tagged(0),
    }),
  },
  ConsumerGroupTargetAssignmentMetadata: {
    typeIds: [6],
    ...KIP_848,
    key: groupKey,
    value: struct({ assignmentEpoch: int32, assignmentTimestamp: int64.tagged(0) }),
  },
  ConsumerGroupTargetAssignmentMember: {
    typeIds: [7],
    ...KIP_848,
    key: memberKey,
    value: struct({ topicPartitions: structs({ topicId: uuid, partitions: array(int32) }) }),
  },
  ConsumerGroupCurrentMemberAssignment: {
    typeIds: [8],
    ...KIP_848,
    key: memberKey,
    value: struct({
      memberEpoch: int32,
      previousMemberEpoch: int32,
      state: int8,
      assignedPartitions: partitionsWithEpochs,
      partitionsPendingRevocation: partitionsWithEpochs,
    }),
  },
  ConsumerGroupRegularExpression: {
    typeIds: [16],
    ...KIP_848,
    key: struct({ groupId: string, regularExpression: string }),
    value: struct({ topics: array(string), version: int64, timestamp: int64 }),
  },
} satisfies Record<string, RecordType>;
