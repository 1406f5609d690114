import { defineApi } from "../api.ts";
import { nullableStruct, structs } from "../struct.ts";
import { array, int16, int32, string, uuid } from "../types.ts";

const topicPartitions = structs({
  topicId: uuid,
  partitions: array(int32),
});

/** Joins, stays in and leaves a group whose coordinator assigns the partitions (KIP-848). Null means "unchanged". */
export const ConsumerGroupHeartbeat = defineApi({
  name: "ConsumerGroupHeartbeat",
  key: 68,
  versions: [0, 1],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupId: string,
    memberId: string,
    memberEpoch: int32,
    instanceId: string.nullable().default(null),
    rackId: string.nullable().default(null),
    rebalanceTimeoutMs: int32.default(-1),
    subscribedTopicNames: array(string).nullable().default(null),
    subscribedTopicRegex: string.since(1).nullable().default(null),
    serverAssignor: string.nullable().default(null),
    topicPartitions: topicPartitions.nullable().default(null),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    memberId: string.nullable().default(null),
    memberEpoch: int32,
    heartbeatIntervalMs: int32,
    assignment: nullableStruct({ topicPartitions }).default(null),
  }),
});
