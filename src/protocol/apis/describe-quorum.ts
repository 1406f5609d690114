import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, int64, string, uint16, uuid } from "../types.ts";

const replicaStates = structs({
  replicaId: int32,
  replicaDirectoryId: uuid.since(2),
  logEndOffset: int64,
  lastFetchTimestamp: int64.since(1).default(-1n).ignorable(),
  lastCaughtUpTimestamp: int64.since(1).default(-1n).ignorable(),
});

/** Describes the KRaft quorum, whose log is partition 0 of `__cluster_metadata`. */
export const DescribeQuorum = defineApi({
  name: "DescribeQuorum",
  key: 55,
  versions: [0, 2],
  flexibleSince: 0,
  clientThrottlesSince: Infinity,
  request: () => ({
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
      }),
    }),
  }),
  response: () => ({
    errorCode: int16,
    errorMessage: string.since(2).nullable().ignorable(),
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.since(2).nullable().ignorable(),
        leaderId: int32,
        leaderEpoch: int32,
        highWatermark: int64,
        currentVoters: replicaStates,
        observers: replicaStates,
      }),
    }),
    nodes: structs({
      nodeId: int32,
      listeners: structs({
        name: string,
        host: string,
        port: uint16,
      }),
    }).since(2),
  }),
});
