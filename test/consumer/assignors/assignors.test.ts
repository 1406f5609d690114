import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { nameOf } from "../../../src/common/topic-partition.ts";
import { findAssignor } from "../../../src/consumer/assignors/index.ts";
import { SEEDED } from "../../support/properties.ts";

const TOPICS = ["a", "b", "c", "d"];
const member = (memberId, topics, more = {}) => ({
  memberId,
  topics,
  groupInstanceId: null,
  ownedPartitions: [],
  generationId: -1,
  rackId: null,
  userData: null,
  ...more,
});
const namesBy = (assignments) =>
  Object.fromEntries(assignments.map(({ memberId, partitions }) => [memberId, partitions.map(nameOf).sort()]));
const ownersOf = (assignments) =>
  new Map(assignments.flatMap(({ memberId, partitions }) => partitions.map((each) => [nameOf(each), memberId])));
const sizesOf = (assignments) => assignments.map(({ partitions }) => partitions.length);
const spread = (sizes) => Math.max(...sizes) - Math.min(...sizes);

const counts = fc
  .array(fc.integer({ min: 1, max: 9 }), { minLength: 4, maxLength: 4 })
  .map((each) => new Map(TOPICS.map((topic, at) => [topic, each[at]])));
const mixedGroup = fc
  .array(fc.subarray(TOPICS), { minLength: 1, maxLength: 7 })
  .map((all) => all.map((topics, at) => member(`m${at}`, topics)));
const evenGroup = fc
  .integer({ min: 2, max: 9 })
  .map((size) => Array.from({ length: size }, (_, at) => member(`m${at}`, TOPICS)));

/** The members as they join again after `assignments`. */
function rejoining(assignor, members, assignments, generationId = 1) {
  return members.map((each) => {
    const previous = assignments.find(({ memberId }) => memberId === each.memberId);
    if (!previous) return each;
    const userData = assignor.subscriptionUserData({ ...previous, generationId });
    return { ...each, userData, ...(assignor.cooperative && { ownedPartitions: previous.partitions, generationId }) };
  });
}

/** A whole rebalance. A cooperative one goes on while members give partitions up: two rounds, if they subscribe alike. */
function rebalance(assignor, members, before, partitionCounts) {
  const maxRounds = members.every(({ topics }) => topics === TOPICS) ? 2 : 4;
  for (let round = 1, last = before; ; round++) {
    expect(round).toBeLessThanOrEqual(maxRounds);
    const joined = rejoining(assignor, members, last, round);
    last = assignor.assign(joined, partitionCounts);
    const owners = ownersOf(last);
    if (
      joined.every(({ memberId, ownedPartitions }) =>
        ownedPartitions.every((each) => owners.get(nameOf(each)) === memberId),
      )
    )
      return last;
  }
}

function expectComplete(assignments, members, partitionCounts) {
  const wanted = [...partitionCounts].filter(([topic]) => members.some(({ topics }) => topics.includes(topic)));
  const all = wanted.flatMap(([topic, count]) =>
    Array.from({ length: count }, (_, partition) => `${topic}-${partition}`),
  );
  expect(Object.values(namesBy(assignments)).flat().sort()).toEqual(all.sort());
  for (const { memberId, partitions } of assignments) {
    for (const { topic } of partitions)
      expect(members.find((each) => each.memberId === memberId).topics).toContain(topic);
  }
}

describe.each(["range", "roundrobin", "sticky", "cooperative-sticky"])("%s", (name) => {
  const assignor = findAssignor(name);

  test("gives every partition to exactly one subscriber, whatever the members' order", () => {
    fc.assert(
      fc.property(mixedGroup, counts, (members, partitionCounts) => {
        const assignments = assignor.assign(members, partitionCounts);
        expectComplete(assignments, members, partitionCounts);
        expect(namesBy(assignor.assign(members.toReversed(), partitionCounts))).toEqual(namesBy(assignments));
      }),
      SEEDED,
    );
  });

  test("is balanced among equal subscribers; range, within each topic", () => {
    fc.assert(
      fc.property(evenGroup, counts, (members, partitionCounts) => {
        const assignments = assignor.assign(members, partitionCounts);
        const within = (topics) =>
          assignments.map(({ partitions }) => partitions.filter(({ topic }) => topics.includes(topic)).length);
        for (const topics of name === "range" ? TOPICS.map((topic) => [topic]) : [TOPICS])
          expect(spread(within(topics))).toBeLessThanOrEqual(1);
      }),
      SEEDED,
    );
  });
});

