import fc from "fast-check";
import { assert, describe, expect, onTestFinished, test } from "vitest";
import { startReplay } from "../../src/debug/index.ts";
import { Player } from "../../src/debug/replay/player.ts";
import { Script } from "../../src/debug/replay/script.ts";
import { recordHoldersOf } from "../../src/debug/wire/batches.ts";
import { readRequest, sized } from "../../src/debug/wire/message.ts";
import { KafkaProducer } from "../../src/index.ts";
import { NetworkClient } from "../../src/network/index.ts";
import { apis, decodeRecords } from "../../src/protocol/index.ts";
import { startCli } from "../cli/process.ts";
import { silentLogger } from "../support/admin.ts";
import { batch } from "../support/batches.ts";
import { testConsumer } from "../support/consumers.ts";
import { requestFrame } from "../support/frames.ts";
import { mutationsOf, SEEDED } from "../support/properties.ts";
import { FIXTURES, fixture, readAll, Tale } from "./support.ts";

async function replaying(name: string, options = {}) {
  const replay = await startReplay(fixture(name), options);
  onTestFinished(() => replay.close());
  return replay;
}

/** What the recorded member was sent, less what was aborted, and the partitions that it held in turn. */
async function recordedValues(name: string) {
  const { frames } = await readAll(fixture(name));
  const fetched = frames
    .filter(({ api, clientId }) => api === "Fetch" && clientId === "first")
    .flatMap(recordHoldersOf);
  const values = fetched.flatMap(({ records }) =>
    Array.from(decodeRecords(records), ({ value }) => Buffer.from(value).toString()),
  );
  return [...new Set(values)].filter((value) => !value.startsWith("aborted"));
}

/** Reads as the recorded member did, until it has `count` different values. */
async function readAsFirst(servers: string, name: string, count: number, more = {}) {
  const topic = name.replace(/-\d\.\d|\.pcapng/g, "");
  const consumer = testConsumer(servers, {
    "client.id": "first",
    "group.id": topic,
    "enable.auto.commit": false,
    "fetch.max.wait.ms": 500,
    "allow.auto.create.topics": true,
    ...(name.includes("kip848")
      ? { "group.protocol": "consumer", "heartbeat.interval.ms": undefined }
      : { "partition.assignment.strategy": name.includes("cooperative") ? "cooperative-sticky" : "range" }),
    "isolation.level": "read_committed",
    ...more,
  });
  const [values, held] = [new Set(), []];
  consumer.subscribe([topic], { onPartitionsAssigned: () => void held.push(consumer.assignment().length) });
  while (values.size < count) {
    const records = await consumer.poll(50);
    for (const { value } of records) values.add(value);
    if (records.count > 0) await consumer.commitSync();
  }
  await consumer.close();
  return { values: [...values], held: held.filter((size, at) => size !== held[at - 1]) };
}

describe("our consumer, with no broker", () => {
  test.each(FIXTURES.filter((name) => name.startsWith("kafka-wire")))("lives through its own %s", async (name) => {
    const [replay, expected] = [await replaying(name), await recordedValues(name)];
    const { values, held } = await readAsFirst(replay.bootstrapServers, name, expected.length);
    expect(values.toSorted()).toEqual(expected.toSorted());
    expect(held).toEqual(/transaction|failover/.test(name) ? [1] : [2, 1, 2]);
    // How records fall into polls, and so into commits, goes by timing. A member that is behind finds its place anew.
    const isBehind = replay.differences.some((each) => each.includes("it has committed"));
    const byTiming = isBehind ? /^(OffsetCommit|ListOffsets|OffsetForLeaderEpoch)|it has committed/ : /^OffsetCommit/;
    expect(replay.differences.filter((each) => !byTiming.test(each))).toEqual([]);
  });

  test.each(["java-4.4-eager", "java-4.4-kip848", "librdkafka-2.1-eager"])(
    "follows %s, in another group",
    async (name) => {
      const [replay, expected] = [await replaying(name, { clientId: "first" }), await recordedValues(name)];
      const { values } = await readAsFirst(replay.bootstrapServers, name, expected.length, {
        "group.id": "mine",
        "client.id": "me",
      });
      expect(values.toSorted()).toEqual(expected.toSorted());
      expect(replay.differences).toContainEqual(
        expect.stringMatching(/^FindCoordinator v\d from "me": \w+ is "mine", and the capture has/),
      );
    },
  );
});

