import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int8, int16, int32, string } from "../types.ts";

/** Creates ACLs. The results are in the order of the creations. */
export const CreateAcls = defineApi({
  name: "CreateAcls",
  key: 30,
  versions: [1, 3],
  oldestVersion: 0,
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    creations: structs({
      resourceType: int8,
      resourceName: string,
      resourcePatternType: int8.since(1).default(3),
      principal: string,
      host: string,
      operation: int8,
      permissionType: int8,
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    results: structs({
      errorCode: int16,
      errorMessage: string.nullable(),
    }),
  }),
});
