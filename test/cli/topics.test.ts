import fc from "fast-check";
import { expect, test } from "vitest";
import { parseFlags } from "../../src/cli/flags.ts";
import { explainNoMatch, parseFilterForChange, parseTopicFilter } from "../../src/cli/topics/filter.ts";
import { FLAGS } from "../../src/cli/topics/flags.ts";
import { parseAssignments, parseOptions } from "../../src/cli/topics/options.ts";
import { kafkaErrorOf, SEEDED } from "../support/properties.ts";
import { runCliHere } from "./in-process.ts";

const parse = (line: string) => parseOptions(parseFlags(line.split(" "), FLAGS));

test.each([
  ["--topic a", "Give one of --list, --describe, --create, --alter, --delete."],
  ["--list --delete", "cannot be combined"],
  ["--delete", "--delete needs --topic."],
  ["--delete --topic a --topic-id BBBBBBBBBBBBBBBBBBBBBA", "only with --describe"],
  ["--delete --topic .* --exclude-internal", "only with --list, --describe"],
  ["--delete --topic a --unavailable-partitions", "only with --describe"],
  ["--delete --topic *", "regular expression"],
  ["--create --topic a --if-exists", "does not go with --create"],
  ["--create --topic a --partitions 0", "from 1 to 2147483647"],
  ["--create --topic a --partitions six", "whole number"],
  ["--create --topic a --replication-factor 32768", "from 1 to 32767"],
  ["--create --topic a --partitions 1 --replica-assignment 1", "either"],
  ["--create --topic a --replica-assignment 1:2,2:2", "partition 1 names a broker twice"],
  ["--create --topic a --replica-assignment 1:2,3", "partition 1 must have as many"],
  ["--create --topic a --replica-assignment 1,,2", "brokers' ids"],
  ["--create --topic a --config retention.ms", "key=value"],
  ["--create --topic a --replicaton-factor 1", "Did you mean --replication-factor?"],
  ["--alter --topic a", "needs --partitions"],
  ["--alter --topic a --config a=b", "kafka-wire configs"],
  ["--alter --topic a --delete-config a", "kafka-wire configs"],
  ["--alter --topic a --partitions 3 --replica-assignment 1", "all 3 partitions"],
  ["--describe --if-exists", "needs --topic or --topic-id"],
  ["--describe --topic-id orders", "22 characters"],
  ["--describe --topics-with-overrides --at-min-isr-partitions", "cannot be combined"],
])("%s is refused", (line, reason) => {
  expect(kafkaErrorOf(() => parse(line))?.message).toContain(reason);
});

test("a setting may have spaces, commas and equals signs, and the last of a key counts", () => {
  const config = [" retention.ms = 5 ", "cleanup.policy=compact,delete", "a=b=c", "empty=", "retention.ms=6"];
  expect(parseOptions({ create: true, topic: "a", config })).toMatchObject({
    topic: { configs: { "retention.ms": "6", "cleanup.policy": "compact,delete", a: "b=c", empty: "" } },
  });
});

test("any assignment is read back, whatever its spaces", () => {
  const assignments = fc
    .integer({ min: 1, max: 4 })
    .chain((size) => fc.array(fc.uniqueArray(fc.nat(), { minLength: size, maxLength: size }), { minLength: 1 }));
  const property = fc.property(assignments, fc.constantFrom("", " "), (given, gap) => {
    expect(parseAssignments(given.map((ids) => ids.join(`${gap}:${gap}`)).join(`${gap},${gap}`))).toEqual(given);
  });
  fc.assert(property, SEEDED);
});

test("any value of any flag is taken, or refused with a usage error", () => {
  const action = fc.constantFrom("list", "describe", "create", "alter", "delete");
  const flag = fc.constantFrom("topic", "topic-id", "partitions", "replication-factor", "replica-assignment", "config");
  const text = fc.oneof(fc.string(), fc.string({ unit: fc.constantFrom(..."019:,=- ([\\*") }));
  const property = fc.property(action, flag, text, (name, key, value) => {
    const error = kafkaErrorOf(() =>
      parseOptions({ [name]: true, topic: "a", [key]: key === "config" ? [value] : value }),
    );
    expect([undefined, "INVALID_ARGUMENT"]).toContain(error?.code);
  });
  fc.assert(property, { ...SEEDED, numRuns: 2000 });
});

test("a list of names matches those names, and no longer or shorter one", () => {
  const name = fc.stringMatching(/^[ab_-]{1,3}$/);
  const quote = fc.constantFrom("", "'", '"');
  const property = fc.property(fc.array(name, { minLength: 1 }), name, quote, (names, other, mark) => {
    const { matches } = parseTopicFilter("--topic", ` ${mark}${names.join(", ")}${mark} `);
    expect([names.every(matches), matches(other)]).toEqual([true, names.includes(other)]);
  });
  fc.assert(property, SEEDED);
});

test.each([
  ["a.b", "a.b"],
  ["a.b, c", "a.b c"],
  ["a.b|c", "a.b c"],
  ["a\\.b", "a.b"],
  ["a.b,c.*", "a.b c c-eu"],
  ["(a|c|x)-eu", "c-eu"],
  [".*", "a.b a-b c c-eu"],
  ["__consumer_offsets", "__consumer_offsets"],
  ["", ""],
])("a change to %j touches %j", (text, expected) => {
  const { matches } = parseFilterForChange("--topic", text);
  expect(["a.b", "a-b", "c", "c-eu", "__consumer_offsets"].filter(matches).join(" ")).toBe(expected);
});

test.each(["orders*", "orders-*", "a,orders-?", "(a|b)-eu*"])("a change to the shell pattern %s is refused", (text) => {
  expect(() => parseFilterForChange("--topic", text)).toThrow(/takes a regular expression, in which [*?] applies to/);
});

test.each(["orders.*", "orders\\d*", "orders[a-z*]*", "order(s)?", "(?i)orders", "\\Qorders\\E.*?"])(
  "a change to the regular expression %s is taken",
  (text) => expect(parseFilterForChange("--topic", text).matches("orders")).toBe(true),
);

test("for a change, a list of legal names matches only those", () => {
  const name = fc.stringMatching(/^[a._-]{1,3}$/);
  const property = fc.property(fc.array(name, { minLength: 1 }), name, (names, other) => {
    const { matches } = parseFilterForChange("--topic", names.join());
    expect([names.every(matches), matches(other)]).toEqual([true, names.includes(other)]);
  });
  fc.assert(property, SEEDED);
});

test.each([
  ["ordrs", 'There is no topic "ordrs". Did you mean "orders"?'],
  ["payments", 'There is no topic "payments".'],
  ["ord*", `No topic's whole name matches "ord*". In a regular expression, "anything" is written .*`],
  ["x.*", `No topic's whole name matches "x.*".`],
])("that %s matches nothing is explained", (text, expected) => {
  expect(explainNoMatch(parseTopicFilter("--topic", text), ["audit", "orders"])).toBe(expected);
});

test.each(["topics", "offsets"])("%s has a short help, and says what to type for --zookeeper", async (command) => {
  const [help, old] = await Promise.all([
    runCliHere([command, "--help"]),
    runCliHere([command, "--zookeeper", "a:2181"]),
  ]);
  expect(String(help.stdout)).toContain("Examples");
  expect(String(help.stdout).split("\n").length).toBeLessThan(48);
  expect([old.stdout.length, old.stderr, old.exitCode]).toEqual([0, expect.stringContaining("--bootstrap-server"), 1]);
});
