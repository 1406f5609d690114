import { expect, test } from "vitest";
import { kerberosSettingsFor } from "../../src/cli/kerberos.ts";

const SERVICE = { "sasl.kerberos.service.name": "kafka" };
const jaas = (module: string) => ({ "sasl.jaas.config": `a.b.${module} required;` });

// With the library, a setting such as sasl.kerberos.kinit.cmd is refused. Another mechanism must ignore it.
test.each([
  [{ "sasl.mechanism": "gssapi" }, true],
  [SERVICE, true],
  [jaas("Krb5LoginModule"), true],
  [{ ...SERVICE, "sasl.mechanism": "PLAIN" }, false],
  [{ ...SERVICE, ...jaas("PlainLoginModule") }, false],
  [{ ...SERVICE, "security.protocol": "SSL" }, false],
])("for %j, a command passes in the kerberos package: %s", (config, expected) => {
  expect("sasl.kerberos.library" in kerberosSettingsFor({ "security.protocol": "SASL_SSL", ...config })).toBe(expected);
});
