// Each message quotes the key that it is about first: the commands find its file and line by that. None has a value.
import { nearMiss } from "../nearest.ts";
import { KAFKAJS_OPTIONS } from "./kafkajs-options.ts";
import { IGNORED_KEYS, KEYS_OF_OTHER_CLIENTS, matchesAny, REGISTRY_KEYS, UNSUPPORTED_KEYS } from "./known-keys.ts";
import { entriesFor, LIBRDKAFKA_NAMES } from "./librdkafka-names.ts";

const KEY_FORM = /^(?:[a-z][\w-]*(?:\.[\w-]+)+|[a-z][a-zA-Z_-]{0,29}|[A-Z_]{1,40})$/;
const SECURITY_KEY = /(?:^|\.)(?:ssl|sasl)[._]|\.security\.protocol$/;
const SECURE_LISTENER = /(?:^|,)\s*(?:SSL|SASL_SSL|SASL_PLAINTEXT):\/\//i;

/** Describes the first key that is a misspelling or a kafkajs option. `own` are the keys of this client. */
export function findMisspeltKey(config: object, own: readonly string[]): string | undefined {
  for (const key of Object.keys(config)) {
    if (isKnown(key, own)) continue;
    const advice = KAFKAJS_OPTIONS.get(key);
    if (advice) return `There is no setting "${key}". Use ${advice}.`;
    const meant = nearMiss(key, [...own, ...KEYS_OF_OTHER_CLIENTS, ...LIBRDKAFKA_NAMES.keys()]);
    if (meant === undefined) continue;
    // Other characters may be the start of a value, as in "sasl.password=x".
    const name = /^ ?[\w.-]+ ?$/.test(key) ? `"${key}"` : `of ${key.length} characters`;
    return `There is no setting ${name}. Did you mean "${LIBRDKAFKA_NAMES.get(meant)?.key ?? meant}"?`;
  }
  return undefined;
}

/** Describes a sign that TLS or SASL is expected, if the protocol would be plaintext only by default. */
export function findUnintendedPlaintext(config: object, own: readonly string[]): string | undefined {
  if (entriesFor(config, "security.protocol").length > 0) return undefined;
  const advice =
    'but "security.protocol" is not, so nothing would be encrypted or authenticated. ' +
    'Set it to "SSL", "SASL_SSL" or "SASL_PLAINTEXT", or to "PLAINTEXT" if that is what you want.';
  for (const key of [...own, ...Object.keys(config)]) {
    if (!SECURITY_KEY.test(key) || matchesAny(key, REGISTRY_KEYS)) continue;
    const value = (config as Record<string, unknown>)[key];
    if (!isBlank(value)) return `The setting ${safeName(key, value)} is set, ${advice}`;
  }
  const servers = entriesFor(config, "bootstrap.servers").find(({ value }) => SECURE_LISTENER.test(String(value)));
  return servers && `"${servers.name}" is set to a secure listener, ${advice}`;
}

/** Warnings for the keys that have no effect. They are not errors, since Java's plug-ins have keys of their own. */
export function unusedKeyWarnings(config: object, own: readonly string[]): string[] {
  return Object.entries(config).flatMap(([key, value]) => {
    if (!isKnown(key, own)) return `The setting ${safeName(key, value)} is unknown and has no effect.`;
    if (own.includes(key) || !matchesAny(key, UNSUPPORTED_KEYS) || isOff(value)) return [];
    return `The setting ${safeName(key, value)} is not supported and has no effect.`;
  });
}

function isKnown(key: string, own: readonly string[]): boolean {
  const lists = [KEYS_OF_OTHER_CLIENTS, UNSUPPORTED_KEYS, IGNORED_KEYS, REGISTRY_KEYS];
  return own.includes(key) || LIBRDKAFKA_NAMES.has(key) || lists.some((patterns) => matchesAny(key, patterns));
}

/** A password or a line of PEM on a line of its own is read as a key, usually with an empty value. */
function safeName(key: string, value: unknown): string {
  return KEY_FORM.test(key) && value !== "" ? `"${key}"` : `of ${key.length} characters`;
}

function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === "string" && value.trim() === "");
}

function isOff(value: unknown): boolean {
  return isBlank(value) || !value || (typeof value === "string" && /^(?:false|0)$/i.test(value.trim()));
}
