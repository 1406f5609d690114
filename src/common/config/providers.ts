// Kafka's config providers (KIP-421), which replace ${provider:path:key} in a value.
import { host } from "#host";
import { messageOf } from "../errors.ts";
import { invalidConfig } from "./invalid-config.ts";
import { findMistakeInValue } from "./properties-mistakes.ts";
import { propertiesIn } from "./properties-syntax.ts";

/** Kafka's config providers, for placeholders such as `${env:NAME}` in the values of other settings. */
export interface ProviderConfig {
  /** The names of the providers, with commas or in an array. */
  "config.providers"?: string | readonly string[];
  /** For each name, `NAME.class`, and optionally `NAME.param.allowlist.pattern` or `NAME.param.allowed.paths`. */
  [key: `config.providers.${string}`]: string | undefined;
}

/** Gives the text for `${name:path:key}` in `setting`. Otherwise it throws the reason, which has no value in it. */
type Provider = (path: string, key: string, setting: string) => string;

interface ProviderClass {
  /** The one parameter that it takes, which limits what it may read. */
  readonly parameter: string;
  create(allowed: string | undefined): Provider;
}

const PACKAGE = "org.apache.kafka.common.config.provider.";
const CLASSES = new Map<string, ProviderClass>([
  [`${PACKAGE}EnvVarConfigProvider`, { parameter: "allowlist.pattern", create: envProvider }],
  [`${PACKAGE}FileConfigProvider`, { parameter: "allowed.paths", create: fileProvider }],
  [`${PACKAGE}DirectoryConfigProvider`, { parameter: "allowed.paths", create: directoryProvider }],
]);

const LIST = "config.providers";
const NAME = /^[A-Za-z_][\w.-]*$/;
/** Kafka's form, and `${NAME}`, which a shell or Spring was meant to fill in. The brace may be left unclosed. */
const PLACEHOLDER = /\$\{([A-Za-z_][\w.-]*)(?::([^}]*)|(?=\}))(\}?)/g;
/** The colon of a Windows drive belongs to the path. */
const PATH_AND_KEY = /^(?:((?:[A-Za-z]:[\\/])?[^:]*):)?(.*)$/s;

/** The providers that one config declares. Unlike Java, it never leaves a placeholder in a value. */
export class ConfigProviders {
  readonly #providers = new Map<string, Provider>();

  constructor(config: Record<string, unknown>) {
    checkProviderKeys(config);
    for (const name of providerNames(config)) this.#providers.set(name, createProvider(config, name));
  }

  /** What a provider gives is final: it is not searched for further placeholders. */
  resolve(setting: string, value: unknown): unknown {
    const inText = (text: unknown) => (typeof text === "string" ? this.#resolveText(setting, text) : text);
    return Array.isArray(value) ? value.map(inText) : inText(value);
  }

  #resolveText(setting: string, text: string): string {
    return text.replace(PLACEHOLDER, (whole, name: string, rest: string | undefined, closingBrace: string) => {
      const provider = rest === undefined ? undefined : this.#providers.get(name);
      if (!provider && !closingBrace) return whole;
      // The text is not shown, since it may be a part of a password.
      if (!provider) throw invalidConfig(`"${setting}" has a \${...} placeholder that names no provider in "${LIST}".`);
      if (!closingBrace) throw invalidConfig(`"${setting}" has a placeholder with no closing brace.`);
      const [, path = "", key = ""] = PATH_AND_KEY.exec(rest as string) ?? [];
      try {
        return provider(path, key, setting);
      } catch (error) {
        throw invalidConfig(`"${setting}" has a placeholder that cannot be resolved: ${messageOf(error)}.`);
      }
    });
  }
}

function providerNames(config: Record<string, unknown>): string[] {
  const given = config[LIST] ?? [];
  const names = (typeof given === "string" ? given.split(",") : [given].flat())
    .map((name) => (typeof name === "string" ? name.trim() : "?"))
    .filter((name) => name !== "");
  if (names.every((name) => NAME.test(name))) return names;
  throw invalidConfig(`"${LIST}" is not valid: it must be a list of names, such as env,file.`);
}

