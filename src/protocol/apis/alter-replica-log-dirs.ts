import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, string } from "../types.ts";

/** Moves replicas between the log directories of the broker that gets the request. */
export const AlterReplicaLogDirs = defineApi({
  name: "AlterReplicaLogDirs",
  key: 34,
  versions: [1, 2],
  oldestVersion: 0,
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    dirs: structs({
      path: string,
      topics: structs({
        name: string,
        partitions: array(int32),
      }),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    results: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
      }),
    }),
  }),
});
