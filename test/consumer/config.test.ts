import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { parseDuration } from "../../src/common/time/duration.ts";
import { formatAddress, parseAddress } from "../../src/common/transport.ts";
import { resolveConsumerSettings } from "../../src/consumer/config.ts";
import { KafkaConsumer, parseProperties } from "../../src/index.ts";
import { recordingLogger } from "../support/consumers.ts";
import { kafkaErrorOf, SEEDED } from "../support/properties.ts";

const BASE = { "bootstrap.servers": "broker.test:9092" };
const make = (config) => new KafkaConsumer({ ...BASE, ...config });

test("a Java application's file is taken as it is", () => {
  const properties = parseProperties(
    [
      "bootstrap.servers=PLAINTEXT://a.test:9092, [::1]:9093,",
      "group.id=billing ",
      "enable.auto.commit=FALSE",
      "max.poll.records = 10",
      "auto.offset.reset=by_duration:P1DT30M",
      "group.protocol=CLASSIC",
      "partition.assignment.strategy=org.apache.kafka.clients.consumer.RoundRobinAssignor, range",
      "key.deserializer=org.apache.kafka.common.serialization.StringDeserializer",
      "metric.reporters=com.example.Reporter",
      "receive.buffer.bytes=65536",
      "security.protocol=SSL",
      "ssl.truststore.type=JKS",
    ].join("\r\n"),
  );
  expect(resolveConsumerSettings(properties)).toMatchObject({
    "bootstrap.servers": [
      { host: "a.test", port: 9092 },
      { host: "::1", port: 9093 },
    ],
    "group.id": "billing",
    "client.id": expect.stringMatching(/^consumer-billing-\d+$/),
    "enable.auto.commit": false,
    "max.poll.records": 10,
    "auto.offset.reset": { agoMs: 88_200_000 },
    "group.protocol": "classic",
    "partition.assignment.strategy": [{ name: "roundrobin" }, { name: "range" }],
  });
  const logger = recordingLogger();
  new KafkaConsumer({ ...properties, logger });
  expect(logger.warnings).toEqual([]);
});

test.each([
  [{ "bootstrap.servers": undefined }, '"bootstrap.servers" is missing: it must be host:port'],
  [{ "bootstrap.servers": "localhost" }, '"bootstrap.servers" is not valid: it must be host:port'],
  [{ "max.poll.records": 0 }, '"max.poll.records" is not valid: it must be a whole number from 1'],
  [{ "fetch.max.wait.ms": "5s" }, '"fetch.max.wait.ms" is not valid'],
  [{ "check.crcs": "yes" }, "it must be true or false"],
  [{ "auto.offset.reset": "oldest" }, '"earliest", "latest", "none"'],
  [{ "value.deserializer": "com.example.Avro" }, "or a function"],
  [{ "partition.assignment.strategy": "constructor" }, '"cooperative-sticky"'],
  [{ "security.protocol": "TLS" }, "SASL_SSL"],
  [{ logger: { warn() {} } }, "debug, info, warn, error"],
  [{ "enable.auto.commit": true }, 'needs a "group.id"'],
  [{ "session.timeout.ms": 3000 }, '"heartbeat.interval.ms" must be less than'],
  [
    { "group.protocol": "consumer", "session.timeout.ms": 9000 },
    '"session.timeout.ms" needs "group.protocol" to be "classic"',
  ],
  [{ "group.remote.assignor": "uniform" }, 'to be "consumer"'],
])("%j fails in the constructor", (config, text) => {
  expect(kafkaErrorOf(() => make(config))).toMatchObject({
    code: "INVALID_CONFIG",
    message: expect.stringContaining(text),
  });
});

test("an unknown key is a warning on the console", () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  make({ "client.id": "me\n\x1b[2J", "application.id": "billing" });
  expect(warn.mock.calls.flat()).toEqual([
    '[kafka-wire me\\x0a\\x1b[2J] The setting "application.id" is unknown and has no effect.',
  ]);
  warn.mockRestore();
});

test("a secret in the wrong place is not repeated", () => {
  const logger = recordingLogger();
  make({ "Xy7/hunter2+Q": "", "password.typo": "hunter2", logger });
  const { message } = kafkaErrorOf(() => make({ "bootstrap.servers": "user:hunter2@broker.test:9092" }));
  expect(logger.warnings).toHaveLength(2);
  expect([message, ...logger.warnings].join()).not.toContain("hunter2");
});

test("any value for any key is taken, or refused by the key's name", () => {
  const keys = Object.keys(resolveConsumerSettings(BASE));
  fc.assert(
    fc.property(fc.constantFrom(...keys), fc.anything({ withBigInt: true, withNullPrototype: true }), (key, value) => {
      const error = kafkaErrorOf(() => make({ [key]: value }));
      if (error) expect(error.message).toContain(`"${key}"`);
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test("addresses and durations read back as they were written", () => {
  const address = fc.record({
    host: fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6()),
    port: fc.integer({ min: 1, max: 65_535 }),
  });
  fc.assert(
    fc.property(address, (given) => void expect(parseAddress(formatAddress(given))).toEqual({ ...given })),
    SEEDED,
  );
  fc.assert(
    fc.property(fc.nat(999), fc.nat(99), fc.nat(99_999), (days, minutes, ms) => {
      expect(parseDuration(`P${days}DT${minutes}M${ms / 1000}S`)).toBe(days * 86_400_000 + minutes * 60_000 + ms);
    }),
    SEEDED,
  );
  expect(["P", "PT", "P1M", "-PT1S", "1h"].map(parseDuration)).toEqual(Array(5).fill(undefined));
});

test.each([
  ["subscribe without a group", {}, (consumer) => consumer.subscribe(["t"]), "INVALID_GROUP_ID"],
  ["commit without a group", {}, (consumer) => consumer.commitSync(), "INVALID_GROUP_ID"],
  ["one topic as a string", { "group.id": "g" }, (consumer) => consumer.subscribe("orders"), "INVALID_ARGUMENT"],
  ["poll with nothing to read", {}, (consumer) => consumer.poll(0), "ILLEGAL_STATE"],
  ["iterating with nothing to read", {}, (consumer) => consumer[Symbol.asyncIterator]().next(), "ILLEGAL_STATE"],
  [
    "a controller as a signal",
    {},
    (consumer) => consumer.poll(0, { signal: new AbortController() }),
    "INVALID_ARGUMENT",
  ],
  ["null as options", {}, (consumer) => consumer.listTopics(null), "INVALID_ARGUMENT"],
  ["a word as onError", {}, (consumer) => consumer.run(() => {}, { onError: "skip" }), "INVALID_ARGUMENT"],
  ["bytes as properties", {}, () => parseProperties(Buffer.from("a=b")), "INVALID_ARGUMENT"],
  ["poll with no timeout", {}, (consumer) => consumer.poll(), "INVALID_ARGUMENT"],
  ["seek on a stranger", {}, (consumer) => consumer.seek({ topic: "t", partition: 0 }, 0), "NOT_ASSIGNED"],
  ["a negative partition", {}, (consumer) => consumer.assign([{ topic: "t", partition: -1 }]), "INVALID_ARGUMENT"],
  [
    "assign after subscribe",
    { "group.id": "g" },
    (consumer) => [consumer.subscribe(["t"]), consumer.assign([{ topic: "t", partition: 0 }])],
    "ILLEGAL_STATE",
  ],
])("%s is refused", async (_, config, call, code) => {
  const transport = { connect: () => ({ write() {}, close() {} }) };
  const consumer = make({ ...config, transport });
  await expect((async () => call(consumer))()).rejects.toMatchObject({ code });
  await consumer.close();
});
