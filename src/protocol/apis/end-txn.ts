import { defineApi } from "../api.ts";
import { bool, int16, int32, int64, string } from "../types.ts";

/** Commits or aborts a transaction. Version 5 also bumps the epoch, and is for transaction version 2 only (KIP-890). */
export const EndTxn = defineApi({
  name: "EndTxn",
  key: 26,
  versions: [0, 5],
  flexibleSince: 3,
  clientThrottlesSince: 1,
  request: () => ({
    transactionalId: string,
    producerId: int64,
    producerEpoch: int16,
    committed: bool,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    producerId: int64.since(5).default(-1n).ignorable(),
    producerEpoch: int16.since(5).default(-1).ignorable(),
  }),
});
