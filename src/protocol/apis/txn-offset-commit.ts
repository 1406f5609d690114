import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, int64, lackIds, string, uuid } from "../types.ts";

/**
 * Commits a group's offsets as part of a transaction. Versions 5 and later also do the work of AddOffsetsToTxn, and are
 * only for transaction version 2 (KIP-890). From version 6 on, topics are identified only by id.
 */
export const TxnOffsetCommit = defineApi({
  name: "TxnOffsetCommit",
  key: 28,
  versions: [0, 6],
  flexibleSince: 3,
  clientThrottlesSince: 1,
  request: () => ({
    transactionalId: string,
    groupId: string,
    producerId: int64,
    producerEpoch: int16,
    generationIdOrMemberEpoch: int32.since(3).default(-1),
    memberId: string.since(3),
    groupInstanceId: string.since(3).nullable().default(null),
    topics: structs({
      name: string.until(5).ignorable(),
      topicId: uuid.since(6).ignorable(),
      partitions: structs({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.since(2).default(-1).ignorable(),
        committedMetadata: string.nullable(),
      }),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    topics: structs({
      name: string.until(5).ignorable(),
      topicId: uuid.since(6).ignorable(),
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
      }),
    }),
  }),
  lacksTopicIds: ({ topics }, version) => version >= 6 && lackIds(topics),
});
