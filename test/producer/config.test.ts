import zlib from "node:zlib";
import { expect, test } from "vitest";
import { KafkaProducer, parseProperties } from "../../src/index.ts";
import { resolveProducerSettings } from "../../src/producer/config.ts";
import { murmur2 } from "../../src/producer/murmur2.ts";
import { partitionerSetting } from "../../src/producer/partitioners.ts";
import { serializerSetting, Unserializable } from "../../src/producer/serializers.ts";
import { recordingLogger } from "../support/consumers.ts";

const BASE = { "bootstrap.servers": "broker.test:9092" };
const JAVA = "org.apache.kafka.common.serialization.";

test("the defaults are Java's, except for linger.ms", () => {
  expect(resolveProducerSettings(BASE)).toMatchObject({
    acks: -1,
    "enable.idempotence": true,
    "linger.ms": null,
    "metadata.max.idle.ms": 300_000,
    "metadata.recovery.strategy": "rebootstrap",
    "metadata.recovery.rebootstrap.trigger.ms": 300_000,
    "metadata.cluster.check.enable": true,
    "batch.size": 16_384,
    "buffer.memory": 33_554_432,
    "delivery.timeout.ms": 120_000,
    "max.in.flight.requests.per.connection": 5,
  });
});

test("a Java application's file is taken as it is, with no warning", () => {
  const logger = recordingLogger();
  const properties = parseProperties(
    [
      "\ufeffbootstrap.servers=a.test:9092",
      "acks=ALL ",
      "compression.type=LZ4",
      "compression.lz4.level=9",
      "metadata.max.idle.ms=300000",
      "partitioner.class=org.apache.kafka.clients.producer.RoundRobinPartitioner",
      `key.serializer=${JAVA}StringSerializer`,
    ].join("\r\n"),
  );
  new KafkaProducer({ ...properties, logger });
  expect(resolveProducerSettings(properties)).toMatchObject({ acks: -1, "compression.type": "lz4" });
  expect(logger.warnings).toEqual([]);
});

test.each([{ acks: 1 }, { acks: "0" }, { retries: 0 }])(
  "idempotence that nobody asked for gives way to %o",
  (config) => {
    expect(resolveProducerSettings({ ...BASE, ...config })["enable.idempotence"]).toBe(false);
  },
);

test.each([
  [{ acks: 2 }, /"acks".*"all", -1, 0 or 1/],
  [{ "metadata.max.idle.ms": 4999 }, /"metadata.max.idle.ms".*5000 or more/],
  [{ acks: 1, "enable.idempotence": true }, /"enable.idempotence" needs "acks"/],
  [{ retries: 0, "transactional.id": "t" }, /"transactional.id" needs "retries"/],
  [{ "enable.idempotence": false, "transactional.id": "t" }, /"transactional.id" needs "enable.idempotence"/],
  [{ "max.in.flight.requests.per.connection": 6 }, /at most 5/],
  [{ "delivery.timeout.ms": 1000, "request.timeout.ms": 1000, "linger.ms": 1 }, /at least "linger.ms" plus/],
  [{ "delivery.timeout.ms": 5, "linger.ms": 5 }, /more than "linger.ms"/],
  [{ "compression.type": "brotli" }, /"compression.type".*lz4/],
  [{ "compression.gzip.level": 0 }, /1 to 9/],
  [{ "value.serializer": "com.example.AvroSerializer" }, /"value.serializer".*a function/],
  [{ "partitioner.class": "toString" }, /"partitioner.class".*murmur2/],
])("%o is refused in the constructor", (config, message) => {
  expect(() => new KafkaProducer({ ...BASE, ...config })).toThrow(
    expect.objectContaining({ code: "INVALID_CONFIG", message: expect.stringMatching(message) }),
  );
});

test("zstd is refused exactly where the runtime cannot compress it", () => {
  const make = () => new KafkaProducer({ ...BASE, "compression.type": "zstd" });
  if ("zstdCompressSync" in zlib) expect(make).not.toThrow();
  else expect(make).toThrow(/cannot be "zstd".*Node 22.15/);
});

test("murmur2 gives Java's hashes", () => {
  const hashes = {
    21: -973932308,
    foobar: -790332482,
    abc: 479470107,
    "a-little-bit-long-string": -985981536,
    "a-little-bit-longer-string": -1486304829,
    lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8: -58897971,
  };
  for (const [key, hash] of Object.entries(hashes)) expect(murmur2(Buffer.from(key)), key).toBe(hash);
});

test("a key lands where Java puts it; an empty key is hashed, and a null one is not", () => {
  const place = (key) =>
    partitionerSetting.default.partition({ topic: "t", key: key === null ? null : Buffer.from(key) }, 12);
  expect(["100:48069", "foobar", "", null].map(place)).toEqual([9, 6, 9, null]);
});

const serialize = (name, data) => serializerSetting.parse(name.includes("Serializer") ? JAVA + name : name)(data);

test.each([
  ["ShortSerializer", -2, "fffe"],
  ["IntegerSerializer", 258, "00000102"],
  ["LongSerializer", -(2n ** 63n), "8000000000000000"],
  ["LongSerializer", 1, "0000000000000001"],
  ["FloatSerializer", 1.5, "3fc00000"],
  ["DoubleSerializer", -2, "c000000000000000"],
  ["BooleanSerializer", true, "01"],
  ["json", { a: "é" }, "7b2261223a22c3a9227d"],
])("%s writes %s as Java would", (name, data, hex) => {
  expect(Buffer.from(serialize(name, data)).toString("hex")).toBe(hex);
});

test.each([
  ["ShortSerializer", 32_768],
  ["IntegerSerializer", 1.5],
  ["LongSerializer", 2 ** 53],
  ["DoubleSerializer", "1"],
  ["UUIDSerializer", "not-a-uuid"],
  ["VoidSerializer", ""],
  ["json", 1n],
  ["json", () => {}],
  ["string", {}],
])("%s refuses %s rather than write something else", (name, data) => {
  expect(() => serialize(name, data)).toThrow(Unserializable);
});
