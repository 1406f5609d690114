import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, string, uuid } from "../types.ts";

/** Between brokers: a group coordinator has the share coordinator drop a share group's state for partitions. */
export const DeleteShareGroupState = defineApi({
  name: "DeleteShareGroupState",
  key: 86,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: Infinity,
  request: () => ({
    groupId: string,
    topics: structs({
      topicId: uuid,
      partitions: structs({
        partition: int32,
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
