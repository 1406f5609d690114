import { KafkaError } from "../errors.ts";
import { clientSettings } from "./client-config.ts";
import { invalidConfig } from "./invalid-config.ts";
import { KEYS_OF_OTHER_CLIENTS } from "./known-keys.ts";
import { keyOf } from "./librdkafka-names.ts";
import { withPlaces } from "./origins.ts";
import { findMistakeInLineEnds, findMistakeInValue } from "./properties-mistakes.ts";
import { placeOf, propertiesIn } from "./properties-syntax.ts";

declare const parsed: unique symbol;

/** A type-only marker for settings whose keys and values are not known until run time. */
export interface ParsedProperties {
  readonly [parsed]: true;
}

export type Properties = Record<string, string> & ParsedProperties;

/**
 * Reads the text of a `.properties` file as `java.util.Properties` does. If a key repeats, its last value wins. It
 * throws for a Kafka setting that the syntax would change, such as one with a comment after its value.
 *
 * With `fileName`, a client's errors and warnings give the file and line of a setting.
 */
export function parseProperties(text: string, fileName?: string): Properties {
  if (typeof text !== "string")
    throw new KafkaError("INVALID_ARGUMENT", 'parseProperties takes text: read the file as "utf8".');
  // An application's own keys may follow other rules.
  return readProperties(text, fileName, isSetting);
}

/** Looks for mistakes only in the keys that `isChecked` accepts. */
export function readProperties(
  text: string,
  fileName: string | undefined,
  isChecked: (key: string) => boolean,
): Properties {
  // UTF-16 read as UTF-8 has a NUL after each letter. Its keys would all be unknown, `security.protocol` among them.
  if (text.includes("\0")) {
    throw invalidConfig(
      `${fileName ?? "The properties text"} has NUL characters, so it is probably UTF-16, as PowerShell saves it. Save it as UTF-8, or read it as "utf16le".`,
    );
  }
  const properties = propertiesIn(text, fileName);
  for (const [at, property] of properties.entries()) {
    const { key, written, line } = property;
    if (!isChecked(key)) continue;
    const mistake = findMistakeInValue(key, written) ?? findMistakeInLineEnds(property, properties[at + 1], isChecked);
    if (mistake) throw invalidConfig(`"${key}" ${mistake}. (${placeOf(fileName, line)})`);
  }
  // Unlike an assignment, this makes `__proto__` an ordinary key.
  const values = Object.fromEntries(properties.map(({ key, value }) => [key, value]));
  if (fileName === undefined) return values as Properties;
  return withPlaces(values, new Map(properties.map(({ key, line }) => [key, placeOf(fileName, line)]))) as Properties;
}

function isSetting(name: string): boolean {
  const key = keyOf(name);
  return Object.hasOwn(clientSettings, key) || KEYS_OF_OTHER_CLIENTS.includes(key) || /^config\.providers\b/.test(key);
}
