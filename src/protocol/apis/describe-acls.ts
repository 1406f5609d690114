import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int8, int16, int32, string } from "../types.ts";

/** Lists the ACLs that match a filter. A null string, or 1 (ANY) in a numeric field, matches anything. */
export const DescribeAcls = defineApi({
  name: "DescribeAcls",
  key: 29,
  versions: [1, 3],
  oldestVersion: 0,
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    resourceTypeFilter: int8,
    resourceNameFilter: string.nullable(),
    patternTypeFilter: int8.since(1).default(3),
    principalFilter: string.nullable(),
    hostFilter: string.nullable(),
    operation: int8,
    permissionType: int8,
  }),
  response: () => ({
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
    resources: structs({
      resourceType: int8,
      resourceName: string,
      patternType: int8.since(1).default(3),
      acls: structs({
        principal: string,
        host: string,
        operation: int8,
        permissionType: int8,
      }),
    }),
  }),
});
