import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, int64, string } from "../types.ts";

/** Enrols partitions in a transaction. Versions 4 and later are between brokers, which explains the fields' names. */
export const AddPartitionsToTxn = defineApi({
  name: "AddPartitionsToTxn",
  key: 24,
  versions: [0, 3],
  flexibleSince: 3,
  clientThrottlesSince: 1,
  request: {
    v3AndBelowTransactionalId: string,
    v3AndBelowProducerId: int64,
    v3AndBelowProducerEpoch: int16,
    v3AndBelowTopics: structs({
      name: string,
      partitions: array(int32),
    }),
  },
  response: {
    throttleTimeMs: int32,
    resultsByTopicV3AndBelow: structs({
      name: string,
      resultsByPartition: structs({
        partitionIndex: int32,
        partitionErrorCode: int16,
      }),
    }),
  },
});
