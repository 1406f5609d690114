// What happens to keys that are not a client's own settings. No message has a value in it.
import { nearMiss } from "../nearest.ts";
import { invalidConfig } from "./invalid-config.ts";
import { KAFKAJS_OPTIONS } from "./kafkajs-options.ts";
import { HARMLESS_KEYS, KEYS_OF_OTHER_CLIENTS, matchesAny, REGISTRY_KEYS, UNSUPPORTED_KEYS } from "./known-keys.ts";
import { keyOf, LIBRDKAFKA_NAMES } from "./librdkafka-names.ts";
import { withLineOf } from "./origins.ts";
import { REFUSALS } from "./refused-keys.ts";
import { isBlank, type UserConfig } from "./user-config.ts";

/** Each unknown key is compared with all of ours, so a huge file that is no config at all would take minutes. */
const MAX_UNKNOWN_KEYS = 5000;
/** Applications often have these keys of their own, and they look like a misspelt "partitioner". */
const NOT_MISSPELT = ["partition", "partitions"];
const KEY_FORM = /^(?:[a-z][\w-]*(?:\.[\w-]+)+|[a-z][a-zA-Z_-]{0,29}|[A-Z_]{1,40})$/;
/** Matches the words of a key, in any style: "ssl.ca", "useTls", "KAFKA_SASL_PASSWORD". */
const SECURITY_WORDS = /\b(?:ssl|tls|sasl|jaas|truststore|keystore|security protocol)\b|^security$/;
const SECURE_LISTENER = /(?:^|,)\s*(?:SSL|SASL_SSL|SASL_PLAINTEXT):\/\//i;

/** Refuses a misspelt key, or an option of another JavaScript client. `own` are the keys of this client. */
export function checkSpelling(config: object, own: readonly string[]): void {
  const unknown = Object.keys(config).filter((key) => !isKnown(key, own) && !NOT_MISSPELT.includes(key));
  if (unknown.length === 0) return;
  if (unknown.length > MAX_UNKNOWN_KEYS) {
    throw invalidConfig(`The configuration has more than ${MAX_UNKNOWN_KEYS} unknown keys. Is it the right file?`);
  }
  const candidates = [...own, ...KEYS_OF_OTHER_CLIENTS, ...LIBRDKAFKA_NAMES.keys(), "config.providers"];
  for (const key of unknown) {
    const advice = KAFKAJS_OPTIONS.get(key);
    if (advice) throw invalidConfig(withLineOf(config, key, `There is no setting "${key}". Use ${advice}.`));
    const meant = nearMiss(key, candidates);
    if (meant === undefined) continue;
    // Other characters may be the start of a value, as in "sasl.password=x".
    const name = /^ ?[\w.-]+ ?$/.test(key) ? `"${key}"` : `of ${key.length} characters`;
    throw invalidConfig(withLineOf(config, key, `There is no setting ${name}. Did you mean "${keyOf(meant)}"?`));
  }
}

/** Refuses a sign that TLS or SASL is expected, if the protocol would be plaintext only by default. */
export function checkPlaintextIsMeant(config: object, given: UserConfig, own: readonly string[]): void {
  if (given.has("security.protocol")) return;
  const advice =
    'but "security.protocol" is not, so nothing would be encrypted or authenticated. ' +
    'Set it to "SSL", "SASL_SSL" or "SASL_PLAINTEXT", or to "PLAINTEXT" if that is what you want.';
  for (const key of [...own, ...given.names]) {
    if (isBlank(valueAt(config, key)) || !SECURITY_WORDS.test(wordsOf(key)) || matchesAny(key, REGISTRY_KEYS)) continue;
    throw invalidConfig(`The setting ${safeName(config, key)} is set, ${advice}`);
  }
  const servers = given.entriesFor("bootstrap.servers").find(({ value }) => SECURE_LISTENER.test(String(value)));
  if (servers) throw invalidConfig(`"${servers.name}" is set to a secure listener, ${advice}`);
}

/** Refuses a key that asks for something that this client would not do. */
export function checkRefusedKeys(given: UserConfig, settings: Record<string, unknown>): void {
  for (const { keys, appliesTo, harmless, advice } of REFUSALS) {
    for (const key of given.names.filter((name) => matchesAny(name, keys) && appliesTo(settings))) {
      const value = given.entriesFor(key)[0]?.value;
      if (isOff(value) || (typeof value === "string" && harmless?.test(value))) continue;
      throw invalidConfig(`${harmless ? "This value of " : ""}"${key}" is not supported: ${advice}`);
    }
  }
}

/** Warnings for the keys that have no effect. They are not errors, since Java's plug-ins have keys of their own. */
export function unusedKeyWarnings(config: object, own: readonly string[]): string[] {
  return Object.entries(config).flatMap(([key, value]) => {
    if (!isKnown(key, own))
      return withLineOf(config, key, `The setting ${safeName(config, key)} is unknown and has no effect.`);
    if (!UNSUPPORTED_KEYS.includes(key) || isOff(value)) return [];
    return withLineOf(config, key, `The setting "${key}" is not supported and has no effect.`);
  });
}

/** The key in quotes, unless it may be a secret: a password or a line of PEM on a line of its own is read as a key. */
export function safeName(config: object, key: string): string {
  const value = valueAt(config, key);
  const hasNoValue = typeof value === "string" && /^=*$/.test(value);
  return KEY_FORM.test(key) && !hasNoValue ? `"${key}"` : `of ${key.length} characters`;
}

function isKnown(key: string, own: readonly string[]): boolean {
  if (own.includes(key) || LIBRDKAFKA_NAMES.has(key) || /^config\.providers(?:\.|$)/.test(key)) return true;
  const lists = [KEYS_OF_OTHER_CLIENTS, UNSUPPORTED_KEYS, HARMLESS_KEYS, REGISTRY_KEYS];
  return [...lists, ...REFUSALS.map(({ keys }) => keys)].some((patterns) => matchesAny(key, patterns));
}

function wordsOf(key: string): string {
  return key
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[._-]/g, " ")
    .toLowerCase();
}

function valueAt(config: object, key: string): unknown {
  return (config as Record<string, unknown>)[key];
}

function isOff(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isBlank(value) || !value || (typeof value === "string" && /^(?:false|f|0)$/i.test(value.trim()));
}
