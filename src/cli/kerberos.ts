import { createRequire } from "node:module";
import { invalidConfig } from "../common/config/settings.ts";
import { settingText } from "../common/config/user-config.ts";
import { messageOf } from "../common/errors.ts";
import type { KerberosLibrary } from "../common/sasl.ts";

/** Loaded at the first authentication, so a command that makes none, such as `capture`, does not need it. */
const installedLibrary: KerberosLibrary = {
  initializeClient: (service, options) => load().initializeClient(service, options),
};

/** A file cannot pass in the `kerberos` package, so a command uses the one that is installed beside it. */
export function kerberosSettingsFor(config: object): { "sasl.kerberos.library"?: KerberosLibrary } {
  const text = (key: string) => settingText(config, key) ?? "";
  const [mechanism, jaas] = [text("sasl.mechanism"), text("sasl.jaas.config")];
  const isImplied = jaas ? jaas.includes("Krb5LoginModule") : text("sasl.kerberos.service.name") !== "";
  const usesKerberos = mechanism ? /^GSSAPI$/i.test(mechanism) : isImplied;
  return usesKerberos && /^SASL/i.test(text("security.protocol")) ? { "sasl.kerberos.library": installedLibrary } : {};
}

function load(): KerberosLibrary {
  try {
    return createRequire(import.meta.url)("kerberos");
  } catch (error) {
    const [reason] = messageOf(error).split("\n");
    throw invalidConfig(
      `Kerberos needs the npm package "kerberos". Install it where kafka-wire is installed (${reason}).`,
    );
  }
}
