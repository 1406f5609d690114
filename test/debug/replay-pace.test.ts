import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { startReplay } from "../../src/debug/index.ts";
import { Player } from "../../src/debug/replay/player.ts";
import { Script } from "../../src/debug/replay/script.ts";
import { readRequest } from "../../src/debug/wire/message.ts";
import { apis, consumerProtocol, decodeRecords } from "../../src/protocol/index.ts";
import { testConsumer } from "../support/consumers.ts";
import { requestFrame, tap } from "../support/frames.ts";
import { SEEDED } from "../support/properties.ts";
import { fixture } from "./support.ts";

// Its member has both partitions, then the first, then both. In between, another member reads 1@4.
const [CAPTURE, TOPIC] = [fixture("java-4.4-eager"), "java-eager"];
const RECORDS = [0, 1, 2, 3, 4, 5, 6, 7].map((at) => `0@${at}`).concat([0, 1, 2, 3, 5].map((at) => `1@${at}`));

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
    return this.#player.reply(readRequest(requestFrame(api, version, body)), undefined, true).body;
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
      // More than were recorded, and than the replay has to spare.
      if (handled.length === 0) await expect.poll(() => heartbeats.length, { timeout: 20_000 }).toBeGreaterThan(16);
      handled.push(`${partition}@${offset}`);
      await consumer.commitSync();
    }
  }
  expect(handled.toSorted()).toEqual(RECORDS);
  expect(replay.differences).toContainEqual(
    expect.stringMatching(/^OffsetFetch .*: it has committed \w+ for \S+-1, and the capture has 4\.$/),
  );
});
