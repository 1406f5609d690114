import { host } from "#host";
import type { SecuritySettings } from "../../common/config/security-config.ts";
import { invalidConfig } from "../../common/config/settings.ts";
import { nearMiss } from "../../common/nearest.ts";
import type { KerberosLibrary } from "../../common/sasl.ts";
import type { LoginModule } from "./jaas.ts";

export interface KerberosConfig {
  readonly library: KerberosLibrary;
  readonly serviceName: string;
  /** Empty for the ticket cache's own. */
  readonly principal: string;
}

const TEXT_OPTIONS = ["serviceName", "principal", "keyTab", "ticketCache"];

const RENEWAL = "a ticket from kinit is not renewed. Use a keytab, or renew the ticket with kinit -R or krenew";
const SHARED_STATE = "there is no other login module to share a password with";
const ONLY_CLIENT = "a client always starts the authentication";

/** Krb5LoginModule's flags. Some have a value that we cannot honour, given with the reason. */
const FLAGS = new Map<string, { refused: boolean; reason: string } | undefined>([
  ["useKeyTab", undefined],
  ["useTicketCache", undefined],
  // The system's library never prompts, keeps its own keys, and reads krb5.conf for each authentication.
  ["doNotPrompt", undefined],
  ["storeKey", undefined],
  ["refreshKrb5Config", undefined],
  ["renewTGT", { refused: true, reason: RENEWAL }],
  ["debug", { refused: true, reason: "for a trace, set the environment variable KRB5_TRACE to a file" }],
  ["isInitiator", { refused: false, reason: ONLY_CLIENT }],
  ["useFirstPass", { refused: true, reason: SHARED_STATE }],
  ["tryFirstPass", { refused: true, reason: SHARED_STATE }],
  ["storePass", { refused: true, reason: SHARED_STATE }],
  ["clearPass", { refused: true, reason: SHARED_STATE }],
  // Java does not have these two, but vendors' manuals print them.
  ["renewTicket", { refused: true, reason: RENEWAL }],
  ["client", { refused: false, reason: ONLY_CLIENT }],
]);

/** Reads Java's and librdkafka's settings for Kerberos. Whatever would not take effect is refused. */
export function kerberosConfigOf(settings: SecuritySettings, module: LoginModule | undefined): KerberosConfig {
  const library = settings["sasl.kerberos.library"];
  if (!library) {
    throw invalidConfig(
      'Kerberos (GSSAPI) needs "sasl.kerberos.library". Install the npm package "kerberos", import it, and pass it in that setting.',
    );
  }
  for (const key of ["sasl.username", "sasl.password"] as const) {
    if (settings[key]) throw invalidConfig(`Kerberos does not use "${key}". Get a ticket with kinit, or use a keytab.`);
  }
  if (module) checkModule(module);
  const options: LoginModule["options"] = module?.options ?? new Map();
  const either = (key: `sasl.kerberos.${"service.name" | "principal" | "keytab"}`, option: string) => {
    const [setting, inJaas] = [settings[key], options.get(option)];
    if (!setting || !inJaas || setting === inJaas) return setting || inJaas || "";
    throw invalidConfig(`"${key}" and the option ${option} of "sasl.jaas.config" differ. Remove one of them.`);
  };

  const serviceName = either("sasl.kerberos.service.name", "serviceName") || "kafka";
  if (/[/@\s]/.test(serviceName)) {
    throw invalidConfig(
      '"sasl.kerberos.service.name" is not valid: it must be only the first part of the brokers\' principals, such as "kafka".',
    );
  }
  const principal = either("sasl.kerberos.principal", "principal");
  const keytab = either("sasl.kerberos.keytab", "keyTab");
  requireVariable("KRB5_CLIENT_KTNAME", keytab, "keytab");
  requireVariable("KRB5CCNAME", options.get("ticketCache"), "ticket cache");
  // With no principal, a ticket in the cache would be used instead of the keytab, whoever it belongs to.
  if (!principal && (keytab || isTrue(options.get("useKeyTab")))) {
    throw invalidConfig('A keytab needs "sasl.kerberos.principal", or a principal in "sasl.jaas.config".');
  }
  return { library, serviceName, principal };
}

function checkModule({ name, options }: LoginModule): void {
  if (name !== "Krb5LoginModule") throw invalidJaas("its login module must be Krb5LoginModule");
  for (const [at, [option, value]] of [...options].entries()) {
    if (TEXT_OPTIONS.includes(option)) continue;
    if (!FLAGS.has(option)) {
      // An unknown word may be part of a password, so it is not repeated.
      const meant = nearMiss(option, [...TEXT_OPTIONS, ...FLAGS.keys()]);
      throw invalidJaas(`its option ${at + 1} is not one of Krb5LoginModule${meant ? `, though ${meant} is` : ""}`);
    }
    if (!/^(?:true|false)$/i.test(value)) throw invalidJaas(`${option} must be true or false`);
    const flag = FLAGS.get(option);
    if (flag?.refused === isTrue(value)) throw invalidJaas(`remove ${option}=${flag.refused}; ${flag.reason}`);
  }
  const usesKeytab = isTrue(options.get("useKeyTab"));
  if (options.has("keyTab") && !usesKeytab) throw invalidJaas("keyTab needs useKeyTab=true");
  if (!usesKeytab && !isTrue(options.get("useTicketCache"))) {
    throw invalidJaas("it needs useKeyTab=true or useTicketCache=true, since no password is asked for");
  }
}

/** The `kerberos` package takes these files only from the environment, which is not a library's to change. */
function requireVariable(variable: string, path: string | undefined, what: string): void {
  const withoutType = (name = "") => name.replace(/^(?:WR)?FILE:/i, "");
  if (!path || withoutType(path) === withoutType(host.variable(variable))) return;
  throw invalidConfig(
    `The "kerberos" package finds a ${what} only through the environment. Set ${variable} to the path that the configuration has.`,
  );
}

function isTrue(value: string | undefined): boolean {
  return value?.toLowerCase() === "true";
}

function invalidJaas(reason: string) {
  return invalidConfig(`"sasl.jaas.config" is not valid for Kerberos: ${reason}.`);
}
