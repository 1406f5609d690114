import type { Acl } from "../../admin/acl-bindings.ts";
import type { AclBindingFilter } from "../../index.ts";
import { atMostOne, required } from "../flag-rules.ts";
import { parseName, usageError } from "../flags.ts";
import type { Flags } from "./flags.ts";

type ResourceType = Exclude<Acl["resourceType"], "unknown">;
type Operation = Acl["operation"];

/** `patternType` is left out to match any. */
export interface Resource extends Pick<AclBindingFilter, "patternType"> {
  readonly resourceType: Acl["resourceType"];
  readonly resourceName: string;
}

export type Entry = Omit<Acl, keyof Resource>;

const CLUSTER = { resourceType: "cluster", resourceName: "kafka-cluster", patternType: "literal" } as const;

const RESOURCE_FLAGS = {
  topic: "topic",
  group: "group",
  "transactional-id": "transactional-id",
  "delegation-token": "delegation-token",
  user: "user-principal",
} as const;

const CONFIGS = ["describe-configs", "alter-configs"] as const;
/** Brokers store an ACL with any operation, but check only these. */
const OPERATIONS: Record<ResourceType, Operation[]> = {
  topic: ["all", "read", "write", "create", "delete", "alter", "describe", ...CONFIGS],
  group: ["all", "read", "delete", "describe", ...CONFIGS],
  cluster: ["all", "create", "alter", "describe", "cluster-action", "idempotent-write", ...CONFIGS],
  "transactional-id": ["all", "write", "describe", "two-phase-commit"],
  "delegation-token": ["all", "describe"],
  user: ["all", "create-tokens", "describe-tokens"],
};

const ROLES: Record<"producer" | "idempotent" | "consumer", Partial<Record<ResourceType, Operation[]>>> = {
  producer: { topic: ["write", "describe", "create"], "transactional-id": ["write", "describe"] },
  idempotent: { cluster: ["idempotent-write"] },
  consumer: { topic: ["read", "describe"], group: ["read"] },
};

export function resourcesOf(flags: Flags): Resource[] {
  const types = ["literal", "prefixed", "any", "match"] as const;
  const patternType = parseName("--resource-pattern-type", flags["resource-pattern-type"] ?? "literal", types);
  if (flags.add && (patternType === "any" || patternType === "match")) {
    throw usageError(`--resource-pattern-type ${patternType} only finds ACLs. --add takes literal or prefixed.`);
  }
  if (flags.cluster && flags.cluster !== CLUSTER.resourceName) throw usageError("--cluster needs no value.");
  // Kafka's tool drops --cluster here without a word. Neither that nor the opposite is safe for a change.
  if (flags.cluster !== undefined && patternType !== "literal" && !flags.list) {
    throw usageError("--cluster goes only with the literal pattern type. Give it in a command of its own.");
  }
  const named = Object.entries(RESOURCE_FLAGS).flatMap(([resourceType, flag]) =>
    valuesOf(flags, flag).map((resourceName) => ({
      resourceType: resourceType as ResourceType,
      resourceName,
      ...(patternType !== "any" && { patternType }),
    })),
  );
  return flags.cluster !== undefined || flags.idempotent ? [...named, CLUSTER] : named;
}

/** What `--add` or `--remove` names. With no principal, the entries are empty. */
export function changesOf(flags: Flags, warn: (message: string) => void): { resource: Resource; entries: Entry[] }[] {
  checkCombination(flags);
  const resources = resourcesOf(flags);
  if (resources.length === 0) {
    throw usageError(`Give a resource: --cluster, --${Object.values(RESOURCE_FLAGS).join(", --")}.`);
  }
  const grantees = (["allow", "deny"] as const).flatMap((permissionType) => {
    const hosts = valuesOf(flags, `${permissionType}-host`);
    return principalsOf(flags, `${permissionType}-principal`).flatMap((principal) =>
      (hosts.length > 0 ? hosts : ["*"]).map((host) => ({ principal, host, permissionType })),
    );
  });
  return resources.flatMap((resource) => {
    const operations = operationsOn(resource.resourceType as ResourceType, flags);
    if (operations.length === 0) {
      warn(`The ${resource.resourceType} "${resource.resourceName}" is left alone: the role has no ACL on it.`);
      return [];
    }
    const entries = grantees.flatMap(({ principal, host, permissionType }) =>
      operations.map((operation) => ({ principal, host, operation, permissionType })),
    );
    return { resource, entries };
  });
}

function checkCombination(flags: Flags): void {
  for (const role of ["producer", "consumer"] as const) {
    for (const other of ["operation", "deny-principal"] as const) atMostOne(flags, [role, other]);
    if (flags[role]) required(flags, "topic", `--${role}`);
  }
  if (flags.consumer) required(flags, "group", "--consumer");
  if (flags.idempotent) required(flags, "producer", "--idempotent");
  // Without a principal, Kafka's tool ignores the flags that narrow a removal, and removes every ACL of the resource.
  if (flags["allow-host"]) required(flags, "allow-principal", "--allow-host");
  if (flags["deny-host"]) required(flags, "deny-principal", "--deny-host");
  const needer = (["add", "operation", "producer", "consumer"] as const).find((name) => flags[name]);
  if (needer && !flags["allow-principal"] && !flags["deny-principal"]) {
    throw usageError(`--${needer} needs --allow-principal or --deny-principal.`);
  }
}

function operationsOn(type: ResourceType, flags: Flags): Operation[] {
  const roles = (["producer", "idempotent", "consumer"] as const).filter((role) => flags[role]);
  const operations =
    roles.length > 0
      ? roles.flatMap((role) => ROLES[role][type] ?? [])
      : (flags.operation ?? ["all"]).map((name) => parseName(`For a ${type}, --operation`, name, OPERATIONS[type]));
  return [...new Set(operations)];
}

export function principalsOf(flags: Flags, flag: "principal" | "allow-principal" | "deny-principal"): string[] {
  const principals = valuesOf(flags, flag);
  if (!principals.every((principal) => /^[^:]+:./s.test(principal)))
    throw usageError(`--${flag} takes a type and a name, such as User:alice.`);
  // Brokers store any principal. An ACL that matches nobody denies nobody, and may lock everybody out of its resource.
  for (const principal of flags.add && !flags.force ? principals : []) {
    const meant = principal.replace(/^users?\s*:\s*/i, "User:");
    if (meant === principal) continue;
    throw usageError(`--${flag} "${principal}" would match no user. Write ${meant}, or add --force if you mean it.`);
  }
  return principals;
}

type ListFlag = { [Name in keyof Flags]-?: string[] extends Flags[Name] ? Name : never }[keyof Flags];

function valuesOf(flags: Flags, flag: ListFlag): string[] {
  // As in Kafka's tool, only a transactional id keeps its blanks.
  const values = (flags[flag] ?? []).map((value) => (flag === "transactional-id" ? value : value.trim()));
  if (values.includes("")) throw usageError(`--${flag} is empty.`);
  return [...new Set(values)];
}
