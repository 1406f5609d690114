import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { resolveAdminSettings } from "../../../src/admin/config.ts";
import { clientSettings } from "../../../src/common/config/client-config.ts";
import { KAFKAJS_OPTIONS } from "../../../src/common/config/kafkajs-options.ts";
import { KEYS_OF_OTHER_CLIENTS } from "../../../src/common/config/known-keys.ts";
import { LIBRDKAFKA_NAMES } from "../../../src/common/config/librdkafka-names.ts";
import { overlay } from "../../../src/common/config/user-config.ts";
import { resolveConsumerSettings } from "../../../src/consumer/config.ts";
import { resolveShareSettings } from "../../../src/consumer/share/config.ts";
import { AdminClient, KafkaConsumer, KafkaProducer, parseProperties } from "../../../src/index.ts";
import { NetworkClient } from "../../../src/network/index.ts";
import { resolveProducerSettings } from "../../../src/producer/config.ts";
import { kafkaErrorOf } from "../../support/properties.ts";

const BASE = { "bootstrap.servers": "broker.test:9092" };
const OUR_KEYS = Object.keys({
  ...resolveConsumerSettings(BASE),
  ...resolveShareSettings({ ...BASE, "group.id": "g" }),
  ...resolveProducerSettings(BASE),
});

const JAVA = Array.from(
  readFileSync(new URL("java-defaults.txt", import.meta.url), "utf8").matchAll(/^(\w+) (.+?)=(.*)$/gm),
  ([, client, key, value]) => ({ client, key, value }),
);

const invalid = (text: string) => ({ code: "INVALID_CONFIG", message: expect.stringContaining(text) });

describe.each([
  ["a consumer", KafkaConsumer],
  ["a producer", KafkaProducer],
  ["an admin client", AdminClient],
  ["a network client", NetworkClient],
])("%s", (_, Client) => {
  function warningsOf(config: object): string[] {
    const warnings: string[] = [];
    const warn = (line: string) => warnings.push(line.replace(/^\[.*?\] /, ""));
    new Client({ ...BASE, ...config, logger: { debug() {}, info() {}, warn, error: warn } });
    return warnings;
  }
  const errorOf = (config: object) => kafkaErrorOf(() => warningsOf(config));

  test.each([
    ["enable.autocommit", "enable.auto.commit"],
    ["auto.ofset.reset", "auto.offset.reset"],
    ["security.protocal", "security.protocol"],
    ["SECURITY_PROTOCOL", "security.protocol"],
    ["bootstrap.server", "bootstrap.servers"],
    ["metadata.broker.lists", "bootstrap.servers"],
    ["groupId", "group.id"],
    ["clientId", "client.id"],
    ["transactionalId", "transactional.id"],
    ["group.id ", "group.id"],
    ["ack", "acks"],
    ["fetch.buffer.bytes", "fetch.buffer.max.bytes"],
  ])("refuses %j and names %s", (key, meant) => {
    expect(errorOf({ [key]: "a" })).toMatchObject(invalid(`There is no setting "${key}". Did you mean "${meant}"?`));
  });

  test.each([
    [{ autoCommit: false }, '"enable.auto.commit"'],
    [{ ssl: true }, '"security.protocol"'],
    [{ sasl: { mechanism: "plain" } }, '"security.protocol"'],
    [{ brokers: ["a.test:1"], "bootstrap.servers": undefined }, '"bootstrap.servers"'],
  ])("refuses kafkajs's %j and names our key", (config, key) => {
    expect(errorOf(config)).toMatchObject(invalid(`There is no setting "${Object.keys(config)[0]}". Use ${key}`));
  });

  test("warns of a key that is near to none, and suggests nothing", () => {
    expect(warningsOf({ "application.id": "a", "max.message.bytes": 1 })).toEqual([
      'The setting "application.id" is unknown and has no effect.',
      'The setting "max.message.bytes" is unknown and has no effect.',
    ]);
  });

  test.each(["partition", "partitions"])("does not take an application's %s for librdkafka's partitioner", (key) => {
    expect(warningsOf({ [key]: "3" })).toEqual([`The setting "${key}" is unknown and has no effect.`]);
  });

  test("warns of an optimization that we lack only if it is turned on", () => {
    const key = "partitioner.rack.aware";
    expect(warningsOf({ [key]: "false" })).toEqual([]);
    expect(warningsOf({ [key]: "true" })).toEqual([`The setting "${key}" is not supported and has no effect.`]);
  });

  test("says nothing of the keys of other clients and of a schema registry", () => {
    const config = {
      acks: "all",
      "group.id": "g",
      "queue.buffering.max.ms": 5,
      "socket.keepalive.enable": true,
      "schema.registry.url": "https://registry.test",
      "schema.registry.ssl.truststore.location": "ca.pem",
      "basic.auth.user.info": "a:b",
      "value.subject.name.strategy": "a",
    };
    expect(warningsOf(config)).toEqual([]);
  });

  test("knows every key of the Java 4.4 clients", () => {
    const keys = [...new Set(JAVA.map(({ key }) => key))];
    expect(keys).toHaveLength(147);
    expect(warningsOf({ ...Object.fromEntries(keys.map((key) => [key, null])), ...BASE })).toEqual([]);
  });

  test.each([
    { "sasl.username": "alice" },
    { "sasl.password": "hunter2" },
    { "sasl.jaas.config": 'PlainLoginModule required username="alice" password="hunter2";' },
    { "sasl.mechanism": "PLAIN" },
    { "sasl.mechanisms": "PLAIN" },
    { "sasl.oauthbearer.token.provider": () => ({ token: "hunter2" }) },
    { "sasl.kerberos.service.name": "kafka" },
    { "ssl.truststore.location": "ca.pem" },
    { "ssl.keystore.password": "hunter2" },
    { "ssl.ca.pem": "hunter2" },
    { useTls: true },
    { KAFKA_SASL_PASSWORD: "hunter2" },
    { "kafka.security.protocol": "SSL" },
    { "bootstrap.servers": ["a.test:1", "SASL_SSL://b.test:1"] },
  ])("takes %j only with a security.protocol", (config) => {
    const error = errorOf(config);
    expect(error).toMatchObject(invalid('but "security.protocol" is not'));
    expect(error.message).toContain(`"${Object.keys(config)[0]}" is set`);
    expect(error.message).not.toContain("hunter2");
    expect(errorOf({ ...config, "security.protocol": "PLAINTEXT" })).toBeUndefined();
  });

  test("needs no security.protocol for a template's unfilled lines", () => {
    expect(warningsOf({ "sasl.username": undefined, "sasl.password": " ", "ssl.ca.location": "" })).toEqual([]);
  });

  test("does not repeat a secret that was read as a key", () => {
    const warnings = warningsOf(parseProperties("correcthorse\nbattery.staple\nXy7/hunter2+Q=="));
    expect(warnings).toEqual(
      [12, 14, 13].map((length) => `The setting of ${length} characters is unknown and has no effect.`),
    );
    expect(errorOf({ "sasl.password=xy": true }).message).toBe(
      'There is no setting of 16 characters. Did you mean "sasl.password"?',
    );
  });
});

