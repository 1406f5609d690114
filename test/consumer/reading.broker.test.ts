import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { numbered, PROTOCOLS, pollUntil, sharedBroker, take, valuesOf } from "../support/consumers.ts";

describe.each(PROTOCOLS)("reading under group.protocol %s", (protocol) => {
  const { admin, consumer } = sharedBroker({ "group.protocol": protocol });

  async function filled(count: number, config = {}) {
    const topic = await admin.createTopic();
    await admin.produce(topic, 0, numbered(count));
    const group = { "group.id": uniqueName("group") };
    const reader = consumer({ ...group, ...config });
    reader.subscribe([topic]);
    const partition = { topic, partition: 0 };
    const committed = async () => (await consumer(group).committed([partition]))[0].offset;
    return { topic, partition, reader, committed, group };
  }

  test("poll gives every partition's records in order, max.poll.records at a time", async () => {
    const topic = await admin.createTopic({ partitions: 3 });
    for (const partition of [0, 1, 2]) await admin.produce(topic, partition, numbered(25, `p${partition}-`));
    const reader = consumer({ "max.poll.records": 10 });
    reader.subscribe([topic]);

    const seen = [[], [], []];
    while (seen.flat().length < 75) {
      const records = await reader.poll(1000);
      expect(records.count).toBeLessThanOrEqual(10);
      expect([...records]).toHaveLength(records.count);
      for (const partition of records.partitions())
        seen[partition.partition].push(...valuesOf(records.records(partition)));
      for (const { partition, offset } of records.nextOffsets()) expect(offset).toBe(BigInt(seen[partition].length));
    }
    expect(seen).toEqual([0, 1, 2].map((partition) => numbered(25, `p${partition}-`)));
    expect(reader.warnings).toEqual([]);
  });

  test("a loop of polls with no timeout still gets records", async () => {
    const { reader } = await filled(3);
    const values = [];
    while (values.length < 3) values.push(...valuesOf(await reader.poll(0)));
    expect(values).toEqual(numbered(3));
  });

  test("close does not commit the last poll's records, and the next poll finishes them", async () => {
    const { reader, committed } = await filled(10, { "max.poll.records": 4 });
    await take(reader, 8);
    await reader.close();
    expect(await committed()).toBe(4n);
  });

  test("close keeps what commitSync stored", async () => {
    const { reader, committed } = await filled(10, { "max.poll.records": 4 });
    await take(reader, 8);
    await reader.commitSync();
    await reader.close();
    expect(await committed()).toBe(8n);
  });

  test("automatic commits stop at the record in hand, and it comes again", async () => {
    const { reader, committed, topic, group } = await filled(10, { "auto.commit.interval.ms": 20 });
    for await (const record of reader) {
      if (record.offset < 5n) continue;
      const before = reader.metrics().commits.total;
      await expect.poll(() => reader.metrics().commits.total).toBeGreaterThan(before + 2);
      expect(await committed()).toBe(5n);
      break;
    }
    await reader.close();
    const next = consumer(group);
    next.subscribe([topic]);
    expect(valuesOf(await take(next, 5))).toEqual(numbered(5, "", 5));
  });

  test("after break or a throw, the position returns to the record", async () => {
    const { reader, partition } = await filled(5);
    for await (const record of reader) if (record.offset === 2n) break;
    expect(await reader.position(partition)).toBe(2n);

    const loop = async () => {
      for await (const record of reader) if (record.offset === 4n) throw new RangeError("mine");
    };
    await expect(loop()).rejects.toThrow(RangeError);
    expect(valuesOf(await take(reader, 1))).toEqual(["4"]);
  });

  test("a commit in the loop's body covers its record, and close does not take that back", async () => {
    const { reader, committed } = await filled(5);
    for await (const record of reader) {
      if (record.offset < 2n) continue;
      await reader.commitSync();
      break;
    }
    await reader.close();
    expect(await committed()).toBe(3n);
  });

  test("a seek in the loop's body takes effect with the next record, and survives a break", async () => {
    const { reader, partition } = await filled(10);
    const seen = [];
    for await (const { offset } of reader) {
      seen.push(offset);
      if (offset === 1n) reader.seek(partition, 7);
      if (offset !== 8n) continue;
      reader.seek(partition, 3n);
      break;
    }
    expect(seen).toEqual([0n, 1n, 7n, 8n]);
    expect(await reader.position(partition)).toBe(3n);
  });

  test("close ends a pending iteration and a pending poll", async () => {
    const { reader, committed } = await filled(3);
    const seen = [];
    const loop = (async () => {
      for await (const { value } of reader) seen.push(value);
    })();
    await expect.poll(() => seen, { timeout: 20_000 }).toHaveLength(3);
    await reader.close();
    await loop;
    expect(await committed()).toBe(3n);
    await expect(reader.poll(0)).rejects.toMatchObject({ code: "CLOSED" });

    const other = (await filled(1)).reader;
    await take(other, 1);
    const poll = other.poll(60_000);
    await other.close();
    expect((await poll).count).toBe(0);
  });

  test("a second read while one is pending is refused, and the first goes on", async () => {
    const { reader } = await filled(1);
    const first = reader.poll(30_000);
    await expect(reader.poll(0)).rejects.toMatchObject({ code: "CONCURRENT_READ" });
    await expect(reader[Symbol.asyncIterator]().next()).rejects.toMatchObject({ code: "CONCURRENT_READ" });
    await expect(reader.run(() => {})).rejects.toMatchObject({ code: "CONCURRENT_READ" });
    expect(valuesOf(await first)).toEqual(["0"]);
  });

  test("wakeup and a signal interrupt a poll, and lose nothing", async () => {
    const { reader, topic } = await filled(2);
    reader.wakeup();
    await expect(reader.poll(30_000)).rejects.toMatchObject({ code: "WAKEUP" });
    expect(await take(reader, 2)).toHaveLength(2);

    const woken = reader.poll(30_000);
    reader.wakeup();
    await expect(woken).rejects.toMatchObject({ code: "WAKEUP" });
    await expect(reader.poll(30_000, { signal: AbortSignal.timeout(10) })).rejects.toMatchObject({ code: "ABORTED" });
    await admin.produce(topic, 0, ["later"]);
    expect(valuesOf(await take(reader, 1))).toEqual(["later"]);
  });

  test("pause holds a partition's buffered records back until resume", async () => {
    const topic = await admin.createTopic({ partitions: 2 });
    const first = { topic, partition: 0 };
    await admin.produce(topic, 0, numbered(4, "a"));
    const reader = consumer({ "max.poll.records": 2 });
    reader.subscribe([topic]);
    expect(valuesOf(await take(reader, 2))).toEqual(["a0", "a1"]);

    reader.pause([first]);
    expect(reader.paused()).toEqual([first]);
    await admin.produce(topic, 1, numbered(2, "b"));
    expect(valuesOf(await take(reader, 2))).toEqual(["b0", "b1"]);
    expect(reader.currentLag(first)).toBe(2n);
    reader.resume([first]);
    expect(valuesOf(await take(reader, 2))).toEqual(["a2", "a3"]);
    expect(reader.metrics()).toMatchObject({
      records: { total: 6 },
      partitions: [{ lag: 0 }, { lag: 0 }],
      rebalances: { total: 1 },
    });
  });

  test("destroying a Readable ends the read that it has pending", async () => {
    const { reader } = await filled(3, { "enable.auto.commit": false });
    const seen = [];
    for await (const { value } of Readable.from(reader)) if (seen.push(value) === 3) break;
    expect(seen).toEqual(numbered(3));
    await expect.poll(() => reader.poll(0).then(({ count }) => count)).toBe(0);
  });

  test("a topic that is made after subscribing is waited for, with a warning", async () => {
    const topic = uniqueName("late");
    const reader = consumer({ "retry.backoff.max.ms": 100 });
    reader.subscribe([topic]);
    await pollUntil(reader, () => reader.groupMetadata().generationId > 0 && reader.warnings.length > 0);
    expect(reader.warnings[0]).toContain(`Topic "${topic}" does not exist`);

    await admin.createTopic({ name: topic });
    await admin.produce(topic, 0, ["first"]);
    expect(valuesOf(await take(reader, 1))).toEqual(["first"]);
  });

  test("a RegExp picks up topics that are made later, and drops deleted ones", async () => {
    const prefix = uniqueName("pattern");
    const [first, other] = [
      await admin.createTopic({ name: `${prefix}-a` }),
      await admin.createTopic({ name: `not-${prefix}` }),
    ];
    await admin.produce(first, 0, ["a"]);
    await admin.produce(other, 0, ["other"]);
    const reader = consumer({ "metadata.max.age.ms": 100 });
    reader.subscribe(new RegExp(`^${prefix}-|^__consumer`, "g"));
    expect(valuesOf(await take(reader, 1))).toEqual(["a"]);

    const second = await admin.createTopic({ name: `${prefix}-b` });
    await admin.produce(second, 0, ["b"]);
    expect(valuesOf(await take(reader, 1))).toEqual(["b"]);
    expect(reader.subscription()).toEqual([first, second]);

    await admin.deleteTopic(first);
    await pollUntil(reader, () => reader.assignment().length === 1);
    expect(reader.assignment()).toEqual([{ topic: second, partition: 0 }]);
  });
});
