import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, int64, string } from "../types.ts";

/** Asks a replica which producers it remembers, and where their open transactions start (KIP-664). */
export const DescribeProducers = defineApi({
  name: "DescribeProducers",
  key: 61,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    topics: structs({
      name: string,
      partitionIndexes: array(int32),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.nullable().default(null),
        activeProducers: structs({
          producerId: int64,
          producerEpoch: int32,
          lastSequence: int32.default(-1),
          lastTimestamp: int64.default(-1n),
          coordinatorEpoch: int32,
          currentTxnStartOffset: int64.default(-1n),
        }),
      }),
    }),
  }),
});
