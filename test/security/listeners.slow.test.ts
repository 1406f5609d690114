import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { inspect } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { AdminClient, KafkaConsumer, KafkaProducer, parseProperties } from "../../src/index.ts";
import { doctor, like } from "../cli/doctor-run.ts";
import { runCli } from "../cli/process.ts";
import { silentLogger, uniqueName } from "../support/admin.ts";
import { numbered } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";
import { fixture, KEY_PASSWORD, login, PASSWORD, pem, STORE_PASSWORD, TRUST, unsecuredToken } from "./credentials.ts";
import { roundTrip } from "./round-trip.ts";
import { type ListenerName, SESSION_MS, securedCluster } from "./secured-cluster.ts";
import { tokenEndpoint } from "./token-endpoint.ts";

const secured = securedCluster();

const WRONG = "wrong-Secret-0d1e";
const TOKEN = unsecuredToken("alice", 3600);
const EXPIRED_TOKEN = unsecuredToken("alice", -0.5);
const tokens = (provider) => ({ "sasl.oauthbearer.token.provider": provider });
const stores = (keystore, truststore) => ({
  "ssl.keystore.location": fixture(keystore),
  "ssl.keystore.password": STORE_PASSWORD,
  "ssl.truststore.location": fixture(truststore),
  "ssl.truststore.password": STORE_PASSWORD,
});
const pemIdentity = (key, certificate) => ({
  ...TRUST,
  "ssl.key.pem": pem(key),
  "ssl.certificate.pem": pem(certificate),
});
const flagsOf = (config) => Object.entries(config).flatMap(([key, value]) => ["--command-property", `${key}=${value}`]);

const WAYS_IN: [string, ListenerName, object][] = [
  ["TLS", "ssl", TRUST],
  ["mutual TLS with JKS", "mutual", { ...stores("client.jks", "trust.jks"), "ssl.key.password": KEY_PASSWORD }],
  ["mutual TLS with PKCS#12", "mutual", stores("client-pkcs12.jks", "trust-pkcs12.jks")],
  ["mutual TLS with the second key of a keystore", "mutual", stores("two-keys.p12", "trust.jks")],
  ["mutual TLS with PEM", "mutual", pemIdentity("client.key", "client-chain.pem")],
  ["PLAIN", "sasl", login("PLAIN")],
  ["SCRAM-SHA-256", "both", { ...TRUST, ...login("SCRAM-SHA-256") }],
  ["SCRAM-SHA-512", "both", { ...TRUST, ...login("SCRAM-SHA-512") }],
  ["a token provider", "both", { ...TRUST, ...tokens(async () => ({ token: TOKEN })) }],
  [
    "a line of JAAS",
    "sasl",
    parseProperties(
      "sasl.mechanism=SCRAM-SHA-512\nsasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n" +
        `  username="carol" password="${PASSWORD}";`,
    ),
  ],
  [
    "a mechanism of one's own",
    "sasl",
    {
      "sasl.mechanism": {
        name: "PLAIN",
        authenticate: ({ exchange }) => exchange(Buffer.from(`alice\0alice\0${PASSWORD}`)),
      },
    },
  ],
];

const [TLS, SASL, PROTOCOL] = ["SSL_AUTHENTICATION_FAILED", "SASL_AUTHENTICATION_FAILED", "WRONG_PROTOCOL"];
const speaking = (protocol) => ({ "security.protocol": protocol });

