import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bool, float64, int16, int32, string } from "../types.ts";

const entity = structs({
  entityType: string,
  entityName: string.nullable(),
});

/** Sets or removes quotas. A null `entityName` is the default entity of its type. */
export const AlterClientQuotas = defineApi({
  name: "AlterClientQuotas",
  key: 49,
  versions: [0, 1],
  flexibleSince: 1,
  clientThrottlesSince: 0,
  request: () => ({
    entries: structs({
      entity,
      ops: structs({
        key: string,
        value: float64,
        remove: bool,
      }),
    }),
    validateOnly: bool,
  }),
  response: () => ({
    throttleTimeMs: int32,
    entries: structs({
      errorCode: int16,
      errorMessage: string.nullable(),
      entity,
    }),
  }),
});