test("a producer is answered too, and a record that differs is named", async () => {
  const replay = await replaying("kafka-wire-4.4-eager");
  const producer = new KafkaProducer({
    "bootstrap.servers": replay.bootstrapServers,
    "client.id": "till",
    logger: silentLogger,
  });
  onTestFinished(() => producer.close());
  const headers = [{ key: "source", value: "till" }];
  const record = (at, value) => ({ topic: "kafka-wire-eager", partition: 0, key: `key-${at}`, value, headers });
  const sent = await producer.send([record(0, `${"none ".repeat(12)}0`), record(1, "something else")]);
  expect(sent.map(({ offset }) => offset)).toEqual([0n, 1n]);
  expect(replay.differences).toEqual([
    expect.stringMatching(
      /^Produce v13 from "till": topicData.*value is "something else", and the capture has "none none/,
    ),
  ]);
});

test("the recorded requests get the recorded responses", async () => {
  const name = "java-3.9-cooperative";
  const player = new Player(await Script.load(fixture(name), undefined), () => {});
  const { exchanges } = await readAll(fixture(name));
  // A rebalance's news may come a few heartbeats sooner or later.
  for (const { request, response } of exchanges.filter((each) => each.response)) {
    const reply = player.reply(request, undefined);
    if (request.api !== "Heartbeat")
      expect(reply, request.api).toEqual({ kind: "body", body: response.body, version: response.version });
  }
  expect(player.differences).toEqual([]);
});

describe("requests that the recorded consumer did not send", () => {
  const topicWith = (partition: object) => [{ name: "orders", partitions: [{ partitionIndex: 0, ...partition }] }];
  const lookUp = (timestamp: bigint) => ({ topics: topicWith({ timestamp }) });
  const commit = (committedOffset: bigint) => ({ groupId: "g", topics: topicWith({ committedOffset }) });
  const fetch = (isolationLevel: number, partitionMaxBytes: number) => ({
    isolationLevel,
    topics: [{ topic: "orders", partitions: [{ partition: 0, fetchOffset: 5n, partitionMaxBytes }] }],
  });
  const OFFSET_FETCH = { groupId: "g", topics: [{ name: "orders", partitionIndexes: [0] }] };
  const firstPartition = ({ topics }) => topics[0].partitions[0];

  /** A read_uncommitted consumer that starts at offset 5, and whose one commit fails. */
  async function playerOf(records = batch(["a", "b"], { baseOffset: 5n })) {
    const tale = new Tale();
    const { ask } = tale.client("c");
    ask(0, "OffsetFetch", 7, OFFSET_FETCH, { topics: topicWith({ committedOffset: -1n }) });
    ask(10, "ListOffsets", 5, lookUp(-2n), { topics: topicWith({ offset: 5n }) });
    const partitions = [{ partitionIndex: 0, highWatermark: 9n, records }];
    ask(20, "Fetch", 11, fetch(0, 1 << 20), { sessionId: 77, responses: [{ topic: "orders", partitions }] });
    ask(30, "OffsetCommit", 7, commit(7n), { topics: topicWith({ errorCode: 27 }) });
    ask(40, "OffsetFetch", 7, OFFSET_FETCH, { topics: topicWith({ committedOffset: 9n }) });
    ask(50, "ListOffsets", 5, lookUp(1000n), { topics: topicWith({ offset: 6n }) });
    const player = new Player(await Script.load(tale.save(), undefined), () => {});
    const send = (api: string, version: number, body: object) => {
      const reply = player.reply(readRequest(requestFrame(api, version, body, 1, "c")), undefined);
      assert(reply.kind === "body");
      return apis[api].response.decode(apis[api].response.encode(reply.body, version), version);
    };
    return { player, send };
  }

  test("use up no recorded answer, and are no difference", async () => {
    const { player, send } = await playerOf();
    expect(send("OffsetFetch", 7, { groupId: "g", topics: null })).toMatchObject({ errorCode: 0, topics: [] });
    expect(send("OffsetFetch", 8, { groups: [{ groupId: "g", topics: null }] }).groups).toEqual([
      { groupId: "g", errorCode: 0, topics: [] },
    ]);
    expect(firstPartition(send("OffsetFetch", 7, OFFSET_FETCH)).committedOffset).toBe(-1n);
    expect(firstPartition(send("ListOffsets", 5, { ...lookUp(-2n), isolationLevel: 1 })).offset).toBe(5n);
    expect(firstPartition(send("OffsetCommit", 7, commit(5n))).errorCode).toBe(0);
    expect(firstPartition(send("ListOffsets", 5, lookUp(-1n))).offset).toBe(5n);
    expect(send("Fetch", 11, fetch(1, 1 << 16)).sessionId).toBe(77);
    expect(firstPartition(send("ListOffsets", 5, lookUp(-1n))).offset).toBe(9n);
    expect(firstPartition(send("OffsetCommit", 7, commit(7n))).errorCode).toBe(27);
    expect(firstPartition(send("ListOffsets", 5, lookUp(1000n))).offset).toBe(6n);
    expect(player.differences).toEqual([]);
  });

  test("another isolation level is a difference if the capture has transactions", async () => {
    const { player, send } = await playerOf(batch(["a"], { baseOffset: 5n, transaction: { producerId: 1n } }));
    send("Fetch", 11, fetch(1, 1 << 20));
    expect(player.differences).toEqual([
      'Fetch v11 from "c": isolation.level is read_committed, and the capture has transactions read with read_uncommitted.',
    ]);
  });
});

