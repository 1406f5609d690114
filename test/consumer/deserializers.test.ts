import { expect, test } from "vitest";
import { findDeserializer } from "../../src/consumer/deserializers.ts";

test('"json" skips a byte order mark, and "string" keeps it', () => {
  const bytes = Buffer.from('\uFEFF{"a":"\uFEFF"}');
  expect(findDeserializer("json")(bytes)).toEqual({ a: "\uFEFF" });
  expect(findDeserializer("string")(bytes)).toBe('\uFEFF{"a":"\uFEFF"}');
});
