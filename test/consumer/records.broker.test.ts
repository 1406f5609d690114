import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { apis } from "../../src/protocol/index.ts";
import { runTool } from "../../tools/kafka/index.ts";
import { numbered, pollUntil, sharedBroker, take, valuesOf } from "../support/consumers.ts";
import { tap } from "../support/frames.ts";

const { cluster, admin, consumer } = sharedBroker({ "group.id": null });
const bytes = (text) => new TextEncoder().encode(text);

function reading(topic, config = {}) {
  const reader = consumer(config);
  reader.assign([{ topic, partition: 0 }]);
  return reader;
}

/** Over 64 KB in one batch, so that snappy and lz4 need several blocks. */
const LARGE_BATCH = numbered(2000).map((id) =>
  JSON.stringify({ id, note: "the quick brown fox jumps over the lazy dog" }),
);

test.each(["gzip", "snappy", "lz4", "zstd"])(
  "batches that the broker compressed with %s are read with no set-up",
  async (codec) => {
    const topic = await admin.createTopic({ configs: { "compression.type": codec } });
    await admin.produce(topic, 0, LARGE_BATCH);
    const reader = reading(topic);
    reader.seek({ topic, partition: 0 }, 5);
    expect(valuesOf(await take(reader, 1995))).toEqual(LARGE_BATCH.slice(5));
    expect(reader.metrics().bytes.total).toBeLessThan(LARGE_BATCH.join("").length / 4);
  },
);

test("headers keep their order and repeats, and null differs from empty, as Java's producer wrote them", async () => {
  const topic = await admin.createTopic();
  const properties = ["parse.key=true", "parse.headers=true", "null.marker=NULL"].flatMap((each) => [
    "--reader-property",
    each,
  ]);
  const lines = "a:1,b:2,a:3,__proto__:p,none:NULL,empty:\tNULL\t\nh:1\t\tNULL\n";
  await runTool(cluster, "console-producer", ["--topic", topic, "--compression-codec", "snappy", ...properties], lines);

  const [first, second] = await take(reading(topic, { "value.deserializer": "bytes" }), 2);
  const headers = [
    ["a", "1"],
    ["b", "2"],
    ["a", "3"],
    ["__proto__", "p"],
    ["none", null],
    ["empty", ""],
  ];
  expect(first.headers).toEqual(headers.map(([key, value]) => ({ key, value: value === null ? null : bytes(value) })));
  expect(["a", "none", "missing"].map((key) => first.header(key))).toEqual([bytes("3"), null, undefined]);
  expect([first.key, first.value, second.key, second.value]).toEqual([null, bytes(""), bytes(""), null]);
});

test("a record is plain data, binary and all, and stays valid while more is read", async () => {
  const topic = await admin.createTopic();
  const binary = Uint8Array.of(0, 0xff, 0x80);
  await admin.produce(topic, 0, [{ key: binary, value: "v", headers: [["h", binary]], timestamp: 1234 }]);
  const reader = reading(topic);
  const [record] = await take(reader, 1);
  await admin.produce(topic, 0, LARGE_BATCH);
  await take(reader, 2000);

  const fields = {
    topic,
    partition: 0,
    offset: 0n,
    timestamp: 1234,
    timestampType: "CreateTime",
    key: binary,
    value: "v",
    leaderEpoch: 0,
  };
  expect({ ...record }).toStrictEqual({ ...fields, headers: [{ key: "h", value: binary }] });
  expect(structuredClone(record)).toEqual({ ...record });
  expect(JSON.parse(JSON.stringify(record))).toEqual({
    ...fields,
    offset: "0",
    key: "AP+A",
    headers: [{ key: "h", value: "AP+A" }],
  });
});

test("LogAppendTime replaces the producer's timestamps", async () => {
  const topic = await admin.createTopic({ configs: { "message.timestamp.type": "LogAppendTime" } });
  await admin.produce(topic, 0, [{ timestamp: 1000 }, { timestamp: 9000 }]);
  const [first, second] = await take(reading(topic), 2);
  expect([first.timestampType, second.timestamp]).toEqual(["LogAppendTime", first.timestamp]);
  expect(first.timestamp).toBeGreaterThan(1.7e12);
});

