import { defineApi } from "../api.ts";
import { struct, structs } from "../struct.ts";
import { array, bool, int8, int16, int32, int64, nonNullRecords, string, uuid } from "../types.ts";

/**
 * Acquires records for a member of a share group, and can acknowledge earlier ones. Session epoch 0 opens the share
 * session, and -1 closes it.
 */
export const ShareFetch = defineApi({
  name: "ShareFetch",
  key: 78,
  versions: [1, 2],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupId: string.nullable().default(null),
    memberId: string.nullable(),
    shareSessionEpoch: int32,
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32.default(0x7fffffff),
    maxRecords: int32,
    batchSize: int32,
    shareAcquireMode: int8.since(2).ignorable(),
    isRenewAck: bool.since(2),
    topics: structs({
      topicId: uuid,
      partitions: structs({
        partitionIndex: int32,
        acknowledgementBatches: structs({
          firstOffset: int64,
          lastOffset: int64,
          acknowledgeTypes: array(int8),
        }),
      }),
    }),
    forgottenTopicsData: structs({
      topicId: uuid,
      partitions: array(int32),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    acquisitionLockTimeoutMs: int32,
    responses: structs({
      topicId: uuid,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.nullable().default(null),
        acknowledgeErrorCode: int16,
        acknowledgeErrorMessage: string.nullable().default(null),
        currentLeader: struct({
          leaderId: int32,
          leaderEpoch: int32,
        }),
        records: nonNullRecords,
        acquiredRecords: structs({
          firstOffset: int64,
          lastOffset: int64,
          deliveryCount: int16,
        }),
      }),
    }),
    nodeEndpoints: structs({
      nodeId: int32,
      host: string,
      port: int32,
      rack: string.nullable().default(null),
    }),
  }),
});
