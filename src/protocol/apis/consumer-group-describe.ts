import { defineApi } from "../api.ts";
import { struct, structs } from "../struct.ts";
import { array, bool, int8, int16, int32, string, uuid } from "../types.ts";

const assignment = struct({
  topicPartitions: structs({
    topicId: uuid,
    topicName: string,
    partitions: array(int32),
  }),
});

/** Describes groups whose coordinator assigns the partitions (KIP-848). */
export const ConsumerGroupDescribe = defineApi({
  name: "ConsumerGroupDescribe",
  key: 69,
  versions: [0, 1],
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
        instanceId: string.nullable().default(null),
        rackId: string.nullable().default(null),
        memberEpoch: int32,
        clientId: string,
        clientHost: string,
        subscribedTopicNames: array(string),
        subscribedTopicRegex: string.nullable().default(null),
        assignment,
        targetAssignment: assignment,
        memberType: int8.since(1).default(-1).ignorable(),
      }),
      authorizedOperations: int32.default(-0x80000000),
    }),
  }),
});
