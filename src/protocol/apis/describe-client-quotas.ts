import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { bool, float64, int8, int16, int32, string } from "../types.ts";

/** Finds quotas by entity. A component matches one name (type 0), the default entity (1) or any name (2). */
export const DescribeClientQuotas = defineApi({
  name: "DescribeClientQuotas",
  key: 48,
  versions: [0, 1],
  flexibleSince: 1,
  clientThrottlesSince: 0,
  request: () => ({
    components: structs({
      entityType: string,
      matchType: int8,
      match: string.nullable(),
    }),
    strict: bool,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
    entries: structs({
      entity: structs({
        entityType: string,
        entityName: string.nullable(),
      }),
      values: structs({
        key: string,
        value: float64,
      }),
    }).nullable(),
  }),
});
