import { randomBytes } from "node:crypto";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { numbered, sharedBroker } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";

// The workloads of test/simulation/workloads, in small, on real Kafka. The one timeout only ends a stall.

const { cluster, admin, consumer } = sharedBroker();
const WAIT = { timeout: 15_000, interval: 10 };
const KB = 1024;
const BUDGET = 256 * KB;
const SMALL_BUDGET = { "fetch.buffer.max.bytes": BUDGET, "max.partition.fetch.bytes": 32 * KB };
const [PARTITIONS, RECORDS_EACH, BATCH_BYTES] = [24, 100, 64 * KB];

/** Each gives the handler arrays of records, until the consumer is closed. */
const STYLES = {
  async poll(reader, handle) {
    for (;;) await handle([...(await reader.poll(100))]);
  },
  async "for await"(reader, handle) {
    for await (const record of reader) await handle([record]);
  },
  run: (reader, handle) => reader.run((record) => handle([record])),
  "run with a concurrency": (reader, handle) => reader.run((record) => handle([record]), { concurrency: 2 }),
  runBatches: (reader, handle) => reader.runBatches(handle),
};

/** Reads in the background. `offsets` has those that were handled, by partition. */
function read(
  style: keyof typeof STYLES,
  topic: string,
  config: object,
  handle: (records, reader) => unknown = () => {},
) {
  const reader = consumer({ "value.deserializer": "bytes", ...config });
  const offsets: number[][] = [];
  reader.subscribe([topic]);
  const reading = STYLES[style](reader, (records) => {
    for (const { partition, offset } of records) {
      offsets[partition] ??= [];
      offsets[partition].push(Number(offset));
    }
    return records.length > 0 ? handle(records, reader) : undefined;
  });
  void reading.catch((error) => expect(error.code).toBe("CLOSED"));
  return { reader, offsets, count: () => offsets.flat().length };
}

const upTo = (count: number) => Array.from({ length: count }, (_, at) => at);

function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

const backlogs = new Map<string, string>();

/** A topic of 10 MB, which compress to about a fifth. Each codec's is written once. */
async function backlog(codec: string) {
  if (backlogs.has(codec)) return backlogs.get(codec);
  const topic = await admin.createTopic({ partitions: PARTITIONS });
  const producer = testProducer(cluster.bootstrapServers, { "compression.type": codec, "batch.size": BATCH_BYTES });
  const values = upTo(RECORDS_EACH).map(() => Buffer.concat([randomBytes(800)], 4 * KB));
  await producer.send(upTo(PARTITIONS).flatMap((partition) => values.map((value) => ({ topic, partition, value }))));
  backlogs.set(codec, topic);
  return topic;
}

test.each([
  ["poll", "none", 1],
  ["for await", "gzip", 1],
  ["run with a concurrency", "snappy", 2],
  ["run", "lz4", PARTITIONS],
  ["runBatches", "lz4", PARTITIONS],
] as const)(
  "%s reads a backlog (%s) of many times the budget, in order and within it",
  async (style, codec, handlers) => {
    let [mostBytes, bulkWrite] = [0, undefined];
    const { offsets, count } = read(
      style,
      await backlog(codec),
      { ...SMALL_BUDGET, "max.poll.records": 20 },
      (_, reader) => {
        mostBytes = Math.max(mostBytes, reader.metrics().bufferedBytes);
        bulkWrite ??= setImmediate().then(() => (bulkWrite = undefined));
        return bulkWrite;
      },
    );
    await expect.poll(count, WAIT).toBe(PARTITIONS * RECORDS_EACH);
    expect(offsets).toEqual(Array(PARTITIONS).fill(upTo(RECORDS_EACH)));
    expect(mostBytes).toBeGreaterThan(0);
    // One batch from the broker, and for each handler one that is compressed, decompressed and decoded.
    expect(mostBytes).toBeLessThan(BUDGET + BATCH_BYTES + handlers * 1.5 * BATCH_BYTES);
  },
);

test("handlers that do not return stop only their own partitions", async () => {
  const { open, opened } = gate();
  const { count } = read("run", await backlog("lz4"), SMALL_BUDGET, ([{ partition }]) => partition < 6 && opened);
  await expect.poll(count, WAIT).toBe(6 + (PARTITIONS - 6) * RECORDS_EACH);
  open();
  await expect.poll(count, WAIT).toBe(PARTITIONS * RECORDS_EACH);
});

