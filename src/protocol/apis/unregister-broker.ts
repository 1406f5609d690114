import { defineApi } from "../api.ts";
import { int16, int32, string } from "../types.ts";

/** Makes the controller forget a broker that is gone for good. */
export const UnregisterBroker = defineApi({
  name: "UnregisterBroker",
  key: 64,
  versions: [0, 0],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    brokerId: int32,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
  }),
});
