// The assignors are not exported, so these come from the source.
import { nameOf } from "../../src/common/topic-partition.ts";
import type { MemberAssignment, MemberSubscription, PartitionAssignor } from "../../src/consumer/assignors/assignor.ts";
import { findAssignor } from "../../src/consumer/assignors/index.ts";
import { printTable, printTarget, whole } from "../report.ts";

const PARTITIONS = 10_000;
const MEMBERS = 500;
const MAX_ROUNDS = 3;
const ASSIGNORS = ["range", "round-robin", "sticky", "cooperative-sticky"];

interface Shape {
  title: string;
  topics: number;
  subscribes(member: number, topic: number): boolean;
}

const SHAPES: Shape[] = [
  { title: "1 topic", topics: 1, subscribes: () => true },
  { title: "2,000 topics", topics: 2000, subscribes: () => true },
  // The first member reads one topic and the last reads all, so no assignment is even.
  { title: "500 topics, 1 to 500 each", topics: 500, subscribes: (member, topic) => topic <= member },
  // Load can only pass from neighbour to neighbour.
  {
    title: "500 topics, 20 each",
    topics: 500,
    subscribes: (member, topic) => (topic - member + MEMBERS) % MEMBERS < 20,
  },
];

/** How many members the group had before the rebalance that is timed. */
const CHANGES = { fresh: 0, "one joins": MEMBERS - 1, "one leaves": MEMBERS + 1, "all but 10 join": 10 };

export function timeAssignors(): void {
  const rows = SHAPES.flatMap((shape) =>
    Object.entries(CHANGES).map(([change, before]) => ({
      title: `${shape.title}; ${change}`,
      times: ASSIGNORS.map((name) => timeRebalance(findAssignor(name), shape, before)),
    })),
  );
  printTable(
    [`${whole(PARTITIONS)} partitions, ${MEMBERS} members, ms`, ...ASSIGNORS],
    rows.map(({ title, times }) => [title, ...times.map(whole)]),
  );
  const slowest = Math.max(...rows.flatMap(({ times }) => times));
  printTarget("every assignment in under a second", `the slowest took ${whole(slowest)} ms`, slowest < 1000);
}

function timeRebalance(assignor: PartitionAssignor, shape: Shape, before: number): number {
  const counts = new Map(Array.from({ length: shape.topics }, (_, at) => [`topic-${at}`, PARTITIONS / shape.topics]));
  const topics = [...counts.keys()];
  // The members that come and go are the first ones, so that every topic keeps a subscriber.
  const group = (size: number): MemberSubscription[] =>
    Array.from({ length: size }, (_, at) => ({
      memberId: `member-${at}`,
      groupInstanceId: null,
      topics: topics.filter((_, topic) => shape.subscribes(Math.max(0, MEMBERS - 1 - at), topic)),
      ownedPartitions: [],
      generationId: -1,
      rackId: null,
      userData: null,
    }));

  // A cooperative assignor holds back the partitions that change hands, until a later round. The slowest counts.
  let shares = assignor.assign(group(before), counts);
  let slowest = 0;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const members = rejoin(assignor, group(MEMBERS), shares);
    const startedAt = performance.now();
    shares = assignor.assign(members, counts);
    slowest = Math.max(slowest, performance.now() - startedAt);
    if (new Set(shares.flatMap(({ partitions }) => partitions.map(nameOf))).size === PARTITIONS) return slowest;
  }
  throw new Error(`${assignor.name} had not placed every partition after ${MAX_ROUNDS} rounds.`);
}

function rejoin(assignor: PartitionAssignor, members: MemberSubscription[], shares: readonly MemberAssignment[]) {
  const byId = new Map(shares.map((share) => [share.memberId, share]));
  return members.map((member) => {
    const share = byId.get(member.memberId);
    if (!share) return member;
    const userData = assignor.subscriptionUserData?.({ ...share, generationId: 1 }) ?? null;
    return { ...member, userData, generationId: 1, ownedPartitions: assignor.cooperative ? share.partitions : [] };
  });
}
