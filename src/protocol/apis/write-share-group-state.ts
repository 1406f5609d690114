import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int8, int16, int32, int64, string, uuid } from "../types.ts";

/** Between brokers: a partition's leader stores a share group's state with the share coordinator. */
export const WriteShareGroupState = defineApi({
  name: "WriteShareGroupState",
  key: 85,
  versions: [0, 1],
  flexibleSince: 0,
  clientThrottlesSince: Infinity,
  request: () => ({
    groupId: string,
    topics: structs({
      topicId: uuid,
      partitions: structs({
        partition: int32,
        stateEpoch: int32,
        leaderEpoch: int32,
        startOffset: int64,
        deliveryCompleteCount: int32.since(1).default(-1).ignorable(),
        stateBatches: structs({
          firstOffset: int64,
          lastOffset: int64,
          deliveryState: int8,
          deliveryCount: int16,
        }),
      }),
    }),
  }),
  response: () => ({
    results: structs({
      topicId: uuid,
      partitions: structs({
        partition: int32,
        errorCode: int16,
        errorMessage: string.nullable().default(null),
      }),
    }),
  }),
});
