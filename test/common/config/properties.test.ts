import fc from "fast-check";
import { expect, test } from "vitest";
import { parseProperties } from "../../../src/common/config/properties.ts";
import { KafkaError } from "../../../src/common/errors.ts";
import { kafkaErrorOf } from "../../support/properties.ts";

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
  expect(parse).toThrow(
    expect.objectContaining({ code: "INVALID_CONFIG", message: expect.stringMatching(/line 4\)/) }),
  );
  expect(parse).not.toThrow(/hunter|users/);
});

const JAAS = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required";

test.each([
  ["group.id=hunter2 # prod", "has a comment after its value"],
  ["group.id=hunter2\t#prod", "has a comment after its value"],
  ["group.id=hunter2 ; prod", "has a comment after its value"],
  ["group.id=# hunter2", "has a comment after its value"],
  ["metadata.broker.list=hunter2:1 // prod", "has a comment after its value"],
  [`${JAAS} username="a" password="hunter2"; # prod`, "has a comment after its value"],
  ['group.id="hunter2"', "is in quotes"],
  ["sasl.password='hunter2' ", "is in quotes"],
  ["ssl.truststore.location=C:\\certs\\hunter2.jks", "has a path with a single backslash"],
  ["ssl.truststore.location=C:\\temp\\trust.jks", "has a path with a single backslash"],
  ["ssl.truststore.location=C:\\users\\hunter2.jks", "Write a backslash as \\\\"],
  ["sasl.password=hunter\\2", "has a single backslash"],
  [`${JAAS}\n  username="a" \\\n  password="hunter2";`, "seems to continue on line 3"],
  [`${JAAS} \\\n  username="a"\n  password="hunter2";`, "seems to continue on line 4"],
  [`${JAAS} \\ \n  username="a" password="hunter2";`, "has a space after its last backslash"],
  [`${JAAS} password="hunter2"; \\\nsecurity.protocol=SASL_SSL`, "takes in the setting on line 3"],
  ["ssl.ca.pem=-----BEGIN CERTIFICATE-----\nhunter2", "seems to continue on line 3"],
  ["bootstrap.servers=a.test:1,\n  hunter2:1", "seems to continue on line 3"],
])("refuses %j, and names the cause and the line", (text, cause) => {
  const error = kafkaErrorOf(() => parseProperties(`# Kafka\n${text}\n`, "app.properties"));
  expect(error).toMatchObject({ code: "INVALID_CONFIG", message: expect.stringContaining(cause) });
  expect(error.message).toMatch(/^(?!.*hunter).* \(app\.properties, line 2\)$/);
});

test.each([
  ["group.id=billing \\# prod", "billing # prod"],
  ["sasl.password=#a#b!;", "#a#b!;"],
  ['group.id=\\"billing"', '"billing"'],
  ["ssl.ca.location=C:\\\\certs\\\\ca.pem", "C:\\certs\\ca.pem"],
  ["ssl.ca.location=C\\:/My\\ Certs/\\u00e9.pem", "C:/My Certs/é.pem"],
  ["ssl.ca.pem=-----BEGIN A-----\\nAA==\\n\\\n  -----END A-----\nacks=1", "-----BEGIN A-----\nAA==\n-----END A-----"],
  ['sasl.jaas.config=M required password="a\\\\" #b";', 'M required password="a\\" #b";'],
  ['sasl.jaas.config=M required \\\n  password="a # b" \\\n  debug=true ;', 'M required password="a # b" debug=true ;'],
  ["bootstrap.servers=a.test:1,\nacks=1", "a.test:1,"],
  ['app.title="a" # C:\\b', '"a" # C:b'],
])("takes %j as it is meant", (text, value) => {
  expect(Object.values(parseProperties(text))[0]).toBe(value);
});

test("a setting that passes has the value that Java's syntax gives", () => {
  const value = fc.string({ unit: fc.constantFrom(..."\\\\tu0a=:;, \"'\n#"), maxLength: 20 });
  const property = fc.property(
    fc.constantFrom("group.id", "ssl.ca.location", "sasl.jaas.config"),
    value,
    (key, text) => {
      const error = kafkaErrorOf(() => parseProperties(`${key}=${text}`));
      if (error) expect(error.message).toMatch(/\(line \d+\)$/);
      else expect(parseProperties(`${key}=${text}`)[key]).toBe(parseProperties(`own.key=${text}`)["own.key"]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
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

test("UTF-16 that was read as UTF-8 is refused, or its security.protocol would be lost", () => {
  const text = Buffer.from("\uFEFFsecurity.protocol=SSL\r\n", "utf16le").toString("utf8");
  expect(() => parseProperties(text, "app.properties")).toThrow(/app.properties has NUL characters.*UTF-16/);
});
