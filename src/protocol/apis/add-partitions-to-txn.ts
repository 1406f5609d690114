import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, int64, string } from "../types.ts";

/** Adds partitions to a transaction. Only brokers send versions 4 and later, hence the "v3AndBelow" field names. */
export const AddPartitionsToTxn = defineApi({
  name: "AddPartitionsToTxn",
  key: 24,
  versions: [0, 3],
  flexibleSince: 3,
  clientThrottlesSince: 1,
  request: () => ({
    v3AndBelowTransactionalId: string,
    v3AndBelowProducerId: int64,
    v3AndBelowProducerEpoch: int16,
    v3AndBelowTopics: structs({
      name: string,
      partitions: array(int32),
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    resultsByTopicV3AndBelow: structs({
      name: string,
      resultsByPartition: structs({
        partitionIndex: int32,
        partitionErrorCode: int16,
      }),
    }),
  }),
});
