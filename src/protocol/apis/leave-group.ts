import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int16, int32, string } from "../types.ts";

/** Takes members out of a classic group, so that it rebalances without waiting for their sessions to end. */
export const LeaveGroup = defineApi({
  name: "LeaveGroup",
  key: 13,
  versions: [0, 5],
  flexibleSince: 4,
  clientThrottlesSince: 2,
  request: () => ({
    groupId: string,
    memberId: string.until(2),
    members: structs({
      memberId: string,
      groupInstanceId: string.nullable().default(null),
      reason: string.since(5).nullable().default(null).ignorable(),
    }).since(3),
  }),
  response: () => ({
    throttleTimeMs: int32.since(1).ignorable(),
    errorCode: int16,
    members: structs({
      memberId: string,
      groupInstanceId: string.nullable(),
      errorCode: int16,
    }).since(3),
  }),
});
