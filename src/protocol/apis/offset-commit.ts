import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, int64, lackIds, string, uuid } from "../types.ts";

/** Commits a group's next offset to read in each partition. From version 10 on, topics are identified only by id. */
export const OffsetCommit = defineApi({
  name: "OffsetCommit",
  key: 8,
  versions: [2, 10],
  oldestVersion: 0,
  flexibleSince: 8,
  clientThrottlesSince: 4,
  request: () => ({
    groupId: string,
    generationIdOrMemberEpoch: int32.since(1).default(-1).ignorable(),
    memberId: string.since(1).ignorable(),
    groupInstanceId: string.since(7).nullable().default(null),
    retentionTimeMs: int64.since(2).until(4).default(-1n).ignorable(),
    topics: structs({
      name: string.until(9).ignorable(),
      topicId: uuid.since(10).ignorable(),
      partitions: structs({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.since(6).default(-1).ignorable(),
        commitTimestamp: int64.since(1).default(-1n).removedAfter(1),
        committedMetadata: string.nullable(),
      }),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32.since(3).ignorable(),
    topics: structs({
      name: string.until(9).ignorable(),
      topicId: uuid.since(10).ignorable(),
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
      }),
    }),
  }),
  lacksTopicIds: ({ topics }, version) => version >= 10 && lackIds(topics),
});
