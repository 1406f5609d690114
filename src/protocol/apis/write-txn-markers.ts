import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, int8, int16, int32, int64, string } from "../types.ts";

/** Ends transactions in partitions. Coordinators send it, and so does an operator who aborts a hanging transaction. */
export const WriteTxnMarkers = defineApi({
  name: "WriteTxnMarkers",
  key: 27,
  versions: [1, 2],
  oldestVersion: 0,
  flexibleSince: 1,
  clientThrottlesSince: Infinity,
  request: () => ({
    markers: structs({
      producerId: int64,
      producerEpoch: int16,
      transactionResult: bool,
      topics: structs({
        name: string,
        partitionIndexes: array(int32),
      }),
      coordinatorEpoch: int32,
      transactionVersion: int8.since(2).ignorable(),
    }),
  }),
  response: () => ({
    markers: structs({
      producerId: int64,
      topics: structs({
        name: string,
        partitions: structs({
          partitionIndex: int32,
          errorCode: int16,
        }),
      }),
    }),
  }),
});
