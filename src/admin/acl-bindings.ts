import { invalidArgument } from "../cluster/arguments.ts";
import { checkFields } from "../common/fields.ts";
import type { ResponseOf } from "../protocol/api.ts";
import type { DeleteAcls } from "../protocol/apis/delete-acls.ts";
import { checkNonEmpty, checkOneOf } from "./arguments.ts";
import { Enumeration } from "./enumeration.ts";
import type { ErrorFields } from "./response-errors.ts";

const RESOURCE_CODES = { topic: 2, group: 3, cluster: 4, "transactional-id": 5, "delegation-token": 6, user: 7 };
const OPERATION_CODES = {
  all: 2,
  read: 3,
  write: 4,
  create: 5,
  delete: 6,
  alter: 7,
  describe: 8,
  "cluster-action": 9,
  "describe-configs": 10,
  "alter-configs": 11,
  "idempotent-write": 12,
  "create-tokens": 13,
  "describe-tokens": 14,
  "two-phase-commit": 15,
};

/** One ACL: it allows or denies a principal, from a host, an operation on the matching resources. */
export interface AclBinding {
  /** `"unknown"`, here and in `operation`, appears only in results from a broker newer than this client. */
  readonly resourceType: keyof typeof RESOURCE_CODES | "unknown";
  /** `"*"` matches every resource of the type. The cluster's name is `"kafka-cluster"`. */
  readonly resourceName: string;
  /** @default "literal" */
  readonly patternType?: "literal" | "prefixed";
  /** Such as `"User:alice"`. */
  readonly principal: string;
  /** A client's IP address. @default "*" */
  readonly host?: string;
  readonly operation: keyof typeof OPERATION_CODES | "unknown";
  /** @default "allow" */
  readonly permissionType?: "allow" | "deny";
}

/** Matches the ACLs that agree with every field that is given. */
export interface AclBindingFilter extends Partial<Omit<AclBinding, "patternType">> {
  /** `"match"` finds every ACL that applies to `resourceName`: by the exact name, by a prefix, or by `"*"`. */
  readonly patternType?: "literal" | "prefixed" | "match";
}

export type Acl = Required<AclBinding>;

export const FIELDS = [
  "resourceType",
  "resourceName",
  "patternType",
  "principal",
  "host",
  "operation",
  "permissionType",
] as const;
const RESOURCES = new Enumeration<string>("resourceType", RESOURCE_CODES);
const OPERATIONS = new Enumeration<string>("operation", OPERATION_CODES);
const PATTERNS = new Enumeration<string>("patternType", { match: 2, literal: 3, prefixed: 4 });
const PERMISSIONS = new Enumeration<string>("permissionType", { deny: 2, allow: 3 });
const ENUMERATIONS: Record<string, Enumeration<string>> = {
  resourceType: RESOURCES,
  operation: OPERATIONS,
  patternType: PATTERNS,
  permissionType: PERMISSIONS,
};
/** The code that matches any value in a filter. It is the same in every enumeration. */
const ANY = 1;
/** Values that need version 3 of the ACL APIs (KIP-373). "two-phase-commit" is newer, but has no version of its own. */
const V3_VALUES = ["two-phase-commit", "create-tokens", "describe-tokens", "user"];
export const KIP_373_VERSION = 3;

export function v3ValueOf({ operation, resourceType }: AclBindingFilter): string | undefined {
  return V3_VALUES.find((value) => value === operation || value === resourceType);
}

export function writeAcl(acl: Acl) {
  return {
    ...acl,
    resourceType: RESOURCES.code(acl.resourceType),
    resourcePatternType: PATTERNS.code(acl.patternType),
    operation: OPERATIONS.code(acl.operation),
    permissionType: PERMISSIONS.code(acl.permissionType),
  };
}

export function writeFilter(filter: AclBindingFilter) {
  const code = (of: Enumeration<string>, name: string | undefined) => (name === undefined ? ANY : of.code(name));
  return {
    resourceTypeFilter: code(RESOURCES, filter.resourceType),
    resourceNameFilter: filter.resourceName ?? null,
    patternTypeFilter: code(PATTERNS, filter.patternType),
    principalFilter: filter.principal ?? null,
    hostFilter: filter.host ?? null,
    operation: code(OPERATIONS, filter.operation),
    permissionType: code(PERMISSIONS, filter.permissionType),
  };
}

export function readAcl(
  acl: Omit<ResponseOf<typeof DeleteAcls>["filterResults"][0]["matchingAcls"][0], keyof ErrorFields>,
): Acl {
  return {
    resourceType: RESOURCES.nameOf(acl.resourceType),
    resourceName: acl.resourceName,
    patternType: PATTERNS.nameOf(acl.patternType),
    principal: acl.principal,
    host: acl.host,
    operation: OPERATIONS.nameOf(acl.operation),
    permissionType: PERMISSIONS.nameOf(acl.permissionType),
  } as Acl;
}

export function checkAcl(acl: AclBinding): Acl {
  checkFields(acl, FIELDS, "An ACL");
  const { patternType = "literal", host = "*", permissionType = "allow" } = acl;
  if (!/^[^:]+:/.test(checkNonEmpty(acl.principal, "principal")))
    throw invalidArgument('A principal is a type and a name, such as "User:alice".');
  return {
    resourceType: RESOURCES.check(acl.resourceType),
    resourceName: checkNonEmpty(acl.resourceName, "resourceName"),
    patternType: checkOneOf(patternType, "patternType", ["literal", "prefixed"]),
    principal: acl.principal,
    host: checkNonEmpty(host, "host"),
    operation: OPERATIONS.check(acl.operation),
    permissionType: PERMISSIONS.check(permissionType),
  } as Acl;
}

export function checkFilter(filter: AclBindingFilter): AclBindingFilter {
  checkFields(filter, FIELDS, "A filter");
  const checked = FIELDS.flatMap((field) => {
    const value = filter[field];
    return value === undefined ? [] : [[field, ENUMERATIONS[field]?.check(value) ?? checkNonEmpty(value, field)]];
  });
  return Object.fromEntries(checked) as AclBindingFilter;
}

/** An empty filter or an undefined field matches everything, so a variable that is not set could delete every ACL. */
export function checkDeletion(filter: AclBindingFilter) {
  const checked = checkFilter(filter);
  const values = Object.values(filter);
  if (values.length > 0 && !values.includes(undefined)) return checked;
  throw invalidArgument(
    "A filter for deleting needs a field, and none that is undefined. To delete all, pass what describeAcls gives.",
  );
}
