import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, int16, int32, string } from "../types.ts";

/** Raises topics to `count` partitions in all. Null `assignments` leave the choice of brokers to the controller. */
export const CreatePartitions = defineApi({
  name: "CreatePartitions",
  key: 37,
  versions: [0, 3],
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    topics: structs({
      name: string,
      count: int32,
      assignments: structs({ brokerIds: array(int32) }).nullable(),
    }),
    timeoutMs: int32,
    validateOnly: bool,
  }),
  response: () => ({
    throttleTimeMs: int32,
    results: structs({
      name: string,
      errorCode: int16,
      errorMessage: string.nullable().default(null),
    }),
  }),
});
