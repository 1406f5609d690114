import { invalidConfig } from "./invalid-config.ts";
import { checkPlaintextIsMeant, checkRefusedKeys, checkSpelling } from "./key-checks.ts";
import type { LibrdkafkaName } from "./librdkafka-names.ts";
import { locatingErrors, withOriginsOf } from "./origins.ts";
import type { ProviderConfig } from "./providers.ts";
import { UserConfig } from "./user-config.ts";

export { invalidConfig };

/** A number, or the text that a properties file holds for one. */
export type Numeric = number | string;
export type Flag = boolean | "true" | "false";

/** One configuration key: what it accepts, as a value or as the text of a properties file, and its default. */
export interface Setting<T> {
  /** Completes "it must be ...". */
  readonly accepts: string;
  /** Undefined if the key must be set. */
  readonly default: T | undefined;
  /** Undefined if the value is not acceptable. Text arrives trimmed. */
  parse(value: unknown): T | undefined;
}

export type SettingTable = Record<string, Setting<unknown>>;
export type Settings<Table extends SettingTable> = {
  readonly [Key in keyof Table]: Table[Key] extends Setting<infer T> ? T : never;
};

/** A setting for each key of `Config`. Aliases and the keys of config providers are resolved before any setting is. */
export type SettingsOf<Config> = Record<Exclude<keyof Config, LibrdkafkaName | keyof ProviderConfig>, Setting<unknown>>;

export const INT16_MAX = 2 ** 15 - 1;
export const INT32_MAX = 2 ** 31 - 1;

export function integer(fallback: number, min = 0, max = INT32_MAX): Setting<number> {
  return {
    accepts: `a whole number from ${min} to ${max}`,
    default: fallback,
    parse(value) {
      const number = typeof value === "string" && /^[+-]?\d+$/.test(value) ? Number(value) : value;
      return typeof number === "number" && Number.isInteger(number) && number >= min && number <= max
        ? number
        : undefined;
    },
  };
}

/** A Java `long`. People write Long.MAX_VALUE for "never", and nothing is lost by rounding that. */
export function long(fallback: number, min = 0): Setting<number> {
  return { ...integer(fallback, min, 2 ** 63), accepts: `a whole number, ${min} or more` };
}

/** librdkafka also reads t, f, 1 and 0. */
function parseBoolean(value: unknown): boolean | undefined {
  if (typeof value !== "string") return typeof value === "boolean" ? value : undefined;
  return /^(?:true|t|1)$/i.test(value) ? true : /^(?:false|f|0)$/i.test(value) ? false : undefined;
}

export function boolean<Default extends boolean | null>(fallback: Default): Setting<boolean | Default> {
  return { accepts: "true or false", default: fallback, parse: parseBoolean };
}

/** For a key where librdkafka reads 0 as "no limit", and Java has no use for it. */
export function withZeroAs(unlimited: number, setting: Setting<number>): Setting<number> {
  return { ...setting, parse: (value) => (setting.parse(value) === 0 ? unlimited : setting.parse(value)) };
}

export function text(fallback: string): Setting<string> {
  return { accepts: "a string", default: fallback, parse: (value) => (typeof value === "string" ? value : undefined) };
}

export const optionalName: Setting<string | null> = {
  accepts: "a string that is not empty",
  default: null,
  parse: (value) => (typeof value === "string" && value !== "" ? value : undefined),
};

/** One of `words`, in any letter case. The first is the default. */
export function oneOf<const Word extends string>(...words: [Word, ...Word[]]): Setting<Word> {
  return {
    accepts: words.map((word) => `"${word}"`).join(" or "),
    default: words[0],
    parse: (value) => words.find((word) => typeof value === "string" && word.toLowerCase() === value.toLowerCase()),
  };
}

/** An array or a comma-separated string, with at least one item. */
export function list<T>(accepts: string, item: (value: unknown) => T | undefined, fallback?: T[]): Setting<T[]> {
  return {
    accepts,
    default: fallback,
    parse(value) {
      const given: unknown[] = typeof value === "string" ? value.split(",") : [value].flat();
      const items = given
        .map(trimmed)
        .filter((entry) => entry !== "")
        .map(item);
      return items.length > 0 && items.every((entry) => entry !== undefined) ? items : undefined;
    },
  };
}

export function hasMethods<T>(value: unknown, ...methods: (keyof T & string)[]): value is T {
  return methods.every(
    (method) => typeof (value as Record<string, unknown> | null | undefined)?.[method] === "function",
  );
}

export function objectWith<T, Default>(methods: (keyof T & string)[], fallback: Default): Setting<T | Default> {
  return {
    accepts: `an object with the methods ${methods.join(", ")}`,
    default: fallback,
    parse: (value) => (hasMethods<T>(value, ...methods) ? value : undefined),
  };
}

/**
 * The one way from a user's config to a client's settings. `complete` has the client's rules that involve several keys.
 * Errors never repeat a value: it may be a secret that was put under the wrong key.
 */
export function resolveSettings<Table extends SettingTable>(
  table: Table,
  config: object,
  complete: (settings: Settings<Table>, given: UserConfig) => Settings<Table> = (settings) => settings,
): Settings<Table> {
  if (typeof config !== "object" || config === null) {
    throw invalidConfig('The configuration must be an object, such as { "bootstrap.servers": "localhost:9092" }.');
  }
  const keys = Object.keys(table);
  checkSpelling(config, keys);
  return locatingErrors(config, () => {
    const given = new UserConfig(config);
    const settings = Object.fromEntries(
      Object.entries(table).map(([key, setting]) => [key, resolveSetting(key, setting, given)]),
    );
    checkPlaintextIsMeant(config, given, keys);
    checkRefusedKeys(given, settings);
    return withOriginsOf(config, complete(settings as Settings<Table>, given));
  });
}

function resolveSetting<T>(key: string, setting: Setting<T>, given: UserConfig): T {
  const [value = setting.default, other] = given.entriesFor(key).map(({ name, value }) => {
    const parsed = setting.parse(value);
    if (parsed === undefined) throw invalidConfig(`"${name}" is not valid: it must be ${setting.accepts}.`);
    return parsed;
  });
  if (value === undefined) throw invalidConfig(`"${key}" is missing: it must be ${setting.accepts}.`);
  if (other !== undefined && !isSame(value, other)) {
    const names = given.entriesFor(key).map(({ name }) => `"${name}"`);
    throw invalidConfig(`${names.join(" and ")} are one setting, and their values differ. Remove one of them.`);
  }
  return value;
}

function isSame(one: unknown, other: unknown): boolean {
  return Array.isArray(one) ? JSON.stringify(one) === JSON.stringify(other) : one === other;
}

function trimmed(value: unknown): unknown {
  return typeof value === "string" ? value.trim() : value;
}