test("pausing each partition after each poll does not fetch its records over and over", async () => {
  const topic = await backlog("lz4");
  const plain = read("poll", topic, SMALL_BUDGET);
  const pausing = read("poll", topic, { ...SMALL_BUDGET, "max.poll.records": 10 }, (records, reader) => {
    const partitions = records.map(({ partition }) => ({ topic, partition }));
    reader.pause(partitions);
    // The consumer may be closed by the time of the last one.
    void sleep(20).then(() => pausing.count() < PARTITIONS * RECORDS_EACH && reader.resume(partitions));
  });
  await expect.poll(() => plain.count() + pausing.count(), WAIT).toBe(2 * PARTITIONS * RECORDS_EACH);
  expect(pausing.reader.metrics().bytes.total).toBeLessThan(2 * plain.reader.metrics().bytes.total);
});

test("a quiet partition does not wait for a hot one's backlog", async () => {
  const topic = await admin.createTopic({ partitions: 2 });
  await admin.produce(topic, 0, numbered(2000));
  let hotBeforeQuiet: number | undefined;
  const { offsets } = read("poll", topic, { "max.poll.records": 10 }, async (records) => {
    if (records[0].partition === 0 && records[0].offset === 0n) await admin.produce(topic, 1, ["quiet"]);
    if (offsets[1]) hotBeforeQuiet ??= offsets[0].length;
    else await sleep(20);
  });
  await expect.poll(() => hotBeforeQuiet, WAIT).toBeDefined();
  expect(hotBeforeQuiet).toBeLessThan(1000);
});

test("the event loop turns between synchronous handlers", async () => {
  const topic = await admin.createTopic({ partitions: PARTITIONS });
  await Promise.all(upTo(PARTITIONS).map((partition) => admin.produce(topic, partition, ["x"])));
  let [inThisTurn, most] = [0, 0];
  const { count } = read("run", topic, {}, () => {
    if (inThisTurn === 0) void setImmediate().then(() => (inThisTurn = 0));
    most = Math.max(most, ++inThisTurn);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  });
  await expect.poll(count, WAIT).toBe(PARTITIONS);
  expect(most).toBeLessThan(5);
});

test("runBatches gives all that came while the handler was busy, in one call", async () => {
  const topic = await admin.createTopic();
  const { open, opened } = gate();
  const sizes: number[] = [];
  const { reader, count } = read("runBatches", topic, {}, (records) => sizes.push(records.length) && opened);
  for (const value of numbered(11)) {
    const before = reader.metrics().bytes.total;
    await admin.produce(topic, 0, [value]);
    await expect.poll(() => count() > 0 && reader.metrics().bytes.total > before, WAIT).toBe(true);
  }
  open();
  await expect.poll(count, WAIT).toBe(11);
  expect(sizes).toEqual([1, 10]);
});

test("the lag of a paused partition follows its log", async () => {
  const topic = await admin.createTopic();
  const partition = { topic, partition: 0 };
  await admin.produce(topic, 0, ["first"]);
  const { reader, count } = read("poll", topic, {}, (_, reader) => reader.pause([partition]));
  await expect.poll(count, WAIT).toBe(1);
  // A fetch that was in flight at the pause can report only the first of these.
  await admin.produce(topic, 0, ["second"]);
  await admin.produce(topic, 0, numbered(40));
  await expect.poll(() => reader.currentLag(partition), WAIT).toBe(41n);
  expect(count()).toBe(1);
});

test.each(["poll", "run"] as const)(
  "under %s, a hung deserializer stops only its partition, and says so",
  async (style) => {
    const topic = await admin.createTopic({ partitions: 3 });
    await admin.produce(topic, 0, ["fine", "hangs", "fine"]);
    const { open, opened } = gate();
    const deserialize = async (bytes) => `${Buffer.from(bytes)}` === "hangs" && opened;
    const { reader, offsets, count } = read(style, topic, {
      "value.deserializer": deserialize,
      "request.timeout.ms": 1500,
    });
    await expect.poll(count, WAIT).toBe(1);
    for (const partition of [1, 2]) await admin.produce(topic, partition, numbered(20));
    await expect.poll(() => offsets, WAIT).toEqual([[0], upTo(20), upTo(20)]);
    await expect.poll(() => reader.warnings.join(), WAIT).toMatch(/deserializ/i);
    open();
    await expect.poll(() => offsets[0], WAIT).toEqual([0, 1, 2]);
  },
);

test("asynchronous deserializers run side by side, and their records keep their order", async () => {
  const topic = await admin.createTopic();
  await admin.produce(topic, 0, numbered(50));
  const answers: (() => void)[] = [];
  const deserialize = (bytes) => new Promise((resolve) => answers.push(() => resolve(`${Buffer.from(bytes)}`)));
  const values: string[] = [];
  read("runBatches", topic, { "value.deserializer": deserialize }, (records) =>
    values.push(...records.map(({ value }) => value)),
  );
  await expect.poll(() => answers.length, WAIT).toBe(50);
  for (const answer of answers.reverse()) answer();
  await expect.poll(() => values, WAIT).toEqual(numbered(50));
});