test("no damaged request makes the player throw, or answer what cannot be encoded", async () => {
  const path = fixture("kafka-wire-4.4-eager");
  const player = new Player(await Script.load(path, undefined), () => {});
  const requests = (await readAll(path)).frames.filter(({ direction }) => direction === "request");
  fc.assert(
    fc.property(fc.oneof(...requests.map(({ bytes }) => mutationsOf(bytes))), (bytes) => {
      const request = readRequest(bytes);
      const reply = player.reply(request, undefined, true);
      if (reply.kind === "body")
        expect(apis[request.api].response.encode(reply.body, reply.version).length).toBeGreaterThan(0);
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test("the command rewrites addresses, answers extra requests, and names one that differs without stopping", async () => {
  const cli = startCli(["replay", fixture("java-4.4-failover"), "--listen", "0"]);
  const client = new NetworkClient({ "bootstrap.servers": await cli.listening(), logger: silentLogger });
  onTestFinished(() => client.close());
  const send = (api, body, node = client.leastLoadedNode()) => client.send(node, api, body);
  await expect(send(apis.DeleteGroups, { groupsNames: ["g"] })).rejects.toThrow(/Lost the connection/);
  const { brokers, topics } = await send(apis.Metadata, { topics: [{ name: "java-failover" }, { name: "absent" }] });
  expect(topics.map(({ errorCode }) => errorCode)).toEqual([0, 3]);
  expect(new Set(brokers.map(({ port }) => port)).size).toBe(3);
  for (let extra = 0; extra < 60; extra++) {
    const { nodeId, host, port } = brokers[extra % 3];
    expect((await send(apis.Heartbeat, { generationId: 1 }, { id: nodeId, host, port })).errorCode).toBe(0);
    expect((await send(apis.Metadata, { topics: [] })).brokers.length).toBeGreaterThan(1);
  }
  cli.child.kill("SIGINT");
  const { stderr, exitCode } = await cli.exited;
  expect([stderr.split("\n").slice(1, -1), exitCode]).toEqual([
    [
      expect.stringMatching(/differs. DeleteGroups v\d .*the capture has none/),
      expect.stringContaining('the capture has no topic "absent"'),
    ],
    0,
  ]);
});

test("a client that is not in the capture is refused, with those that are", async () => {
  await expect(startReplay(fixture("java-4.4-eager"), { clientId: "frist" })).rejects.toThrow(
    /has till, first, second\. Did you mean "first"/,
  );
});

test("of two members with one client id, the first is followed", async () => {
  const name = "kafka-wire-4.4-eager";
  const { frames } = await readAll(fixture(name));
  const tale = new Tale();
  const connections = new Map();
  for (const { connection, direction, bytes, time } of frames) {
    connections.set(connection, connections.get(connection) ?? tale.client(""));
    const renamed = Buffer.from(
      Buffer.from(bytes.subarray(4)).toString("latin1").replace("\0\x06second", "\0\x05first"),
      "latin1",
    );
    connections.get(connection).raw(time - frames[0].time, direction, sized(renamed));
  }
  const replay = await startReplay(tale.save());
  onTestFinished(() => replay.close());
  expect((await readAsFirst(replay.bootstrapServers, name, 13)).held).toEqual([2, 1, 2]);
});

test("a version of ApiVersions that is too new is refused as a broker does it", async () => {
  const player = new Player(await Script.load(fixture("java-4.4-eager"), undefined), () => {});
  const request = readRequest(requestFrame("ApiVersions", 3, {}).fill(40, 7, 8));
  expect(player.reply(request, undefined)).toMatchObject({ version: 0, body: { errorCode: 35 } });
});

test("what onDifference throws is not lost", async () => {
  const onDifference = (message) => assert.fail(message);
  const replay = await startReplay(fixture("java-4.4-eager"), { onDifference });
  const client = new NetworkClient({ "bootstrap.servers": replay.bootstrapServers, logger: silentLogger });
  await expect(
    client.send(client.leastLoadedNode(), apis.Metadata, { topics: [{ name: "absent" }] }),
  ).rejects.toThrow();
  client.close();
  await expect(replay.close()).rejects.toThrow('no topic "absent"');
});
