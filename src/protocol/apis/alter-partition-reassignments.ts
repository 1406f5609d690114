import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, int16, int32, string } from "../types.ts";

/** Starts moving partitions to other replicas. Null `replicas` cancels a move. */
export const AlterPartitionReassignments = defineApi({
  name: "AlterPartitionReassignments",
  key: 45,
  versions: [0, 1],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    timeoutMs: int32.default(60_000),
    allowReplicationFactorChange: bool.since(1).default(true),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        replicas: array(int32).nullable().default(null),
      }),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    allowReplicationFactorChange: bool.since(1).default(true).ignorable(),
    errorCode: int16,
    errorMessage: string.nullable(),
    responses: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.nullable(),
      }),
    }),
  }),
});
