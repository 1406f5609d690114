// The entities that have configs proper: topics, brokers, loggers, groups and client metrics.
import { hasCode } from "../../common/errors.ts";
import { didYouMean } from "../../common/nearest.ts";
import { type AdminClient, type ConfigDescription, type ConfigResource, KafkaError } from "../../index.ts";
import { usageError } from "../flags.ts";
import { missingTopic } from "../missing-topic.ts";
import { outcomesOf } from "../outcomes.ts";
import type { Report } from "../report.ts";
import { printDiagnostic } from "../stderr.ts";
import type { Changes } from "./changes.ts";
import { type Entity, type EntityType, singular } from "./entities.ts";

const RESOURCE_TYPES: Partial<Record<EntityType, ConfigResource["type"]>> = {
  topics: "topic",
  brokers: "broker",
  "broker-loggers": "broker-logger",
  groups: "group",
  "client-metrics": "client-metrics",
};

export const isResource = ({ type }: Entity) => type in RESOURCE_TYPES;

const resourceOf = ({ type, name }: Entity) => ({ type: RESOURCE_TYPES[type], name: name ?? "" }) as ConfigResource;

export async function alterResource(admin: AdminClient, entity: Entity, changes: Changes): Promise<void> {
  const resource = resourceOf(entity);
  const configsOf = async () => (await admin.describeConfigs([resource]))[0]?.configs ?? {};
  if (resource.type === "broker-logger") {
    const loggers = Object.keys(await configsOf());
    const unknown = [...changes.delete, ...Object.keys(changes.set)].filter((name) => !loggers.includes(name));
    if (unknown[0]) throw usageError(`Invalid broker logger(s): ${unknown}.${didYouMean(unknown[0], loggers)}`);
  } else if (changes.delete.length > 0) {
    checkDeletions(resource, await configsOf(), changes.delete);
  }
  try {
    await admin.incrementalAlterConfigs([{ ...resource, ...changes }]);
  } catch (error) {
    if (!(error instanceof KafkaError) || error.code !== "INVALID_CONFIG") throw error;
    const known = Object.keys(await configsOf());
    const unknown = Object.keys(changes.set).find((key) => !known.includes(key));
    throw new KafkaError(error.code, error.message + didYouMean(unknown ?? "", known));
  }
}

/** A broker deletes any name with success. Scripts repeat deletions, so only a likely misspelling is refused. */
function checkDeletions(resource: ConfigResource, configs: ConfigDescription["configs"], keys: string[]): void {
  const own = Object.keys(configs).filter((key) => configs[key]?.source === ownSourceOf(resource));
  for (const key of keys.filter((each) => !own.includes(each))) {
    // The brokers' default lists only what is set, and a listener's name is a part of some keys.
    const listsAllKeys = resource.type !== "broker";
    const hint = Object.hasOwn(configs, key) ? "" : didYouMean(key, own);
    if (hint && listsAllKeys) throw usageError(`There is no config ${key}.${hint} Nothing was changed.`);
    printDiagnostic(`${key} is not set there, so deleting it changes nothing.${hint}`);
  }
}

const ownSourceOf = ({ type, name }: ConfigResource) => (name === "" ? "dynamic-default-broker" : `dynamic-${type}`);

export async function describeResources(admin: AdminClient, entity: Entity, all: boolean, report: Report) {
  const { type, name } = entity;
  // With --all, a group or a subscription that does not exist yet still shows its defaults.
  const { names, isComplete } =
    name === null || (name && all) ? { names: [], isComplete: false } : await list(admin, type);
  if (name && isComplete && !names.includes(name)) {
    await report.notice(`The ${singular(type)} '${name}' doesn't exist and doesn't have dynamic config.`);
    if (type === "topics") report.fail(missingTopic(name, names).message);
    if (type.startsWith("broker")) report.fail(`The brokers that are up are ${names.join(", ")}.`);
    return;
  }
  const chosen = name !== undefined ? [name] : type === "brokers" ? [...names, null] : names;
  const resources = chosen.map((each) => resourceOf({ type, name: each }));
  const outcomes = await outcomesOf(admin.describeConfigs(resources, { includeSynonyms: true }));
  for (const description of report.successes(outcomes)) await printConfigs(type, description, all, report);
}

async function list(admin: AdminClient, type: EntityType): Promise<{ names: string[]; isComplete: boolean }> {
  const complete = (names: string[]) => ({ names, isComplete: true });
  const namesOf = (listed: { name: string }[]) => listed.map(({ name }) => name).sort();
  if (type === "topics") return complete(namesOf(await admin.listTopics({ listInternal: true })));
  if (type === "client-metrics") return complete(namesOf(await admin.listClientMetricsResources()));
  if (type !== "groups") return complete((await admin.describeCluster()).brokers.map(({ id }) => String(id)));
  const groups = (await admin.listGroups()).map(({ groupId }) => groupId);
  try {
    // A group may have configs before it has members.
    const configured = namesOf(await admin.listConfigResources({ types: ["group"] }));
    return complete([...new Set([...groups, ...configured])].sort());
  } catch (error) {
    if (!hasCode(error, "UNSUPPORTED_VERSION") && !hasCode(error, "CLUSTER_AUTHORIZATION_FAILED")) throw error;
    return { names: groups, isComplete: false };
  }
}

function printConfigs(type: EntityType, description: ConfigDescription, all: boolean, report: Report): Promise<void> {
  const { name } = description;
  const entries = Object.entries(description.configs)
    .filter(([, { source }]) => all || source === ownSourceOf(description))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return report.print([{ entityType: type, entityName: name || null, configs: Object.fromEntries(entries) }], () => [
    name === ""
      ? `Default configs for ${type} in the cluster are:`
      : `${all ? "All" : "Dynamic"} configs for ${singular(type)} ${name} are:`,
    ...entries.map(([key, { value, isSensitive, synonyms }]) => {
      const others = synonyms.map((each) => `${sourceText(each.source)}:${each.name}=${each.value}`);
      return `  ${key}=${value} sensitive=${isSensitive} synonyms={${others.join(", ")}}`;
    }),
  ]);
}

function sourceText(source: string): string {
  return source === "unknown" ? "UNKNOWN" : `${source.toUpperCase().replaceAll("-", "_")}_CONFIG`;
}
