import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, int16, int32, string, uuid } from "../types.ts";

/** Lists the brokers, and the leaders of some topics. Null asks for all topics, as an empty list does in version 0. */
export const Metadata = defineApi({
  name: "Metadata",
  key: 3,
  versions: [0, 13],
  flexibleSince: 9,
  clientThrottlesSince: 6,
  request: () => ({
    topics: structs({
      topicId: uuid.since(10).ignorable(),
      name: string.nullable(10),
    }).nullable(1),
    allowAutoTopicCreation: bool.since(4).default(true),
    includeClusterAuthorizedOperations: bool.since(8).until(10),
    includeTopicAuthorizedOperations: bool.since(8),
  }),
  response: () => ({
    throttleTimeMs: int32.since(3).ignorable(),
    brokers: structs({
      nodeId: int32,
      host: string,
      port: int32,
      rack: string.since(1).nullable().default(null).ignorable(),
    }),
    clusterId: string.since(2).nullable().default(null).ignorable(),
    controllerId: int32.since(1).default(-1).ignorable(),
    topics: structs({
      errorCode: int16,
      name: string.nullable(12),
      topicId: uuid.since(10).ignorable(),
      isInternal: bool.since(1).ignorable(),
      partitions: structs({
        errorCode: int16,
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: int32.since(7).default(-1).ignorable(),
        replicaNodes: array(int32),
        isrNodes: array(int32),
        offlineReplicas: array(int32).since(5).ignorable(),
      }),
      topicAuthorizedOperations: int32.since(8).default(-0x80000000),
    }),
    clusterAuthorizedOperations: int32.since(8).until(10).default(-0x80000000),
    errorCode: int16.since(13).ignorable(),
  }),
});
