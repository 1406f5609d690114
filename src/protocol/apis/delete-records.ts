import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, int64, string } from "../types.ts";

/** Moves the start of partitions forward to an offset; -1 stands for the high watermark. */
export const DeleteRecords = defineApi({
  name: "DeleteRecords",
  key: 21,
  versions: [0, 2],
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        offset: int64,
      }),
    }),
    timeoutMs: int32,
  }),
  response: () => ({
    throttleTimeMs: int32,
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        lowWatermark: int64,
        errorCode: int16,
      }),
    }),
  }),
});
