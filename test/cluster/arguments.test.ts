import { expect, test } from "vitest";
import { checkCallOptions } from "../../src/cluster/arguments.ts";
import { checkFields } from "../../src/common/fields.ts";

const FIELDS = ["topic", "key", "value", "headers", "timeoutMs"];
const invalid = (message: string) => expect.objectContaining({ code: "INVALID_ARGUMENT", message });

test.each([
  ["Key", "key"],
  ["header", "headers"],
  ["vaule", "value"],
  ["timeout", "timeoutMs"],
  ["TIMEOUT_MS", "timeoutMs"],
])("the field %s is taken for a misspelling of %s", (given, meant) => {
  expect(() => checkFields({ topic: "a", [given]: 1 }, FIELDS, "A record")).toThrow(
    invalid(`A record has no field "${given}". Did you mean "${meant}"?`),
  );
});

test.each(["fromBeginning", "messages", "acks", "0"])("the field %s is near to none, so all are listed", (given) => {
  expect(() => checkFields({ [given]: 1 }, FIELDS, "A record")).toThrow(
    invalid(`A record has no field "${given}". Its fields are topic, key, value, headers, timeoutMs.`),
  );
});

test.each([[null], [undefined], ["a"], [[]]])("%j is not an object with fields", (given) => {
  expect(() => checkFields(given as object, ["a", "b"], "A pair")).toThrow(
    invalid("A pair must be an object, with the fields a, b."),
  );
});

test("a call takes its own options, a timeout and a signal, and no others", () => {
  const { signal } = new AbortController();
  const options = { timeoutMs: 5, signal, reason: "a" };
  expect(checkCallOptions(options, ["reason"])).toEqual({ timeoutMs: 5, signal });
  expect(() => checkCallOptions(options)).toThrow(
    invalid('The options object has no field "reason". Its fields are timeoutMs, signal.'),
  );
  expect(() => checkCallOptions(signal as object)).toThrow(invalid("Give a signal as { signal }."));
});
