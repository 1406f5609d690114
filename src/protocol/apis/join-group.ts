import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bool, bytes, int16, int32, string } from "../types.ts";

/**
 * Joins a classic group's next generation. The response waits for the other members, and only the leader's lists them.
 */
export const JoinGroup = defineApi({
  name: "JoinGroup",
  key: 11,
  versions: [0, 9],
  flexibleSince: 6,
  clientThrottlesSince: 3,
  request: () => ({
    groupId: string,
    sessionTimeoutMs: int32,
    rebalanceTimeoutMs: int32.since(1).default(-1).ignorable(),
    memberId: string,
    groupInstanceId: string.since(5).nullable().default(null),
    protocolType: string,
    protocols: structs({
      name: string,
      metadata: bytes,
    }),
    reason: string.since(8).nullable().default(null).ignorable(),
  }),
  response: () => ({
    throttleTimeMs: int32.since(2).ignorable(),
    errorCode: int16,
    generationId: int32.default(-1),
    protocolType: string.since(7).nullable().default(null).ignorable(),
    protocolName: string.nullable(7),
    leader: string,
    skipAssignment: bool.since(9),
    memberId: string,
    members: structs({
      memberId: string,
      groupInstanceId: string.since(5).nullable().default(null).ignorable(),
      metadata: bytes,
    }),
  }),
});
