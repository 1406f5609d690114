import { checkArray, invalidArgument } from "../cluster/arguments.ts";
import type { Operation } from "../cluster/broker-error.ts";
import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers, perBroker } from "../cluster/each.ts";
import { askBrokers } from "../cluster/routing/brokers.ts";
import { SECRET_KEY } from "../common/config/secret-keys.ts";
import { checkFields } from "../common/fields.ts";
import { allResults } from "../common/results.ts";
import { allOf } from "../network/futures.ts";
import type { Node } from "../network/node.ts";
import { RequestFuture } from "../network/request-future.ts";
import { AlterConfigs } from "../protocol/apis/alter-configs.ts";
import { DescribeConfigs } from "../protocol/apis/describe-configs.ts";
import { IncrementalAlterConfigs } from "../protocol/apis/incremental-alter-configs.ts";
import { errorCodes } from "../protocol/error-codes.ts";
import { checkBoolean, checkDistinct, checkNonEmpty } from "./arguments.ts";
import { Enumeration } from "./enumeration.ts";
import { type ChangeOptions, changeMetadata } from "./metadata-change.ts";
import { throwIfError } from "./response-errors.ts";

const TYPE_CODES = { topic: 2, broker: 4, "broker-logger": 8, "client-metrics": 16, group: 32 };
const SOURCE_CODES = {
  "dynamic-topic": 1,
  "dynamic-broker": 2,
  "dynamic-default-broker": 3,
  "static-broker": 4,
  default: 5,
  "dynamic-broker-logger": 6,
  "dynamic-client-metrics": 7,
  "dynamic-group": 8,
};

export interface ConfigResource {
  readonly type: keyof typeof TYPE_CODES;
  /** A broker's name is its id, such as `"1"`; or `""`, for the defaults of all brokers. */
  readonly name: string;
}

type ConfigSource = keyof typeof SOURCE_CODES | "unknown";

export interface ConfigEntry {
  /** Null if it is not set, or is sensitive: brokers never return sensitive values. */
  readonly value: string | null;
  /** Where the value comes from. */
  readonly source: ConfigSource;
  readonly isSensitive: boolean;
  readonly isReadOnly: boolean;
  /** With `includeSynonyms`, every config that could supply the value, in order of precedence. */
  readonly synonyms: { readonly name: string; readonly value: string | null; readonly source: ConfigSource }[];
}

export interface ConfigDescription extends ConfigResource {
  readonly configs: Record<string, ConfigEntry>;
}

export interface DescribeConfigsOptions extends CallOptions {
  includeSynonyms?: boolean;
}

export type ConfigValues = Readonly<Record<string, string | number | bigint | boolean>>;

/** The changes to one resource, which are made together or not at all. Keys that it leaves out stay as they are. */
export interface ConfigChange extends ConfigResource {
  readonly set?: ConfigValues;
  /** Keys that go back to their defaults. */
  readonly delete?: readonly string[];
  /** Comma-separated items to add to configs that are lists. */
  readonly append?: ConfigValues;
  /** Comma-separated items to remove from configs that are lists. */
  readonly subtract?: ConfigValues;
}

/** The Kafka release that added each resource type since 2.1. API versions do not show which types a broker has. */
const TYPES_SINCE: Record<string, string> = { "broker-logger": "2.4", "client-metrics": "3.7", group: "4.0" };

export const RESOURCE_TYPES = new Enumeration("A resource's type", TYPE_CODES);
const SOURCES = new Enumeration("A source", SOURCE_CODES);
const OPERATIONS = { set: 0, delete: 1, append: 2, subtract: 3 };

interface Edit {
  readonly operation: keyof typeof OPERATIONS;
  readonly name: string;
  readonly value: string | null;
}

interface Edits extends ConfigResource {
  readonly edits: Edit[];
}

export function describeConfigs(
  cluster: Cluster,
  resources: readonly ConfigResource[],
  options: DescribeConfigsOptions,
): Promise<ConfigDescription[]> {
  const includeSynonyms = checkBoolean(options.includeSynonyms, "includeSynonyms");
  const items = checkArray(resources, "{ type, name }").map((resource) => {
    // A description or a change names a resource too.
    checkFields(resource, ["type", "name"], "A resource", ["configs", ...Object.keys(OPERATIONS)]);
    return checkResource(resource);
  });
  const attempt = (pending: ConfigResource[]) =>
    routeByResource(cluster, pending, (node, batch) => describeAt(cluster, node, batch, includeSynonyms));
  return allResults(cluster.calls.runEach({ ...options, what: "Describing configs", items, attempt }));
}

