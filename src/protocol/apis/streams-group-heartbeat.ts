import { defineApi } from "../api.ts";
import { nullableStruct, struct, structs } from "../struct.ts";
import { array, bool, int8, int16, int32, int64, string } from "../types.ts";
import { endpoint, keyValues, taskIds, taskOffsets, topicInfos } from "./streams-structs.ts";

const tasks = taskIds.nullable().default(null);
const topicPartitions = structs({
  topic: string,
  partitions: array(int32),
});

/** Joins, stays in or leaves a streams group, and brings the member's tasks (KIP-1071). Null means unchanged. */
export const StreamsGroupHeartbeat = defineApi({
  name: "StreamsGroupHeartbeat",
  key: 88,
  versions: [0, 1],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupId: string,
    memberId: string,
    memberEpoch: int32,
    endpointInformationEpoch: int32,
    instanceId: string.nullable().default(null),
    rackId: string.nullable().default(null),
    rebalanceTimeoutMs: int32.default(-1),
    topology: nullableStruct({
      epoch: int32,
      subtopologies: structs({
        subtopologyId: string,
        sourceTopics: array(string),
        sourceTopicRegex: array(string),
        stateChangelogTopics: topicInfos,
        repartitionSinkTopics: array(string),
        repartitionSourceTopics: topicInfos,
        copartitionGroups: structs({
          sourceTopics: array(int16),
          sourceTopicRegex: array(int16),
          repartitionSourceTopics: array(int16),
        }),
      }),
    }).default(null),
    activeTasks: tasks,
    standbyTasks: tasks,
    warmupTasks: tasks,
    processId: string.nullable().default(null),
    userEndpoint: nullableStruct(endpoint).default(null),
    clientTags: keyValues.nullable().default(null),
    taskOffsets: taskOffsets.nullable().default(null),
    taskEndOffsets: taskOffsets.nullable().default(null),
    shutdownApplication: bool,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    memberId: string,
    memberEpoch: int32,
    heartbeatIntervalMs: int32,
    acceptableRecoveryLagLegacy: int32.until(0),
    taskOffsetIntervalMs: int32,
    acceptableRecoveryLag: int64.since(1).default(-1n).ignorable(),
    status: structs({
      statusCode: int8,
      statusDetail: string,
    }).nullable(),
    activeTasks: tasks,
    standbyTasks: tasks,
    warmupTasks: tasks,
    topologyDescriptionRequired: bool.since(1),
    endpointInformationEpoch: int32,
    partitionsByUserEndpoint: structs({
      userEndpoint: struct(endpoint),
      activePartitions: topicPartitions,
      standbyPartitions: topicPartitions,
    })
      .nullable()
      .default(null),
  }),
});
