import { defineApi } from "../api.ts";
import { int16, int32, int64, string } from "../types.ts";

/** Adds a group's partition of __consumer_offsets to a transaction. */
export const AddOffsetsToTxn = defineApi({
  name: "AddOffsetsToTxn",
  key: 25,
  versions: [0, 4],
  flexibleSince: 3,
  clientThrottlesSince: 1,
  request: () => ({
    transactionalId: string,
    producerId: int64,
    producerEpoch: int16,
    groupId: string,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
  }),
});
