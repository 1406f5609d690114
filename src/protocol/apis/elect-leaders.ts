import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int8, int16, int32, string } from "../types.ts";

/** Starts preferred (type 0) or unclean (1) leader elections. Null `topicPartitions` means every partition. */
export const ElectLeaders = defineApi({
  name: "ElectLeaders",
  key: 43,
  versions: [0, 2],
  flexibleSince: 2,
  clientThrottlesSince: 0,
  request: () => ({
    electionType: int8.since(1),
    topicPartitions: structs({
      topic: string,
      partitions: array(int32),
    }).nullable(),
    timeoutMs: int32.default(60_000),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16.since(1),
    replicaElectionResults: structs({
      topic: string,
      partitionResult: structs({
        partitionId: int32,
        errorCode: int16,
        errorMessage: string.nullable(),
      }),
    }),
  }),
});
