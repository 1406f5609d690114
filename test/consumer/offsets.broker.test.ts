import { describe, expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { numbered, PROTOCOLS, pollUntil, sharedBroker, take, valuesOf } from "../support/consumers.ts";

const { admin, consumer } = sharedBroker();

/** A partition with ten records, "0" to "9", a minute apart and ending now. */
async function filled() {
  const topic = await admin.createTopic();
  const start = Date.now() - 9 * 60_000;
  for (let at = 0; at < 10; at++)
    await admin.produce(topic, 0, [{ value: String(at), timestamp: start + at * 60_000 }]);
  return { topic, partition: { topic, partition: 0 }, start };
}

function assigned(partition, config = {}) {
  const reader = consumer(config);
  reader.assign([partition]);
  return reader;
}

describe("without a group", () => {
  test("assign and the seeks need no coordinator", async () => {
    const { topic, partition } = await filled();
    const reader = assigned(partition, { "group.id": null });
    expect(valuesOf(await take(reader, 10))).toEqual(numbered(10));
    reader.seek(partition, 8);
    expect(valuesOf(await take(reader, 2))).toEqual(["8", "9"]);
    reader.seekToBeginning([]);
    expect(await reader.position(partition)).toBe(10n);
    reader.seekToBeginning();
    expect(await reader.position(partition)).toBe(0n);
    reader.seekToEnd([partition]);
    expect(await reader.position(partition)).toBe(10n);
    await admin.produce(topic, 0, ["new"]);
    expect(valuesOf(await take(reader, 1))).toEqual(["new"]);
    expect(reader.metrics().requests.FindCoordinator).toBeUndefined();
  });

  test("assigning again keeps the positions of the partitions that stay", async () => {
    const [a, b] = [await filled(), await filled()];
    const reader = assigned(a.partition, { "group.id": null });
    await take(reader, 10);
    reader.assign([a.partition, b.partition]);
    expect((await take(reader, 10)).map(({ topic }) => topic)).toEqual(Array(10).fill(b.topic));
    reader.assign([]);
    expect(reader.assignment()).toEqual([]);
  });

  test("a partition that does not exist is named", async () => {
    const partition = { topic: await admin.createTopic(), partition: 5 };
    const reader = assigned(partition, { "group.id": null });
    await pollUntil(reader, () => reader.warnings.length > 0);
    expect(reader.warnings[0]).toContain(`${partition.topic}-5 does not exist: the topic has 1 partitions`);
    const timeout = { code: "TIMEOUT", ...partition, cause: { code: "UNKNOWN_TOPIC_OR_PARTITION" } };
    await expect(reader.position(partition, { timeoutMs: 100 })).rejects.toMatchObject(timeout);
  });
});

describe("auto.offset.reset", () => {
  test.each([
    ["earliest", 0n],
    ["latest", 10n],
    ["by_duration:PT3M30S", 6n],
    ["by_duration:PT0S", 10n],
  ])("%s starts at %s", async (policy, offset) => {
    const { partition } = await filled();
    expect(await assigned(partition, { "auto.offset.reset": policy }).position(partition)).toBe(offset);
  });

  test("none is an error until the caller seeks, with no commit or out of range", async () => {
    const { partition } = await filled();
    const reader = assigned(partition, { "auto.offset.reset": "none" });
    await expect(reader.poll(30_000)).rejects.toMatchObject({ code: "NO_OFFSET_FOR_PARTITION", ...partition });
    await expect(reader.position(partition)).rejects.toMatchObject({ code: "NO_OFFSET_FOR_PARTITION" });
    reader.seek(partition, 50);
    for (const _ of [1, 2])
      await expect(reader.poll(30_000)).rejects.toMatchObject({
        code: "OFFSET_OUT_OF_RANGE",
        ...partition,
        offset: 50n,
      });
    reader.seek(partition, 9);
    expect(valuesOf(await take(reader, 1))).toEqual(["9"]);
  });

  test.each([
    [{ "auto.offset.reset": "earliest" }, 8n, "offsets 5 to 7 are no longer in the log"],
    [{ "auto.offset.reset": "earliest", "group.protocol": "consumer" }, 8n, "offsets 5 to 7 are no longer in the log"],
    [{ "auto.offset.reset.out.of.range": "latest" }, 10n, "offsets 5 to 9 are skipped"],
    [{ "auto.offset.reset": "latest" }, 8n, "offsets 5 to 7 are no longer in the log"],
  ])("a commit below the log's start, with %j, goes on at %s and reports the range", async (config, offset, report) => {
    const { topic, partition } = await filled();
    const group = { "group.id": uniqueName("group") };
    await consumer(group).commitSync([{ ...partition, offset: 5 }]);
    await admin.deleteRecords(topic, 0, 8n);
    const reader = consumer({ ...group, ...config });
    reader.subscribe([topic]);
    const records = await pollUntil(reader, () => reader.warnings.length > 0);
    await admin.produce(topic, 0, ["10"]);
    records.push(...(await take(reader, 1)));
    expect(records[0].offset).toBe(offset);
    expect(reader.warnings).toEqual([expect.stringContaining(report)]);
  });
});

describe("lookups", () => {
  test("offsets by time and at both ends come in the order asked, on a log that no longer starts at 0", async () => {
    const [{ topic, partition, start }, empty] = [await filled(), { topic: await admin.createTopic(), partition: 0 }];
    await admin.deleteRecords(topic, 0, 3n);
    const reader = consumer({ "group.id": null });
    expect(await reader.beginningOffsets([partition, empty])).toEqual([
      { ...partition, offset: 3n },
      { ...empty, offset: 0n },
    ]);
    expect(await reader.endOffsets([empty, partition])).toEqual([
      { ...empty, offset: 0n },
      { ...partition, offset: 10n },
    ]);
    const times = [start + 4 * 60_000 + 1, 0, start + 10 * 60_000];
    expect(await reader.offsetsForTimes(times.map((timestamp) => ({ ...partition, timestamp })))).toEqual([
      { ...partition, offset: 5n, timestamp: start + 5 * 60_000 },
      { ...partition, offset: 3n, timestamp: start + 3 * 60_000 },
      { ...partition, offset: null, timestamp: null },
    ]);
    expect(await reader.endOffsets([])).toEqual([]);
  });

  test("partitionsFor and listTopics", async () => {
    const topic = await admin.createTopic({ partitions: 2 });
    const reader = consumer();
    const expected = [0, 1].map((partition) => ({ topic, partition, leader: 1, replicas: [1], inSyncReplicas: [1] }));
    expect(await reader.partitionsFor(topic)).toEqual(expected);
    expect((await reader.listTopics()).get(topic)).toEqual(expected);
    expect(await reader.partitionsFor(uniqueName("missing"))).toEqual([]);
    await expect(reader.partitionsFor("a;b")).rejects.toMatchObject({ code: "INVALID_TOPIC_EXCEPTION", topic: "a;b" });
  });

  test("allow.auto.create.topics makes a topic that is read", async () => {
    const partition = { topic: uniqueName("auto"), partition: 0 };
    expect(await assigned(partition, { "allow.auto.create.topics": true }).position(partition)).toBe(0n);
  });
});

describe.each(PROTOCOLS)("commits under group.protocol %s", (protocol) => {
  async function reading(config = {}) {
    const { topic, partition } = await filled();
    const group = {
      "group.id": uniqueName("group"),
      "group.protocol": protocol,
      "enable.auto.commit": false,
      ...config,
    };
    const reader = consumer(group);
    reader.subscribe([topic]);
    const committed = async () => (await reader.committed([partition]))[0];
    return { topic, partition, reader, committed, group };
  }

  test("each kind of commit is stored, and the next consumer goes on from it", async () => {
    const { topic, partition, reader, committed, group } = await reading();
    expect(await committed()).toEqual({ ...partition, offset: null, metadata: "" });
    const records = await take(reader, 10);
    await reader.commitSync([{ ...partition, offset: 2, metadata: "née" }]);
    expect(await committed()).toEqual({ ...partition, offset: 2n, metadata: "née" });
    reader.commitAsync();
    expect(await committed()).toMatchObject({ offset: 10n });
    await reader.commitRecords([records[6], records[3]]);
    await reader.close();

    const next = consumer(group);
    next.subscribe([topic]);
    const polled = await next.poll(30_000);
    expect(valuesOf(polled)).toEqual(["7", "8", "9"]);
    await next.commitSync(polled.nextOffsets());
    expect(await next.committed([partition])).toMatchObject([{ offset: 10n }]);
  });

  test("what must not be committed is refused", async () => {
    const { partition, reader, committed, group } = await reading();
    await expect(reader.commitSync([{ ...partition, offset: 1 }])).rejects.toMatchObject({ code: "COMMIT_FAILED" });
    const [record] = await take(reader, 10);
    await expect(reader.commitSync([record])).rejects.toThrow("use commitRecords");
    await expect(reader.commitSync([{ ...partition, offset: 1, metadata: "x".repeat(5000) }])).rejects.toMatchObject({
      code: "OFFSET_METADATA_TOO_LARGE",
    });
    await expect(consumer(group).commitSync([{ ...partition, offset: 1 }])).rejects.toThrow("The group has members");
    expect(await committed()).toMatchObject({ offset: null });
  });

  test("the committed offset passes a transaction's marker, so the lag is 0", async () => {
    const topic = await admin.createTopic();
    const partition = { topic, partition: 0 };
    const transaction = await admin.beginTransaction(topic, 0);
    await transaction.produce(numbered(3));
    await transaction.end("commit");
    const reader = consumer({ "group.protocol": protocol, "max.poll.records": 3 });
    reader.subscribe([topic]);
    await take(reader, 3);
    await reader.commitSync();
    expect([(await reader.committed([partition]))[0].offset, reader.currentLag(partition)]).toEqual([4n, 0n]);
  });
});

test("a consumer that assigns itself commits when a partition is taken off, and at close", async () => {
  const [a, b] = [await filled(), await filled()];
  const group = { "group.id": uniqueName("group") };
  const reader = assigned(a.partition, group);
  await take(reader, 10);
  await reader.poll(0);
  reader.assign([b.partition]);
  reader.seek(b.partition, 4);
  await reader.close();
  expect(await consumer(group).committed([a.partition, b.partition])).toMatchObject([{ offset: 10n }, { offset: 4n }]);
});