function createProvider(config: Record<string, unknown>, name: string): Provider {
  const { parameter, create } = classOf(config, name);
  const key = `${LIST}.${name}.param.${parameter}`;
  const allowed = config[key] ?? undefined;
  if (allowed !== undefined && typeof allowed !== "string") throw invalidConfig(`"${key}" must be a string.`);
  try {
    return create(allowed?.trim());
  } catch (error) {
    throw invalidConfig(`"${key}" is not valid: ${messageOf(error)}.`);
  }
}

function classOf(config: Record<string, unknown>, name: string): ProviderClass {
  const key = `${LIST}.${name}.class`;
  const given = config[key] ?? undefined;
  const found = typeof given === "string" ? CLASSES.get(given.trim()) : undefined;
  if (found) return found;
  throw invalidConfig(
    `"${key}" is ${given === undefined ? `missing, though "${LIST}" lists ${name}` : "not supported"}: it must be ` +
      `${PACKAGE}EnvVarConfigProvider, or FileConfigProvider or DirectoryConfigProvider of that package.`,
  );
}

/** A misspelt parameter would leave its provider with no allow-list. */
function checkProviderKeys(config: Record<string, unknown>): void {
  const keys = Object.keys(config).filter((key) => key.startsWith(`${LIST}.`) && (config[key] ?? null) !== null);
  const listed = providerNames(config);
  const unlisted = keys
    .flatMap((key) => /^config\.providers\.(.+)\.class$/.exec(key)?.[1] ?? [])
    .filter((name) => !listed.includes(name));
  const known = listed.flatMap((name) => [
    `${LIST}.${name}.class`,
    `${LIST}.${name}.param.${classOf(config, name).parameter}`,
  ]);
  const unknown = keys.find(
    (key) => !known.includes(key) && !unlisted.some((name) => key.startsWith(`${LIST}.${name}.`)),
  );
  if (unknown === undefined) return;
  const advice = known.length > 0 ? `The providers take ${known.join(", ")}.` : `"${LIST}" lists no provider.`;
  throw invalidConfig(`There is no setting "${unknown}". ${advice}`);
}

function envProvider(pattern = ".*"): Provider {
  // With "u", syntax that only Java has is an error instead of a different pattern.
  const allowed = new RegExp(`^(?:${new RegExp(pattern, "u").source})$`, "u");
  return (path, name) => {
    if (path !== "") throw new Error("an environment variable takes no path and no default value");
    if (!allowed.test(name)) throw new Error(`allowlist.pattern does not allow the variable ${name}`);
    const value = host.variable(name);
    if (typeof value !== "string") throw new Error(`the environment variable ${name} is not set`);
    return value;
  };
}

function fileProvider(allowedPaths: string | undefined): Provider {
  const allow = pathCheck(allowedPaths);
  const files = new Map<string, ReturnType<typeof propertiesIn>>();
  return (path, key, setting) => {
    const properties = files.get(path) ?? propertiesIn(host.readText(allow(path)), path);
    files.set(path, properties);
    const property = properties.filter((each) => each.key === key).at(-1);
    if (!property) throw new Error(`${path} has no property ${key}`);
    const mistake = findMistakeInValue(setting, property.written);
    if (mistake) throw new Error(`line ${property.line} of ${path} ${mistake}`);
    return property.value;
  };
}

function directoryProvider(allowedPaths: string | undefined): Provider {
  const allow = pathCheck(allowedPaths);
  return (path, name) => {
    if (/[\\/]/.test(name)) throw new Error("its key must be the name of a file, with no slash");
    return host.readText(`${allow(path)}/${name}`);
  };
}

/** As in Java, links are followed before a path is compared with the allowed ones. */
function pathCheck(allowedPaths = ""): (path: string) => string {
  const roots = allowedPaths === "" ? undefined : allowedPaths.split(",").map((path) => path.trim());
  const relative = roots?.find((path) => !/^(?:[A-Za-z]:)?[\\/]/.test(path));
  if (relative !== undefined) throw new Error(`the path '${relative}' is not absolute`);
  const realRoots = roots?.map(host.realPath);
  return (path) => {
    if (path === "") throw new Error("it must have a path, a colon and a key");
    if (!realRoots) return path;
    const real = host.realPath(path);
    if (realRoots.some((root) => host.contains(root, real))) return real;
    throw new Error(`allowed.paths does not allow ${path}`);
  };
}
