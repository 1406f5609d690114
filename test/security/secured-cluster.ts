import { afterAll, beforeAll } from "vitest";
import { type Cluster, startCluster } from "../../tools/kafka/index.ts";
import type { KafkaVersion } from "../../tools/kafka/plan.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { Admin } from "../support/admin.ts";
import { fixture, PASSWORD, pem } from "./credentials.ts";

export const SESSION_MS = 5000;

const MODULES = "org.apache.kafka.common.security";
const MECHANISMS = {
  plain: `${MODULES}.plain.PlainLoginModule required user_alice="${PASSWORD}" user_guest="${PASSWORD}";`,
  "scram-sha-256": `${MODULES}.scram.ScramLoginModule required;`,
  "scram-sha-512": `${MODULES}.scram.ScramLoginModule required;`,
  oauthbearer: `${MODULES}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
};

function sasl(mechanisms = Object.keys(MECHANISMS), more = {}) {
  const settings = mechanisms.flatMap((name) =>
    Object.entries({ "sasl.jaas.config": MECHANISMS[name], ...more }).map(([key, value]) => [`${name}.${key}`, value]),
  );
  return { "sasl.enabled.mechanisms": mechanisms.join().toUpperCase(), ...Object.fromEntries(settings) };
}

export function tls(name: string) {
  const oneLine = (file: string) => pem(file).replaceAll("\n", " ");
  return {
    "ssl.keystore.type": "PEM",
    "ssl.keystore.key": oneLine(`${name}.key`),
    "ssl.keystore.certificate.chain": oneLine(`${name}.pem`),
  };
}

const LISTENERS = {
  ssl: ["SSL", tls("broker")],
  mutual: [
    "SSL",
    {
      ...tls("broker"),
      "ssl.client.auth": "required",
      "ssl.truststore.type": "PEM",
      "ssl.truststore.location": fixture("ca.pem"),
    },
  ],
  expired: ["SSL", tls("expired")],
  elsewhere: ["SSL", tls("elsewhere")],
  sasl: ["SASL_PLAINTEXT", sasl()],
  plainonly: ["SASL_PLAINTEXT", sasl(["plain"])],
  renewing: ["SASL_PLAINTEXT", sasl(undefined, { "connections.max.reauth.ms": SESSION_MS })],
  both: ["SASL_SSL", { ...tls("broker"), ...sasl() }],
} as const;

export type ListenerName = keyof typeof LISTENERS;

/**
 * One real broker with every kind of listener, and its ACLs on. The anonymous, alice, carol and the client's certificate
 * may do anything, and others nothing. alice has both SCRAM hashes, and carol only SHA-512.
 */
export async function startSecured(version: KafkaVersion = "4.4.0", names = Object.keys(LISTENERS) as ListenerName[]) {
  const listeners = {};
  const properties = {
    "super.users": ["ANONYMOUS", "alice", "carol", "CN=client"].map((name) => `User:${name}`).join(";"),
    ...(!version.startsWith("2.") && {
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    }),
  };
  for (const name of names) {
    const [protocol, settings] = LISTENERS[name];
    listeners[name.toUpperCase()] = { protocol, port: await freePort() };
    for (const [key, value] of Object.entries(settings)) properties[`listener.name.${name}.${key}`] = value;
  }
  const formatFlags = ["256=[name=alice", "512=[name=alice", "512=[name=carol"].flatMap((user) => [
    "--add-scram",
    `SCRAM-SHA-${user},password=${PASSWORD}]`,
  ]);
  const cluster = await startCluster({ version, listeners, properties, formatFlags });
  /** The settings that lead to a listener. */
  const at = (name: ListenerName) => {
    const { protocol, port } = listeners[name.toUpperCase()];
    return { "bootstrap.servers": `localhost:${port}`, "security.protocol": protocol };
  };
  return { cluster, at };
}

/** For a whole test file. */
export function securedCluster(version?: KafkaVersion, names?: ListenerName[]) {
  const secured = {} as { cluster: Cluster; admin: Admin; at(name: ListenerName): Record<string, string> };
  beforeAll(async () => {
    Object.assign(secured, await startSecured(version, names));
    secured.admin = new Admin(secured.cluster.bootstrapServers);
  });
  afterAll(async () => {
    secured.admin?.close();
    await secured.cluster?.stop();
  });
  return secured;
}
