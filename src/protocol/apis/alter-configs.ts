import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bool, int8, int16, int32, string } from "../types.ts";

/** Replaces all the configs of resources: one that is left out goes back to its default. */
export const AlterConfigs = defineApi({
  name: "AlterConfigs",
  key: 33,
  versions: [0, 2],
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configs: structs({
        name: string,
        value: string.nullable(),
      }),
    }),
    validateOnly: bool,
  }),
  response: () => ({
    throttleTimeMs: int32,
    responses: structs({
      errorCode: int16,
      errorMessage: string.nullable(),
      resourceType: int8,
      resourceName: string,
    }),
  }),
});
