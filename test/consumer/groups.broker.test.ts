import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { describe, expect, onTestFinished, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { numbered, PROTOCOLS, pollUntil, sharedBroker, take, valuesOf } from "../support/consumers.ts";

const { admin, consumer } = sharedBroker();
const held = (member) =>
  member
    .assignment()
    .map(({ partition }) => partition)
    .sort();
const untilHolding = (members, sizes) =>
  pollUntil(
    members,
    () =>
      members
        .map((member) => held(member).length)
        .sort()
        .join() === sizes.join(),
  );

const MODES = {
  range: { "partition.assignment.strategy": "range" },
  roundrobin: { "partition.assignment.strategy": "roundrobin" },
  sticky: { "partition.assignment.strategy": "sticky" },
  "cooperative-sticky": { "partition.assignment.strategy": "cooperative-sticky" },
  "KIP-848 uniform": { "group.protocol": "consumer" },
  "KIP-848 range": { "group.protocol": "consumer", "group.remote.assignor": "range" },
};

/** Makes members of one group, each of which notes what its listener is told. */
function groupOf(topics, shared = {}) {
  const groupId = uniqueName("group");
  return (config = {}, listener = {}) => {
    const member = consumer({ "group.id": groupId, ...shared, ...config });
    const events = [];
    const note = (name, method) => (partitions) => {
      events.push([name, partitions.map(({ partition }) => partition).sort()]);
      return listener[method]?.(partitions, member);
    };
    member.subscribe([topics].flat(), {
      onPartitionsAssigned: note("assigned", "onPartitionsAssigned"),
      onPartitionsRevoked: note("revoked", "onPartitionsRevoked"),
      onPartitionsLost: note("lost", "onPartitionsLost"),
    });
    return Object.assign(member, {
      events,
      told: (name) => events.filter(([kind]) => kind === name).map(([, partitions]) => partitions),
    });
  };
}

test.each(Object.keys(MODES))(
  "%s: members share the partitions, hand them over, and read each record once",
  async (mode) => {
    const topic = await admin.createTopic({ partitions: 4 });
    const write = (round) =>
      Promise.all(
        [0, 1, 2, 3].map((partition) => admin.produce(topic, partition, numbered(5, `${round}${partition}-`))),
      );
    const join = groupOf(topic, MODES[mode]);
    const first = join();
    await write("a");
    const records = await take(first, 20);

    const second = join();
    records.push(...(await untilHolding([first, second], [2, 2])));
    expect([...held(first), ...held(second)].sort()).toEqual([0, 1, 2, 3]);
    const isEager = ["range", "roundrobin", "sticky"].includes(mode);
    expect(first.told("revoked")).toEqual([isEager ? [0, 1, 2, 3] : held(second)]);
    if (mode === "roundrobin")
      expect([held(first), held(second)].sort()).toEqual([
        [0, 2],
        [1, 3],
      ]);
    await write("b");
    records.push(...(await take([first, second], 20)));

    await first.commitSync();
    await first.close();
    await write("c");
    records.push(...(await take(second, 20)));
    expect(held(second)).toEqual([0, 1, 2, 3]);
    expect(new Set(valuesOf(records)).size).toBe(60);
    expect(records).toHaveLength(60);
    expect([...first.warnings, ...second.warnings]).toEqual([]);
  },
);

describe("the classic protocol", () => {
  test("a custom assignor runs in the leader alone, with every member's user data", async () => {
    const topic = await admin.createTopic({ partitions: 3 });
    const leaders = new Set();
    const weighted = (weight) => ({
      name: "heaviest",
      subscriptionUserData: () => Uint8Array.of(weight),
      assign(members, counts) {
        leaders.add(weight);
        const { memberId } = members.toSorted((a, b) => b.userData[0] - a.userData[0])[0];
        return [
          { memberId, partitions: Array.from({ length: counts.get(topic) }, (_, partition) => ({ topic, partition })) },
        ];
      },
    });
    const join = groupOf(topic);
    const light = join({ "partition.assignment.strategy": weighted(1) });
    await untilHolding([light], [3]);
    const heavy = join({ "partition.assignment.strategy": [weighted(2), "range"] });
    await pollUntil([light, heavy], () => held(heavy).length === 3 && light.events.length === 3);
    expect(light.events.at(-1)).toEqual(["assigned", []]);
    expect([...leaders]).toEqual([1]);
  });

  test("an assignor that gives a partition out twice is refused", async () => {
    const topic = await admin.createTopic();
    const partitions = [0, 0].map((partition) => ({ topic, partition }));
    const member = groupOf(topic)({
      "partition.assignment.strategy": { name: "bad", assign: ([{ memberId }]) => [{ memberId, partitions }] },
    });
    await expect(member.poll(30_000)).rejects.toMatchObject({
      code: "INVALID_ASSIGNMENT",
      message: `The assignor "bad" gave ${topic}-0 out twice.`,
    });
  });

  test("the leader watches the topics of other members", async () => {
    const [mine, theirs] = [await admin.createTopic(), await admin.createTopic()];
    const group = { "group.id": uniqueName("group") };
    const leader = groupOf(mine)({ ...group, "metadata.max.age.ms": 100 });
    await untilHolding([leader], [1]);
    const follower = groupOf(theirs)(group);
    await untilHolding([leader, follower], [1, 1]);
    await admin.addPartitions(theirs, 3);
    await untilHolding([leader, follower], [1, 3]);
    expect(follower.assignment().map(({ topic }) => topic)).toEqual([theirs, theirs, theirs]);
  });

  test("enforceRebalance begins a generation, and a pause does not outlast it", async () => {
    const topic = await admin.createTopic();
    const member = groupOf(topic)();
    await untilHolding([member], [1]);
    const { generationId } = member.groupMetadata();
    member.pause(member.assignment());
    member.enforceRebalance();
    await pollUntil(member, () => member.told("assigned").length === 2);
    expect([member.groupMetadata().generationId, member.paused()]).toEqual([generationId + 1, []]);
  });

  test("what the broker will never accept rejects the poll, and says what to change", async () => {
    const topic = await admin.createTopic();
    const join = groupOf(topic);
    await expect(join({ "session.timeout.ms": 500 }).poll(30_000)).rejects.toThrow("group.min.session.timeout.ms");
    await untilHolding([join({ "partition.assignment.strategy": "range" })], [1]);
    await expect(join({ "partition.assignment.strategy": "sticky" }).poll(30_000)).rejects.toMatchObject({
      code: "INCONSISTENT_GROUP_PROTOCOL",
      message: expect.stringContaining("We offer sticky"),
    });
  });

  test("close does not wait for a rebalance that another member holds up", async () => {
    const join = groupOf(await admin.createTopic({ partitions: 2 }));
    const absent = join();
    await untilHolding([absent], [2]);
    const joining = join();
    await pollUntil(joining, () => joining.metrics().requests.JoinGroup?.count === 1);
    await joining.close(50_000);
    expect(joining.metrics().requests.LeaveGroup).toMatchObject({ count: 1, failed: 0 });
  });

  test("a static member whose id is taken is fenced for good", async () => {
    const join = groupOf(await admin.createTopic(), { "group.instance.id": "one" });
    const old = join();
    await untilHolding([old], [1]);
    await untilHolding([join()], [1]);
    for (const _ of [1, 2]) await expect(old.poll(30_000)).rejects.toMatchObject({ code: "FENCED_INSTANCE_ID" });
    expect(old.told("lost")).toEqual([[0]]);
  });

  test("heartbeats go on by themselves while the caller is away for longer than the session", async () => {
    const topic = await admin.createTopic();
    await admin.produce(topic, 0, numbered(2));
    const member = groupOf(topic)({ "session.timeout.ms": 2000, "heartbeat.interval.ms": 250 });
    for await (const record of member) {
      if (record.offset === 1n) break;
      await expect.poll(() => member.metrics().requests.Heartbeat?.count, { timeout: 30_000 }).toBeGreaterThan(12);
    }
    await member.commitSync();
    expect(member.events).toEqual([["assigned", [0]]]);
  });

  test("a blocked event loop is named with its length, and the partitions are lost before more is delivered", async () => {
    const topic = await admin.createTopic();
    await admin.produce(topic, 0, numbered(3));
    const member = groupOf(topic)({ "session.timeout.ms": 2000, "heartbeat.interval.ms": 250 });
    for await (const { value } of member) {
      member.events.push(value);
      if (member.events.length === 2) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2200);
      if (value === "1") break;
    }
    expect(member.events).toEqual([["assigned", [0]], "0", ["lost", [0]], ["assigned", [0]], "0", "1"]);
    const [, stallMs] = /blocked.* for (\d+) ms.*session timeout of 2000 ms/.exec(member.warnings[0]);
    expect(Number(stallMs)).toBeGreaterThanOrEqual(2200);
  });
});