function describeAt(
  { network }: Cluster,
  node: Node,
  wanted: ConfigResource[],
  includeSynonyms: boolean,
): RequestFuture<ConfigDescription>[] {
  const distinct = new Map(wanted.map((resource) => [describe(resource), resource]));
  const resources = [...distinct.values()].map((resource) => ({ ...writeResource(resource), configurationKeys: null }));
  const operation = { what: DescribeConfigs.name, node };
  const answers = network
    .send(node, DescribeConfigs, { resources, includeSynonyms })
    .compose(({ results }) => indexAnswers(results, ({ resourceName }) => resourceName, operation));
  return wanted.map(({ type, name }) =>
    answers.compose((answerFor) => {
      const answer = answerFor(name);
      throwIfError(answer, operationOn({ type, name }, answer.errorCode, operation));
      const entries = answer.configs.map((config): [string, ConfigEntry] => [
        config.name,
        {
          value: config.value,
          source: SOURCES.nameOf(config.configSource),
          isSensitive: config.isSensitive,
          isReadOnly: config.readOnly,
          synonyms: config.synonyms.map(({ name, value, source }) => ({ name, value, source: SOURCES.nameOf(source) })),
        },
      ]);
      return { type, name, configs: Object.fromEntries(entries) };
    }),
  );
}

export function incrementalAlterConfigs(
  cluster: Cluster,
  changes: readonly ConfigChange[],
  options: ChangeOptions,
): Promise<ConfigResource[]> {
  return alter(cluster, IncrementalAlterConfigs, changes, options);
}

/** For kafkajs's API. Every key that `set` leaves out goes back to its default. */
export function replaceConfigs(
  cluster: Cluster,
  changes: readonly (ConfigResource & Pick<ConfigChange, "set">)[],
  options: ChangeOptions,
): Promise<ConfigResource[]> {
  return alter(cluster, AlterConfigs, changes, options);
}

function alter(
  cluster: Cluster,
  api: typeof IncrementalAlterConfigs | typeof AlterConfigs,
  changes: readonly ConfigChange[],
  options: ChangeOptions,
): Promise<ConfigResource[]> {
  const validateOnly = checkBoolean(options.validateOnly, "validateOnly");
  const items = checkDistinct(checkArray(changes, "{ type, name, set }").map(checkChange), describe);
  const send = (node: Node, batch: Edits[], ifWanted: IfWanted) => {
    const resources = batch.map((resource) => ({
      ...writeResource(resource),
      configs: resource.edits.map(({ operation, name, value }) => ({
        name,
        value,
        configOperation: OPERATIONS[operation],
      })),
    }));
    const operation = { what: api.name, node };
    const answers = cluster.network
      .send(node, api, () => ifWanted({ resources, validateOnly }), { connection: "controller" })
      .compose(({ responses }) => indexAnswers(responses, ({ resourceName }) => resourceName, operation));
    return batch.map(({ edits, ...resource }) =>
      answers.compose((answerFor) => {
        const { errorCode, errorMessage } = answerFor(resource.name);
        // A broker's error message may quote the rejected value, or part of it.
        const isSecret = edits.some(({ name, value }) => value !== null && SECRET_KEY.test(name));
        const message = isSecret ? "The broker's words are left out, as they may quote a secret." : errorMessage;
        throwIfError({ errorCode, errorMessage: message }, operationOn(resource, errorCode, operation));
        return resource;
      }),
    );
  };
  return changeMetadata(cluster, {
    ...options,
    what: "Altering configs",
    items,
    attempt: (pending, ifWanted) => routeByResource(cluster, pending, (node, batch) => send(node, batch, ifWanted)),
    isVisibleOn(broker, applied) {
      const known = applied.map(({ item }) => item).filter((item) => (brokerIdOf(item) ?? broker.id) === broker.id);
      if (known.length === 0) return RequestFuture.success(true);
      return allOf(byType(known, (ofType) => describeAt(cluster, broker, ofType, false))).compose((described) =>
        known.every((item, at) =>
          item.edits.every((edit) => isEditApplied(item, described[at]?.configs[edit.name], edit)),
        ),
      );
    },
  });
}

