import fc from "fast-check";
import { expect, test } from "vitest";
import { analyse } from "../../src/debug/report/analysis.ts";
import { pageOf } from "../../src/debug/report/page.ts";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { consumerProtocol } from "../../src/protocol/index.ts";
import { batch } from "../support/batches.ts";
import { SEEDED } from "../support/properties.ts";
import { FIXTURES, fixture, Tale } from "./support.ts";

const { UNKNOWN_MEMBER_ID, REBALANCE_IN_PROGRESS, NOT_LEADER_OR_FOLLOWER, ILLEGAL_GENERATION } = errorCodes;
const TOPIC_ID = "AAAAAAAAAAAAAAAAAAAAAQ";

async function told(source: Tale | string) {
  const { findings } = await analyse(source instanceof Tale ? source.save() : fixture(source));
  return findings.map(({ severity, title, detail }) => `${severity}: ${title}. ${detail}`);
}

function classic(tale: Tale, name: string) {
  const client = tale.client(name);
  const member = { groupId: "g", memberId: `${name}-id` };
  return {
    ...client,
    join(time, generationId, partitions, { isNew = false, topics = ["t"], roster = [] } = {}) {
      const protocols = [{ metadata: consumerProtocol.subscription.encode({ topics }) }];
      const request = {
        ...member,
        ...(isNew && { memberId: "" }),
        sessionTimeoutMs: 10_000,
        protocolType: "consumer",
        protocols,
      };
      client.ask(time, "JoinGroup", 3, request, {
        ...member,
        generationId,
        members: roster.map((memberId) => ({ memberId })),
      });
      const assignment = consumerProtocol.assignment.encode({ assignedPartitions: [{ topic: "t", partitions }] });
      client.ask(time[1] + 1, "SyncGroup", 3, { ...member, generationId }, { assignment });
    },
    beat: (time, generationId, errorCode = 0) =>
      client.ask(time, "Heartbeat", 3, { ...member, generationId }, { errorCode }),
    leave: (time, reason, errorCode = 0) =>
      client.ask(
        time,
        "LeaveGroup",
        5,
        { groupId: "g", members: [{ ...member, reason }] },
        { members: [{ ...member, errorCode }] },
      ),
  };
}

function modern(tale: Tale, name: string) {
  const client = tale.client(name);
  const of = (partitions) => partitions && [{ topicId: TOPIC_ID, partitions }];
  client.ask(0, "Metadata", 12, {}, { topics: [{ name: "t", topicId: TOPIC_ID }] });
  return (time, memberEpoch, holds, answer) =>
    client.ask(
      time,
      "ConsumerGroupHeartbeat",
      1,
      { groupId: "g", memberId: name, memberEpoch, topicPartitions: of(holds) },
      {
        memberId: name,
        memberEpoch,
        ...answer,
        assignment: answer?.gets && { topicPartitions: of(answer.gets) },
      },
    );
}

function fetching(answer: object, request = {}, offsetAt = (_: number) => 7n) {
  const tale = new Tale();
  const client = tale.client("app");
  for (let at = 0; at < 6; at++) {
    const topics = [{ topic: "t", partitions: [{ fetchOffset: offsetAt(at) }] }];
    const responses = [{ topic: "t", partitions: [{ highWatermark: 7n, ...answer }] }];
    // In a session, neither side repeats itself.
    const isQuiet = at > 0 && "sessionId" in request;
    client.ask(
      at * 500,
      "Fetch",
      11,
      { topics: isQuiet ? [] : topics, ...request, sessionEpoch: isQuiet ? at : 0 },
      isQuiet ? {} : { responses },
    );
  }
  return told(tale);
}

test.each(FIXTURES.filter((name) => /eager|kip848/.test(name)))(
  "%s has its three rebalances, and no problem",
  async (name) => {
    const findings = await told(name);
    expect(findings.flatMap((each) => /rebalanced .* because (\w+ \w+)/.exec(each)?.[1] ?? [])).toEqual([
      "first joined",
      "second joined",
      "second left",
    ]);
    expect(findings.filter((each) => /^problem.*(?:evicted|progress|decoded)/.test(each))).toEqual([]);
  },
);

