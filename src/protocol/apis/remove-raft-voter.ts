import { defineApi } from "../api.ts";
import { int16, int32, string, uuid } from "../types.ts";

/** Removes a controller from the voters of a dynamic quorum (KIP-853). */
export const RemoveRaftVoter = defineApi({
  name: "RemoveRaftVoter",
  key: 81,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    clusterId: string.nullable(),
    voterId: int32,
    voterDirectoryId: uuid,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable().ignorable(),
  }),
});
