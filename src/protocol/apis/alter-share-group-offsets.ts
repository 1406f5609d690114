import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, int64, string, uuid } from "../types.ts";

/** Sets the start offsets of a share group that has no members. */
export const AlterShareGroupOffsets = defineApi({
  name: "AlterShareGroupOffsets",
  key: 91,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupId: string,
    topics: structs({
      topicName: string,
      partitions: structs({
        partitionIndex: int32,
        startOffset: int64,
      }),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    responses: structs({
      topicName: string,
      topicId: uuid,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.nullable().default(null),
      }),
    }),
  }),
});
