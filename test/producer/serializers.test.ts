import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { serializerSetting, Unserializable } from "../../src/producer/serializers.ts";
import { SEEDED } from "../support/properties.ts";
import { ProducerCluster } from "./producer-cluster.ts";

const json = serializerSetting.parse("json");
const float = serializerSetting.parse("org.apache.kafka.common.serialization.FloatSerializer");

const LOSSY = [
  ["a promise", Promise.resolve({ a: 1 })],
  // biome-ignore lint/suspicious/noThenProperty: a query builder looks like this
  ["a promise", { table: "orders", then() {} }],
  ["a Map", new Map([["a", 1]])],
  ["a Map", runInNewContext("new Map([['a', 1]])")],
  ["a Map", new (class Index extends Map {})()],
  ["a Set", new Set([1])],
  ["a WeakMap", new WeakMap()],
  ["an ArrayBuffer", new ArrayBuffer(2)],
  ["an Error", Object.assign(new TypeError("lost"), { code: 7 })],
  ["a RegExp", /a/],
  ["a Generator", (function* () {})()],
  ["a Map Iterator", new Map().keys()],
  ["a Blob", new Blob(["a"])],
  ["a URLSearchParams", new URLSearchParams("a=1")],
  ["NaN", Number.NaN],
  ["-Infinity", -Infinity],
  ["an invalid Date", new Date("soon")],
];

test.each(LOSSY)('"json" refuses %s, at any depth, and says where it is', (kind, part) => {
  expect(() => json(part)).toThrow(`it is ${kind}.`);
  expect(() => json({ id: 1, lines: [{}, { part }] })).toThrow(`"lines.1.part" is ${kind}.`);
});

test.each([Uint8Array.of(1), Float64Array.of(1), new DataView(new ArrayBuffer(1))])('"json" refuses %o', (bytes) => {
  for (const data of [bytes, [bytes]]) expect(() => json(data)).toThrow(/Convert bytes to a string/);
});

test('"json" refuses a Buffer as the whole value, and writes one inside it as its toJSON says', () => {
  expect(() => json(Buffer.from("{}"))).toThrow(/not bytes/);
  expect(json({ a: Buffer.of(7) })).toBe('{"a":{"type":"Buffer","data":[7]}}');
});

class Order {
  id = 1;
}
class Tagged extends Order {
  get [Symbol.toStringTag]() {
    return "Tagged";
  }
}
const looped = {};
looped.self = looped;

test.each([
  [new Date(0)],
  [new URL("https://shop.test/a")],
  [new Order()],
  [new Tagged()],
  [new (class Ping {})()],
  [Object.assign(Object.create(null), { a: 1 })],
  [Object.create(looped)],
  [runInNewContext("({ a: [1, { b: new Date(0) }] })")],
  [{ a: undefined, constructor: "x", toJSON: 1 }],
  [Object.assign(new Map([["a", 1]]), { toJSON: () => ({ a: 1 }) })],
  [Object(1)],
])('"json" writes %o as JSON.stringify does', (data) => {
  expect(json({ data })).toBe(JSON.stringify({ data }));
});

test('"json" takes all that JSON.parse can give', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (data) => json(data) === JSON.stringify(data)),
    SEEDED,
  );
});

test("a number too large for a float is refused, and infinity is not", () => {
  expect(() => float(1e40)).toThrow(Unserializable);
  expect(Buffer.from(float(Infinity)).toString("hex")).toBe("7f800000");
});

test.each([
  ["json", { total: Promise.resolve(1) }, /The value .* "total" is a promise\. Await it first\.$/],
  ["string", Promise.resolve("a"), /must be a string/],
  ["bytes", new Uint16Array(1), /must be a string, a Uint8Array or null/],
  [() => undefined, "a", /once any serializer has run/],
  [async () => ({}), "a", /once any serializer has run/],
])("with the serializer %s, a send of %o fails and writes nothing", async (serializer, value, message) => {
  const brokers = new ProducerCluster();
  const error = await brokers.clock.until(brokers.producer({ "value.serializer": serializer }).outcomeOf(value));
  expect(error).toMatchObject({ code: "SERIALIZATION_FAILED", message: expect.stringMatching(message) });
  expect(brokers.values()).toEqual([]);
});

test.each([
  ["at once", (bytes) => bytes],
  ["later", async (bytes) => bytes],
])("the headers that an object sets %s replace the record's own of that name", async (_, answer) => {
  const serializer = serializerSetting.parse({
    serialize(topic, data, headers) {
      headers.id = "new";
      return answer(`${topic} ${data}`);
    },
  });
  const headers = [
    { key: "id", value: "old" },
    { key: "other", value: "kept" },
  ];
  expect(await serializer(1 as never, { topic: "t", headers })).toBe("t 1");
  expect(headers).toEqual([
    { key: "other", value: "kept" },
    { key: "id", value: "new" },
  ]);
});
