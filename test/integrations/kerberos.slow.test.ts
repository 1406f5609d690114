import { spawnSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { parseProperties } from "../../src/index.ts";
import { roundTrip } from "../security/round-trip.ts";
import { uniqueName } from "../support/admin.ts";
import { numbered } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";
import { settingsOf, typeErrorsOfSettings } from "./docs.ts";
import { REALM, startKdc } from "./kdc.ts";
import { startListeners } from "./listeners.ts";
import { buildKerberos, HERE, installPackages, load } from "./packages.ts";
import { countConnections, flowUntil } from "./sessions.ts";

const MODULE = "com.sun.security.auth.module.Krb5LoginModule required";
const SASL = "SASL_AUTHENTICATION_FAILED";

let kdc: Awaited<ReturnType<typeof startKdc>>;
let broker: Awaited<ReturnType<typeof startListeners<"lasting" | "renewing">>>;
let documented: Record<string, unknown>;
let keytab: string;
let cache: string;

beforeAll(async () => {
  installPackages();
  buildKerberos();
  kdc = await startKdc();
  keytab = kdc.addPrincipal("alice");
  kdc.addPrincipal("guest");
  kdc.addPrincipal("other/localhost");
  const jaas = `${MODULE} useKeyTab=true storeKey=true keyTab="${kdc.addPrincipal("kafka/localhost")}" principal="kafka/localhost@${REALM}";`;
  broker = await startListeners(
    "GSSAPI",
    "alice",
    {
      lasting: { "sasl.jaas.config": jaas },
      renewing: { "sasl.jaas.config": jaas, "connections.max.reauth.ms": 5000 },
    },
    {
      properties: {
        "sasl.kerberos.service.name": "kafka",
        // The first part of any principal is the user.
        "sasl.kerberos.principal.to.local.rules": "RULE:[1:$1],RULE:[2:$1]",
      },
      jvm: { properties: { "java.security.krb5.conf": kdc.config } },
    },
  );
  documented = await settingsOf("Kerberos");
});

afterAll(async () => {
  await broker?.stop();
  await kdc?.destroy();
});

// The system's library reads these each time.
beforeEach(() => {
  cache = kdc.path(uniqueName("cache"));
  vi.stubEnv("KRB5_CONFIG", kdc.config).stubEnv("KRB5CCNAME", cache).stubEnv("KRB5_CLIENT_KTNAME", undefined);
});
afterEach(() => void vi.unstubAllEnvs());

const useKeytab = (path: string) =>
  vi.stubEnv("KRB5_CLIENT_KTNAME", path).stubEnv("KRB5CCNAME", `MEMORY:${uniqueName("cache")}`);
const settings = (more = {}) => ({ ...broker.at("lasting"), ...documented, ...more });

async function failureOf(config: object) {
  const topic = await broker.admin.createTopic();
  return testProducer("", { ...config })
    .send({ topic, value: "a" })
    .catch((error) => error);
}

describe("the docs' settings", () => {
  test("work with a ticket from kinit", async () => {
    kdc.kinit("alice", cache);
    expect(await roundTrip(broker.admin, settings())).toEqual(numbered(3));
  });

  test("work with a keytab", async () => {
    useKeytab(keytab);
    expect(await roundTrip(broker.admin, settings())).toEqual(numbered(3));
  });

  test("give the broker the ticket's principal", async () => {
    kdc.kinit("guest", cache);
    expect(await failureOf(settings())).toMatchObject({ code: expect.stringMatching(/_AUTHORIZATION_FAILED$/) });
  });

  test("compile", () => expect(typeErrorsOfSettings("Kerberos")).toBe(""));
});

test("Java's properties file works, with the package added", async () => {
  useKeytab(keytab);
  const file = parseProperties(`security.protocol=SASL_SSL
    sasl.kerberos.service.name=kafka
    sasl.jaas.config=${MODULE} \\
      useKeyTab=true storeKey=true keyTab="${keytab}" principal="alice@${REALM}";`);
  const config = { ...file, ...broker.at("lasting") };
  expect(() => testProducer("", config)).toThrow('needs "sasl.kerberos.library"');
  expect(await roundTrip(broker.admin, { ...config, "sasl.kerberos.library": load("kerberos") })).toEqual(numbered(3));
});

test("the commands find the package beside them, or say that it is missing", async () => {
  kdc.kinit("alice", cache);
  const { "bootstrap.servers": servers, "ssl.truststore.location": truststore } = broker.at("lasting");
  const file = kdc.path("client.properties");
  const lines = ["security.protocol=SASL_SSL", `ssl.truststore.location=${truststore}`];
  writeFileSync(file, [...lines, `sasl.jaas.config=${MODULE} useTicketCache=true serviceName=kafka;`].join("\n"));
  function command(args: string[], NODE_PATH = join(HERE, "node_modules")) {
    const flags = ["--bootstrap-server", servers, "--command-config", file];
    const options = { env: { ...process.env, NODE_PATH }, input: "tea\n", encoding: "utf8" } as const;
    return spawnSync(process.execPath, [join(HERE, "../../dist/cli.js"), ...args, ...flags], options);
  }
  const topic = await broker.admin.createTopic();
  expect(command(["produce", "--topic", topic])).toMatchObject({ status: 0 });
  expect(command(["consume", "--topic", topic, "--until-end"])).toMatchObject({ status: 0, stdout: "tea\n" });
  expect(command(["doctor"]).stdout).toContain("accepts the login, by GSSAPI");
  expect(command(["topics", "--list"], "")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('needs the npm package "kerberos". Install it where'),
  });
});

