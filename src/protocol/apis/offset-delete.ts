import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, string } from "../types.ts";

/** Deletes a group's offsets in topics that none of its members subscribes to. */
export const OffsetDelete = defineApi({
  name: "OffsetDelete",
  key: 47,
  versions: [0, 0],
  flexibleSince: Infinity,
  clientThrottlesSince: 0,
  request: () => ({
    groupId: string,
    topics: structs({
      name: string,
      partitions: structs({ partitionIndex: int32 }),
    }),
  }),
  response: () => ({
    errorCode: int16,
    throttleTimeMs: int32,
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
      }),
    }),
  }),
});
