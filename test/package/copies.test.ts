// The package as a program meets it when it is loaded twice, or is given values from another realm.
import { createRequire } from "node:module";
import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import { isBytes } from "../../src/common/bytes.ts";
import { messageOf } from "../../src/common/errors.ts";
import { createConsumerRecord, KafkaError } from "../../src/index.ts";
import { apis, decodeConsumerOffsetsRecord, decodeRecords } from "../../src/protocol/index.ts";
import { DeadLetterCluster } from "../consumer/delivery/dead-letter-cluster.ts";
import { ProducerCluster } from "../producer/producer-cluster.ts";
import { batch } from "../support/batches.ts";
import { valuesOf } from "../support/consumers.ts";
import { OrdersCluster } from "../support/orders-cluster.ts";

const require = createRequire(import.meta.url);

describe("the CommonJS build", () => {
  test.each(["", "/protocol", "/network", "/debug"])("of kafka-wire%s has the ES module's exports", async (entry) => {
    const name = `kafka-wire${entry}`;
    expect(require.resolve(name)).toMatch(/\.cjs$/);
    expect(Object.keys(require(name)).sort()).toEqual(Object.keys(await import(name)).sort());
  });

  test("throws errors that are instances of each KafkaError", () => {
    const other = require("kafka-wire");
    expect(other.KafkaError).not.toBe(KafkaError);
    expect(() => new other.KafkaProducer({})).toThrow(KafkaError);
    expect(new KafkaError("TIMEOUT", "")).toBeInstanceOf(other.KafkaError);
  });

  test("has a producer that takes the dead letters of another copy's consumer", async () => {
    const broker = new DeadLetterCluster([batch(["a"])]);
    const consumer = broker.consumer();
    const other = Object.getPrototypeOf(require("kafka-wire").KafkaProducer);
    const producer = new other({ "bootstrap.servers": "broker1.test:9092" }, broker.platform);
    void consumer.run(() => Promise.reject(new Error("no")), { deadLetter: { producer } });
    await broker.until(() => consumer.metrics().failures.deadLettered === 1);
    await broker.clock.until(producer.close());
    expect(broker.letterValues).toEqual(["a"]);
  });
});

test("nothing else is a KafkaError, and a subclass has only its own instances", () => {
  const lookalike = Object.assign(new Error("a"), { name: "KafkaError", code: "TIMEOUT" });
  for (const value of [null, undefined, "a", lookalike, { ...new KafkaError("TIMEOUT", "") }])
    expect(value instanceof KafkaError).toBe(false);
  class Own extends KafkaError {}
  const [own, base] = [new Own("A", ""), new KafkaError("A", "")];
  expect([own instanceof Own, own instanceof KafkaError, base instanceof Own]).toEqual([true, true, false]);
});

describe("from another realm", () => {
  const foreign = (bytes: Iterable<number>) => runInNewContext("Uint8Array.from(bytes)", { bytes });

  test("an error is quoted", () => {
    expect(messageOf(runInNewContext('new Error("a")'))).toBe("a");
    expect(messageOf(runInNewContext('new AggregateError([new Error("b")])'))).toBe("b");
    expect(messageOf(Object.create(null))).toBe("an object that is not an Error");
  });

  test("only a Uint8Array is bytes", () => {
    const values = "[new Uint8Array(1), new Int8Array(1), new ArrayBuffer(1), { [Symbol.toStringTag]: 'Uint8Array' }]";
    expect([...runInNewContext(values)].map(isBytes)).toEqual([true, false, false, false]);
  });

  test("the codecs take bytes", () => {
    const { request } = apis.SaslAuthenticate;
    const encoded = request.encode({ authBytes: foreign([1, 2]) }, 2);
    expect([...request.decode(foreign(encoded), 2).authBytes]).toEqual([1, 2]);
    expect([...decodeRecords(foreign(batch(["a"])))]).toHaveLength(1);
    const key = [0, 2, 0, 1, 0x67];
    expect(decodeConsumerOffsetsRecord({ key: foreign(key), value: null })).toEqual(
      decodeConsumerOffsetsRecord({ key: Uint8Array.from(key), value: null }),
    );
    expect(createConsumerRecord({ topic: "a", value: foreign([97]) }).toJSON()).toMatchObject({ value: "YQ==" });
  });

  test.each([
    ["no serializer", undefined],
    ["a serializer's promise", (bytes) => runInNewContext("Promise.resolve(bytes)", { bytes })],
  ])("the producer takes bytes, with %s", async (_, serializer) => {
    const brokers = new ProducerCluster();
    const producer = brokers.producer({ "value.serializer": serializer });
    const bytes = foreign([97]);
    const sent = producer.send({ topic: "orders", key: bytes, value: bytes, headers: [{ key: "h", value: bytes }] });
    expect(await brokers.clock.until(sent)).toMatchObject({ offset: 0n });
  });

  test("the consumer takes a RegExp, and a deserializer's promise", async () => {
    const deserializer = () => runInNewContext('Promise.resolve("b")');
    const config = { "auto.offset.reset": "earliest", "value.deserializer": deserializer };
    const consumer = new OrdersCluster([batch(["a"])]).member(config, {}, runInNewContext("/^ord/"));
    expect(valuesOf(await consumer.next(20_000))).toEqual(["b"]);
  });
});
