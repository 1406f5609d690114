import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int8, int16, int32, int64, string, uuid } from "../types.ts";

/** Between brokers: a partition's leader loads a share group's state from the share coordinator. */
export const ReadShareGroupState = defineApi({
  name: "ReadShareGroupState",
  key: 84,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: Infinity,
  request: () => ({
    groupId: string,
    topics: structs({
      topicId: uuid,
      partitions: structs({
        partition: int32,
        leaderEpoch: int32,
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
        stateEpoch: int32,
        startOffset: int64,
        stateBatches: structs({
          firstOffset: int64,
          lastOffset: int64,
          deliveryState: int8,
          deliveryCount: int16,
        }),
      }),
    }),
  }),
});
