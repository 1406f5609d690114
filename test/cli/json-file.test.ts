import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson, readJsonFile } from "../../src/cli/json-file.ts";
import { kafkaErrorOf, SEEDED } from "../support/properties.ts";
import { tempFile } from "./tool-file.ts";

const offsetsIn = (text: string) =>
  parseJson(text, "f.json")
    .field("partitions")
    .items()
    .map((item) => item.field("offset").int64());

test.each([
  ["", "f.json is empty"],
  ['{"partitions": [\r\n  {"offset": 1},\r\n]}', "line 3, column 1: this is not JSON. Remove the comma"],
  ['{"partitions": [], }', "line 1, column 20: this is not JSON. Remove the comma"],
  ["{“partitions”: []}", "line 1, column 2: this is not JSON. Use straight double quotes"],
  ['// mine\n{"partitions": []}', "line 1, column 1: this is not JSON. Remove the comment"],
  ['{"partitions":\u00a0[]}', "column 15: this is not JSON. Unexpected character U+00A0"],
  ['{"partitions": [', "It ends too early"],
  ["[]", "f.json: the top level must be an object"],
  ['{"Partitions": []}', 'has "Partitions". Did you mean "partitions"?'],
  ['{"partitions": [{}]}', 'partitions[0] needs "offset"'],
  ['{"partitions": [{"offset": 1.5}]}', "partitions[0].offset must be a whole number from 0"],
  ['{"partitions": [{"offset": 9007199254740993}]}', "Put it in quotes"],
])("%j is refused with its place", (text, message) => {
  expect(kafkaErrorOf(() => offsetsIn(text))?.message).toContain(message);
});

test("an integer may be in quotes", () => {
  expect(offsetsIn('{"partitions": [{"offset": "9007199254740993"}, {"offset": 2}]}')).toEqual([2n ** 53n + 1n, 2n]);
});

test.each(["utf8", "utf16le"] as const)("a file may be %s with a byte order mark", (encoding) => {
  const path = tempFile(Buffer.from('\uFEFF{"topic": "é"}\r\n', encoding));
  expect(readJsonFile(path).field("topic").text()).toBe("é");
});

test("a stray character is found where it is", () => {
  const property = fc.property(fc.jsonValue(), fc.nat(), (value, place) => {
    const text = JSON.stringify(value);
    const at = place % (text.length + 1);
    const error = kafkaErrorOf(() => parseJson(`${text.slice(0, at)}\x01${text.slice(at)}`, "f"));
    expect(error?.message).toContain(`line 1, column ${at + 1}:`);
  });
  fc.assert(property, SEEDED);
});
