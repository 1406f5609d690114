import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, int8, int16, int32, string, uuid } from "../types.ts";

/** Creates topics. A count of -1 means that `assignments` decides or, from version 4 on, the broker's default. */
export const CreateTopics = defineApi({
  name: "CreateTopics",
  key: 19,
  versions: [2, 7],
  oldestVersion: 0,
  flexibleSince: 5,
  clientThrottlesSince: 3,
  request: () => ({
    topics: structs({
      name: string,
      numPartitions: int32,
      replicationFactor: int16,
      assignments: structs({
        partitionIndex: int32,
        brokerIds: array(int32),
      }),
      configs: structs({
        name: string,
        value: string.nullable(),
      }),
    }),
    timeoutMs: int32.default(60_000),
    validateOnly: bool.since(1),
  }),
  response: () => ({
    throttleTimeMs: int32.since(2).ignorable(),
    topics: structs({
      name: string,
      topicId: uuid.since(7).ignorable(),
      errorCode: int16,
      errorMessage: string.since(1).nullable().ignorable(),
      topicConfigErrorCode: int16.since(5).tagged(0).ignorable(),
      numPartitions: int32.since(5).default(-1).ignorable(),
      replicationFactor: int16.since(5).default(-1).ignorable(),
      configs: structs({
        name: string,
        value: string.nullable(),
        readOnly: bool,
        configSource: int8.default(-1),
        isSensitive: bool,
      })
        .since(5)
        .nullable()
        .ignorable(),
    }),
  }),
});