test.each(FIXTURES.filter((name) => name.includes("cooperative")))("%s has a second round", async (name) => {
  expect((await told(name)).join("\n")).toMatch(/second joined.*\n.*first gave up \S+-\d, for the second round/);
});

test("a member that is told it is unknown was evicted, even if it is alone in the capture", async () => {
  for (const comeBack of [
    (a) => a.beat(15_000, 1, UNKNOWN_MEMBER_ID),
    (a) => a.leave(15_000, null, UNKNOWN_MEMBER_ID),
  ]) {
    const tale = new Tale();
    const a = classic(tale, "a");
    a.join([0, 10], 1, [0, 1], { isNew: true });
    a.beat(3000, 1);
    comeBack(a);
    expect(await told(tale)).toEqual([
      expect.stringMatching(
        /^problem: a was evicted from group g. It sent no heartbeat for 12.0 s after 09:30:03.000, and its session timeout is 10.0 s. It lost t-0, t-1./,
      ),
      "note: Group g rebalanced into generation 1 in 12 ms. It began because a joined.",
    ]);
  }
});

test("a member that dies is evicted, whether that begins the rebalance or holds one up", async () => {
  const story = (rest) => {
    const tale = new Tale();
    const [a, b] = [classic(tale, "a"), classic(tale, "b")];
    a.join([0, 10], 1, [0], { isNew: true });
    b.join([1, 10], 1, [1], { isNew: true });
    b.beat(1000, 1);
    rest(a);
    return told(tale);
  };
  const silent = await story((a) => [a.beat(12_000, 1, REBALANCE_IN_PROGRESS), a.join([12_002, 12_020], 2, [0, 1])]);
  expect(silent[0]).toMatch(/b was evicted.* for at least 11.0 s/);
  expect(silent[2]).toMatch(/generation 2 in 21 ms. It began because b fell silent/);
  const waited = await story((a) => a.join([2000, 11_000], 2, [0, 1], { topics: ["t", "u"] }));
  expect(waited[2]).toMatch(
    /in 9.0 s. It began because a changed its subscription to t, u. It waited for b, who never rejoined./,
  );
});

test("members outside the capture are named from the leader's list, and a slow one is named", async () => {
  const tale = new Tale();
  const [a, b] = [classic(tale, "a"), classic(tale, "b")];
  a.join([0, 10], 1, [0], { isNew: true, roster: ["a-id", "b-id", "old"] });
  b.join([1, 10], 1, [1], { isNew: true });
  a.beat(1000, 1, REBALANCE_IN_PROGRESS);
  a.join([1002, 5002], 2, [0], { roster: ["a-id", "b-id", "new"] });
  b.join([5001, 5002], 2, [1]);
  a.beat(6000, 2, REBALANCE_IN_PROGRESS);
  expect(await told(tale)).toEqual([
    expect.stringMatching(
      /^warning: Group g began a rebalance that the capture does not see end. .* outside this capture/,
    ),
    expect.stringContaining("generation 1"),
    expect.stringContaining("because new joined, and old left or was evicted. It waited 4.0 s for b to rejoin."),
  ]);
});

test("a member that leaves since it was not polled is a problem", async () => {
  const tale = new Tale();
  const a = classic(tale, "a");
  a.join([0, 10], 1, [0], { isNew: true });
  a.leave(9000, "consumer poll timeout has expired.");
  expect((await told(tale))[0]).toMatch(/^problem: a gave up its place in group g.*max.poll.interval.ms/);
});

