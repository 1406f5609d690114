import { startCluster } from "../../tools/kafka/index.ts";
import type { PlanOptions, Properties } from "../../tools/kafka/plan.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { TRUST } from "../security/credentials.ts";
import { tls } from "../security/secured-cluster.ts";
import { Admin } from "../support/admin.ts";

/**
 * A real broker with a SASL_SSL listener for each entry, which has that mechanism's settings. Only the anonymous and
 * `user` may do anything.
 */
export async function startListeners<Name extends string>(
  mechanism: string,
  user: string,
  settingsByName: Record<Name, Properties>,
  { jvm, properties: more }: Pick<PlanOptions, "jvm" | "properties">,
) {
  const listeners = {};
  const properties = {
    "super.users": `User:ANONYMOUS;User:${user}`,
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    ...more,
  };
  for (const [name, settings] of Object.entries<Properties>(settingsByName)) {
    listeners[name.toUpperCase()] = { protocol: "SASL_SSL", port: await freePort() };
    const prefix = `listener.name.${name}`;
    properties[`${prefix}.sasl.enabled.mechanisms`] = mechanism;
    for (const [key, value] of Object.entries(tls("broker"))) properties[`${prefix}.${key}`] = value;
    for (const [key, value] of Object.entries(settings))
      properties[`${prefix}.${mechanism.toLowerCase()}.${key}`] = value;
  }
  const cluster = await startCluster({ listeners, properties, jvm });
  const admin = new Admin(cluster.bootstrapServers);
  return {
    admin,
    at: (name: Name) => ({ "bootstrap.servers": `localhost:${listeners[name.toUpperCase()].port}`, ...TRUST }),
    stop() {
      admin.close();
      return cluster.stop();
    },
  };
}
