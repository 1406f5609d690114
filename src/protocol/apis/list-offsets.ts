import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int8, int16, int32, int64, string } from "../types.ts";

/** Finds the first offset at or after a time. The time -1 stands for the end of the log, and -2 for its start. */
export const ListOffsets = defineApi({
  name: "ListOffsets",
  key: 2,
  versions: [1, 11],
  oldestVersion: 0,
  flexibleSince: 6,
  clientThrottlesSince: 3,
  request: () => ({
    replicaId: int32,
    isolationLevel: int8.since(2),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        currentLeaderEpoch: int32.since(4).default(-1).ignorable(),
        timestamp: int64,
        maxNumOffsets: int32.default(1).removedAfter(0),
      }),
    }),
    timeoutMs: int32.since(10).ignorable(),
  }),
  response: () => ({
    throttleTimeMs: int32.since(2).ignorable(),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        oldStyleOffsets: array(int64).removedAfter(0),
        timestamp: int64.since(1).default(-1n),
        offset: int64.since(1).default(-1n),
        leaderEpoch: int32.since(4).default(-1),
      }),
    }),
  }),
});