test.each([
  ["consumer", resolveConsumerSettings, ["isolation.level", "max.partition.fetch.bytes", "sasl.mechanism"]],
  ["producer", resolveProducerSettings, ["linger.ms", "sasl.mechanism"]],
  ["admin", resolveAdminSettings, ["connections.max.idle.ms", "sasl.mechanism"]],
])("the %s takes all of Java's defaults, and the docs list ours that differ", (name, resolve, expected) => {
  const defaults = JAVA.filter(({ client, value }) => client === name && value !== "");
  // An unset ssl.enabled.protocols means the same two versions, which the TLS tests check.
  const base = {
    "group.id": "g",
    "security.protocol": "SASL_SSL",
    "ssl.enabled.protocols": "TLSv1.2,TLSv1.3",
    ...BASE,
  };
  const javas = resolve({ ...Object.fromEntries(defaults.map(({ key, value }) => [key, value])), ...base });
  const ours = resolve(base);
  const differing = defaults
    .map(({ key }) => key)
    .filter((key) => JSON.stringify(javas[key]) !== JSON.stringify(ours[key]));
  expect(differing).toEqual(expected);
  const page = readFileSync(new URL("../../../docs/configuration.md", import.meta.url), "utf8");
  const table = page.split("\n## ").find((section) => section.startsWith("Defaults that differ"));
  for (const key of differing) expect(table).toContain(`\n| \`${key}\``);
});

test("a config with thousands of unknown keys is refused", () => {
  const config = Object.fromEntries(Array.from({ length: 5001 }, (_, at) => [`row.${at}`, "a"]));
  expect(kafkaErrorOf(() => resolveAdminSettings({ ...BASE, ...config }))).toMatchObject(invalid("5000 unknown keys"));
});

test("the list of other clients' keys has exactly the consumer's and the producer's", () => {
  expect(KEYS_OF_OTHER_CLIENTS.toSorted()).toEqual(OUR_KEYS.filter((key) => !(key in clientSettings)).sort());
});