function isEditApplied(
  { type, name }: ConfigResource,
  entry: ConfigEntry | undefined,
  { operation, value }: Edit,
): boolean {
  // Log levels are not metadata: the broker has set them by the time it answers.
  if (type === "broker-logger") return true;
  const isOwn = entry?.source === (name === "" ? "dynamic-default-broker" : `dynamic-${type}`);
  if (operation === "delete") return !isOwn;
  if (!entry || !isOwn) return false;
  if (entry.value === null) return true;
  const [shown, given] = [itemsOf(entry.value), itemsOf(value ?? "")];
  if (operation === "set") return shown.join() === given.join();
  return given.every((item) => shown.includes(item) === (operation === "append"));
}

/** A broker shows a value as it has parsed it: "TRUE" as "true", "1" as "1.0", and "a, b" as "a,b". */
function itemsOf(value: string): string[] {
  const items = value.split(",").map((item) => item.trim().toLowerCase());
  return items.map((item) => (item === "" || Number.isNaN(Number(item)) ? item : String(Number(item))));
}

/** A broker's own configs and loggers must be sent to that broker. Any broker serves the other resources. */
function brokerIdOf({ type, name }: ConfigResource): number | undefined {
  return (type === "broker" || type === "broker-logger") && name !== "" ? Number(name) : undefined;
}

function routeByResource<Item extends ConfigResource, T>(
  cluster: Cluster,
  items: Item[],
  send: (node: Node, batch: Item[]) => RequestFuture<T>[],
): RequestFuture<T>[] {
  return askBrokers(cluster, "its configs", items, brokerIdOf, (node, batch) =>
    byType(batch, (ofType) => send(node, ofType)),
  );
}

/** One request for each resource type: an unsupported type fails the whole request, and the error may not name it. */
function byType<Item extends ConfigResource, T>(
  items: Item[],
  send: (ofType: Item[]) => RequestFuture<T>[],
): RequestFuture<T>[] {
  return perBroker(
    items,
    ({ type }) => type,
    (_, ofType) => send(ofType),
  );
}

function writeResource({ type, name }: ConfigResource) {
  return { resourceType: RESOURCE_TYPES.code(type), resourceName: name };
}

function describe({ type, name }: ConfigResource): string {
  return `${type} "${name}"`;
}

function operationOn(resource: ConfigResource, errorCode: number, operation: Operation): Operation {
  if (resource.type === "topic") return { ...operation, topic: resource.name };
  const since = errorCode === errorCodes.INVALID_REQUEST && TYPES_SINCE[resource.type];
  const detail = since ? `Brokers have configs of this type from Kafka ${since} on.` : undefined;
  return { ...operation, what: `${operation.what} of ${describe(resource)}`, detail };
}

function checkResource(resource: ConfigResource): ConfigResource {
  const type = RESOURCE_TYPES.check(resource.type);
  const { name } = resource;
  if (type === "broker" && name === "") return { type, name };
  if (!type.startsWith("broker")) return { type, name: checkNonEmpty(name, `The name of a ${type}`) };
  if (typeof name === "string" && /^(0|[1-9]\d{0,9})$/.test(name)) return { type, name };
  throw invalidArgument(`The name of a ${type} is the broker's id as a string, such as "1".`);
}

function checkChange(given: ConfigChange): Edits {
  checkFields(given, ["type", "name", ...Object.keys(OPERATIONS)], "A change of configs");
  const resource = checkResource(given);
  const edits: Edit[] = [
    ...(["set", "append", "subtract"] as const).flatMap((operation) =>
      checkConfigValues(given[operation] ?? {}).map((config) => ({ ...config, operation })),
    ),
    ...checkArray(given.delete ?? [], "keys to delete").map(
      (name): Edit => ({ operation: "delete", name: checkNonEmpty(name, "A key to delete"), value: null }),
    ),
  ];
  return { ...resource, edits: checkDistinct(edits, ({ name }) => `"${name}" of ${describe(resource)}`) };
}

/** Errors never repeat a value: it may be a secret. */
export function checkConfigValues(values: ConfigValues): { name: string; value: string }[] {
  if (typeof values !== "object" || values === null || Symbol.iterator in values)
    throw invalidArgument('Configs must be a plain object, such as { "cleanup.policy": "compact" }.');
  return Object.entries(values).map(([name, value]) => {
    const isExact = typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
    if (isExact || ["string", "bigint", "boolean"].includes(typeof value)) return { name, value: String(value) };
    throw invalidArgument(`The value of "${name}" must be a string, a boolean, a bigint or a number below 2^53.`);
  });
}
