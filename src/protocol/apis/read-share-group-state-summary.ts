import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, int64, string, uuid } from "../types.ts";

/** Between brokers: reads a share group's start offsets from the share coordinator, without the state of records. */
export const ReadShareGroupStateSummary = defineApi({
  name: "ReadShareGroupStateSummary",
  key: 87,
  versions: [0, 1],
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
        leaderEpoch: int32,
        startOffset: int64,
        deliveryCompleteCount: int32.since(1).default(-1).ignorable(),
      }),
    }),
  }),
});
