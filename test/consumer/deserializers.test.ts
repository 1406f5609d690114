import { expect, onTestFinished, test } from "vitest";
import { host } from "#host";
import { findDeserializer, parseDeserializer } from "../../src/consumer/deserializers.ts";

test('"json" skips a byte order mark, and "string" keeps it', () => {
  const bytes = Buffer.from('\uFEFF{"a":"\uFEFF"}');
  expect(findDeserializer("json")(bytes)).toEqual({ a: "\uFEFF" });
  expect(findDeserializer("string")(bytes)).toBe('\uFEFF{"a":"\uFEFF"}');
});

const context = { topic: "t", headers: [] };

test.each([
  ['"buffer"', "buffer"],
  ["a function", (bytes) => bytes],
])("%s gets a Buffer over the record's own bytes", (_, setting) => {
  const batch = new TextEncoder().encode("abcdef");
  const value = parseDeserializer(setting)(batch.subarray(2, 5), context) as Buffer;
  expect(Buffer.isBuffer(value)).toBe(true);
  expect(value.toString()).toBe("cde");
  expect(value.buffer).toBe(batch.buffer);
});

test('without Buffer, a function gets the Uint8Array, and "buffer" is refused', () => {
  const original = host.Buffer;
  onTestFinished(() => void Object.assign(host, { Buffer: original }));
  Object.assign(host, { Buffer: undefined });
  const bytes = new Uint8Array(1);
  expect(parseDeserializer((given) => given)(bytes, context)).toBe(bytes);
  expect(() => parseDeserializer("buffer")).toThrow("nodejs_compat");
});

test("an object gets the topic, a Buffer, and the last header of each name", () => {
  const deserializer = {
    name: "mine",
    deserialize(...given) {
      return [this.name, ...given];
    },
  };
  const headers = [
    { key: "id", value: Uint8Array.of(1) },
    { key: "id", value: Uint8Array.of(2) },
    { key: "none", value: null },
  ];
  const result = parseDeserializer(deserializer)(Uint8Array.of(7), { topic: "t", headers });
  expect(result).toStrictEqual(["mine", "t", Buffer.of(7), { id: Buffer.of(2), none: undefined }]);
});
