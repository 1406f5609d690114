import { describe, expect, test } from "vitest";
import { badCopies, badWrites, unsettled } from "./log-rules.ts";

const sent = (...values: string[]) => values.map((value) => ({ type: "sent", partition: 0, value }));
const acknowledged = (offset: number, ...values: string[]) => ({ type: "acknowledged", partition: 0, offset, values });
const failed = (value: string, message: string, code = "TIMEOUT") => ({ type: "send-failed", value, code, message });
const log = (type: string, values: string[], partition = 0) =>
  values.map((value, offset) => ({ type, partition, offset, value }));

describe("writes", () => {
  const breaches = (values: string[], ...outcomes) =>
    badWrites([...sent("a", "b", "c"), ...outcomes, ...log("input", values)]);
  const inDoubt = failed("b", "The record may have been written.");

  test("a record that timed out may be there or not", () => {
    expect(breaches(["a", "b", "c"], acknowledged(0, "a"), inDoubt, acknowledged(2, "c"))).toEqual([]);
    expect(breaches(["a", "c"], inDoubt, acknowledged(0, "a", "c"))).toEqual([]);
  });

  test.each([
    ["lost", ["a"], acknowledged(0, "a", "b"), "is at no offset"],
    ["at another offset", ["a", "b"], acknowledged(0, "b"), "is at offset 1"],
    ["there twice", ["a", "a"], acknowledged(0, "a"), "also at offset 0"],
    ["there twice after a timeout", ["b", "b"], inDoubt, "also at offset 0"],
    ["overtaken", ["b", "a"], acknowledged(0, "b", "a"), "sent later"],
    ["made up", ["a", "z"], acknowledged(0, "a"), "not sent there"],
    ["there against the producer's word", ["b"], failed("b", "The record was not sent."), "not sent there"],
  ])("a record that is %s", (_, values, outcome, breach) => {
    expect(breaches(values, outcome)).toEqual([expect.stringContaining(breach)]);
  });

  test("a record in another partition", () => {
    expect(badWrites([...sent("a"), ...log("input", ["a"], 1)])).toEqual([expect.stringContaining("not sent there")]);
  });
});

test("a send must be acknowledged or time out", () => {
  const outcomes = [acknowledged(0, "a"), failed("b", "Late."), failed("c", "Closed.", "CLOSED")];
  expect(unsettled([...sent("a", "b", "c", "d"), ...outcomes])).toEqual([
    'the send of "c" failed: Closed.',
    'the send of "d" never settled',
  ]);
});

test.each([
  [["0:a", "1:b"], []],
  [["0:a"], ["offset 1 of partition 0 was never copied"]],
  [["0:a", "1:b", "0:a"], ["offset 0 of partition 0 was copied again"]],
  [["1:b", "0:a"], ["offset 0 of partition 0 was copied late"]],
  [["0:a", "1:b", "1:z"], ["offset 2 of partition 0 of the output is a copy of no input"]],
])("exactly once: two inputs, and the output %j", (output, breaches) => {
  expect(badCopies([...log("input", ["a", "b"]), ...log("output", output)])).toEqual(breaches);
});
