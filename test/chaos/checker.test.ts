import { describe, expect, test } from "vitest";
import { check } from "./checker.ts";

const range = (from: number, to: number) => Array.from({ length: to - from }, (_, at) => from + at);
/** With all that a faultless writer and pipeline would add. */
const written = (from: number, to: number) => [
  { type: "acknowledged", partition: 0, offset: from, values: range(from, to).map(String) },
  ...range(from, to).flatMap((offset) => [
    { type: "sent", partition: 0, value: String(offset) },
    { type: "input", partition: 0, offset, value: String(offset) },
    { type: "copied", partition: 0, offset },
    { type: "output", partition: 0, offset, value: `${offset}:${offset}` },
  ]),
];
const read = (member: string, ...offsets: number[]) =>
  offsets.map((offset) => ({ type: "processed", member, partition: 0, offset, value: String(offset) }));
const told = (member: string, type: string) => ({ type, member, partitions: [0] });
const joins = (member: string) => [{ type: "started", member }, told(member, "assigned")];
const commits = (member: string, offset: number, error?: string) => ({
  type: "commit",
  member,
  offsets: [{ partition: 0, offset }],
  error,
});
const closes = (member: string, resources = []) => ({ type: "closed", member, resources });
const exits = (member: string, fields = {}) => ({ type: "exited", member, code: 0, ...fields });
const leaves = (member: string) => [told(member, "revoked"), closes(member), exits(member)];
const dies = (member: string) => [{ type: "killed", member }, exits(member, { code: null, signal: "SIGKILL" })];
const calm = { type: "calm", partitions: [0] };

/** A number stands for that many milliseconds passing. */
function verdict(...story) {
  let at = 0;
  const events = [];
  for (const step of story.flat(2)) {
    if (typeof step === "number") at += step;
    else events.push({ at, ...step });
  }
  const { violations, figures } = check(events);
  return { ...figures, broken: Object.keys(violations).filter((rule) => violations[rule].length > 0) };
}

/** "a" processes three of four records and has committed one; then `between`; then "b" goes on. */
const handover = (between, ...offsets: number[]) =>
  verdict(
    written(0, 4),
    joins("a"),
    read("a", 0, 1, 2),
    commits("a", 1),
    ...between,
    joins("b"),
    read("b", ...offsets),
    leaves("b"),
  );
const alone = (...steps) => verdict(written(0, 3), joins("a"), ...steps, leaves("a"));

test("a clean handover breaks no rule", () => {
  expect(handover([commits("a", 3), leaves("a")], 3)).toMatchObject({
    broken: [],
    acknowledged: 4,
    duplicates: { killed: 0, lost: 0, "commit failed": 0 },
  });
});

describe("loss", () => {
  test("a record that is skipped", () => expect(alone(read("a", 0, 2)).broken).toEqual(["loss"]));

  test("another value at its offset", () => {
    expect(alone(read("a", 0, 1), { ...read("a", 2)[0], value: "other" }).broken).toEqual(["loss"]);
  });

  test("a record whose acknowledgement never came may still be read", () => {
    expect(alone(read("a", 0, 1, 2, 3)).broken).toEqual([]);
  });
});

describe("order", () => {
  test("within one member", () => expect(alone(read("a", 0, 2, 1)).broken).toEqual(["order"]));

  test("across members", () => {
    const story = [written(0, 2), joins("a"), read("a", 1), dies("a"), joins("b"), read("b", 0, 1), leaves("b")];
    expect(verdict(...story).broken).toEqual(["order"]);
  });

  test("among records that come again", () => expect(handover([dies("a")], 2, 1, 3).broken).toEqual(["order"]));

  test("a record of a partition that was given up", () => {
    expect(alone(read("a", 0, 1), told("a", "revoked"), read("a", 2)).broken).toEqual(["order"]);
  });
});

describe("duplicates", () => {
  test.each([
    ["killed", [dies("a")]],
    ["lost", [told("a", "lost"), closes("a"), exits("a")]],
    ["commit failed", [{ type: "last-commit-failed", member: "a" }, leaves("a")]],
  ])("are counted by their cause: %s", (cause, between) => {
    const duplicates = { killed: 0, lost: 0, "commit failed": 0, [cause]: 2 };
    expect(handover(between, 1, 2, 3)).toMatchObject({ broken: [], duplicates });
  });

  test("a member may go on after its successor, until it learns of the loss", () => {
    const successor = [joins("b"), read("b", 0, 1, 2), leaves("b")];
    expect(alone(...successor, read("a", 0, 1), told("a", "lost"))).toMatchObject({
      broken: [],
      duplicates: { lost: 2 },
    });
  });

  test("have no excuse after an orderly revocation", () => {
    expect(handover([commits("a", 3, "TIMEOUT"), leaves("a")], 1, 2, 3).broken).toEqual(["duplicates"]);
  });

  test("nor below what a killed member had committed", () => {
    expect(handover([dies("a")], 0, 1, 2, 3).broken).toEqual(["duplicates"]);
  });

  test("nor within one member, even if it is killed later", () => {
    expect(verdict(written(0, 2), joins("a"), read("a", 0, 1, 1), dies("a")).broken).toEqual(["duplicates"]);
  });

  test("a failed commit excuses only the revocation that follows it", () => {
    const earlier = [{ type: "last-commit-failed", member: "a" }, told("a", "revoked"), told("a", "assigned")];
    expect(handover([...earlier, read("a", 3), leaves("a")], 3).broken).toEqual(["duplicates"]);
  });
});

test.each([
  ["confirmed", commits("a", 2)],
  ["only asked for", commits("a", 2, "TIMEOUT")],
  ["seen at the coordinator", { type: "stored", offsets: [{ partition: 0, offset: 2 }] }],
])("a commit ahead of what was processed, %s", (_, commit) => {
  expect(alone(read("a", 0), commit, read("a", 1, 2)).broken).toEqual(["commits"]);
  expect(alone(read("a", 0, 1), commit, read("a", 2)).broken).toEqual([]);
});

describe("progress", () => {
  const after = (ms: number) => alone(calm, read("a", 0, 1, 2), written(3, 4), ms, read("a", 3));

  test("counts only a record written after the last fault, within 15 s", () => {
    expect(after(15_000)).toMatchObject({ broken: [], recoveriesMs: [15_000] });
    expect(after(15_001).broken).toEqual(["progress"]);
  });

  test("is needed of the pipelines too", () => {
    const uncopied = written(3, 4).filter(({ type }) => type !== "copied");
    expect(alone(calm, uncopied, read("a", 0, 1, 2, 3)).broken).toEqual(["progress"]);
  });

  test("is needed of every partition", () => {
    expect(alone({ ...calm, partitions: [0, 1] }, written(3, 4), read("a", 0, 1, 2, 3)).broken).toEqual(["progress"]);
  });
});

test.each([
  ["with a socket left", [closes("a", ["TCPSocketWrap"]), exits("a")]],
  ["that lingers", [closes("a"), 6000, exits("a")]],
  ["that has to be killed", [closes("a"), exits("a", { code: null, signal: "SIGKILL" })]],
  ["that crashes", [exits("a", { code: 1 })]],
])("a member %s breaks the rule on exits", (_, ending) => {
  expect(verdict(joins("a"), ending).broken).toEqual(["exit"]);
});
