import { defineApi } from "../api.ts";
import { structs } from "../struct.ts";
import { int8, int16, int32, string } from "../types.ts";

/**
 * Deletes the ACLs that match the filters, which work as in DescribeAcls. The results are in the order of the filters.
 */
export const DeleteAcls = defineApi({
  name: "DeleteAcls",
  key: 31,
  versions: [1, 3],
  oldestVersion: 0,
  flexibleSince: 2,
  clientThrottlesSince: 1,
  request: () => ({
    filters: structs({
      resourceTypeFilter: int8,
      resourceNameFilter: string.nullable(),
      patternTypeFilter: int8.since(1).default(3),
      principalFilter: string.nullable(),
      hostFilter: string.nullable(),
      operation: int8,
      permissionType: int8,
    }),
  }),
  response: () => ({
    throttleTimeMs: int32,
    filterResults: structs({
      errorCode: int16,
      errorMessage: string.nullable(),
      matchingAcls: structs({
        errorCode: int16,
        errorMessage: string.nullable(),
        resourceType: int8,
        resourceName: string,
        patternType: int8.since(1).default(3),
        principal: string,
        host: string,
        operation: int8,
        permissionType: int8,
      }),
    }),
  }),
});