test("read_committed passes 5 MB of aborted records, and stops before an open transaction", async () => {
  const topic = await admin.createTopic();
  const partition = { topic, partition: 0 };
  const aborted = await admin.beginTransaction(topic, 0);
  for (let at = 0; at < 100; at++) await aborted.produce([{ value: new Uint8Array(50_000) }]);
  await aborted.end("abort");
  const committed = await admin.beginTransaction(topic, 0);
  await committed.produce(["committed"]);
  await committed.end("commit");
  const open = await admin.beginTransaction(topic, 0);
  await open.produce(["undecided"]);
  await admin.produce(topic, 0, ["behind it"]);

  const reader = reading(topic, { "max.partition.fetch.bytes": 64 * 1024 });
  expect(valuesOf(await pollUntil(reader, () => reader.currentLag(partition) === 0n))).toEqual(["committed"]);
  expect(await reader.endOffsets([partition])).toEqual([{ ...partition, offset: 103n }]);
  expect(await take(reading(topic, { "isolation.level": "read_uncommitted" }), 103)).toHaveLength(103);
  await open.end("abort");
  expect(valuesOf(await take(reader, 1))).toEqual(["behind it"]);
});

test.each([
  ["a limit that cuts a batch", { "max.partition.fetch.bytes": 25_000 }],
  ["limits below one batch", { "max.partition.fetch.bytes": 100, "fetch.max.bytes": 100 }],
  ["a budget below one batch", { "fetch.buffer.max.bytes": 1000 }],
])("%s loses nothing, and starves no partition", async (_, config) => {
  const topic = await admin.createTopic({ partitions: 3 });
  const partitions = [0, 1, 2].map((partition) => ({ topic, partition }));
  const values = numbered(6).map(() => randomBytes(5000).toString("hex"));
  for (const value of values)
    await Promise.all(partitions.map(({ partition }) => admin.produce(topic, partition, [value])));
  const reader = consumer(config);
  reader.assign(partitions);
  const records = await take(reader, 18);
  for (const { partition } of partitions)
    expect(valuesOf(records.filter((each) => each.partition === partition))).toEqual(values);
  expect(new Set(records.slice(0, 9).map(({ partition }) => partition)).size).toBe(3);
});

test("a large batch that is not the first waits for the next fetch", async () => {
  const topic = await admin.createTopic();
  for (const value of ["small", "x".repeat(50_000)]) await admin.produce(topic, 0, [value]);
  const reader = reading(topic, { "fetch.max.bytes": 10_000 });
  const polls = [await reader.poll(30_000), await reader.poll(30_000)];
  expect(polls.map((records) => valuesOf(records).map(({ length }) => length))).toEqual([[5], [50_000]]);
});

test("a fetch that waited at the broker still comes with its aborted transactions", async () => {
  const topic = await admin.createTopic();
  const reader = reading(topic, {
    "isolation.level": "read_committed",
    "fetch.min.bytes": 100_000,
    "fetch.max.wait.ms": 1500,
  });
  await reader.position({ topic, partition: 0 });
  for (const outcome of ["abort", "commit"]) {
    const transaction = await admin.beginTransaction(topic, 0);
    await transaction.produce([outcome]);
    await transaction.end(outcome);
  }
  expect(valuesOf(await take(reader, 1))).toEqual(["commit"]);
});

test("fetches go in a session that the broker accepts, by topic id, and close ends it", async () => {
  const topic = await admin.createTopic({ partitions: 3 });
  const { transport, requests: fetches } = tap(apis.Fetch);
  const reader = consumer({ transport });
  reader.assign([0, 1, 2].map((partition) => ({ topic, partition })));
  await pollUntil(reader, () => fetches.length >= 2);
  await admin.produce(topic, 1, ["a"]);
  await take(reader, 1);
  const sent = fetches.length;
  await pollUntil(reader, () => fetches.length > sent);
  await reader.close();

  const closing = fetches.pop();
  expect(fetches.map(({ version, body }) => [version, body.sessionEpoch])).toEqual(fetches.map((_, at) => [18, at]));
  const listed = fetches.map(({ body }) =>
    body.topics.flatMap(({ partitions }) => partitions.map(({ partition }) => partition)),
  );
  expect(listed.filter(({ length }) => length > 0)).toEqual([[0, 1, 2], [1]]);
  expect(closing.body).toMatchObject({ sessionId: fetches[1].body.sessionId, sessionEpoch: -1 });
});
