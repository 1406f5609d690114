import { checkArray, invalidArgument } from "../cluster/arguments.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import { checkFields } from "../common/fields.ts";
import type { Node } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import { AlterClientQuotas } from "../protocol/apis/alter-client-quotas.ts";
import { DescribeClientQuotas } from "../protocol/apis/describe-client-quotas.ts";
import { checkBoolean, checkDistinct, checkNonEmpty } from "./arguments.ts";
import { askToChange, type ChangeOptions, changeMetadata } from "./metadata-change.ts";
import { throwIfError } from "./response-errors.ts";

/** Whom a quota is for: a user, a client id, both, or an address. Null is the default for all of that type. */
export interface ClientQuotaEntity {
  readonly user?: string | null;
  readonly clientId?: string | null;
  readonly ip?: string | null;
}

/** Like an entity, but `true` matches every entity that has that field. */
export type ClientQuotaFilter = { readonly [Field in keyof ClientQuotaEntity]?: string | null | true };

export interface DescribeClientQuotasOptions extends CallOptions {
  /** Leaves out entities that have a field which the filter lacks. */
  strict?: boolean;
}

export interface ClientQuotas {
  readonly entity: ClientQuotaEntity;
  /** By key, such as "producer_byte_rate". */
  readonly quotas: Record<string, number>;
}

/** The changes to one entity. Keys that it leaves out stay as they are. */
export interface ClientQuotaChange {
  readonly entity: ClientQuotaEntity;
  readonly set?: Readonly<Record<string, number>>;
  readonly delete?: readonly string[];
}

type WireEntity = { entityType: string; entityName: string | null }[];

interface Edits {
  readonly entity: ClientQuotaEntity;
  readonly ops: { key: string; value: number; remove: boolean }[];
}

const TYPES: Record<string, string> = { user: "user", clientId: "client-id", ip: "ip" };
const FIELDS = Object.keys(TYPES);
const MATCH = { exact: 0, default: 1, any: 2 };

export function describeClientQuotas(
  cluster: Cluster,
  filter: ClientQuotaFilter,
  options: DescribeClientQuotasOptions,
): RequestFuture<ClientQuotas[]> {
  const checked = checkNames(filter, "A filter of quotas", true);
  const strict = checkBoolean(options.strict, "strict");
  const attempt = () =>
    cluster.network.askAnyBroker(DescribeClientQuotas, (node) => describeAt(cluster, node, checked, strict));
  return cluster.calls.run({ ...options, what: "Describing quotas", attempt });
}

function describeAt(
  { network }: Cluster,
  node: Node,
  filter: ClientQuotaFilter,
  strict: boolean,
): RequestFuture<ClientQuotas[]> {
  const components = Object.entries(filter).map(([field, name]) => ({
    entityType: TYPES[field] as string,
    matchType: name === true ? MATCH.any : name === null ? MATCH.default : MATCH.exact,
    match: name === true ? null : name,
  }));
  return network.send(node, DescribeClientQuotas, { components, strict }).compose((response) => {
    throwIfError(response, { what: DescribeClientQuotas.name, node });
    const found = (response.entries ?? []).map(({ entity, values }) => ({
      entity: readEntity(entity),
      quotas: Object.fromEntries(values.map(({ key, value }) => [key, value])),
    }));
    return found.sort((a, b) => (describe(a.entity) < describe(b.entity) ? -1 : 1));
  });
}

export function alterClientQuotas(
  cluster: Cluster,
  changes: readonly ClientQuotaChange[],
  options: ChangeOptions,
): Promise<{ entity: ClientQuotaEntity }[]> {
  const validateOnly = checkBoolean(options.validateOnly, "validateOnly");
  const items = checkDistinct(checkArray(changes, "{ entity, set }").map(checkChange), ({ entity }) =>
    describe(entity),
  );
  const attempt = (pending: Edits[], ifWanted: IfWanted) => {
    const entries = pending.map(({ entity, ops }) => ({ entity: writeEntity(entity), ops }));
    const answers = askToChange(cluster, AlterClientQuotas, () => ifWanted({ entries, validateOnly })).compose(
      ({ response, operation }) => ({
        operation,
        answerFor: indexAnswers(response.entries, ({ entity }) => describe(readEntity(entity)), operation),
      }),
    );
    return pending.map(({ entity }) =>
      answers.compose(({ operation, answerFor }) => {
        throwIfError(answerFor(describe(entity)), { ...operation, what: `${operation.what} for ${describe(entity)}` });
        return { entity };
      }),
    );
  };
  return changeMetadata(cluster, {
    ...options,
    what: "Altering quotas",
    items,
    attempt,
    isVisibleOn(broker, applied) {
      // A filter names one entity at most, so for several it is one request for all quotas.
      const filter = applied.length === 1 ? applied[0]?.item.entity : undefined;
      return describeAt(cluster, broker, filter ?? {}, false).compose((found) => {
        const shown = new Map(found.map(({ entity, quotas }) => [describe(entity), quotas]));
        return applied.every(({ item: { entity, ops } }) =>
          ops.every(({ key, value, remove }) => shown.get(describe(entity))?.[key] === (remove ? undefined : value)),
        );
      });
    },
  });
}

function writeEntity(entity: ClientQuotaEntity): WireEntity {
  return Object.entries(entity).map(([field, entityName]) => ({ entityType: TYPES[field] as string, entityName }));
}

/** A type that we do not know keeps its name on the wire. */
function readEntity(entity: WireEntity): ClientQuotaEntity {
  const fieldOf = (type: string) => FIELDS.find((field) => TYPES[field] === type) ?? type;
  return Object.fromEntries(entity.map(({ entityType, entityName }) => [fieldOf(entityType), entityName]));
}

/** Unique to the entity, whatever the order of its fields. */
function describe(entity: ClientQuotaEntity): string {
  return Object.entries(entity)
    .sort(([a], [b]) => (a < b ? 1 : -1))
    .map(([field, name]) => (name === null ? `the default ${field}` : `${field} ${JSON.stringify(name)}`))
    .join(" with ");
}

/** `undefined` is refused: a name that is missing by mistake would widen a change to other clients. */
function checkNames<Names extends ClientQuotaFilter>(given: Names, what: string, allowsAny: boolean): Names {
  checkFields(given, FIELDS, what);
  for (const [field, name] of Object.entries(given)) {
    if (typeof name === "string" || name === null || (allowsAny && name === true)) continue;
    throw invalidArgument(
      `${what} must have as its ${field} a name, ${allowsAny ? "true for any, " : ""}or null for the default.`,
    );
  }
  return { ...given };
}

function checkChange(given: ClientQuotaChange): Edits {
  checkFields(given, ["entity", "set", "delete"], "A change of quotas");
  const entity = checkNames(given.entity, "An entity", false);
  if (Object.keys(entity).length === 0) throw invalidArgument("An entity needs a user, a clientId or an ip.");
  const { set = {}, delete: deleted = [] } = given;
  if (typeof set !== "object" || set === null || Symbol.iterator in set)
    throw invalidArgument("set must be a plain object, such as { producer_byte_rate: 1048576 }.");
  const ops = [
    ...Object.entries(set).map(([key, value]) => {
      if (!Number.isFinite(value)) throw invalidArgument(`The quota "${key}" must be a finite number.`);
      return { key, value, remove: false };
    }),
    ...checkArray(deleted, "keys to delete").map((key) => ({
      key: checkNonEmpty(key, "A key to delete"),
      value: 0,
      remove: true,
    })),
  ];
  return { entity, ops: checkDistinct(ops, ({ key }) => `"${key}" of ${describe(entity)}`) };
}
