// The file and line that a value came from. They travel with the config under a symbol, which a spread copies.
import { hasCode } from "../errors.ts";
import { invalidConfig } from "./invalid-config.ts";
import { namesOf } from "./librdkafka-names.ts";

/** Answers only while the key still has the value that was read, so an override is never blamed on the file. */
type Locator = (name: string, value: unknown) => string | undefined;

const LABEL = "kafka-wire.origins";

/** The values as a config that knows the place of each, such as "client.properties, line 3". */
export function withPlaces(values: Record<string, string>, places: Map<string, string>): Record<string, string> {
  return withLocator(values, (name, value) => (values[name] === value ? places.get(name) : undefined));
}

/** Lets `settings` answer for the `config` that they were parsed from. */
export function withOriginsOf<T extends object>(config: object, settings: T): T {
  return locatorsOf(config).length === 0 ? settings : withLocator(settings, (key) => originOf(config, key));
}

function originOf(config: object, key: string): string | undefined {
  const locators = locatorsOf(config).reverse();
  return namesOf(key)
    .flatMap((name) => locators.map((locate) => locate(name, (config as Record<string, unknown>)[name])))
    .find((place) => place !== undefined);
}

/** Adds the file and line of `key` to a message, if it came from a file. */
export function withLineOf(config: object, key: string, message: string): string {
  const place = originOf(config, key);
  return place === undefined ? message : `${message} (${place})`;
}

/** Adds the place of the first quoted key that came from a file. */
function withOrigin(config: object, message: string): string {
  for (const [at, [quoted, key = ""]] of [...message.matchAll(/"([^"]*)"/g)].entries()) {
    const place = originOf(config, key);
    if (place !== undefined) return `${message} (${at === 0 ? "" : `${quoted} is in `}${place})`;
  }
  return message;
}

/** Runs `step`, and adds the file and line to an INVALID_CONFIG that it throws. */
export function locatingErrors<T>(config: object, step: () => T): T {
  try {
    return step();
  } catch (error) {
    const isLocatable = hasCode(error, "INVALID_CONFIG") && locatorsOf(config).length > 0;
    throw isLocatable ? invalidConfig(withOrigin(config, error.message)) : error;
  }
}

function withLocator<T extends object>(config: T, locate: Locator): T {
  // Each file has a symbol of its own, so that several files can be spread into one config.
  return { ...config, [Symbol(LABEL)]: locate };
}

function locatorsOf(config: object): Locator[] {
  return Object.getOwnPropertySymbols(config)
    .filter(({ description }) => description === LABEL)
    .map((symbol) => (config as Record<symbol, Locator>)[symbol] as Locator);
}
