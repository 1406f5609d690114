import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, string } from "../types.ts";

/** Lists the groups that one broker coordinates. An empty filter matches every group. */
export const ListGroups = defineApi({
  name: "ListGroups",
  key: 16,
  versions: [0, 5],
  flexibleSince: 3,
  clientThrottlesSince: 2,
  request: () => ({
    statesFilter: array(string).since(4),
    typesFilter: array(string).since(5),
  }),
  response: () => ({
    throttleTimeMs: int32.since(1).ignorable(),
    errorCode: int16,
    groups: structs({
      groupId: string,
      protocolType: string,
      groupState: string.since(4).ignorable(),
      groupType: string.since(5).ignorable(),
    }),
  }),
});
