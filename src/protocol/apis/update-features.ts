import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bool, int8, int16, int32, string } from "../types.ts";

/** Sets the cluster's feature levels, by an upgrade (type 1), a safe downgrade (2) or an unsafe one (3). */
export const UpdateFeatures = defineApi({
  name: "UpdateFeatures",
  key: 57,
  versions: [0, 2],
  flexibleSince: 0,
  clientThrottlesSince: 0,
  request: () => ({
    timeoutMs: int32.default(60_000),
    featureUpdates: structs({
      feature: string,
      maxVersionLevel: int16,
      allowDowngrade: bool.until(0),
      upgradeType: int8.since(1).default(1),
    }),
    validateOnly: bool.since(1),
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
    results: structs({
      feature: string,
      errorCode: int16,
      errorMessage: string.nullable(),
    })
      .until(1)
      .ignorable(),
  }),
});
