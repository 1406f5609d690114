import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { array, int16, int32, string } from "../types.ts";

/** Deletes groups that have no members, with their offsets. */
export const DeleteGroups = defineApi({
  name: "DeleteGroups",
  key: 42,
  versions: [0, 3],
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    groupsNames: array(string),
  }),
  response: () => ({
    throttleTimeMs: int32,
    results: structs({
      groupId: string,
      errorCode: int16,
      errorMessage: string.since(3).nullable().default(null).ignorable(),
    }),
  }),
});
