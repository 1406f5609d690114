import { type ConfigEntry, type ConfigResource, describeConfigs, replaceConfigs } from "../../admin/configs.ts";
import { SECRET_KEY } from "../../common/config/secret-keys.ts";
import { demand, isString, NO_ERROR } from "./checks.ts";
import { Codes } from "./codes.ts";
import { ConfigResourceTypes, ConfigSource } from "./constants.ts";
import type { Session } from "./session.ts";
import type { Admin, ConfigEntries, ConfigSynonyms, IResourceConfigEntry, ResourceConfigQuery } from "./types.ts";

const TYPES = new Codes(ConfigResourceTypes);
const SOURCES: Partial<Record<ConfigEntry["source"], ConfigSource>> = {
  "dynamic-topic": ConfigSource.TOPIC_CONFIG,
  "dynamic-broker": ConfigSource.DYNAMIC_BROKER_CONFIG,
  "dynamic-default-broker": ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG,
  "static-broker": ConfigSource.STATIC_BROKER_CONFIG,
  default: ConfigSource.DEFAULT_CONFIG,
  "dynamic-broker-logger": ConfigSource.DYNAMIC_BROKER_LOGGER_CONFIG,
};

export function configOperations({ call }: Session): Pick<Admin, "describeConfigs" | "alterConfigs"> {
  return {
    async describeConfigs({ resources, includeSynonyms }) {
      checkResources(resources);
      checkEach(resources, "configNames", (names) => names === undefined || names === null || Array.isArray(names));
      const options = { includeSynonyms: Boolean(includeSynonyms) };
      const described = await call((cluster) => describeConfigs(cluster, resources.map(toResource), options));
      return {
        throttleTime: 0,
        resources: resources.map(({ type, name, configNames }, at) => ({
          ...NO_ERROR,
          resourceType: type,
          resourceName: name,
          configEntries: Object.entries(described[at]?.configs ?? {})
            .filter(([key]) => !configNames?.length || configNames.includes(key))
            .map(([key, entry]) => toEntry(key, entry)),
        })),
      };
    },

    async alterConfigs({ resources, validateOnly }) {
      checkResources(resources);
      checkEach(resources, "configEntries", Array.isArray);
      const bad = resources.find(({ configEntries }) => !configEntries.every(isConfigEntry));
      demand(!bad, `Invalid resource config value: ${JSON.stringify(bad, hideValues)}`);
      const changes = resources.map((each) => ({ ...toResource(each), set: valuesOf(each.configEntries) }));
      await call((cluster) => replaceConfigs(cluster, changes, { validateOnly: Boolean(validateOnly) }));
      return {
        resources: resources.map(({ type, name }) => ({ ...NO_ERROR, resourceType: type, resourceName: name })),
      };
    },
  };
}

export function valuesOf(entries: readonly IResourceConfigEntry[]): Record<string, string> {
  return Object.fromEntries(entries.map(({ name, value }) => [name, value]));
}

function isConfigEntry({ name, value }: IResourceConfigEntry): boolean {
  return isString(name) && isString(value);
}

/** A replacer for `JSON.stringify`, so that no password reaches an error's message. */
function hideValues(this: { name?: unknown }, key: string, value: unknown): unknown {
  return key === "value" && SECRET_KEY.test(String(this.name)) ? "[hidden]" : value;
}

function checkResources(resources: readonly ResourceConfigQuery[]): void {
  demand(Array.isArray(resources), `Invalid resources array ${resources}`);
  demand(resources.length > 0, "Resources array cannot be empty");
  checkEach(resources, "type", (type) => TYPES.has(type));
  checkEach(resources, "name", (name) => isString(name) && name !== "");
}

function checkEach<T>(resources: readonly T[], field: keyof T & string, isValid: (value: unknown) => boolean): void {
  const bad = resources.find((resource) => !isValid(resource[field]));
  demand(!bad, `Invalid resource ${field} ${bad?.[field]}: ${JSON.stringify(bad, hideValues)}`);
}

function toResource({ type, name }: ResourceConfigQuery): ConfigResource {
  return { type: TYPES.nameOf(type), name };
}

function toSynonym({ name, value, source }: ConfigEntry["synonyms"][number]): ConfigSynonyms {
  return { configName: name, configValue: value as string, configSource: SOURCES[source] ?? ConfigSource.UNKNOWN };
}

function toEntry(name: string, { value, source, isReadOnly, isSensitive, synonyms }: ConfigEntry): ConfigEntries {
  return {
    ...toSynonym({ name, value, source }),
    readOnly: isReadOnly,
    isDefault: source === "default",
    isSensitive,
    configSynonyms: synonyms.map(toSynonym),
  };
}