/** With the error's code, what it says, and the doctor's check that finds it. */
const MISTAKES: [string, ListenerName, object, string, RegExp, string?][] = [
  ["a wrong password", "sasl", login("PLAIN", "alice", WRONG), SASL, /Check the user name and the password/, "sasl"],
  ["a wrong SCRAM password", "sasl", login("SCRAM-SHA-512", "alice", WRONG), SASL, /the password/, "sasl"],
  ["the other SCRAM hash", "sasl", login("SCRAM-SHA-256", "carol"), SASL, /made for SCRAM-SHA-512/, "sasl"],
  [
    "a mechanism that is off",
    "plainonly",
    login("SCRAM-SHA-256"),
    "UNSUPPORTED_SASL_MECHANISM",
    /offers PLAIN/,
    "sasl",
  ],
  ["an expired token", "sasl", tokens(() => ({ token: EXPIRED_TOKEN })), SASL, /invalid_token.*expiry/],
  ["an unknown CA", "ssl", {}, TLS, /not trusted.*ssl.truststore.location/, "tls"],
  ["a wrong host name", "elsewhere", TRUST, TLS, /another host.*kafka.invalid/, "tls"],
  ["an expired certificate", "expired", TRUST, TLS, /has expired/, "tls"],
  ["no client certificate", "mutual", TRUST, TLS, /client certificate/, "tls"],
  ["a stranger's certificate", "mutual", pemIdentity("stranger.key", "stranger.pem"), TLS, /client certificate/, "tls"],
  [
    "a wrong store password",
    "mutual",
    { ...stores("client.jks", "trust.jks"), "ssl.keystore.password": WRONG },
    "INVALID_CONFIG",
    /Check "ssl.keystore.password"/,
    "tls",
  ],
  ["no TLS to a TLS port", "ssl", speaking("PLAINTEXT"), PROTOCOL, /speaks TLS/, "versions"],
  ["TLS to a port without", "sasl", { ...TRUST, ...speaking("SSL") }, PROTOCOL, /without TLS needs/, "tls"],
  ["no SASL to a SASL port", "both", { ...TRUST, ...speaking("SSL") }, PROTOCOL, /requires SASL.*SASL_SSL/, "sasl"],
  [
    "SASL to a port without",
    "ssl",
    { ...TRUST, ...login("PLAIN"), ...speaking("SASL_SSL") },
    PROTOCOL,
    /does not take SASL/,
    "sasl",
  ],
];

/** What each kind of client makes of the settings: its result or its error. */
async function tryEveryClient(config, topic: string) {
  const consumer = new KafkaConsumer({ "group.id": uniqueName("group"), "auto.offset.reset": "earliest", ...config });
  const [producer, admin] = [new KafkaProducer(config), new AdminClient(config)];
  consumer.subscribe([topic]);
  const calls = [consumer.poll(60_000), producer.send({ topic, value: "v" }), admin.describeTopics([topic])];
  const outcomes = await Promise.all(calls.map((call) => call.catch((error) => error)));
  const shown = inspect([consumer, producer, admin, consumer.metrics()], { depth: null, showHidden: true });
  await Promise.all([consumer.close(), producer.close(), admin.close()]);
  return { outcomes, shown };
}

test.each(WAYS_IN)("%s", async (_, listener, config) => {
  const values = numbered(3, "x".repeat(300_000));
  expect(await roundTrip(secured.admin, { ...secured.at(listener), ...config }, values)).toEqual(values);
});

describe("the examples of docs/security.md", () => {
  const page = readFileSync(new URL("../../docs/security.md", import.meta.url), "utf8");
  const blocks = (language) =>
    [...page.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "gs"))].map(([, text]) => text);

  test.each(blocks("properties"))("file %#", async (text) => {
    const local = text
      .replace(
        /\S+:909(\d)/,
        (_, digit) => `bootstrap.servers=${secured.at(digit === "3" ? "both" : "mutual")["bootstrap.servers"]}`,
      )
      .replace("change-me", PASSWORD)
      .replace(/(?<=location=).*/g, fixture);
    expect(await roundTrip(secured.admin, parseProperties(local))).toEqual(numbered(3));
  });

  // Those that import a library are run in test/integrations.
  test.each(blocks("js").filter((code) => !code.startsWith("import")))("program %#", async (code) => {
    const settings = new Function("fetchToken", "fetchPassword", `${code}; return settings;`)(
      () => TOKEN,
      () => PASSWORD,
    );
    expect(await roundTrip(secured.admin, { ...secured.at("both"), ...TRUST, ...settings })).toEqual(numbered(3));
  });
});

