import { defineApi } from "../api.ts";
import { struct, structs } from "../struct.ts";
import { array, bool, int16, int32, string, uuid } from "../types.ts";

/** Describes share groups and their members (KIP-932). */
export const ShareGroupDescribe = defineApi({
  name: "ShareGroupDescribe",
  key: 77,
  versions: [1, 1],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupIds: array(string),
    includeAuthorizedOperations: bool,
  }),
  response: () => ({
    throttleTimeMs: int32,
    groups: structs({
      errorCode: int16,
      errorMessage: string.nullable().default(null),
      groupId: string,
      groupState: string,
      groupEpoch: int32,
      assignmentEpoch: int32,
      assignorName: string,
      members: structs({
        memberId: string,
        rackId: string.nullable().default(null),
        memberEpoch: int32,
        clientId: string,
        clientHost: string,
        subscribedTopicNames: array(string),
        assignment: struct({
          topicPartitions: structs({
            topicId: uuid,
            topicName: string,
            partitions: array(int32),
          }),
        }),
      }),
      authorizedOperations: int32.default(-0x80000000),
    }),
  }),
});