test("twenty clients that start together share one ticket", async () => {
  vi.stubEnv("KRB5_CLIENT_KTNAME", keytab);
  const before = kdc.ticketsOf("alice");
  const topic = await broker.admin.createTopic();
  const producers = Array.from({ length: 20 }, () => testProducer("", settings()));
  await Promise.all(producers.map((producer) => producer.send({ topic, value: "a" })));
  expect([kdc.ticketsOf("alice") - before, producers.flatMap(({ warnings }) => warnings)]).toEqual([1, []]);
});

describe("a new client fails at once, and says why", () => {
  const refusal = (pattern: RegExp) => ({ code: SASL, retriable: false, message: expect.stringMatching(pattern) });

  test("with no ticket", async () => {
    expect(await failureOf(settings())).toMatchObject(
      refusal(/no Kerberos ticket for kafka\/localhost: .*No Kerberos credentials available.*run kinit/),
    );
  });

  test("with another principal's ticket", async () => {
    kdc.kinit("alice", cache);
    expect(await failureOf(settings({ "sasl.kerberos.principal": "guest" }))).toMatchObject(
      refusal(/guest has no Kerberos ticket.*Check the principal/),
    );
  });

  test("with a principal that the keytab lacks", async () => {
    useKeytab(keytab);
    expect(await failureOf(settings({ "sasl.kerberos.principal": "nobody" }))).toMatchObject(
      refusal(/nobody has no Kerberos ticket.*Check the principal/),
    );
  });

  test("with a service that the KDC does not know", async () => {
    useKeytab(keytab);
    expect(await failureOf(settings({ "sasl.kerberos.service.name": "kafak" }))).toMatchObject(
      refusal(/Server kafak\/localhost@\S+ not found.*Check "sasl.kerberos.service.name"/),
    );
  });

  test("with a service that is not the broker", async () => {
    useKeytab(keytab);
    expect(await failureOf(settings({ "sasl.kerberos.service.name": "other" }))).toMatchObject(
      refusal(/It says: .*the broker's keytab has the current key of other\/localhost/),
    );
  });
});

test.each(["a ticket from kinit", "a keytab"])("a client with %s waits for a KDC that is down", async (source) => {
  if (source === "a keytab") useKeytab(keytab);
  else kdc.kinit("alice", cache);
  const topic = await broker.admin.createTopic();
  await kdc.stop();
  const producer = testProducer("", settings());
  const sent = producer.send({ topic, value: "a" });
  await Promise.race([sent, vi.waitUntil(() => producer.warnings.length > 0, 60_000)]).finally(kdc.start);
  expect(producer.warnings[0]).toMatch(/Cannot contact any KDC.*that the KDC is up/);
  expect(await sent).toMatchObject({ offset: 0n });
});

describe("sessions that end", () => {
  test("are renewed on the same connections, with new tickets from the keytab", async () => {
    useKeytab(kdc.addPrincipal("alice/brief", "-maxlife", "8 seconds"));
    const logins = vi.spyOn(load("kerberos"), "initializeClient");
    onTestFinished(() => logins.mockRestore());
    const connections = countConnections();
    const config = settings({ ...broker.at("renewing"), "sasl.kerberos.library": load("kerberos") });
    const isDone = () => logins.mock.calls.length >= connections() + 10 && kdc.ticketsOf("alice/brief") > 1;
    await flowUntil(broker.admin, config, isDone);
  });

  test("outlive a ticket that is gone for a while", async () => {
    kdc.kinit("alice", cache);
    const topic = await broker.admin.createTopic();
    const producer = testProducer("", settings(broker.at("renewing")));
    await producer.send({ topic, value: "a" });
    rmSync(cache);
    const sends = [];
    await vi.waitUntil(() => {
      sends.push(producer.send({ topic, value: "b" }));
      return producer.warnings.some((warning) => warning.includes("no Kerberos ticket"));
    }, 60_000);
    kdc.kinit("alice", cache);
    expect((await Promise.all(sends)).map(({ offset }) => Number(offset))).toEqual(sends.map((_, at) => at + 1));
  });
});