test("a short stall during close is not taken for the end of the session", async () => {
  const onPartitionsRevoked = () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    // The consumer's own timer is overdue, and runs first.
    return new Promise((resolve) => setTimeout(resolve));
  };
  const member = groupOf(await admin.createTopic())({ "enable.auto.commit": false }, { onPartitionsRevoked });
  await untilHolding([member], [1]);
  await member.close();
  expect([member.told("revoked"), member.warnings]).toEqual([[[0]], []]);
});

test("KIP-848: an assignor that the broker lacks rejects the poll", async () => {
  const member = groupOf(await admin.createTopic())({
    "group.protocol": "consumer",
    "group.remote.assignor": "nonesuch",
  });
  await expect(member.poll(30_000)).rejects.toMatchObject({
    code: "UNSUPPORTED_ASSIGNOR",
    message: expect.stringContaining("nonesuch"),
  });
});

describe.each(PROTOCOLS)("under group.protocol %s", (protocol) => {
  const config = { "group.protocol": protocol };

  test("a listener may look up, seek, pause and commit, and the poll waits for it", async () => {
    const topic = await admin.createTopic();
    await admin.produce(topic, 0, numbered(10));
    const seen = [];
    const join = groupOf(topic, { ...config, "enable.auto.commit": false });
    const member = join(
      {},
      {
        async onPartitionsAssigned([partition], self) {
          if (!partition) return;
          seen.push(await self.position(partition), await self.poll(0).catch(({ code }) => code));
          self.seek(partition, 7);
          self.pause([partition]);
        },
        onPartitionsRevoked: (_, self) => self.commitSync(),
      },
    );
    await pollUntil(member, () => held(member).length === 1);
    expect([seen, member.paused()]).toEqual([[0n, "CONCURRENT_READ"], [{ topic, partition: 0 }]]);
    member.resume(member.assignment());
    expect(valuesOf(await take(member, 3))).toEqual(["7", "8", "9"]);
    // This finishes them. The listener's commit covers only finished records.
    await member.poll(0);
    await member.close();
    expect(await join().committed([{ topic, partition: 0 }])).toMatchObject([{ offset: 10n }]);
  });

  test("what a listener throws rejects the poll as it is, and the group goes on", async () => {
    const topic = await admin.createTopic();
    await admin.produce(topic, 0, ["a"]);
    const mine = new RangeError("mine");
    const member = groupOf(topic, config)(
      {},
      { onPartitionsAssigned: ({ length }) => length > 0 && Promise.reject(mine) },
    );
    await expect(take(member, 1)).rejects.toBe(mine);
    expect(valuesOf(await take(member, 1))).toEqual(["a"]);
  });

  test.each(["close", "unsubscribe"])("a listener may call %s", async (method) => {
    const member = groupOf(await admin.createTopic(), config)(
      {},
      { onPartitionsAssigned: ({ length }, self) => length > 0 && self[method]() },
    );
    await pollUntil(member, () => member.told("revoked").length > 0);
    expect([member.told("revoked"), member.assignment(), member.subscription()]).toEqual([[[0]], [], []]);
  });

  test.each([
    ["close", "close"],
    ["unsubscribe", "close"],
    ["unsubscribe", "unsubscribe"],
  ])("a listener that %s runs may call %s", { timeout: 20_000 }, async (outer, inner) => {
    const member = groupOf(await admin.createTopic(), config)(
      {},
      { onPartitionsRevoked: (_, self) => self[inner]().catch(() => {}) },
    );
    await untilHolding([member], [1]);
    await member[outer]();
    expect([member.told("revoked"), member.assignment()]).toEqual([[[0]], []]);
  });

  test("partitions change hands only while the caller waits", async () => {
    const join = groupOf(await admin.createTopic({ partitions: 2 }), config);
    const first = join();
    await untilHolding([first], [2]);
    const second = join();
    const beats = () =>
      Object.entries(first.metrics().requests).find(([api]) => api.endsWith("Heartbeat"))?.[1].count ?? 0;
    const before = beats();
    await pollUntil(second, () => beats() > before + 3);
    expect([held(first), held(second), first.told("revoked")]).toEqual([[0, 1], [], []]);
    await untilHolding([first, second], [1, 1]);
  });

  test("past max.poll.interval.ms it leaves, cannot commit, and is told of the loss when it comes back", async () => {
    const topic = await admin.createTopic();
    await admin.produce(topic, 0, ["a"]);
    const join = groupOf(topic, config);
    const slow = join({ "max.poll.interval.ms": 1500 });
    await take(slow, 1);
    const other = join();
    expect(valuesOf(await take(other, 1))).toEqual(["a"]);
    expect(slow.warnings).toEqual([expect.stringContaining("max.poll.interval.ms (1500 ms)")]);
    await expect(slow.commitSync()).rejects.toMatchObject({
      code: "COMMIT_FAILED",
      message: expect.stringContaining("max.poll.interval.ms"),
    });

    await other.close();
    expect(valuesOf(await take(slow, 1))).toEqual(["a"]);
    expect([slow.told("lost"), slow.told("revoked")]).toEqual([[[0]], []]);
  });

  test("one long poll is not an absence", async () => {
    const member = groupOf(await admin.createTopic(), config)({ "max.poll.interval.ms": 1000 });
    await untilHolding([member], [1]);
    await member.poll(1500);
    expect([member.told("lost"), member.warnings]).toEqual([[], []]);
  });

  test("the subscription can grow, shrink, end, and give way to assign", async () => {
    const [a, b] = [await admin.createTopic(), await admin.createTopic()];
    await admin.produce(a, 0, ["a0"]);
    await admin.produce(b, 0, ["b0"]);
    const member = consumer(config);
    const topicsHeld = () => member.assignment().map(({ topic }) => topic);
    member.subscribe([a]);
    expect(valuesOf(await take(member, 1))).toEqual(["a0"]);
    member.subscribe([a, b]);
    expect(valuesOf(await take(member, 1))).toEqual(["b0"]);
    member.subscribe([b]);
    await pollUntil(member, () => topicsHeld().join() === b);

    void member.unsubscribe();
    member.subscribe([a]);
    await admin.produce(a, 0, ["a1"]);
    expect(valuesOf(await take(member, 1))).toEqual(["a1"]);
    await member.unsubscribe();
    expect([member.assignment(), member.groupMetadata().generationId]).toEqual([[], -1]);
    member.assign([{ topic: a, partition: 0 }]);
    expect(valuesOf(await take(member, 1))).toEqual(["a1"]);
    await member.commitSync();
  });

  test("a static member that comes back gets its partitions, and the others notice nothing", async () => {
    const join = groupOf(await admin.createTopic({ partitions: 2 }), config);
    const [stays, restarts] = [join({ "group.instance.id": "stays" }), join({ "group.instance.id": "restarts" })];
    await untilHolding([stays, restarts], [1, 1]);
    const [partitions, told] = [held(restarts), stays.events.length];
    await restarts.close();
    const back = join({ "group.instance.id": "restarts" });
    await untilHolding([stays, back], [1, 1]);
    expect([held(back), stays.events.length]).toEqual([partitions, told]);
  });

  test("a static leader that comes back still notices a new partition", async () => {
    const topic = await admin.createTopic();
    const join = groupOf(topic, { ...config, "group.instance.id": "only", "metadata.max.age.ms": 100 });
    const first = join();
    await untilHolding([first], [1]);
    await first.close();
    const back = join();
    await untilHolding([back], [1]);
    await admin.addPartitions(topic, 2);
    await untilHolding([back], [2]);
    expect(held(back)).toEqual([0, 1]);
  });

  test("a listener's time counts towards max.poll.interval.ms, after which its commit is refused", async () => {
    const [topic, other] = [await admin.createTopic(), await admin.createTopic()];
    await admin.produce(topic, 0, ["a"]);
    let outcome;
    const onPartitionsRevoked = async (partitions, self) => {
      await expect.poll(() => self.warnings, { timeout: 30_000 }).toHaveLength(1);
      outcome ??= await self.commitSync([{ ...partitions[0], offset: 1 }]).catch(({ code }) => code);
    };
    const member = consumer({ ...config, "max.poll.interval.ms": 1000, "enable.auto.commit": false });
    const listener = { onPartitionsRevoked: (partitions) => onPartitionsRevoked(partitions, member) };
    member.subscribe([topic], listener);
    await take(member, 1);
    member.subscribe([other], listener);
    await pollUntil(member, () => member.assignment()[0]?.topic === other);
    expect(outcome).toBe("COMMIT_FAILED");
  });

  test("a wakeup that nothing has met does not stop close from committing", async () => {
    const partition = { topic: await admin.createTopic(), partition: 0 };
    const join = groupOf(partition.topic, config);
    const member = join();
    await untilHolding([member], [1]);
    member.seek(partition, 300);
    member.wakeup();
    await member.close();
    expect(await join().committed([partition])).toMatchObject([{ offset: 300n }]);
  });

  test("an invalid topic name rejects the poll, and close still works", async () => {
    const member = groupOf("not a name", config)();
    await expect(member.poll(30_000)).rejects.toMatchObject({ code: "INVALID_TOPIC_EXCEPTION", topic: "not a name" });
    await member.close();
  });

  test.each([
    ["latest", [], ["offsets 0 to 1 are skipped"]],
    [undefined, ["new0", "new1"], []],
  ])("at latest, a partition that is added follows the policy %s", async (policy, early, warned) => {
    const topic = await admin.createTopic();
    const member = groupOf(
      topic,
      config,
    )({ "auto.offset.reset": "latest", "auto.offset.reset.new.partitions": policy, "metadata.max.age.ms": 100 });
    await untilHolding([member], [1]);
    await member.position({ topic, partition: 0 });
    await admin.addPartitions(topic, 2);
    await admin.produce(topic, 1, numbered(2, "new"));
    const records = await untilHolding([member], [2]);
    await member.position({ topic, partition: 1 });
    await admin.produce(topic, 1, ["last"]);
    records.push(...(await pollUntil(member, (more) => valuesOf(more).includes("last"))));
    expect(valuesOf(records)).toEqual([...early, "last"]);
    expect(member.warnings).toEqual(warned.map((text) => expect.stringContaining(text)));
  });

  test("a topic that is deleted and made again is read from its start, and gets no old offset", async () => {
    const [topic, other] = [await admin.createTopic(), await admin.createTopic()];
    await admin.produce(topic, 0, numbered(100, "old"));
    const join = groupOf([topic, other], config);
    const member = join();
    await take(member, 100);
    await admin.deleteTopic(topic);
    await admin.createTopic({ name: topic });
    await admin.produce(topic, 0, numbered(150, "new"));
    await admin.produce(other, 0, ["other"]);
    await member.commitSync();
    expect(await member.committed([{ topic, partition: 0 }])).toMatchObject([{ offset: expect.toBeOneOf([null, 0n]) }]);

    expect(valuesOf(await take(member, 151)).filter((value) => value !== "other")).toEqual(numbered(150, "new"));
    expect(member.warnings).toContainEqual(
      expect.stringMatching(/offset 100 on were deleted unread|deleted unread: offset 100/),
    );
    await member.commitSync();
    expect(await member.committed([{ topic, partition: 0 }])).toMatchObject([{ offset: 150n }]);
  });

  test("requests, rebalances and commits are published on diagnostics channels", async () => {
    const topic = await admin.createTopic();
    await admin.produce(topic, 0, ["a"]);
    const clientId = uniqueName("client");
    const events = { request: [], rebalance: [], commit: [] };
    for (const [kind, list] of Object.entries(events)) {
      const keep = (event) => event.clientId === clientId && list.push(event);
      subscribe(`kafka-wire:${kind}`, keep);
      onTestFinished(() => void unsubscribe(`kafka-wire:${kind}`, keep));
    }
    const member = groupOf(topic, config)({ "client.id": clientId, "enable.auto.commit": false });
    await take(member, 1);
    await member.commitSync();
    const { groupId } = member.groupMetadata();
    expect(events.rebalance.at(-1)).toMatchObject({
      groupId,
      assignment: [{ topic, partition: 0 }],
      durationMs: expect.any(Number),
    });
    expect(events.commit).toEqual([
      { clientId, groupId, offsets: [{ topic, partition: 0, offset: 1n }], error: undefined },
    ]);
    const { durationMs } = events.request.find(({ api }) => api === "OffsetCommit");
    expect(member.metrics().requests.OffsetCommit).toEqual({
      count: 1,
      failed: 0,
      averageMs: durationMs,
      maxMs: durationMs,
    });
  });
});
