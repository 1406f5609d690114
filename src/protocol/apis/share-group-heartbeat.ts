import { defineApi } from "../api.ts";
import { nullableStruct, structs } from "../struct.ts";
import { array, int16, int32, string, uuid } from "../types.ts";

/** Joins (member epoch 0), stays in or leaves (-1) a share group, and brings the member's assignment (KIP-932). */
export const ShareGroupHeartbeat = defineApi({
  name: "ShareGroupHeartbeat",
  key: 76,
  versions: [1, 1],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupId: string,
    memberId: string,
    memberEpoch: int32,
    rackId: string.nullable().default(null),
    subscribedTopicNames: array(string).nullable().default(null),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    memberId: string.nullable().default(null),
    memberEpoch: int32,
    heartbeatIntervalMs: int32,
    assignment: nullableStruct({
      topicPartitions: structs({
        topicId: uuid,
        partitions: array(int32),
      }),
    }).default(null),
  }),
});