test("client credentials", async () => {
  const { url, requests } = await tokenEndpoint(() => [200, { access_token: TOKEN, expires_in: 3600 }]);
  const config = {
    ...secured.at("sasl"),
    "sasl.oauthbearer.token.endpoint.url": url,
    "sasl.oauthbearer.client.id": "app",
    "sasl.oauthbearer.client.secret": PASSWORD,
  };
  expect(await roundTrip(secured.admin, config)).toEqual(numbered(3));
  // One for the producer and one for the consumer, whatever their connections.
  expect(requests).toHaveLength(2);
});

describe.each(MISTAKES)("%s", (_, listener, config, code, message, check) => {
  // A failure that were tried again would end as TIMEOUT.
  test("fails every client at once, and says what to fix", async () => {
    const { outcomes } = await tryEveryClient({ ...secured.at(listener), ...config, logger: silentLogger }, "orders");
    const error = { code, retriable: false, message: expect.stringMatching(message) };
    expect(outcomes).toMatchObject([error, error, error]);
  });

  test("fails connect in the same way", async () => {
    const all = { ...secured.at(listener), ...config, logger: silentLogger };
    const clients = [new KafkaConsumer(all), new KafkaProducer(all), new AdminClient(all)];
    const outcomes = await Promise.all(
      clients.map((client) => client.connect({ timeoutMs: 60_000 }).catch((error) => error)),
    );
    await Promise.all(clients.map((client) => client.close()));
    expect(outcomes).toMatchObject(Array(3).fill({ code, retriable: false, message: expect.stringMatching(message) }));
  });

  if (!check) return;
  test("is found by doctor", async () => {
    const all = { ...secured.at(listener), ...config };
    const { problems } = await doctor(all["bootstrap.servers"], ...flagsOf(all));
    expect(problems).toEqual(like(`^${check}: .*${message.source}`));
    expect(problems[0]).not.toContain("Secret");
  });
});

test("doctor passes the steps of TLS and SASL, and a command works with the same settings", async () => {
  const config = { ...secured.at("both"), ...TRUST, ...login("SCRAM-SHA-512") };
  const { problems, passed } = await doctor(config["bootstrap.servers"], ...flagsOf(config));
  expect(problems).toEqual([]);
  expect(passed).toEqual(expect.arrayContaining(like(/^tls: .* trusted/, /^sasl: .* by SCRAM-SHA-512/)));
  const topic = await secured.admin.createTopic();
  const listed = await runCli([
    "topics",
    "--list",
    "--bootstrap-server",
    config["bootstrap.servers"],
    ...flagsOf(config),
  ]);
  expect(String(listed.stdout)).toContain(topic);
});

test("a missing ACL is named by every client and by doctor, and granting it is enough", async () => {
  const topic = await secured.admin.createTopic();
  const guest = { ...secured.at("sasl"), ...login("PLAIN", "guest") };
  const { outcomes } = await tryEveryClient({ ...guest, logger: silentLogger }, topic);
  const error = { code: expect.stringMatching(/_AUTHORIZATION_FAILED$/), message: expect.stringContaining("ACLs") };
  expect(outcomes).toMatchObject([error, error, error]);
  const { problems } = await doctor(guest["bootstrap.servers"], "--topic", topic, ...flagsOf(guest));
  expect(problems).toEqual(like(/^topic: .*kafka-wire acls/));

  const admin = new AdminClient({ "bootstrap.servers": secured.cluster.bootstrapServers });
  onTestFinished(() => admin.close());
  await admin.createAcls([{ resourceType: "topic", resourceName: topic, operation: "write", principal: "User:guest" }]);
  await expect.poll(() => admin.describeAcls({ principal: "User:guest" })).toHaveLength(1);
  expect(await testProducer("", guest).send({ topic, value: "v" })).toMatchObject({ offset: 0n });
});