test("under KIP-848, a partition that moves without being given up shows an eviction", async () => {
  const tale = new Tale();
  const [a, b] = [modern(tale, "a"), modern(tale, "b")];
  a(10, 0, [], { memberEpoch: 1, gets: [0, 1] });
  b(100, 0, [], { memberEpoch: 2, gets: [] });
  a(500, 1, null, { gets: [0] });
  a(510, 1, [0], { memberEpoch: 2 });
  b(600, 2, null, { gets: [1] });
  a(46_000, 2, null, { memberEpoch: 3, gets: [0, 1] });
  b(60_600, 2, null, { errorCode: UNKNOWN_MEMBER_ID });
  expect(await told(tale)).toEqual([
    expect.stringMatching(
      /^problem: b was evicted from group g. It sent no heartbeat for 60.0 s after 09:30:00.600. It lost t-1./,
    ),
    expect.stringContaining("generation 1 in 1.0 ms. It began because a joined."),
    expect.stringContaining("generation 2 in 501 ms. It began because b joined."),
    expect.stringContaining("generation 3 in 1.0 ms. It began because b fell silent, and was evicted."),
  ]);
});

test.each([
  ["an error", { errorCode: NOT_LEADER_OR_FOLLOWER }, {}, /NOT_LEADER_OR_FOLLOWER/],
  ["the same records", { records: batch(["a"], { baseOffset: 7n }) }, {}, /asks for them again/],
  ["part of a batch", { records: batch(["a"]).subarray(0, 30) }, {}, /part of a batch/],
  [
    "an open transaction",
    { highWatermark: 9n, lastStableOffset: 7n },
    { isolationLevel: 1, sessionId: 1 },
    /open since offset 7/,
  ],
])("a fetch that makes no progress: %s", async (_, answer, request, reason) => {
  const [finding] = await fetching(answer, request);
  expect(finding).toMatch(
    /^(?:problem|warning): app made no progress in t-0. It sent 6 fetches for offset 7 in 2.5 s./,
  );
  expect(finding).toMatch(reason);
});

test("a fetch that waits at the end of the log, or moves on, is no finding", async () => {
  expect(await fetching({})).toEqual([]);
  expect(await fetching({ highWatermark: 99n, records: batch(["a"]) }, {}, BigInt)).toEqual([]);
});

test("failed commits, throttling, silence and damage are each told once, with their count", async () => {
  const tale = new Tale();
  const [app, other] = [tale.client("app"), tale.client("other")];
  const topics = [
    { name: "t", partitions: [{ partitionIndex: 3, errorCode: ILLEGAL_GENERATION }, { partitionIndex: 4 }] },
  ];
  for (const time of [0, 10]) app.ask(time, "OffsetCommit", 8, { groupId: "g" }, { topics });
  for (const time of [20, 30]) app.ask(time, "Produce", 9, { acks: 1 }, { throttleTimeMs: 40 * time });
  app.ask(40, "Produce", 9, { acks: 0 });
  app.ask(50, "Produce", 9, {
    acks: 0,
    topicData: [{ name: "t", partitionData: [{ records: Buffer.from(batch(["a"])).fill(1, 65) }] }],
  });
  app.ask(60, "Metadata", 9, {});
  app.disconnect(30_060, "request");
  other.raw(70, "response", Buffer.from("0000000400000063", "hex"));
  other.ask(30_000, "Fetch", 11, { maxWaitMs: 500 });
  expect(await told(tale)).toEqual([
    expect.stringContaining(
      "problem: 2 commits by app failed with ILLEGAL_GENERATION. Group g did not store its offsets for t-3. ",
    ),
    expect.stringContaining("problem: app had a corrupt record batch in a Produce once."),
    "problem: 1 Metadata request from app was never answered. It had waited 30.0 s for kafka:9092 when the client hung up.",
    "warning: app was throttled for 2.0 s. A quota on kafka:9092 held its Produce back 2 times, for up to 1.2 s.",
    expect.stringMatching(/^note: 1 response from kafka:9092 had no request/),
  ]);
});

test.each([
  [
    "in quick succession are a loop",
    20_000,
    /^problem: Group g is in a rebalance loop. a was evicted 3 times in 40.0 s. There was no heartbeat for up to 15.0 s.*Look for a crash/,
  ],
  [
    "an hour apart are one finding",
    3_600_000,
    /^problem: a was evicted from group g.* This happened 3 times, and last at 11:30:15.010.$/,
  ],
])("evictions %s", async (_, periodMs, expected) => {
  const tale = new Tale();
  const a = classic(tale, "a");
  for (const round of [0, 1, 2]) {
    a.join([round * periodMs, round * periodMs + 10], round + 1, [0], { isNew: true });
    a.beat(round * periodMs + 15_010, round + 1, UNKNOWN_MEMBER_ID);
  }
  expect((await told(tale)).filter((each) => !each.startsWith("note"))).toEqual([expect.stringMatching(expected)]);
});

