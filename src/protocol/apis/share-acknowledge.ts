import { defineApi } from "../api.ts";
import { struct, structs } from "../struct.ts";
import { array, bool, int8, int16, int32, int64, string, uuid } from "../types.ts";

/**
 * Acknowledges acquired records without fetching. The types are gap (0), accept (1), release (2), reject (3) and renew
 * (4).
 */
export const ShareAcknowledge = defineApi({
  name: "ShareAcknowledge",
  key: 79,
  versions: [1, 2],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    groupId: string.nullable().default(null),
    memberId: string.nullable(),
    shareSessionEpoch: int32,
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
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().default(null),
    acquisitionLockTimeoutMs: int32.since(2).ignorable(),
    responses: structs({
      topicId: uuid,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: string.nullable().default(null),
        currentLeader: struct({
          leaderId: int32,
          leaderEpoch: int32,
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
