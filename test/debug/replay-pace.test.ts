import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { startReplay } from "../../src/debug/index.ts";
import { Player } from "../../src/debug/replay/player.ts";
import { Script } from "../../src/debug/replay/script.ts";
import { readRequest } from "../../src/debug/wire/message.ts";
import { apis, consumerProtocol, decodeRecords } from "../../src/protocol/index.ts";
import { testConsumer } from "../support/consumers.ts";
import { requestFrame, tap } from "../support/frames.ts";
import { SEEDED } from "../support/properties.ts";
import { fixture, Tale } from "./support.ts";

// Its member has both partitions, then the first, then both. In between, another member reads 1@4.
const [CAPTURE, TOPIC] = [fixture("java-4.4-eager"), "java-eager"];
const RECORDS = [0, 1, 2, 3, 4, 5, 6, 7].map((at) => `0@${at}`).concat([0, 1, 2, 3, 5].map((at) => `1@${at}`));

const ask = (player, api, version, body) =>
  player.reply(readRequest(requestFrame(api, version, body)), undefined, true).body;

/** An eager member that makes one request at a time, so that a test chooses their order. */
class Member {
  handled = [];
  generationId = 0;
  #player;
  /** By partition. */
  #positions = new Map();
  #buffered = [];

  static async join() {
    const member = new Member();
    member.#player = new Player(await Script.load(CAPTURE, "first"), () => {});
    member.#rejoin();
    return member;
  }

