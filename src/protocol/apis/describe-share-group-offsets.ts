import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, int64, string, uuid } from "../types.ts";

/** Gives the start offsets and the lag of share groups. Null `topics` asks for all that a group has. */
export const DescribeShareGroupOffsets = defineApi({
  name: "DescribeShareGroupOffsets",
  key: 90,
  versions: [0, 1],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groups: structs({
      groupId: string,
      topics: structs({
        topicName: string,
        partitions: array(int32),
      }).nullable(),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    groups: structs({
      groupId: string,
      topics: structs({
        topicName: string,
        topicId: uuid,
        partitions: structs({
          partitionIndex: int32,
          startOffset: int64,
          leaderEpoch: int32,
          lag: int64.since(1).default(-1n).ignorable(),
          errorCode: int16,
          errorMessage: string.nullable().default(null),
        }),
      }),
      errorCode: int16,
      errorMessage: string.nullable().default(null),
    }),
  }),
});
