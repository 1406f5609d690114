import { expect, test } from "vitest";
import { Kafka, type KafkaConfig, logLevel } from "../../src/kafkajs/index.ts";
import { PASSWORD, pem, unsecuredToken } from "../security/credentials.ts";
import { type ListenerName, securedCluster } from "../security/secured-cluster.ts";

const secured = securedCluster(undefined, ["mutual", "both", "elsewhere"]);
const ssl = { ca: [pem("ca.pem")] };
const alice = { username: "alice", password: PASSWORD };

async function listTopics(listener: ListenerName, config: Omit<KafkaConfig, "brokers">) {
  const brokers = [secured.at(listener)["bootstrap.servers"]];
  const admin = new Kafka({ brokers, logLevel: logLevel.NOTHING, ...config }).admin();
  return await admin.listTopics().finally(() => admin.disconnect());
}

/** PLAIN again, as a program would write a mechanism of its own. */
const authenticationProvider = ({ saslAuthenticate }) => ({
  async authenticate() {
    const message = Buffer.from(`\0alice\0${PASSWORD}`);
    await saslAuthenticate({ request: { encode: () => Buffer.concat([Buffer.of(0, 0, 0, message.length), message]) } });
  },
});
const oauthBearerProvider = async () => ({ value: unsecuredToken("alice", 600) });

test.each<[string, ListenerName, Omit<KafkaConfig, "brokers">]>([
  ["a client certificate", "mutual", { ssl: { ...ssl, key: pem("client.key"), cert: pem("client-chain.pem") } }],
  ["rejectUnauthorized false", "elsewhere", { ssl: { rejectUnauthorized: false } }],
  ["plain", "both", { ssl, sasl: { mechanism: "plain", ...alice } }],
  ["scram-sha-256", "both", { ssl, sasl: { mechanism: "scram-sha-256", ...alice } }],
  ["scram-sha-512", "both", { ssl, sasl: { mechanism: "scram-sha-512", ...alice } }],
  ["oauthbearer", "both", { ssl, sasl: { mechanism: "oauthbearer", oauthBearerProvider } }],
  ["an authenticationProvider", "both", { ssl, sasl: { mechanism: "plain", authenticationProvider } }],
])("connects with %s", async (_, listener, config) => {
  expect(await listTopics(listener, config)).toBeInstanceOf(Array);
});

test.each<[string, ListenerName, KafkaConfig["ssl"], RegExp]>([
  ["of an unknown CA", "mutual", true, /certificate/],
  ["for another host", "elsewhere", ssl, /altnames/],
])("refuses a certificate %s", async (_, listener, options, message) => {
  await expect(listTopics(listener, { ssl: options, retry: { retries: 3 } })).rejects.toThrow(message);
});

test("a wrong password is a KafkaJSSASLAuthenticationError", async () => {
  const sasl = { mechanism: "plain", username: "alice", password: "wrong" } as const;
  await expect(listTopics("both", { ssl, sasl })).rejects.toMatchObject({ name: "KafkaJSSASLAuthenticationError" });
});
