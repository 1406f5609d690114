import { type AclBinding, type AclBindingFilter, checkFilter } from "../../admin/acl-bindings.ts";
import * as acls from "../../admin/acls.ts";
import { demand, isString, NO_ERROR } from "./checks.ts";
import { Codes } from "./codes.ts";
import { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } from "./constants.ts";
import type { Session } from "./session.ts";
import type { AclEntry, AclFilter, Admin, DescribeAclResource } from "./types.ts";

const RESOURCES = new Codes(AclResourceTypes);
const OPERATIONS = new Codes(AclOperationTypes);
const PATTERNS = new Codes(ResourcePatternTypes);
const PERMISSIONS = new Codes(AclPermissionTypes);

const NAME_FIELDS = ["principal", "host", "resourceName"] as const;
const CODE_FIELDS = [
  { field: "operation", codes: OPERATIONS, what: "operation" },
  { field: "resourcePatternType", codes: PATTERNS, what: "resource pattern" },
  { field: "permissionType", codes: PERMISSIONS, what: "permission" },
  { field: "resourceType", codes: RESOURCES, what: "resource" },
] as const;

export function aclOperations({ call }: Session): Pick<Admin, "createAcls" | "describeAcls" | "deleteAcls"> {
  return {
    async createAcls({ acl }) {
      checkList(acl, "ACL", isString);
      await call((cluster) => acls.createAcls(cluster, acl.map(toBinding) as AclBinding[], {}));
      return true;
    },

    async describeAcls(filter) {
      for (const field of NAME_FIELDS) {
        demand(isOptionalString(filter[field]), `Invalid ${field}, the ${field} have to be a valid string`);
      }
      for (const { field, codes, what } of CODE_FIELDS) {
        demand(codes.has(filter[field]), `Invalid ${what}${codes === PATTERNS ? " filter" : ""} type ${filter[field]}`);
      }
      const found = await call((cluster) => acls.describeAcls(cluster, toFilter(filter), {}));
      const resources = new Map<string, DescribeAclResource>();
      for (const { resourceType, resourceName, resourcePatternType, ...acl } of found.map(toEntry)) {
        const key = [resourceType, resourcePatternType, resourceName].join();
        const resource = resources.get(key) ?? { resourceType, resourceName, resourcePatternType, acls: [] };
        resources.set(key, resource);
        resource.acls.push(acl);
      }
      return { throttleTime: 0, ...NO_ERROR, resources: [...resources.values()] };
    },

    async deleteAcls({ filters }) {
      checkList(filters, "ACL Filter", isOptionalString);
      const deleted = await call((cluster) => acls.deleteAcls(cluster, filters.map(toFilter), {}, checkFilter));
      const filterResponses = deleted.map((matches) => ({
        ...NO_ERROR,
        matchingAcls: matches.map((acl) => ({ ...NO_ERROR, ...toEntry(acl) })),
      }));
      return { throttleTime: 0, filterResponses };
    },
  };
}

function isOptionalString(value: unknown): boolean {
  return value === undefined || isString(value);
}

function checkList(list: readonly AclFilter[], kind: string, isName: (value: unknown) => boolean): void {
  demand(Array.isArray(list), `Invalid ${kind} array ${list}`);
  demand(list.length > 0, `Empty ${kind} array`);
  for (const field of NAME_FIELDS) {
    const areNames = list.every((each) => isName(each[field]));
    demand(areNames, `Invalid ${kind} array, the ${field}s have to be a valid string`);
  }
  for (const { field, codes, what } of CODE_FIELDS) {
    const bad = list.find((each) => !codes.has(each[field]));
    demand(!bad, `Invalid ${what} type ${bad?.[field]}: ${JSON.stringify(bad)}`);
  }
}

function toBinding(acl: AclFilter): AclBindingFilter {
  return {
    resourceType: RESOURCES.nameOf<AclBinding["resourceType"]>(acl.resourceType),
    resourceName: acl.resourceName,
    patternType: PATTERNS.nameOf<AclBinding["patternType"]>(acl.resourcePatternType),
    principal: acl.principal,
    host: acl.host,
    operation: OPERATIONS.nameOf<AclBinding["operation"]>(acl.operation),
    permissionType: PERMISSIONS.nameOf<AclBinding["permissionType"]>(acl.permissionType),
  };
}

/** In our filters, a field that matches anything is left out. */
function toFilter(filter: AclFilter): AclBindingFilter {
  const isName = (field: string) => NAME_FIELDS.some((name) => name === field);
  const fields = Object.entries(toBinding(filter));
  return Object.fromEntries(fields.filter(([field, value]) => (isName(field) ? value !== undefined : value !== "any")));
}

function toEntry(acl: Required<AclBinding>): AclEntry {
  return {
    resourceType: RESOURCES.codeOf(acl.resourceType),
    resourceName: acl.resourceName,
    resourcePatternType: PATTERNS.codeOf(acl.patternType),
    principal: acl.principal,
    host: acl.host,
    operation: OPERATIONS.codeOf(acl.operation),
    permissionType: PERMISSIONS.codeOf(acl.permissionType),
  };
}