test("every key that an alias or a piece of advice names exists", () => {
  const advised = [...KAFKAJS_OPTIONS.values()].join().match(/(?<=")[a-z]+(?:\.[a-z]+)+(?=")/g);
  const aliased = [...LIBRDKAFKA_NAMES.values()].map(({ key }) => key);
  expect([...advised, ...aliased].filter((key) => !OUR_KEYS.includes(key))).toEqual([]);
});

describe("librdkafka's names", () => {
  test("set a producer's settings", () => {
    const settings = resolveProducerSettings({
      "metadata.broker.list": "a.test:1",
      "request.required.acks": "1",
      "queue.buffering.max.ms": 20,
      "queue.buffering.max.kbytes": "64",
      "message.max.bytes": 2000,
      "message.timeout.ms": 9000,
      "message.send.max.retries": 4,
      "max.in.flight": 2,
      "compression.codec": "lz4",
      partitioner: "consistent_random",
    });
    expect(settings).toMatchObject({
      "bootstrap.servers": [{ host: "a.test", port: 1 }],
      acks: 1,
      "linger.ms": 20,
      "buffer.memory": 65_536,
      "max.request.size": 2000,
      "delivery.timeout.ms": 9000,
      retries: 4,
      "max.in.flight.requests.per.connection": 2,
      "compression.type": "lz4",
    });
    // The CRC-32 of "a" is 0xe8b7be43.
    expect(settings["partitioner.class"].partition({ key: Buffer.from("a") }, 256)).toBe(0x43);
    expect(resolveProducerSettings({ ...BASE, "message.timeout.ms": 0 })["delivery.timeout.ms"]).toBe(2 ** 31 - 1);
  });

  test("set a consumer's settings", () => {
    const settings = resolveConsumerSettings({
      ...BASE,
      "group.id": "g",
      "auto.commit.enable": "false",
      "fetch.wait.max.ms": 10,
      "fetch.message.max.bytes": 4096,
      "queued.max.messages.kbytes": 1024,
      "socket.timeout.ms": 7000,
      "topic.metadata.refresh.interval.ms": 8000,
    });
    expect(settings).toMatchObject({
      "enable.auto.commit": false,
      "fetch.max.wait.ms": 10,
      "max.partition.fetch.bytes": 4096,
      "fetch.buffer.max.bytes": 1_048_576,
      "request.timeout.ms": 7000,
      "metadata.max.age.ms": 8000,
    });
  });

  test("are named in the error for a bad value", () => {
    const error = kafkaErrorOf(() => resolveProducerSettings({ ...BASE, "queue.buffering.max.kbytes": "1M" }));
    expect(error).toMatchObject(invalid('"queue.buffering.max.kbytes" is not valid'));
  });

  test("may repeat our key's value, but not contradict it", () => {
    const both = { ...BASE, "metadata.broker.list": ["broker.test:9092"], acks: "all", "request.required.acks": -1 };
    expect(resolveProducerSettings(both).acks).toBe(-1);
    expect(kafkaErrorOf(() => resolveProducerSettings({ ...both, acks: 0 }))).toMatchObject(
      invalid('"acks" and "request.required.acks" are one setting'),
    );
  });

  test("give way to our key where librdkafka has both", () => {
    const settings = resolveAdminSettings({ ...BASE, "socket.timeout.ms": 1, "request.timeout.ms": 2 });
    expect(settings["request.timeout.ms"]).toBe(2);
  });

  test.each([
    { "message.timeout.ms": "5000", "socket.timeout.ms": "60000" },
    { "message.timeout.ms": "5000", "request.timeout.ms": "30000" },
    { "delivery.timeout.ms": "5000", "socket.timeout.ms": "60000" },
  ])("allow a record less time than a request, as librdkafka does: %j", (config) => {
    expect(resolveProducerSettings({ ...BASE, ...config })["delivery.timeout.ms"]).toBe(5000);
  });

  test("override a default that has our name, and the other way round", () => {
    const layers = [
      { "linger.ms": "9", "request.required.acks": "1" },
      { "queue.buffering.max.ms": "1", acks: "0" },
    ];
    expect(overlay<string>(...layers)).toEqual({ "queue.buffering.max.ms": "1", acks: "0" });
  });
});

