import { defineApi } from "../api.ts";
import { bytes, int16, int32, int64 } from "../types.ts";

/** Extends a delegation token's life, up to its maximum. */
export const RenewDelegationToken = defineApi({
  name: "RenewDelegationToken",
  key: 39,
  versions: [1, 2],
  oldestVersion: 0,
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    hmac: bytes.secret(),
    renewPeriodMs: int64,
  }),
  response: () => ({
    errorCode: int16,
    expiryTimestampMs: int64,
    throttleTimeMs: int32,
  }),
});
