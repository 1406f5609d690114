import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, string } from "../types.ts";

/** Lists the partitions whose replicas are being moved. Null asks about every topic. */
export const ListPartitionReassignments = defineApi({
  name: "ListPartitionReassignments",
  key: 46,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    timeoutMs: int32.default(60_000),
    topics: structs({
      name: string,
      partitionIndexes: array(int32),
    })
      .nullable()
      .default(null),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        replicas: array(int32),
        addingReplicas: array(int32),
        removingReplicas: array(int32),
      }),
    }),
  }),
});
