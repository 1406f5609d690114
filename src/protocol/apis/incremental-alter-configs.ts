import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bool, int8, int16, int32, string } from "../types.ts";

/**
 * Sets (operation 0), deletes (1), appends to (2) or subtracts from (3) single configs. Other configs are unchanged.
 */
export const IncrementalAlterConfigs = defineApi({
  name: "IncrementalAlterConfigs",
  key: 44,
  versions: [0, 1],
  flexibleSince: 1,
  clientThrottlesSince: 0,
  request: () => ({
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configs: structs({
        name: string,
        configOperation: int8,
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
