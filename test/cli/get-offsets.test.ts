import fc from "fast-check";
import { expect, test } from "vitest";
import { parseRules, parseWhen } from "../../src/cli/offsets/options.ts";
import { kafkaErrorOf, SEEDED } from "../support/properties.ts";

const PARTITIONS = [0, 1, 2, 3];

function chosen(flags): string {
  const rules = parseRules(flags);
  const has = (topic: string, at: number) => rules.some((rule) => rule.filter.matches(topic) && rule.hasPartition(at));
  return ["a", "ab"].flatMap((topic) => PARTITIONS.filter((at) => has(topic, at)).map((at) => topic + at)).join(" ");
}

test.each([
  [{}, "a0 a1 a2 a3 ab0 ab1 ab2 ab3"],
  [{ topic: "a", partitions: "" }, "a0 a1 a2 a3"],
  [{ partitions: "3, 1," }, "a1 a3 ab1 ab3"],
  [{ "topic-partitions": "a:1-3, ab:0" }, "a1 a2 ab0"],
  [{ "topic-partitions": "a:2-,ab:-1" }, "a2 a3 ab0"],
  [{ "topic-partitions": ":0" }, "a0 ab0"],
  [{ "topic-partitions": "a:," }, "a0 a1 a2 a3"],
])("%j chooses %s", (flags, expected) => {
  expect(chosen(flags)).toBe(expected);
});

test.each([
  [{ partitions: "0-3" }, "For a range, use --topic-partitions"],
  [{ "topic-partitions": "a:x" }, '"a:x" is none of'],
  [{ "topic-partitions": "a(:1" }, "regular expression"],
  [{ "topic-partitions": "a", topic: "a" }, "cannot be combined"],
])("%j is refused", (flags, reason) => {
  expect(kafkaErrorOf(() => parseRules(flags))?.message).toContain(reason);
});

test("a range has its start, and not its end", () => {
  const bound = fc.option(fc.nat(12));
  const property = fc.property(bound, bound, fc.nat(12), (from, to, partition) => {
    const [rule] = parseRules({ "topic-partitions": `a:${from ?? ""}-${to ?? ""}` });
    expect(rule.hasPartition(partition)).toBe(partition >= (from ?? 0) && (to === null || partition < to));
  });
  fc.assert(property, SEEDED);
});

test.each([
  [undefined, "latest"],
  ["-2", "earliest"],
  ["EARLIEST", "earliest"],
  ["-6", "earliest-pending-upload"],
  ["1000", 1000n],
  ["9223372036854775807", 2n ** 63n - 1n],
  ["2024-01-31T10:30+01:00", 1_706_693_400_000],
])("--time %s is %s", (text, expected) => {
  expect(parseWhen(text)).toBe(expected);
});

test.each([
  ["erliest", "Did you mean earliest?"],
  ["1706693400", "write 1706693400000"],
  ["-7", "-1 to -6"],
  ["9223372036854775808", "milliseconds"],
  ["2024-01-31T09:30", "time zone is missing"],
  ["01/02/2024", "ISO 8601"],
])("--time %s is refused", (text, reason) => {
  expect(kafkaErrorOf(() => parseWhen(text))?.message).toContain(reason);
});

test("any text is taken, or refused with a usage error", () => {
  const text = fc.oneof(fc.string(), fc.string({ unit: fc.constantFrom(..."019:,+- a([\\*") }));
  const property = fc.property(fc.constantFrom("topic", "partitions", "topic-partitions"), text, (flag, value) => {
    for (const step of [() => parseRules({ [flag]: value }), () => parseWhen(value)]) {
      expect([undefined, "INVALID_ARGUMENT"]).toContain(kafkaErrorOf(step)?.code);
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 2000 });
});
