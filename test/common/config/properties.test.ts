import fc from "fast-check";
import { expect, test } from "vitest";
import { parseProperties } from "../../../src/common/config/properties.ts";
import { KafkaError } from "../../../src/common/errors.ts";

// But for the BOM, these are what java.util.Properties gives.
test.each<[string, Record<string, string>]>([
  ["a=1\nb:2\nc 3\nd\t=\f4\ne", { a: "1", b: "2", c: "3", d: "4", e: "" }],
  ["a==1\nb = : 2\n=3", { a: "=1", b: ": 2", "": "3" }],
  ["  a = 1 # kept  ", { a: "1 # kept  " }],
  ["# one\n  ! two \\\na=1", { a: "1" }],
  ["a=1,\\\n    2,\\\r\n\t#3", { a: "1,2,#3" }],
  ["a=1\\\n\nb=2\\", { a: "1", b: "2" }],
  ["a=C:\\\\\nb=C:\\dir", { a: "C:\\", b: "C:dir" }],
  ["a\\ b\\=c\\:=\\ \\t\\n\\r\\f\\u00e9\\\\u", { "a b=c:": " \t\n\r\fé\\u" }],
  ["a=\\u00\\\n  41", { a: "A" }],
  ["a=1\ra=2\r\n", { a: "2" }],
  ["a\u00a0b=\u2028", { "a\u00a0b": "\u2028" }],
  ["\uFEFFa=1\r\nb=2\r\n", { a: "1", b: "2" }],
])("reads %j", (text, expected) => {
  expect(parseProperties(text)).toEqual(expected);
});

test("__proto__ is a key like any other", () => {
  expect(Object.entries(parseProperties("__proto__=x"))).toEqual([["__proto__", "x"]]);
});

test("a bad escape is reported by its line, without the value", () => {
  const parse = () => parseProperties("a=1\\\n2\n\nssl.key.password=hunter\\users");
  expect(parse).toThrow(expect.objectContaining({ code: "INVALID_CONFIG", message: expect.stringMatching(/line 4 /) }));
  expect(parse).not.toThrow(/hunter|users/);
});

const awkward = fc.string({ unit: fc.constantFrom(..."\\\\u0aé=: \t\f\r\n#!"), maxLength: 30 });

test("whatever is written with escapes is read back", () => {
  const escaped = (text: string) =>
    text
      .replace(/[\\=: \t\f#!]/g, "\\$&")
      .replace(/[\r\né]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const property = fc.property(fc.dictionary(awkward, awkward), fc.constantFrom("\n", "\r\n", "\r"), (entries, end) => {
    const lines = Object.entries(entries).map(([key, value]) => `${escaped(key)} = \\${end}  ${escaped(value)}`);
    expect(parseProperties(lines.join(end))).toEqual(entries);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("any text gives strings or a KafkaError", () => {
  const property = fc.property(awkward, (text) => {
    try {
      return Object.values(parseProperties(text)).every((value) => typeof value === "string");
    } catch (error) {
      return error instanceof KafkaError && text.includes("u");
    }
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
