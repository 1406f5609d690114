import { defineApi } from "../api.ts";
import { nullableStruct, struct, structs } from "../struct.ts";
import { array, bool, int8, int16, int32, string } from "../types.ts";
import { endpoint, keyValues, taskIds, taskOffsets, topicInfos, topologyDescription } from "./streams-structs.ts";

const assignment = struct({
  activeTasks: taskIds,
  standbyTasks: taskIds,
  warmupTasks: taskIds,
});

/** Describes streams groups, their topologies and their members (KIP-1071). */
export const StreamsGroupDescribe = defineApi({
  name: "StreamsGroupDescribe",
  key: 89,
  versions: [0, 1],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupIds: array(string),
    includeAuthorizedOperations: bool,
    includeTopologyDescription: bool.since(1),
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
      topology: nullableStruct({
        epoch: int32,
        subtopologies: structs({
          subtopologyId: string,
          sourceTopics: array(string),
          repartitionSinkTopics: array(string),
          stateChangelogTopics: topicInfos,
          repartitionSourceTopics: topicInfos,
        })
          .nullable()
          .default(null),
      }).default(null),
      members: structs({
        memberId: string,
        memberEpoch: int32,
        instanceId: string.nullable().default(null),
        rackId: string.nullable().default(null),
        clientId: string,
        clientHost: string,
        topologyEpoch: int32,
        processId: string,
        userEndpoint: nullableStruct(endpoint).default(null),
        clientTags: keyValues,
        taskOffsets,
        taskEndOffsets: taskOffsets,
        assignment,
        targetAssignment: assignment,
        isClassic: bool,
      }),
      authorizedOperations: int32.default(-0x80000000),
      topologyDescription: nullableStruct(topologyDescription).since(1).default(null),
      topologyDescriptionStatus: int8.since(1),
      assignorName: string.since(1).nullable().default(null).ignorable(),
    }),
  }),
});
