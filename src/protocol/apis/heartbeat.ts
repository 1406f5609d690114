import { defineApi } from "../api.ts";
import { int16, int32, string } from "../types.ts";

/** Keeps a member in its classic group. REBALANCE_IN_PROGRESS in the answer tells it to join again. */
export const Heartbeat = defineApi({
  name: "Heartbeat",
  key: 12,
  versions: [0, 4],
  flexibleSince: 4,
  clientThrottlesSince: 2,
  request: () => ({
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.since(3).nullable().default(null),
  }),
  response: () => ({
    throttleTimeMs: int32.since(1).ignorable(),
    errorCode: int16,
  }),
});