test("three members that are evicted at once are no loop", async () => {
  const tale = new Tale();
  for (const [at, name] of ["a", "b", "c"].entries()) {
    const member = classic(tale, name);
    member.join([at, 10], 1, [at], { isNew: true });
    member.beat(15_000 + at, 1, UNKNOWN_MEMBER_ID);
  }
  expect(await told(tale)).toEqual([
    expect.stringMatching(/^problem: a was evicted .* This happened 3 times, to a, b, c, and last/),
    expect.stringMatching(/^note: Group g rebalanced/),
  ]);
});

test("a consumer that is made for each task is a loop, and no slow poll", async () => {
  const tale = new Tale();
  for (const round of [0, 1, 2, 3]) {
    const a = classic(tale, "a");
    a.join([round * 1000, round * 1000 + 10], round + 1, [0], { isNew: true });
    a.leave(round * 1000 + 500, "the consumer is being closed");
  }
  expect((await told(tale))[0]).toMatch(
    /^warning: Group g is in a rebalance loop. a left 4 times.* made for each task/,
  );
});

test("a KIP-848 member that keeps leaving just after max.poll.interval.ms has probably overrun it", async () => {
  const tale = new Tale();
  const client = tale.client("a");
  const member = { groupId: "g", memberId: "a" };
  for (const round of [0, 1, 2]) {
    const joined = { memberEpoch: 2 * round + 1 };
    client.ask(round * 4000, "ConsumerGroupHeartbeat", 1, { ...member, rebalanceTimeoutMs: 3000 }, joined);
    client.ask(round * 4000 + 3200, "ConsumerGroupHeartbeat", 1, { ...member, memberEpoch: -1 }, {});
  }
  expect((await told(tale))[0]).toMatch(
    /^problem: Group g is in a rebalance loop.* likely cause .* which is 3.0 s.*max.poll.records/,
  );
});

test("rebalances with one cause are one finding", async () => {
  const tale = new Tale();
  const a = classic(tale, "a");
  a.join([0, 10], 1, [0], { isNew: true });
  for (const round of [1, 2, 3]) a.join([round * 1000, round * 1010], round + 1, [0]);
  expect((await told(tale)).slice(1)).toEqual([
    "note: Group g rebalanced 3 times, in up to 32 ms. Each began because a asked for one.",
  ]);
});

test("a large capture keeps its findings and its timeline, and says how many frames are listed", async () => {
  const tale = new Tale();
  const a = classic(tale, "a");
  a.join([0, 10], 1, [0], { isNew: true });
  for (let time = 20; time < 4000; time++) a.beat([time, time + 0.5], 1);
  a.beat(20_000, 1, UNKNOWN_MEMBER_ID);
  const analysis = await analyse(tale.save());
  const page = pageOf("large", analysis);
  expect(page).toContain("3002 of 7966 frames are listed");
  expect(page).toContain("no heartbeat for 16.0 s");
  expect(analysis.listing.anchors).toContain(analysis.findings[0].anchor);
  expect(analysis.latencies.find(({ api }) => api === "Heartbeat")).toMatchObject({
    count: 3981,
    median: expect.closeTo(0.5, 1),
    max: 1,
  });
});

