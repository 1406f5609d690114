import { describe, expect, test } from "vitest";
import { check } from "./checker.ts";
import { CONCURRENCY, keyOf, traceOf } from "./service.mjs";

/** Offset 0 and offset 5 share a key. */
const record = (offset: number) => ({ partition: 0, offset, key: keyOf(offset), value: String(offset) });
const event =
  (type: string) =>
  (offset: number, fields = {}) => ({ type, member: "a", ...record(offset), ...fields });
const [called, processed, failed, condemned] = ["called", "processed", "failed", "condemned"].map(event);
const handled = (offset: number, fields = {}) => [called(offset, fields), processed(offset, fields)];
const fails = (offset: number) => [called(offset), failed(offset)];
const told = (type: string, member = "a") => ({ type, member, partitions: [0] });
const joins = (order: string, member = "a") => [
  { type: "started", member, style: "run", order },
  told("assigned", member),
];
const exhausted = (offset: number) => [fails(offset), 30, fails(offset), 60, fails(offset)];
const acknowledged = (offset: number) => [condemned(offset), processed(offset, { deadLetterAt: `${offset} 0` })];
const letter = (offset: number, fields = {}) => [
  { type: "input", ...record(offset) },
  {
    type: "dead-letter",
    ...record(offset),
    deadLetterAt: `${offset} 0`,
    trace: traceOf(offset).toString("hex"),
    ...fields,
  },
];
/** Offset 0 is unfinished, and offset 1 is finished. */
const commitsAhead = {
  type: "stored",
  offsets: [
    { partition: 0, offset: 0, metadata: `kafka-wire:1:${Buffer.of(0, 0, 0, 0, 0b11010000).toString("base64")}` },
  ],
};

/** The rules that are broken, apart from those on the writer, pipelines and exits. A number is milliseconds passing. */
function broken(...story) {
  let at = 0;
  const events = [];
  for (const step of story.flat(3)) {
    if (typeof step === "number") at += step;
    else events.push({ at, ...step });
  }
  const { writes, exit, "exactly-once": _, ...violations } = check(events).violations;
  return Object.keys(violations).filter((rule) => violations[rule].length > 0);
}

describe("order", () => {
  test.each([
    ["key", [1, 0, 5], []],
    ["key", [5, 0], ["order"]],
    ["none", [5, 0], []],
    ["partition", [1, 0], ["order"]],
  ])("%s: %j breaks %j", (order, offsets, rules) => {
    expect(
      broken(
        joins(order),
        offsets.map((offset) => handled(offset)),
      ),
    ).toEqual(rules);
  });

  test.each([
    ["key", ["order"]],
    ["none", []],
  ])("across members, after one with %s", (order, rules) => {
    expect(broken(joins(order), handled(5), told("revoked"), joins("key", "b"), handled(0, { member: "b" }))).toEqual(
      rules,
    );
  });
});

test.each([
  ["key", 1, []],
  ["key", 5, ["overlap"]],
  ["none", 5, []],
  ["partition", 1, ["overlap"]],
])("%s: offset %i beside offset 0 breaks %j", (order, offset, rules) => {
  expect(broken(joins(order), called(0), called(offset), processed(0), processed(offset))).toEqual(rules);
});

test("concurrency", () => {
  const calls = Array.from({ length: CONCURRENCY }, (_, offset) => called(offset));
  expect(broken(joins("none"), calls, failed(0), called(CONCURRENCY))).toEqual([]);
  expect(broken(joins("none"), calls, called(CONCURRENCY))).toEqual(["concurrency"]);
});

describe("commit metadata", () => {
  test("may list only what is processed", () => {
    expect(broken(joins("key"), handled(1), commitsAhead)).toEqual([]);
    expect(broken(joins("key"), commitsAhead, handled(1))).toEqual(["metadata"]);
  });

  test("leaves a killed member no excuse for what it lists", () => {
    const successor = [{ type: "killed", member: "a" }, joins("key", "b"), handled(1, { member: "b" })];
    expect(broken(joins("key"), handled(1), ...successor)).toEqual([]);
    expect(broken(joins("key"), handled(1), commitsAhead, ...successor)).toEqual(["duplicates"]);
  });
});

describe("retries", () => {
  test("as configured", () => expect(broken(joins("key"), exhausted(0), acknowledged(0), letter(0))).toEqual([]));

  test.each([
    ["one too many", [exhausted(0), 200, handled(0)]],
    ["one too few", [fails(0), 30, fails(0), acknowledged(0), letter(0)]],
    ["too soon", [fails(0), 10, handled(0)]],
    ["with a backoff that does not grow", [fails(0), 30, fails(0), 30, handled(0)]],
  ])("%s", (_, story) => expect(broken(joins("key"), ...story)).toEqual(["retries"]));

  test.each([[[told("revoked"), told("assigned")]], [[{ type: "run-failed", member: "a" }]]])(
    "start again after %j",
    (between) => expect(broken(joins("key"), exhausted(0), between, handled(0))).toEqual([]),
  );
});

describe("dead letters", () => {
  test.each([
    ["missing", []],
    ["at another offset", letter(0, { deadLetterAt: "1 0" })],
    ["with another value", letter(0, { value: '"0"' })],
    ["with another key", letter(0, { key: "input" })],
    ["with another header", letter(0, { trace: "efbfbd0000" })],
    ["for a record that never failed", [letter(0), letter(1)]],
  ])("%s", (_, letters) => {
    expect(broken(joins("key"), exhausted(0), acknowledged(0), letters)).toEqual(["dead-letters"]);
  });

  test("must be acknowledged before their commit", () => {
    const commit = { type: "commit", member: "a", offsets: [{ partition: 0, offset: 1 }] };
    expect(broken(joins("key"), exhausted(0), acknowledged(0), commit, letter(0))).toEqual([]);
    expect(broken(joins("key"), exhausted(0), commit, acknowledged(0), letter(0))).toEqual(["commits"]);
  });
});