test.each([
  ["range", { x: ["a-0", "a-1", "b-0", "b-1"], y: ["a-2", "b-2"] }],
  ["roundrobin", { x: ["a-0", "a-2", "b-1"], y: ["a-1", "b-0", "b-2"] }],
])("%s deals as Java's does, static members first", (name, expected) => {
  const assign = (...members) =>
    namesBy(
      findAssignor(name).assign(
        members,
        new Map([
          ["b", 3],
          ["a", 3],
        ]),
      ),
    );
  expect(assign(member("y", TOPICS), member("x", TOPICS))).toEqual(expected);
  expect(assign(member("y", TOPICS, { groupInstanceId: "z" }), member("x", TOPICS))).toEqual({
    x: expected.y,
    y: expected.x,
  });
});

describe.each(["sticky", "cooperative-sticky"])("%s", (name) => {
  const assignor = findAssignor(name);

  test("after any change, it is complete, and nobody holds what a member with two fewer could take", () => {
    fc.assert(
      fc.property(mixedGroup, counts, mixedGroup, counts, (oldMembers, oldCounts, members, partitionCounts) => {
        const after = rebalance(assignor, members, assignor.assign(oldMembers, oldCounts), partitionCounts);
        expectComplete(after, members, partitionCounts);
        for (const { memberId, partitions } of after) {
          const { topics } = members.find((each) => each.memberId === memberId);
          const richer = after.filter((other) => other.partitions.length >= partitions.length + 2);
          expect(richer.flatMap((other) => other.partitions).filter(({ topic }) => topics.includes(topic))).toEqual([]);
        }
        expect(namesBy(rebalance(assignor, members, after, partitionCounts))).toEqual(namesBy(after));
      }),
      { ...SEEDED, numRuns: 2000 },
    );
  });

  test("a leaver's partitions are the only ones to move, and a joiner takes no more than it must", () => {
    fc.assert(
      fc.property(evenGroup, counts, fc.nat(), (members, partitionCounts, pick) => {
        const { memberId } = members[pick % members.length];
        const fewer = members.filter((each) => each.memberId !== memberId);
        const all = assignor.assign(members, partitionCounts);
        const without = rebalance(assignor, fewer, all, partitionCounts);
        for (const [partition, owner] of ownersOf(all))
          if (owner !== memberId) expect(ownersOf(without).get(partition)).toBe(owner);

        const back = rebalance(assignor, members, without, partitionCounts);
        const moved = [...ownersOf(back)].filter(([partition, owner]) => ownersOf(without).get(partition) !== owner);
        expect(moved).toHaveLength(Math.min(...sizesOf(back)));
      }),
      SEEDED,
    );
  });

  test("user data that cannot be read costs stickiness, and never the group", () => {
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 30 }), counts, (userData, partitionCounts) => {
        const members = [member("x", TOPICS, { userData }), member("y", TOPICS)];
        expectComplete(assignor.assign(members, partitionCounts), members, partitionCounts);
      }),
      SEEDED,
    );
  });
});

describe("cooperative-sticky", () => {
  const assignor = findAssignor("cooperative-sticky");

  test("never gives a partition to one member while another holds it", () => {
    fc.assert(
      fc.property(mixedGroup, mixedGroup, counts, (oldMembers, members, partitionCounts) => {
        const joined = rejoining(assignor, members, assignor.assign(oldMembers, partitionCounts));
        const holders = ownersOf(
          joined.map(({ memberId, ownedPartitions }) => ({ memberId, partitions: ownedPartitions })),
        );
        for (const [partition, owner] of ownersOf(assignor.assign(joined, partitionCounts)))
          expect(holders.get(partition) ?? owner).toBe(owner);
      }),
      SEEDED,
    );
  });

  test("of two claims the later generation's wins, and with a tie both must let go", () => {
    const claim = (id, generationId) =>
      member(id, ["a"], { ownedPartitions: [{ topic: "a", partition: 0 }], generationId });
    const assign = (...members) => namesBy(assignor.assign(members, new Map([["a", 1]])));
    expect(assign(claim("x", 1), claim("y", 2))).toEqual({ x: [], y: ["a-0"] });
    expect(assign(claim("x", 2), claim("y", 2))).toEqual({ x: [], y: [] });
  });
});