describe("librdkafka's values", () => {
  test.each([
    ["auto.offset.reset", "smallest", "earliest"],
    ["auto.offset.reset", "beginning", "earliest"],
    ["auto.offset.reset", "largest", "latest"],
    ["auto.offset.reset", "END", "latest"],
    ["auto.offset.reset", "error", "none"],
    ["check.crcs", "0", false],
    ["check.crcs", "f", false],
    ["check.crcs", "1", true],
    ["connections.max.idle.ms", "0", -1],
  ])("%s=%s", (key, value, expected) => {
    expect(resolveConsumerSettings({ ...BASE, [key]: value })[key]).toBe(expected);
  });

  test.each([
    [{ "queue.buffering.max.ms": "0.5" }, { "linger.ms": 1 }],
    [{ "compression.codec": "inherit" }, { "compression.type": "none" }],
    [{ "compression.level": "12" }, { "compression.gzip.level": 9, "compression.zstd.level": 12 }],
    [{ "compression.level": -1 }, { "compression.gzip.level": -1, "compression.zstd.level": 3 }],
    [{ "compression.level": 5, "compression.gzip.level": 2 }, { "compression.gzip.level": 2 }],
    [
      { "bootstrap.servers": null, "metadata.broker.list": "a.test, [::1],b.test:1" },
      {
        "bootstrap.servers": [
          { host: "a.test", port: 9092 },
          { host: "::1", port: 9092 },
          { host: "b.test", port: 1 },
        ],
      },
    ],
  ])("%j", (config, expected) => expect(resolveProducerSettings({ ...BASE, ...config })).toMatchObject(expected));
});

describe("a feature that it is unsafe to ignore", () => {
  const TLS = { "security.protocol": "SSL" };
  const SASL = { "security.protocol": "SASL_SSL" };
  const errorOf = (config: object) => kafkaErrorOf(() => resolveProducerSettings({ ...BASE, ...config }));

  test.each([
    ["interceptor.classes", "com.example.Encrypt", {}],
    ["interceptor.classes", ["com.example.Encrypt"], {}],
    ["interceptor.classes", "io.confluent.monitoring.clients.interceptor.A,com.example.Encrypt", {}],
    ["transaction.two.phase.commit.enable", "true", {}],
    ["bootstrap.controllers", "a.test:1", {}],
    ["ssl.crl.location", "revoked.pem", TLS],
    ["ssl.certificate.verify_cb", () => false, TLS],
    ["ssl.keystore.type", "PKCS11", TLS],
    ["ssl.truststore.type", "Windows-ROOT", TLS],
    ["ssl.engine.factory.class", "com.example.Pinning", TLS],
    ["security.providers", "com.example.Fips", TLS],
    ["sasl.client.callback.handler.class", "software.amazon.msk.auth.iam.IAMClientCallbackHandler", SASL],
    ["sasl.oauthbearer.assertion.private.key.file", "key.pem", SASL],
  ])("%s=%s is refused, unless it is blank", (key, value, more) => {
    expect(errorOf({ ...more, [key]: value })).toMatchObject(invalid(`"${key}" is not supported: `));
    expect(errorOf({ ...more, [key]: "" })).toBeUndefined();
  });

  test.each([
    { "interceptor.classes": "io.confluent.monitoring.clients.interceptor.MonitoringProducerInterceptor" },
    { "topic.blacklist": "only a consumer would read this" },
    { "security.protocol": "PLAINTEXT", "ssl.crl.location": "revoked.pem" },
    { ...TLS, "ssl.truststore.type": "pkcs12", "ssl.keymanager.algorithm": "SunX509" },
    { ...TLS, "ssl.providers": "default,legacy" },
    { ...SASL, "sasl.login.class": "com.example.Login", "sasl.oauthbearer.token.provider": () => ({ token: "a" }) },
  ])("%j asks for nothing that is missing", (config) => expect(errorOf(config)).toBeUndefined());
});

describe("the line that a value came from", () => {
  const fromFile = (text: string, name = "app.properties") =>
    parseProperties(`bootstrap.servers=a.test:1\n${text}`, name);
  const messageOf = (config: object) => kafkaErrorOf(() => new KafkaProducer(config as never)).message;

  test.each([
    ["acks=2", "(app.properties, line 2)"],
    ["\nqueue.buffering.max.ms=soon", "(app.properties, line 3)"],
    ["linger.mss=1", "(app.properties, line 2)"],
    ["sasl.username=a", "(app.properties, line 2)"],
    ["transactional.id=a\nacks=1", "(app.properties, line 2)"],
    ["security.protocol=SASL_SSL\nsasl.mechanisms=MD5", "(app.properties, line 3)"],
  ])("is in the error for %j", (text, place) => {
    expect(messageOf({ ...fromFile(text) }).match(/\(.*line.*\)/g)).toEqual([place]);
  });

  test("is right when files are merged, and absent when code overrides the file", () => {
    expect(messageOf({ ...fromFile("acks=2", "one"), ...fromFile("retries=1", "two") })).toContain("(one, line 2)");
    expect(messageOf({ ...fromFile("acks=1"), acks: 2 })).not.toContain("line");
  });
});
