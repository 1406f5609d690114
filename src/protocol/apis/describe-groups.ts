import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, bool, bytes, int16, int32, string } from "../types.ts";

/** Describes classic groups. Before version 6, a group that does not exist is "Dead" rather than an error. */
export const DescribeGroups = defineApi({
  name: "DescribeGroups",
  key: 15,
  versions: [0, 6],
  flexibleSince: 5,
  clientThrottlesSince: 2,
  request: () => ({
    groups: array(string),
    includeAuthorizedOperations: bool.since(3),
  }),
  response: () => ({
    throttleTimeMs: int32.since(1).ignorable(),
    groups: structs({
      errorCode: int16,
      errorMessage: string.since(6).nullable().default(null),
      groupId: string,
      groupState: string,
      protocolType: string,
      protocolData: string,
      members: structs({
        memberId: string,
        groupInstanceId: string.since(4).nullable().default(null).ignorable(),
        clientId: string,
        clientHost: string,
        memberMetadata: bytes,
        memberAssignment: bytes,
      }),
      authorizedOperations: int32.since(3).default(-0x80000000),
    }),
  }),
});
