import { defineApi } from "../api.ts";
import { bytes, int16, int32, int64 } from "../types.ts";

/** Sets when a delegation token expires. A negative period ends it at once. */
export const ExpireDelegationToken = defineApi({
  name: "ExpireDelegationToken",
  key: 40,
  versions: [1, 2],
  oldestVersion: 0,
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    hmac: bytes.secret(),
    expiryTimePeriodMs: int64,
  }),
  response: () => ({
    errorCode: int16,
    expiryTimestampMs: int64,
    throttleTimeMs: int32,
  }),
});
