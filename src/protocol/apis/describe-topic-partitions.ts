import { defineApi } from "../api.ts";
import { nullableStruct, structs } from "../struct.ts";
import { array, bool, int16, int32, string, uuid } from "../types.ts";

const cursor = nullableStruct({
  topicName: string,
  partitionIndex: int32,
}).default(null);

/** Describes topics a page at a time, with their eligible leader replicas (KIP-966). No topics means all of them. */
export const DescribeTopicPartitions = defineApi({
  name: "DescribeTopicPartitions",
  key: 75,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    topics: structs({ name: string }),
    responsePartitionLimit: int32.default(2000),
    cursor,
  }),
  response: () => ({
    throttleTimeMs: int32,
    topics: structs({
      errorCode: int16,
      name: string.nullable(),
      topicId: uuid,
      isInternal: bool,
      partitions: structs({
        errorCode: int16,
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: int32.default(-1),
        replicaNodes: array(int32),
        isrNodes: array(int32),
        eligibleLeaderReplicas: array(int32).nullable().default(null),
        lastKnownElr: array(int32).nullable().default(null),
        offlineReplicas: array(int32),
      }),
      topicAuthorizedOperations: int32.default(-0x80000000),
    }),
    nextCursor: cursor,
  }),
});
