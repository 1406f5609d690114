import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { MessageMaker } from "../../src/kafkajs/consumer/messages.ts";
import { Pauses } from "../../src/kafkajs/consumer/pauses.ts";
import * as ours from "../../src/kafkajs/index.ts";
import { InMemoryKafka } from "../../src/testing/index.ts";
import { deferred } from "../support/deferred.ts";
import { SEEDED } from "../support/properties.ts";
import { PROGRAMS } from "./consumer-programs.ts";
import { createStage, until } from "./stage.ts";

async function inMemory(partitions?: number) {
  const cluster = new InMemoryKafka();
  onTestFinished(() => cluster.close());
  return { cluster, ...(await createStage(ours, (await cluster.listen()).split(","), partitions)) };
}

describe("prints what it prints on kafkajs", () => {
  test.each(Object.entries(PROGRAMS))("%s", async (_, { partitions, run, prints }) => {
    const stage = await inMemory(partitions);
    await run(stage);
    expect(stage.lines).toEqual(prints);
  });
});

describe("where kafkajs would lose or miss messages", () => {
  test("a batch that returns because the consumer stops is not resolved", async () => {
    const { consumer: create, write, committed } = await inMemory();
    await write("abc");
    const consumer = await create();
    const stopping = deferred();
    await consumer.run({
      async eachBatch({ batch, resolveOffset, isRunning }) {
        for (const { offset } of batch.messages) {
          if (!isRunning()) break;
          resolveOffset(offset);
          stopping.resolve([consumer.stop()]);
        }
      },
    });
    await Promise.all(await stopping.promise);
    expect(await committed()).toBe("1");
  });

  test("what a batch has not resolved when it pauses and returns comes again", async () => {
    const { consumer, write, print, lines, committed } = await inMemory();
    await write("abc");
    await (await consumer()).run({
      async eachBatch({ batch: { messages }, resolveOffset, pause }) {
        print(`${messages[0].value}`);
        resolveOffset(messages[0].offset);
        setImmediate(pause());
      },
    });
    await until(async () => (await committed()) === "3");
    expect(lines).toEqual(["a", "b", "c"]);
  });

  test("a start at the end is committed, so a restart does not skip the message that failed", async () => {
    const { consumer: create, write, print, printed, lines } = await inMemory();
    await write("a");
    const consumer = await create({ retry: { retries: 0, initialRetryTime: 1 } }, false);
    await consumer.run({
      async eachMessage({ message }) {
        print(`${message.value}`);
        if (lines.length === 1) throw new Error("boom");
      },
    });
    await write("b");
    await printed("b", 2);
    expect(lines).toEqual(["b", "b"]);
  });

  test("a committed offset that has left the log goes on at the beginning", async () => {
    const { cluster, admin, consumer, write, print, printed, lines, topic, groupId } = await inMemory();
    await write("abcd");
    await admin.setOffsets({ groupId, topic, partitions: [{ partition: 0, offset: "1" }] });
    cluster.deleteRecords({ topic, partition: 0 }, 2);
    await (await consumer({}, false)).run({ eachMessage: async ({ message }) => print(`${message.value}`) });
    await printed("d");
    expect(lines).toEqual(["c", "d"]);
  });

  test("a seek beyond the end follows fromBeginning, and its outcome is committed", async () => {
    const { consumer: create, write, print, printed, lines, topic, committed } = await inMemory();
    await write("ab");
    const consumer = await create({}, false);
    await consumer.run({ eachMessage: async ({ message }) => print(`${message.value}`) });
    const commits = [];
    consumer.on(consumer.events.COMMIT_OFFSETS, ({ payload }) => commits.push(payload.topics[0].partitions[0].offset));
    consumer.seek({ topic, partition: 0, offset: "100" });
    await until(() => commits.includes("100") && commits.at(-1) === "2");
    expect([await committed(), lines]).toEqual(["2", []]);
    consumer.seek({ topic, partition: 0, offset: "-2" });
    await printed("b");
    expect(lines).toEqual(["a", "b"]);
  });

  test("roundRobin gives every partition to one member that subscribes to it, and evenly if all do", async () => {
    const { MemberMetadata, MemberAssignment } = ours.AssignerProtocol;
    const counts = { a: 3, b: 1, constructor: 5 };
    const cluster = {
      findTopicPartitionMetadata: (topic) => Array.from({ length: counts[topic] }, (_, id) => ({ partitionId: id })),
    };
    const assigner = ours.PartitionAssigners.roundRobin({ cluster } as never);
    const subscriptions = fc.array(fc.subarray(Object.keys(counts)), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(subscriptions, async (wanted) => {
      const members = wanted.map((topics, id) => ({
        memberId: `${id}`,
        memberMetadata: MemberMetadata.encode({ version: 0, topics, userData: Buffer.of() }),
      }));
      const shares = (await assigner.assign({ members, topics: wanted[0] })).map(({ memberId, memberAssignment }) => {
        const given = Object.entries(MemberAssignment.decode(memberAssignment).assignment);
        expect(wanted[memberId]).toEqual(expect.arrayContaining(given.map(([topic]) => topic)));
        return given.flatMap(([topic, ids]) => ids.map((id) => `${topic} ${id}`));
      });
      const all = [...new Set(wanted.flat())].flatMap((topic) =>
        cluster.findTopicPartitionMetadata(topic).map(({ partitionId }) => `${topic} ${partitionId}`),
      );
      expect(shares.flat().sort()).toEqual(all.sort());
      if (new Set(wanted.map(String)).size > 1) return;
      for (const { length } of shares) expect(length).toBeLessThanOrEqual(Math.ceil(all.length / wanted.length));
    });
    await fc.assert(property, SEEDED);
  });
});

test("a topic that a kafkajs leader deals to a member that does not want it is reported, with no new rebalance", async () => {
  const { consumer: create, topic, print, lines, write, printed } = await inMemory();
  const { MemberAssignment } = ours.AssignerProtocol;
  const assignment = { [topic]: [0], unwanted: [0] };
  const memberAssignment = MemberAssignment.encode({ version: 0, assignment, userData: Buffer.of() });
  const careless = (parts) => ({
    ...ours.PartitionAssigners.roundRobin(parts),
    assign: async ({ members: [{ memberId }] }) => [{ memberId, memberAssignment }],
  });
  const consumer = await create({ partitionAssigners: [careless] });
  consumer.on(consumer.events.RECEIVED_UNSUBSCRIBED_TOPICS, ({ payload }) => print(payload.topicsNotSubscribed));
  await consumer.run({ eachMessage: async ({ message }) => print(`${message.value}`) });
  await write("a");
  await printed("a");
  expect(lines).toEqual(['["unwanted"]', "a"]);
});

test("heartbeats go on while a handler waits, and between handlers that only compute", async () => {
  const { consumer: create, cluster, topic } = await inMemory();
  cluster.write(topic, Array(400).fill({ value: "a" }));
  const consumer = await create({ heartbeatInterval: 1 });
  let heartbeats = 0;
  consumer.on(consumer.events.HEARTBEAT, () => heartbeats++);
  const seen = [];
  await consumer.run({
    async eachMessage({ message }) {
      if (message.offset === "0") await until(() => heartbeats >= 3);
      seen.push(heartbeats);
      if (heartbeats === seen[0]) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    },
  });
  await until(() => seen.length === 400);
  expect(seen.at(-1)).toBeGreaterThan(seen[0]);
});

test("batches grow for a handler that waits for enough messages, and stay within maxBytesPerPartition", async () => {
  const { consumer, write, committed } = await inMemory();
  await write(Array(3000).fill("0123456789"));
  const sizes = [];
  await (await consumer({ maxBytesPerPartition: 15_000 })).run({
    eachBatchAutoResolve: false,
    async eachBatch({ batch, resolveOffset }) {
      sizes.push(batch.messages.length);
      if (batch.messages.length >= 600 || batch.offsetLag() === "0") resolveOffset(batch.lastOffset());
    },
  });
  await until(async () => (await committed()) === "3000");
  expect(Math.max(...sizes)).toBeLessThanOrEqual(1500);
});

test("an offset that is resolved after the handler has returned is committed", async () => {
  const { consumer, write, committed } = await inMemory();
  await write("ab");
  const called = deferred();
  await (await consumer()).run({
    eachBatchAutoResolve: false,
    async eachBatch({ resolveOffset, pause }) {
      pause();
      called.resolve(resolveOffset);
    },
  });
  const resolveOffset = await called.promise;
  expect(await committed()).toBe("-1");
  resolveOffset("1");
  await until(async () => (await committed()) === "2");
});

test("a commit that is not authorized crashes the consumer for good", async () => {
  const { consumer: create, cluster, write } = await inMemory();
  await write("a");
  cluster.fail({ api: "OffsetCommit", error: "GROUP_AUTHORIZATION_FAILED", times: Infinity });
  const consumer = await create();
  const crash = deferred();
  consumer.on(consumer.events.CRASH, crash.resolve);
  await consumer.run({ eachMessage: async () => {} });
  expect((await crash.promise).payload).toMatchObject({
    restart: false,
    error: { type: "GROUP_AUTHORIZATION_FAILED" },
  });
});

test("disconnect during restartOnFailure prevents the restart", async () => {
  const { consumer: create, write } = await inMemory();
  await write("a");
  const restartOnFailure = () => consumer.disconnect().then(() => true);
  const consumer = await create({ retry: { retries: 0, restartOnFailure } });
  const crash = deferred();
  consumer.on(consumer.events.CRASH, crash.resolve);
  await consumer.run({ eachMessage: () => Promise.reject(new Error("boom")) });
  expect((await crash.promise).payload.restart).toBe(false);
});

test("the methods work unbound, and without connect", async () => {
  const { kafka, groupId, topic, write, clients } = await inMemory();
  const { subscribe, run, on, events, disconnect, paused } = kafka.consumer({ groupId });
  clients.push({ disconnect });
  const commit = deferred();
  on(events.COMMIT_OFFSETS, commit.resolve);
  await write("a");
  await subscribe({ topic, fromBeginning: true });
  await run({ eachMessage: async () => {} });
  expect((await commit.promise).payload.topics).toEqual([{ topic, partitions: [{ partition: "0", offset: "1" }] }]);
  expect(paused()).toEqual([]);
});

test("subscribe refuses a missing topic that it may not create", async () => {
  const consumer = await (await inMemory()).consumer({ allowAutoTopicCreation: false });
  await expect(consumer.subscribe({ topic: "missing" })).rejects.toMatchObject({ type: "UNKNOWN_TOPIC_OR_PARTITION" });
});

test("every offset is written out right, and any header name is kept", () => {
  const starts = fc.oneof(fc.bigInt(0n, 3000n), fc.bigInt(0n, 2n ** 62n));
  const steps = fc.oneof(fc.array(fc.constant(1n), { maxLength: 1500, size: "max" }), fc.array(fc.bigInt(1n, 2n)));
  const names = fc.uniqueArray(fc.constantFrom("a", "__proto__", "toString", "constructor"));
  const property = fc.property(starts, steps, names, (start, gaps, keys) => {
    const offsets = [start];
    for (const gap of gaps) offsets.push(offsets.at(-1) + gap);
    const headers = keys.map((key) => ({ key, value: Uint8Array.of(1) }));
    const maker = new MessageMaker(offsets.map((offset) => ({ offset, key: null, value: null, headers })) as never);
    const messages = offsets.map(() => maker.next());
    expect(messages.map(({ offset }) => offset).join()).toBe(offsets.join());
    expect(Object.entries(messages[0].headers)).toEqual(keys.map((key) => [key, Buffer.of(1)]));
  });
  fc.assert(property, SEEDED);
});

test("the last pause or resume that covers a partition decides", () => {
  const call = fc.record({ isPaused: fc.boolean(), partitions: fc.option(fc.subarray([0, 1]), { nil: undefined }) });
  const property = fc.property(fc.array(call), (calls) => {
    const pauses = new Pauses();
    for (const { partitions, isPaused } of calls) pauses.set({ topic: "t", partitions }, isPaused);
    for (const partition of [0, 1]) {
      const last = calls.findLast(({ partitions }) => partitions?.includes(partition) ?? true);
      expect(pauses.has({ topic: "t", partition })).toBe(last?.isPaused ?? false);
    }
  });
  fc.assert(property, SEEDED);
});
