import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, int64, string } from "../types.ts";

/** Asks a transaction coordinator for the state of transactional ids (KIP-664). */
export const DescribeTransactions = defineApi({
  name: "DescribeTransactions",
  key: 65,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    transactionalIds: array(string),
  }),
  response: () => ({
    throttleTimeMs: int32,
    transactionStates: structs({
      errorCode: int16,
      transactionalId: string,
      transactionState: string,
      transactionTimeoutMs: int32,
      transactionStartTimeMs: int64,
      producerId: int64,
      producerEpoch: int16,
      topics: structs({
        topic: string,
        partitions: array(int32),
      }),
    }),
  }),
});
