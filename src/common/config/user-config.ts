// Reads a config as its user wrote it: under any of a key's names, and with placeholders.
import { keyOf, LIBRDKAFKA_NAMES, namesOf } from "./librdkafka-names.ts";
import { locatingErrors } from "./origins.ts";
import { ConfigProviders } from "./providers.ts";

export interface Entry {
  /** The key as the user wrote it. */
  readonly name: string;
  /** With its placeholders resolved, and trimmed if it is text. */
  readonly value: unknown;
}

export class UserConfig {
  readonly #config: Record<string, unknown>;
  readonly #providers: ConfigProviders;
  readonly #entries = new Map<string, Entry[]>();

  constructor(config: object) {
    this.#config = config as Record<string, unknown>;
    this.#providers = new ConfigProviders(this.#config);
  }

  /** The keys as the user wrote them. */
  get names(): string[] {
    return Object.keys(this.#config);
  }

  /** What `key` is set to, under our name and then under librdkafka's. Null and undefined mean not set. */
  entriesFor(key: string): Entry[] {
    // Remembered, since a placeholder may read a file.
    const entries = this.#entries.get(key) ?? this.#read(key);
    this.#entries.set(key, entries);
    return entries;
  }

  has(key: string): boolean {
    return this.entriesFor(key).length > 0;
  }

  #read(key: string): Entry[] {
    const entries: Entry[] = [];
    for (const name of namesOf(key)) {
      const alias = name === key ? undefined : LIBRDKAFKA_NAMES.get(name);
      if (alias?.isFallback && entries.length > 0) continue;
      const given = this.#providers.resolve(name, this.#config[name]);
      const value = (alias?.convert && !isBlank(given) ? alias.convert(given) : given) ?? undefined;
      if (value !== undefined) entries.push({ name, value: typeof value === "string" ? value.trim() : value });
    }
    // A template may list both names of a setting, and leave one blank.
    return entries.every(({ value }) => isBlank(value)) ? entries : entries.filter(({ value }) => !isBlank(value));
  }
}

/** For a command that must know a setting before its client exists. Undefined if it is not set. */
export function settingText(config: object, key: string): string | undefined {
  const [entry] = locatingErrors(config, () => new UserConfig(config).entriesFor(key));
  return entry && String(entry.value);
}

/** Merges configs as a spread does, except that a later one overrides a setting under any of its names. */
export function overlay<Value>(...layers: Record<string, Value>[]): Record<string, Value> {
  let merged: Record<string, Value> = {};
  for (const layer of layers) {
    for (const name of Object.keys(layer).map(keyOf).flatMap(namesOf)) delete merged[name];
    merged = { ...merged, ...layer };
  }
  return merged;
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === "string" && value.trim() === "");
}