  heartbeat() {
    if (this.#ask("Heartbeat", 4, { generationId: this.generationId }).errorCode) this.#rejoin();
  }

  fetch() {
    for (const { partitionIndex, records } of this.fetchAndDrop()) {
      for (const { offset } of decodeRecords(records)) {
        if (offset < this.#positions.get(partitionIndex)) continue;
        this.#buffered.push({ partitionIndex, offset });
        this.#positions.set(partitionIndex, offset + 1n);
      }
    }
  }

  /** As with a fetch that was in flight during a rebalance. */
  fetchAndDrop() {
    const partitions = [...this.#positions].map(([partition, fetchOffset]) => ({ partition, fetchOffset }));
    return this.#ask("Fetch", 12, { topics: [{ topic: TOPIC, partitions }] }).responses[0].partitions;
  }

  handle() {
    for (const { partitionIndex, offset } of this.#buffered.splice(0, 1)) {
      this.handled.push(`${partitionIndex}@${offset}`);
      const partitions = [{ partitionIndex, committedOffset: offset + 1n }];
      this.#ask("OffsetCommit", 9, { topics: [{ name: TOPIC, partitions }] });
    }
  }

  #rejoin() {
    this.#ask("JoinGroup", 9, {});
    const { assignment } = this.#ask("SyncGroup", 5, { generationId: ++this.generationId });
    const partitionIndexes = consumerProtocol.assignment.decode(assignment).assignedPartitions[0].partitions;
    const { groups } = this.#ask("OffsetFetch", 9, { groups: [{ topics: [{ name: TOPIC, partitionIndexes }] }] });
    this.#positions.clear();
    this.#buffered = [];
    for (const { partitionIndex, committedOffset } of groups[0].topics[0].partitions) {
      this.#positions.set(partitionIndex, committedOffset < 0n ? 0n : committedOffset);
    }
  }

  #ask(api, version, body) {
    return ask(this.#player, api, version, body);
  }
}

test("a rebalance waits until the client asks beyond its records, for it may have dropped them", async () => {
  const member = await Member.join();
  member.fetchAndDrop();
  for (let beat = 0; beat < 8; beat++) member.heartbeat();
  expect(member.generationId).toBe(1);
  for (const step of ["fetch", "fetch", "heartbeat"]) member[step]();
  expect(member.generationId).toBe(2);
});

test("at whatever pace a member fetches, commits and sends heartbeats, it gets each record once", async () => {
  const burst = fc.tuple(fc.constantFrom("heartbeat", "fetch", "fetchAndDrop", "handle"), fc.nat(16));
  const property = fc.asyncProperty(fc.array(burst, { maxLength: 30, size: "max" }), async (bursts) => {
    const member = await Member.join();
    for (const [step, times] of bursts) for (let time = 0; time < times; time++) member[step]();
    for (let round = 0; round < 30; round++) for (const step of ["fetch", "handle", "heartbeat"]) member[step]();
    expect([member.generationId, member.handled.toSorted()]).toEqual([3, RECORDS]);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 60 });
});

test.each([
  ["java-4.4-eager", "java-eager"],
  ["librdkafka-2.1-eager", "librdkafka-eager"],
])("our consumer skips nothing of %s when the group moves on while it is busy", async (name, topic) => {
  const replay = await startReplay(fixture(name), { clientId: "first" });
  onTestFinished(() => replay.close());
  const { transport, requests: heartbeats } = tap(apis.Heartbeat);
  const consumer = testConsumer(replay.bootstrapServers, {
    transport,
    "partition.assignment.strategy": "range",
    "enable.auto.commit": false,
    "heartbeat.interval.ms": 20,
    "max.poll.records": 1,
  });
  consumer.subscribe([topic]);
  const handled = [];
  while (handled.length < RECORDS.length) {
    for (const { partition, offset } of await consumer.poll(50)) {
      // Either capture has up to 12 before its rebalance, and the replay spares 10 more.
      if (handled.length === 0) await expect.poll(() => heartbeats.length, { timeout: 20_000 }).toBeGreaterThan(24);
      handled.push(`${partition}@${offset}`);
      await consumer.commitSync();
    }
  }
  expect(handled.toSorted()).toEqual(RECORDS);
  expect(replay.differences).toContainEqual(
    expect.stringMatching(/^OffsetFetch .*: it has committed \w+ for \S+-1, and the capture has 4\.$/),
  );
});

describe("offsets", () => {
  const inTopic = (partitions) => ({ topics: [{ name: "t", topic: "t", partitions }] });
  const each = (offsets, field) =>
    offsets.map((offset, at) => ({ partitionIndex: at, partition: at, [field]: offset }));
  const commit = (...offsets) => ["OffsetCommit", 8, inTopic(each(offsets, "committedOffset")), {}];
  const committed = (...offsets) => [
    "OffsetFetch",
    7,
    { topics: [{ name: "t", partitionIndexes: [...offsets.keys()] }] },
    inTopic(each(offsets, "committedOffset")),
  ];
  const epochEnds = (...offsets) => [
    "OffsetForLeaderEpoch",
    4,
    inTopic(offsets.map((_, partition) => ({ partition }))),
    inTopic(each(offsets, "endOffset")),
  ];

  /** Records each client's exchanges, and gives a function that asks one as "app" and gives the offsets of its answer. */
  async function playing(...exchanges) {
    const tale = new Tale();
    for (const [at, [clientId, exchange]] of exchanges.entries()) tale.client(clientId).ask(at * 10, ...exchange);
    const player = new Player(await Script.load(tale.save(), undefined), () => {});
    return ([api, version, body]) =>
      ask(player, api, version, body).topics[0]?.partitions.map((each) => each.committedOffset ?? each.endOffset);
  }
  const own = (...exchanges) => exchanges.map((exchange) => ["app", exchange]);

  test("a client that only watches is not held to another's commits", async () => {
    const answer = await playing(["app", committed(3n)], ["other", commit(6n)], ["app", committed(6n)]);
    expect([answer(committed(0n)), answer(committed(0n))]).toEqual([[3n], [6n]]);
  });

  test("an old answer that is asked for again does not undo a commit", async () => {
    const answer = await playing(...own(committed(-1n), commit(4n), committed(5n, 0n)));
    for (const exchange of [committed(0n), commit(4n), committed(0n)]) answer(exchange);
    expect(answer(committed(0n, 0n))).toEqual([5n, 0n]);
  });

  test("an old end of an epoch does not lie before a later commit", async () => {
    const answer = await playing(...own(epochEnds(6n), committed(10n, 2n), epochEnds(10n, 2n)));
    expect([epochEnds(0n), committed(0n, 0n), epochEnds(0n)].map(answer)).toEqual([[6n], [10n, 2n], [10n]]);
  });
});
