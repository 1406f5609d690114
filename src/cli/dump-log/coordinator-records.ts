// What the coordinators write to Kafka's internal topics, under the names of their schemas.
import { RECORD_TYPES, type RecordType } from "../../protocol/consumer-offsets/record-types.ts";
import { type Fields, struct, structs } from "../../protocol/struct.ts";
import { array, int8, int16, int32, int64, string, uuid } from "../../protocol/types.ts";

function flexible(typeId: number, key: Fields, value: Fields): RecordType {
  return { typeIds: [typeId], maxVersion: 0, flexibleSince: 0, key: struct(key), value: struct(value) };
}

const group = { groupId: string };
const member = { groupId: string, memberId: string };
const partitions = structs({ topicId: uuid, partitions: array(int32) });
const namedPartitions = structs({ topicId: uuid, topicName: string, partitions: array(int32) });

/** `__consumer_offsets`: consumer groups, and then share groups. */
export const GROUP_RECORDS: RecordType[] = [
  ...Object.values(RECORD_TYPES),
  flexible(10, member, {
    rackId: string.nullable(),
    clientId: string,
    clientHost: string,
    subscribedTopicNames: array(string),
  }),
  flexible(11, group, { epoch: int32, metadataHash: int64 }),
  flexible(12, group, { assignmentEpoch: int32, assignmentTimestamp: int64.tagged(0) }),
  flexible(13, member, { topicPartitions: partitions }),
  flexible(14, member, { memberEpoch: int32, previousMemberEpoch: int32, state: int8, assignedPartitions: partitions }),
  flexible(15, group, {
    initializingTopics: namedPartitions,
    initializedTopics: namedPartitions,
    deletingTopics: structs({ topicId: uuid, topicName: string }),
  }),
];

/** `__transaction_state`. */
export const TRANSACTION_RECORDS: RecordType[] = [
  {
    typeIds: [0],
    maxVersion: 1,
    flexibleSince: 1,
    key: struct({ transactionalId: string }),
    value: struct({
      producerId: int64,
      previousProducerId: int64.since(1).default(-1n).tagged(0),
      nextProducerId: int64.since(1).default(-1n).tagged(1),
      producerEpoch: int16,
      nextProducerEpoch: int16.since(1).default(-1).tagged(3),
      transactionTimeoutMs: int32,
      transactionStatus: int8,
      transactionPartitions: structs({ topic: string, partitionIds: array(int32) }).nullable(),
      transactionLastUpdateTimestampMs: int64,
      transactionStartTimestampMs: int64,
      clientTransactionVersion: int16.since(1).tagged(2),
    }),
  },
];

/** By `transactionStatus`. */
export const TRANSACTION_STATES = [
  "Empty",
  "Ongoing",
  "PrepareCommit",
  "PrepareAbort",
  "CompleteCommit",
  "CompleteAbort",
  "Dead",
  "PrepareEpochFence",
];

const sharePartition = { groupId: string, topicId: uuid, partition: int32 };
const progress = { leaderEpoch: int32, startOffset: int64, deliveryCompleteCount: int32.default(-1).tagged(0) };
const stateBatches = structs({ firstOffset: int64, lastOffset: int64, deliveryState: int8, deliveryCount: int16 });

/** `__share_group_state`: snapshots and updates. */
export const SHARE_STATE_RECORDS: RecordType[] = [
  flexible(0, sharePartition, {
    snapshotEpoch: int32,
    stateEpoch: int32,
    ...progress,
    createTimestamp: int64,
    writeTimestamp: int64,
    stateBatches,
  }),
  flexible(1, sharePartition, { snapshotEpoch: int32, ...progress, stateBatches }),
];
