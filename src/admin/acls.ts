import { checkArray, invalidArgument } from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { allOf } from "../network/futures.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { Api, RequestOf, ResponseOf } from "../protocol/api.ts";
import { CreateAcls } from "../protocol/apis/create-acls.ts";
import { DeleteAcls } from "../protocol/apis/delete-acls.ts";
import { DescribeAcls } from "../protocol/apis/describe-acls.ts";
import { checkFields, checkText, checkWord } from "./arguments.ts";
import { change } from "./change.ts";
import { Enumeration } from "./enumeration.ts";
import { type Answer, throwIfRefused } from "./refusals.ts";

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

/** One rule: who may, or may not, do what to which resources, from where. */
export interface AclBinding {
  /** This and the operation are `"unknown"` only in results, from a broker newer than this client. */
  readonly resourceType: keyof typeof RESOURCE_CODES | "unknown";
  /** `"*"` stands for all. The cluster's name is `"kafka-cluster"`. */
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

/** Matches the rules that have all of its fields. */
export interface AclFilter extends Partial<Omit<AclBinding, "patternType">> {
  /** `"match"` finds every rule that applies to `resourceName`: by its name, by a prefix, or by `"*"`. */
  readonly patternType?: "literal" | "prefixed" | "match";
}

type Acl = Required<AclBinding>;

const FIELDS = [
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
/** In a filter, the code of every enumeration for "whichever". */
const ANY = 1;

export function describeAcls(cluster: Cluster, filter: AclFilter, options: CallOptions): RequestFuture<Acl[]> {
  const checked = checkFilter(filter);
  const attempt = () => describeAt(cluster, cluster.network.leastLoadedNode(), checked);
  return cluster.calls.run({ ...options, what: "Describing ACLs", attempt });
}

export function createAcls(cluster: Cluster, acls: readonly AclBinding[], options: CallOptions): Promise<Acl[]> {
  return change(cluster, {
    ...options,
    what: "Creating ACLs",
    items: checkArray(acls, "ACLs").map(checkAcl),
    attempt(due) {
      const creations = due.map((acl) => ({
        ...acl,
        resourceType: RESOURCES.code(acl.resourceType),
        resourcePatternType: PATTERNS.code(acl.patternType),
        operation: OPERATIONS.code(acl.operation),
        permissionType: PERMISSIONS.code(acl.permissionType),
      }));
      const answers = askInOrder(cluster, CreateAcls, { creations }, ({ results }) => results);
      return due.map((acl, at) =>
        answers.compose(({ answerAt, node }) => {
          const what = `${CreateAcls.name} for ${acl.principal} on ${acl.resourceType} "${acl.resourceName}"`;
          throwIfRefused(answerAt(at), { what, node });
          return acl;
        }),
      );
    },
    isShownBy: (broker, made) =>
      hasEach(
        cluster,
        broker,
        made.map(({ value }) => value),
      ).compose((has) => has.every(Boolean)),
  });
}

export function deleteAcls(cluster: Cluster, filters: readonly AclFilter[], options: CallOptions): Promise<Acl[][]> {
  return change(cluster, {
    ...options,
    what: "Deleting ACLs",
    items: checkArray(filters, "filters").map(checkDeletion),
    attempt(due) {
      const answers = askInOrder(cluster, DeleteAcls, { filters: due }, ({ filterResults }) => filterResults);
      return due.map((_, at) =>
        answers.compose(({ answerAt, node }) => {
          const answer = answerAt(at);
          for (const each of [answer, ...answer.matchingAcls]) throwIfRefused(each, { what: DeleteAcls.name, node });
          return answer.matchingAcls.map(readAcl);
        }),
      );
    },
    isShownBy: (broker, made) =>
      allOf(made.map(({ item }) => describeAt(cluster, broker, item))).compose((left) => left.flat().length === 0),
  });
}

/** These answers name nothing, and come in the order of the request. */
function askInOrder<A extends Api, Each extends Answer>(
  { metadata, network }: Cluster,
  api: A,
  body: RequestOf<A>,
  answersOf: (response: ResponseOf<A>) => Each[],
) {
  // Any broker takes the change, but the wait that follows has to know them all.
  return metadata.load([]).compose(() => {
    const node = network.leastLoadedNode();
    return network.send(node, api, body, { connection: "controller" }).compose((response) => {
      const answerFor = indexAnswers(answersOf(response).entries(), ([at]) => `item ${at}`, { what: api.name, node });
      return { node, answerAt: (at: number) => answerFor(`item ${at}`)[1] };
    });
  });
}

function hasEach(cluster: Cluster, broker: Node, acls: Acl[]): RequestFuture<boolean[]> {
  // One request, for the rules that have whatever all of these have in common.
  const common = FIELDS.filter((field) => acls.every((acl) => acl[field] === acls[0]?.[field]));
  const filter = checkFilter(Object.fromEntries(common.map((field) => [field, acls[0]?.[field]])));
  const keyOf = (acl: Acl) => JSON.stringify(FIELDS.map((field) => acl[field]));
  return describeAt(cluster, broker, filter).compose((found) => {
    const keys = new Set(found.map(keyOf));
    return acls.map((acl) => keys.has(keyOf(acl)));
  });
}

function describeAt({ network }: Cluster, node: Node, filter: ReturnType<typeof checkFilter>): RequestFuture<Acl[]> {
  return network.send(node, DescribeAcls, filter).compose((response) => {
    throwIfRefused(response, { what: DescribeAcls.name, node });
    return response.resources.flatMap((resource) => resource.acls.map((acl) => readAcl({ ...resource, ...acl })));
  });
}

function readAcl(acl: Omit<ResponseOf<typeof DeleteAcls>["filterResults"][0]["matchingAcls"][0], keyof Answer>): Acl {
  return {
    resourceType: RESOURCES.word(acl.resourceType),
    resourceName: acl.resourceName,
    patternType: PATTERNS.word(acl.patternType),
    principal: acl.principal,
    host: acl.host,
    operation: OPERATIONS.word(acl.operation),
    permissionType: PERMISSIONS.word(acl.permissionType),
  } as Acl;
}

function checkAcl(acl: AclBinding): Acl {
  const { patternType = "literal", host = "*", permissionType = "allow" } = checkFields(acl, "An ACL", FIELDS);
  if (!/^[^:]+:/.test(checkText(acl.principal, "principal")))
    throw invalidArgument('A principal is a type and a name, such as "User:alice".');
  return {
    resourceType: RESOURCES.check(acl.resourceType),
    resourceName: checkText(acl.resourceName, "resourceName"),
    patternType: checkWord(patternType, "patternType", ["literal", "prefixed"]),
    principal: acl.principal,
    host: checkText(host, "host"),
    operation: OPERATIONS.check(acl.operation),
    permissionType: PERMISSIONS.check(permissionType),
  } as Acl;
}

function checkFilter(filter: AclFilter) {
  checkFields(filter, "A filter", FIELDS);
  const code = (of: Enumeration<string>, word: string | undefined) => (word === undefined ? ANY : of.code(word));
  const text = (field: "resourceName" | "principal" | "host") =>
    filter[field] === undefined ? null : checkText(filter[field], field);
  return {
    resourceTypeFilter: code(RESOURCES, filter.resourceType),
    resourceNameFilter: text("resourceName"),
    patternTypeFilter: code(PATTERNS, filter.patternType),
    principalFilter: text("principal"),
    hostFilter: text("host"),
    operation: code(OPERATIONS, filter.operation),
    permissionType: code(PERMISSIONS, filter.permissionType),
  };
}

/** A variable that was never set must not be what deletes everybody's rules. */
function checkDeletion(filter: AclFilter) {
  const checked = checkFilter(filter);
  const values = Object.values(filter);
  if (values.length > 0 && !values.includes(undefined)) return checked;
  throw invalidArgument(
    "A filter for deleting needs a field, and none that is undefined. To delete all, pass what describeAcls gives.",
  );
}
