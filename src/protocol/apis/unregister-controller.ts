import { defineApi } from "../api.ts";
import { int16, int32, string } from "../types.ts";

/** Makes the quorum forget a controller that is gone for good. */
export const UnregisterController = defineApi({
  name: "UnregisterController",
  key: 94,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    controllerId: int32,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
  }),
});
