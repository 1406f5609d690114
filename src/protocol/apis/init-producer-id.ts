import { defineApi } from "../api.ts";
import { int16, int32, int64, string } from "../types.ts";

/** Gets a producer id and epoch, which fences any earlier producer with that transactional id. */
export const InitProducerId = defineApi({
  name: "InitProducerId",
  key: 22,
  versions: [0, 5],
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    transactionalId: string.nullable(),
    transactionTimeoutMs: int32,
    producerId: int64.since(3).default(-1n),
    producerEpoch: int16.since(3).default(-1),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    producerId: int64.default(-1n),
    producerEpoch: int16,
  }),
});
