import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bytes, int16, int32, string } from "../types.ts";

/** Ends a rebalance: the leader sends everyone's assignment, and each member gets its own back. */
export const SyncGroup = defineApi({
  name: "SyncGroup",
  key: 14,
  versions: [0, 5],
  flexibleSince: 4,
  clientThrottlesSince: 2,
  request: () => ({
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.since(3).nullable().default(null),
    protocolType: string.since(5).nullable().default(null).ignorable(),
    protocolName: string.since(5).nullable().default(null).ignorable(),
    assignments: structs({
      memberId: string,
      assignment: bytes,
    }),
  }),
  response: () => ({
    throttleTimeMs: int32.since(1).ignorable(),
    errorCode: int16,
    protocolType: string.since(5).nullable().default(null).ignorable(),
    protocolName: string.since(5).nullable().default(null).ignorable(),
    assignment: bytes,
  }),
});
