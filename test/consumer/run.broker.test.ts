import { describe, expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { numbered, sharedBroker, take, valuesOf } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";

const { admin, cluster, consumer } = sharedBroker();
const WAIT = { timeout: 30_000 };

describe.each([
  ["eager", { "partition.assignment.strategy": "range" }],
  ["cooperative", { "partition.assignment.strategy": "cooperative-sticky" }],
  ["KIP-848", { "group.protocol": "consumer" }],
])("run in a group: %s", (_, mode) => {
  function member(groupId, topic, config = {}, listener = {}) {
    const reader = consumer({ "group.id": groupId, ...mode, ...config });
    reader.subscribe([topic], listener);
    return reader;
  }

  test("a revocation waits for the running handlers, then commits, so nothing is handled twice", async () => {
    const [topic, groupId] = [await admin.createTopic({ partitions: 2 }), uniqueName("group")];
    for (const partition of [0, 1]) await admin.produce(topic, partition, numbered(3, `${partition}-`));
    const [handled, events] = [[], []];
    let release;
    const released = new Promise((resolve) => (release = resolve));
    const first = member(groupId, topic, {}, { onPartitionsRevoked: () => events.push("revoked") });
    const run = first.run(async ({ value, offset }) => {
      if (offset === 1n) await released;
      handled.push(value);
    });
    await expect.poll(() => handled, WAIT).toHaveLength(2);

    const second = member(groupId, topic);
    const other = second.runBatches((records) => void handled.push(...valuesOf(records)));
    const beats = () =>
      Object.entries(first.metrics().requests).find(([api]) => api.endsWith("Heartbeat"))?.[1].count ?? 0;
    const before = beats();
    await expect.poll(beats, WAIT).toBeGreaterThan(before + 4);
    expect([events, second.assignment()]).toEqual([[], []]);

    release();
    await expect.poll(() => [second.assignment().length, handled.length], WAIT).toEqual([1, 6]);
    await Promise.all([first.close(), second.close(), run, other]);
    expect(handled.sort()).toEqual([...numbered(3, "0-"), ...numbered(3, "1-")]);
  });

  test("a handler that outlasts max.poll.interval.ms is aborted, and its record goes to another member", async () => {
    const [topic, groupId] = [await admin.createTopic(), uniqueName("group")];
    await admin.produce(topic, 0, ["stuck"]);
    const stop = new AbortController();
    const stuck = member(groupId, topic, { "max.poll.interval.ms": 1000 });
    await stuck.run(
      (_, { signal }) => new Promise((resolve) => signal.addEventListener("abort", () => resolve(stop.abort()))),
      { signal: stop.signal },
    );
    await stuck.close();
    expect(stuck.warnings).toEqual([expect.stringContaining("max.poll.interval.ms")]);
    expect(valuesOf(await take(member(groupId, topic), 1))).toEqual(["stuck"]);
  });
});

describe("dead letters", () => {
  async function setUp(configs = {}, partitions = 1) {
    const topic = await admin.createTopic({ partitions });
    const dead = await admin.createTopic({ name: `${topic}-dlt`, configs });
    const reader = consumer({ "value.deserializer": "json" });
    reader.subscribe([topic]);
    const letters = consumer({ "value.deserializer": "bytes" });
    letters.assign([{ topic: dead, partition: 0 }]);
    const deadLetter = { producer: testProducer(cluster.bootstrapServers, { "value.serializer": "json" }) };
    const committed = async (partition = 0) => {
      await reader.commitSync();
      return (await reader.committed([{ topic, partition }]))[0].offset;
    };
    return { topic, reader, letters, deadLetter, committed };
  }
  const rejectOdd = (unit) => {
    for (const { value } of [unit].flat()) if (value === null || value.n % 2 === 1) throw new RangeError("odd");
  };

  test.each(["run", "runBatches"])("%s writes the original bytes, to a topic with fewer partitions", async (style) => {
    const { topic, reader, letters, deadLetter, committed } = await setUp({}, 2);
    const values = ['{"n":0}', '{ "n": 1 }', Uint8Array.of(0xff, 0xfe), '{"n":2}', null];
    await admin.produce(
      topic,
      1,
      values.map((value) => ({ key: "k", value, headers: [["h", Uint8Array.of(0x80)]] })),
    );
    const stop = new AbortController();
    const run = reader[style](rejectOdd, { retry: { attempts: 2, backoffMs: 1 }, deadLetter, signal: stop.signal });
    const written = await take(letters, 3);
    stop.abort();
    await run;

    const hex = (data) => data && Buffer.from(data).toString("hex");
    expect(valuesOf(written).map(hex)).toEqual([values[1], values[2], null].map(hex));
    expect(written.map((each) => [hex(each.header("h")), hex(each.header("kafka_dlt-original-offset"))])).toEqual(
      [1, 2, 4].map((offset) => ["80", `000000000000000${offset}`]),
    );
    expect(await committed(1)).toBe(5n);
  });

  test("headers give way to max.message.bytes, and a record that is too large by itself fails the run", async () => {
    const { topic, reader, letters, deadLetter, committed } = await setUp({ "max.message.bytes": "5000" });
    const sized = (length) => '{"n":1}'.padEnd(length);
    await admin.produce(topic, 0, [sized(4900), sized(6000), '{"n":2}']);
    await expect(reader.run(rejectOdd, { deadLetter })).rejects.toMatchObject({
      code: "DEAD_LETTER_FAILED",
      offset: 1n,
      cause: { code: "MESSAGE_TOO_LARGE" },
    });
    expect((await take(letters, 1)).map(({ value, headers }) => [value.length, headers])).toEqual([[4900, []]]);
    expect(await committed()).toBe(1n);
  });
});
