import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, int16, int32, int64, lackIds, string, uuid } from "../types.ts";

/** Reads committed offsets: of one group up to version 7, and of a list of groups from version 8 on. */
export const OffsetFetch = defineApi({
  name: "OffsetFetch",
  key: 9,
  versions: [1, 10],
  oldestVersion: 0,
  flexibleSince: 6,
  clientThrottlesSince: 4,
  request: () => ({
    groupId: string.until(7),
    topics: structs({
      name: string,
      partitionIndexes: array(int32),
    })
      .until(7)
      .nullable(2),
    groups: structs({
      groupId: string,
      memberId: string.since(9).nullable().default(null).ignorable(),
      memberEpoch: int32.since(9).default(-1).ignorable(),
      topics: structs({
        name: string.until(9).ignorable(),
        topicId: uuid.since(10).ignorable(),
        partitionIndexes: array(int32),
      }).nullable(),
    }).since(8),
    requireStable: bool.since(7),
  }),
  response: () => ({
    throttleTimeMs: int32.since(3).ignorable(),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.since(5).default(-1).ignorable(),
        metadata: string.nullable(),
        errorCode: int16,
      }),
    }).until(7),
    errorCode: int16.since(2).until(7).ignorable(),
    groups: structs({
      groupId: string,
      topics: structs({
        name: string.until(9).ignorable(),
        topicId: uuid.since(10).ignorable(),
        partitions: structs({
          partitionIndex: int32,
          committedOffset: int64,
          committedLeaderEpoch: int32.default(-1),
          metadata: string.nullable(),
          errorCode: int16,
        }),
      }),
      errorCode: int16,
    }).since(8),
  }),
  lacksTopicIds: ({ groups = [] }, version) => version >= 10 && groups.some(({ topics }) => lackIds(topics)),
});