test("no secret reaches a log, an error, an inspection or an event", async () => {
  const output = [];
  const keep = (thing) => void output.push(inspect(thing, { depth: null, showHidden: true, maxStringLength: null }));
  const logger = { debug: keep, info: keep, warn: keep, error: keep };
  for (const name of ["request", "rebalance", "commit"]) {
    subscribe(`kafka-wire:${name}`, keep);
    onTestFinished(() => void unsubscribe(`kafka-wire:${name}`, keep));
  }
  const topic = await secured.admin.createTopic();
  for (const [, listener, config] of [...WAYS_IN, ...MISTAKES]) {
    const { outcomes, shown } = await tryEveryClient({ ...secured.at(listener), ...config, logger }, topic);
    keep([outcomes, shown, JSON.stringify(outcomes.filter((outcome) => outcome instanceof Error))]);
  }
  const text = output.join("\n");
  expect(text).toMatch(/durationMs.*SASL_AUTHENTICATION_FAILED/s);
  const keyLine = pem("client.key").split("\n")[5];
  const secrets = [PASSWORD, WRONG, STORE_PASSWORD, KEY_PASSWORD, TOKEN, EXPIRED_TOKEN, keyLine];
  expect(secrets.filter((secret) => text.includes(secret))).toEqual([]);
});

describe.concurrent("under steady traffic", () => {
  /** Writes and reads for this long, and gives the failed requests' APIs and the warnings. Nothing may be lost. */
  async function flow(config, seconds: number, { expect }) {
    const topic = await secured.admin.createTopic();
    const failed = [];
    const clientId = uniqueName("steady");
    const watch = (event) => event.clientId === clientId && event.error && failed.push(event.error.code);
    const warnings = [];
    const all = { ...config, "client.id": clientId, logger: { ...silentLogger, warn: (text) => warnings.push(text) } };
    const producer = new KafkaProducer(all);
    const consumer = new KafkaConsumer({ ...all, "group.id": clientId, "auto.offset.reset": "earliest" });
    subscribe("kafka-wire:request", watch);
    try {
      consumer.subscribe([topic]);
      const read = [];
      const running = consumer.run(({ value }) => void read.push(String(Buffer.from(value))));
      const sends = [];
      for (const endsAt = Date.now() + seconds * 1000; Date.now() < endsAt; await delay(10)) {
        sends.push(producer.send({ topic, value: String(sends.length) }));
      }
      await Promise.all(sends);
      await Promise.race([running, expect.poll(() => read.length, { timeout: 30_000 }).toBe(sends.length)]);
      expect(read).toEqual(numbered(sends.length));
      return { failed: [...failed], warnings: [...warnings] };
    } finally {
      unsubscribe("kafka-wire:request", watch);
      await Promise.all([producer.close(), consumer.close()]);
    }
  }

  test("sessions are renewed with a slow provider, and no request fails", async (context) => {
    let asked = 0;
    const provider = () => delay(500, { token: unsecuredToken("alice", 3600), nth: ++asked });
    const outcome = await flow({ ...secured.at("renewing"), ...tokens(provider) }, 60, context);
    context.expect(outcome).toEqual({ failed: [], warnings: [] });
    context.expect(asked).toBeGreaterThan((2 * 60_000) / SESSION_MS);
  });

  test("so are those of SCRAM", async (context) => {
    const outcome = await flow({ ...secured.at("renewing"), ...login("SCRAM-SHA-256") }, 60, context);
    context.expect(outcome).toEqual({ failed: [], warnings: [] });
  });

  test("tokens that expire are replaced, and a provider's fault is outlived", async (context) => {
    let asked = 0;
    function provider() {
      if (++asked === 8) throw new Error("The vault is down.");
      return { token: unsecuredToken("alice", 20) };
    }
    const { warnings } = await flow({ ...secured.at("sasl"), ...tokens(provider) }, 60, context);
    context.expect(warnings).toEqual(like(/The vault is down/));
  });

  test("a token for another principal is refused as a renewal, and taken on a new connection", async (context) => {
    const changesAt = Date.now() + 2 * SESSION_MS;
    const provider = () => ({ token: unsecuredToken(Date.now() < changesAt ? "alice" : "carol", 3600) });
    const { failed } = await flow({ ...secured.at("renewing"), ...tokens(provider) }, 30, context);
    context.expect(failed).toContain(SASL);
  });
});