test("any order of membership frames gives a report whose lanes do not run backwards", async () => {
  const steps = fc.array(
    fc.tuple(fc.nat(2), fc.nat(5), fc.nat(3), fc.constantFrom(0, 0, UNKNOWN_MEMBER_ID, REBALANCE_IN_PROGRESS)),
    { maxLength: 25 },
  );
  await fc.assert(
    fc.asyncProperty(steps, async (all) => {
      const tale = new Tale();
      const members = ["a", "b", "c"].map((name) => ({ ...classic(tale, name), modern: modern(tale, name) }));
      for (const [at, [who, kind, generation, errorCode]] of all.entries()) {
        const [member, time] = [members[who], 100 * (at + 1)];
        if (kind < 2) member.join([time, time + 10], generation, [who], { isNew: kind === 0 });
        else if (kind === 2) member.beat(time, generation, errorCode);
        else if (kind === 3) member.leave(time, null, errorCode);
        else member.modern(time, generation - 1, null, { memberEpoch: kind - 3, gets: [generation], errorCode });
      }
      const analysis = await analyse(tale.save());
      expect(pageOf("any", analysis).split('<script id="data"')[0]).not.toMatch(/NaN|undefined|Infinity/);
      for (const { from, to = Infinity } of analysis.sections.flatMap(({ lanes }) =>
        lanes.flatMap(({ bars }) => bars),
      )) {
        expect(to).toBeGreaterThanOrEqual(from);
      }
    }),
    SEEDED,
  );
});

test("a join that is refused begins no rebalance", async () => {
  const tale = new Tale();
  const refusal = { errorCode: errorCodes.INCONSISTENT_GROUP_PROTOCOL };
  tale.client("bad").ask(0, "JoinGroup", 3, { groupId: "g" }, refusal);
  classic(tale, "a").join([600_000, 600_010], 1, [0], { isNew: true });
  modern(tale, "bad")(1, 0, [], refusal);
  modern(tale, "b")(700_000, 0, [], { memberEpoch: 1, gets: [0] });
  expect((await told(tale)).filter((each) => each.includes("rebalance"))).toEqual([
    expect.stringContaining("in 12 ms. It began because a joined."),
    expect.stringContaining("in 1.0 ms. It began because b joined."),
  ]);
});

test("a member that did send heartbeats is not said to have been silent", async () => {
  const story = async (rest) => {
    const tale = new Tale();
    const [a, b] = [classic(tale, "a"), classic(tale, "b")];
    a.join([0, 10], 1, [0], { isNew: true });
    b.join([1, 10], 1, [1], { isNew: true });
    rest(a, b, modern(tale, "c"));
    return (await told(tale)).join("\n");
  };
  const refused = await story((a) => [
    a.beat(5000, 1, errorCodes.COORDINATOR_NOT_AVAILABLE),
    a.beat(15_000, 1, UNKNOWN_MEMBER_ID),
  ]);
  expect(refused).toContain("It sent them, and got COORDINATOR_NOT_AVAILABLE");
  const slow = await story((a, b) => {
    a.beat(1000, 1, REBALANCE_IN_PROGRESS);
    b.beat(4000, 1, REBALANCE_IN_PROGRESS);
    a.join([1002, 5000], 2, [0, 1]);
  });
  expect(slow).toMatch(/too slow to rejoin.*It waited for b, who never rejoined/s);
  const fenced = await story((_a, _b, c) => [
    c(100, 0, [], { memberEpoch: 1, gets: [0] }),
    c(600, 1, null, { errorCode: errorCodes.FENCED_MEMBER_EPOCH }),
  ]);
  expect(fenced).toContain("It was fenced");
  expect(refused + slow + fenced).not.toMatch(/sent no heartbeat|fell silent/);
});

test("a stall is seen across connections", async () => {
  const tale = new Tale();
  const responses = [{ topic: "t", partitions: [{ errorCode: NOT_LEADER_OR_FOLLOWER }] }];
  for (let at = 0; at < 5; at++)
    tale.client("app").ask(at * 10, "Fetch", 11, { topics: [{ topic: "t", partitions: [{}] }] }, { responses });
  expect((await told(tale))[0]).toContain("no progress in t-0");
});

test("an answer that comes after its client has given up is none", async () => {
  const tale = new Tale();
  const [late, netcat] = [tale.client("late"), tale.client("netcat")];
  late.ask([0, 2500], "Metadata", 9, {}, {});
  late.disconnect(1200, "request");
  netcat.ask([0, 2500], "Metadata", 9, {}, {});
  netcat.disconnect(1, "request");
  expect(await told(tale)).toEqual([
    expect.stringMatching(/from late was never answered. It had waited 1.2 s .* the client hung up/),
  ]);
});
