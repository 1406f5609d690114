import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, int64, string } from "../types.ts";

/** Lists the transactional ids that one broker coordinates. An empty filter matches all. */
export const ListTransactions = defineApi({
  name: "ListTransactions",
  key: 66,
  versions: [0, 2],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    stateFilters: array(string),
    producerIdFilters: array(int64),
    durationFilter: int64.since(1).default(-1n),
    transactionalIdPattern: string.since(2).nullable().default(null),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    unknownStateFilters: array(string),
    transactionStates: structs({
      transactionalId: string,
      producerId: int64,
      transactionState: string,
    }),
  }),
});
