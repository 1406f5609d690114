import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { apis } from "../../../src/protocol/index.ts";
import { batch, concat, marker } from "../../support/batches.ts";
import { numbered, valuesOf } from "../../support/consumers.ts";
import { OrdersCluster, partitionOf, TOPIC } from "../../support/orders-cluster.ts";
import { SEEDED } from "../../support/properties.ts";

const offsetsOf = (records) => records.map(({ offset }) => offset);
const P0 = partitionOf(0);

describe("positions", () => {
  test("a batch whose tail was compacted away is passed, and not fetched for ever", async () => {
    const broker = new OrdersCluster([
      batch(numbered(5), { lastOffsetDelta: 9 }),
      batch([], { baseOffset: 10n, lastOffsetDelta: 4 }),
      batch(["next"], { baseOffset: 15n }),
    ]);
    const consumer = broker.consumer({ "max.partition.fetch.bytes": 1 });
    consumer.seek(P0, 5);
    expect(offsetsOf(await consumer.next())).toEqual([15n]);
    const asked = broker.requestsOf("Fetch").map(({ body }) => body.topics[0].partitions[0].fetchOffset);
    expect(asked.slice(0, 3)).toEqual([5n, 10n, 15n]);
  });

  test("a last batch cut off at any length is fetched again, and the next partition is untouched", async () => {
    const [first, second] = [batch(["a"]), batch(["b"], { baseOffset: 1n })];
    for (let length = 0; length < second.length; length++) {
      const broker = new OrdersCluster([first, second], [batch(["other"])]);
      broker.editFetch = (answer, { partition, fetchOffset }) =>
        partition === 0 && fetchOffset === 0n
          ? { ...answer, records: concat(first, second.subarray(0, length)) }
          : answer;
      const consumer = broker.consumer();
      const values = [];
      while (values.length < 3) values.push(...valuesOf(await consumer.next()));
      expect(values).toEqual(["a", "other", "b"]);
    }
  });

  test("if not even one batch comes whole, that is an error", async () => {
    const broker = new OrdersCluster([batch(["a"])]);
    broker.editFetch = (answer) => ({ ...answer, records: answer.records.subarray(0, 30) });
    await expect(broker.consumer().next()).rejects.toMatchObject({
      ...P0,
      offset: 0n,
      message: expect.stringContaining("30 bytes and no whole batch"),
    });
  });

  test("a broker that sends only earlier records is not asked in a loop, and is warned of", async () => {
    const records = batch(["a", "b"]);
    const broker = new OrdersCluster([records]);
    broker.editFetch = (answer) => ({ ...answer, records });
    const consumer = broker.consumer();
    expect(valuesOf(await consumer.drain())).toEqual(["a", "b"]);
    expect(broker.requestsOf("Fetch").length).toBeLessThan(15);
    expect(consumer.warnings).toEqual([expect.stringContaining("brings only earlier records")]);
  });

  test.each([2n ** 31n, 2n ** 32n, 9007199254740993n])(
    "offset %s is delivered, sought, committed and printed exactly",
    async (base) => {
      // The in-memory Kafka's logs cannot reach 2^53, so the batch is put into its responses.
      const broker = new OrdersCluster([]);
      const [records, end] = [batch(["a", "b", "c"], { baseOffset: base }), base + 3n];
      broker.editFetch = (_, { fetchOffset }) => ({
        highWatermark: end,
        lastStableOffset: end,
        records: fetchOffset < end ? records : null,
      });
      const consumer = broker.consumer({ "group.id": "g" });
      expect(offsetsOf(await consumer.next())).toEqual([base, base + 1n, base + 2n]);
      consumer.seek(P0, base + 2n);
      const [record] = await consumer.next();
      await broker.clock.until(consumer.commitSync());
      expect(broker.committed.get(0)).toBe(base + 3n);
      expect(JSON.parse(JSON.stringify(record)).offset).toBe(String(base + 2n));
      expect(() => consumer.seek(P0, 2 ** 53)).toThrow("must be a bigint or a safe integer");
    },
  );

  test("an answer that a seek has overtaken is dropped, errors included", async () => {
    const broker = new OrdersCluster([batch(numbered(10))]);
    const consumer = broker.consumer({ "auto.offset.reset": "none" });
    consumer.seek(P0, 50);
    broker.editFetch = (answer, { fetchOffset }) => {
      if (fetchOffset === 50n) consumer.seek(P0, 2);
      if (fetchOffset === 2n) consumer.seek(P0, 8);
      return answer;
    };
    expect(offsetsOf(await consumer.drain())).toEqual([8n, 9n]);
  });

  test("an answer that a seek has overtaken still tells where the log ends", async () => {
    const broker = new OrdersCluster([batch(numbered(10))]);
    const consumer = broker.consumer();
    broker.editFetch = (answer, { fetchOffset }) => {
      if (fetchOffset > 0n) return { partitionIndex: 0, highWatermark: -1n };
      consumer.seek(P0, 10);
      return answer;
    };
    await consumer.next();
    expect(consumer.currentLag(P0)).toBe(0n);
  });

  test("a truncation does not finish the records that the caller holds", async () => {
    const broker = new OrdersCluster([batch(numbered(80)), batch(numbered(20), { baseOffset: 80n })], { brokers: 2 });
    const consumer = broker.consumer({ "group.id": "g", "auto.commit.interval.ms": 100, "metadata.max.age.ms": 100 });
    expect(await consumer.next()).toHaveLength(100);

    broker.elect(0, 80);
    broker.append(0, ["new"]);
    await broker.clock.advance(5000);
    expect([broker.committed.get(0), await consumer.position(P0)]).toEqual([0n, 100n]);
    expect(valuesOf(await consumer.next())).toEqual(["new"]);
    expect(consumer.warnings).toEqual([expect.stringContaining("offsets 80 to 99, already read")]);
  });

  test("any log gives exactly its committed records from any offset, however it is fetched", async () => {
    const entry = fc.record({
      kind: fc.constantFrom("plain", "write", "write", "commit", "abort"),
      producerId: fc.constantFrom(1n, 2n),
      kept: fc.subarray([0, 1, 2, 3]),
      gzip: fc.boolean(),
    });
    const shape = fc.record({
      from: fc.nat(20),
      perPoll: fc.integer({ min: 1, max: 6 }),
      perFetch: fc.constantFrom(1, 250, 1e6),
    });
    await fc.assert(
      fc.asyncProperty(
        fc.array(entry, { minLength: 1, maxLength: 14, size: "max" }),
        shape,
        async (entries, { from, perPoll, perFetch }) => {
          const [log, visible, open] = [[], [], new Map()];
          let baseOffset = 0n;
          for (const { kind, producerId, kept, gzip } of [
            ...entries,
            { kind: "commit", producerId: 1n },
            { kind: "abort", producerId: 2n },
          ]) {
            if (kind === "commit" || kind === "abort") {
              if (kind === "commit") visible.push(...(open.get(producerId) ?? []));
              open.delete(producerId);
              log.push(marker(kind, producerId, { baseOffset: baseOffset++ }));
              continue;
            }
            if (kind === "write" && !open.has(producerId)) open.set(producerId, []);
            (kind === "write" ? open.get(producerId) : visible).push(
              ...kept.map((delta) => baseOffset + BigInt(delta)),
            );
            const transaction = kind === "write" ? { producerId } : undefined;
            log.push(
              batch(
                kept.map((offsetDelta) => ({ offsetDelta })),
                { baseOffset, lastOffsetDelta: 3, gzip, transaction },
              ),
            );
            baseOffset += 4n;
          }

          const broker = new OrdersCluster(log);
          const consumer = broker.consumer({
            "isolation.level": "read_committed",
            "max.poll.records": perPoll,
            "max.partition.fetch.bytes": perFetch,
          });
          const start = BigInt(from) % baseOffset;
          consumer.seek(P0, start);
          expect(offsetsOf(await consumer.drain())).toEqual(
            visible.filter((offset) => offset >= start).sort((a, b) => Number(a - b)),
          );
          expect(await consumer.position(P0)).toBe(baseOffset);
        },
      ),
      SEEDED,
    );
  });
});

describe("where and how to fetch", () => {
  test("a control batch that compaction has emptied is passed", async () => {
    const emptied = batch([], { transaction: { producerId: 1n }, control: true });
    const broker = new OrdersCluster([emptied, batch(["a"], { baseOffset: 1n })]);
    expect(valuesOf(await broker.consumer({ "isolation.level": "read_committed" }).next())).toEqual(["a"]);
  });

  test("out of range at a preferred replica means ask the leader, not reset", async () => {
    const broker = new OrdersCluster([batch(["a", "b"])], { brokers: 2 });
    const answers = [{ preferredReadReplica: 2 }, { errorCode: 1 }];
    broker.editFetch = (answer) => answers.shift() ?? answer;
    const consumer = broker.consumer();
    consumer.seek(P0, 1);
    expect(valuesOf(await consumer.next())).toEqual(["b"]);
    const hosts = broker.requestsOf("Fetch").map(({ socket }) => socket.address.host);
    expect(hosts.slice(0, 3)).toEqual(["broker1.test", "broker2.test", "broker1.test"]);
  });

  test("topic ids that come and go with an upgrade change the version, and are not a new topic", async () => {
    const broker = new OrdersCluster([]);
    const consumer = broker.consumer({ "metadata.max.age.ms": 100 });
    const seen = [];
    let topicId;
    broker.hook("Metadata", async (_, usual) => {
      const answer = await usual();
      return { ...answer, topics: answer.topics.map((topic) => ({ ...topic, topicId })) };
    });
    for (const [at, id] of [undefined, broker.topic.id, undefined].entries()) {
      topicId = id;
      await consumer.next(2000);
      broker.append(0, [String(at)]);
      seen.push([valuesOf(await consumer.next()), broker.requestsOf("Fetch").at(-1).version]);
    }
    expect(seen).toEqual([
      [["0"], 12],
      [["1"], 18],
      [["2"], 12],
    ]);
    expect(consumer.warnings).toEqual([]);
  });

  test("a broker with only the oldest versions is read and committed to", async () => {
    const broker = new OrdersCluster([batch(["a"])]);
    broker.versions = {
      Fetch: [4, 4],
      Metadata: [1, 1],
      ListOffsets: [1, 1],
      FindCoordinator: [0, 0],
      OffsetCommit: [2, 2],
      OffsetFetch: [1, 1],
    };
    const consumer = broker.consumer({ "group.id": "g", "allow.auto.create.topics": false });
    expect(valuesOf(await consumer.next())).toEqual(["a"]);
    await broker.clock.until(consumer.commitSync());
    expect(broker.committed.get(0)).toBe(1n);
  });
});

describe("faults", () => {
  test("a bad CRC gives the records before it, then an error on each poll, until the caller seeks past", async () => {
    const bad = Uint8Array.from(batch(["bad"], { baseOffset: 1n }));
    bad[bad.length - 2] ^= 1;
    const broker = new OrdersCluster([batch(["good"]), bad, batch(["after"], { baseOffset: 2n })], []);
    const consumer = broker.consumer();
    expect(valuesOf(await consumer.next())).toEqual(["good"]);
    const message = expect.stringMatching(
      /^orders-0 from broker 1 at broker1.test:9092 stops at offset 1\. .*its CRC is.*seek to 2 to give the batch up/,
    );
    for (const _ of [1, 2])
      await expect(consumer.next()).rejects.toMatchObject({ code: "CORRUPT_MESSAGE", ...P0, offset: 1n, message });

    broker.append(1, ["other"]);
    await broker.clock.advance(1000);
    await expect(consumer.next()).rejects.toThrow("its CRC is");
    expect(valuesOf(await consumer.next())).toEqual(["other"]);
    consumer.seek(P0, 2);
    expect(valuesOf(await consumer.next())).toEqual(["after"]);

    const unchecked = broker.consumer({ "check.crcs": "false" });
    expect(valuesOf(await unchecked.drain())).toEqual(["good", "bae", "after", "other"]);
  });

  test("a decompression bomb is refused, naming the setting", async () => {
    const broker = new OrdersCluster([batch([{ value: new Uint8Array(4 << 20) }], { gzip: true })]);
    await expect(broker.consumer({ "batch.decompressed.max.bytes": 1 << 20 }).next()).rejects.toMatchObject({
      code: "BATCH_TOO_LARGE",
      ...P0,
      message: expect.stringContaining("Raise batch.decompressed.max.bytes"),
    });
  });

  test("a malformed response rejects a poll, and the next one goes on with nothing lost", async () => {
    const broker = new OrdersCluster([batch(["a"])]);
    const { Fetch } = broker.handlers;
    broker.handlers.Fetch = async (request) => {
      broker.handlers.Fetch = Fetch;
      return apis.Fetch.response.encode(await Fetch(request), request.version).subarray(0, 90);
    };
    const consumer = broker.consumer();
    await expect(consumer.next()).rejects.toMatchObject({
      code: "MALFORMED_MESSAGE",
      message: expect.stringMatching(/broker1.test:9092.*responses\[0\].partitions\[0\].records: its length is 69/),
    });
    expect(valuesOf(await consumer.next())).toEqual(["a"]);
  });

  test.each([3, 6, 9, 56, 74, 75, 78, 100, -1])(
    "error %i on a partition is retried without a word to the caller",
    async (errorCode) => {
      const broker = new OrdersCluster([batch(["a"])]);
      let failures = 2;
      broker.editFetch = (answer) => (failures-- > 0 ? { partitionIndex: 0, errorCode, highWatermark: -1n } : answer);
      const consumer = broker.consumer();
      expect(valuesOf(await consumer.next())).toEqual(["a"]);
      expect(broker.requestsOf("Metadata").length).toBeGreaterThan(1);
      expect(consumer.warnings).toEqual([]);
    },
  );
});

test("a topic's error reaches the caller only while it wants that topic", async () => {
  const broker = new OrdersCluster([batch(["a"])]);
  broker.kafka.fail({ api: "Metadata", topic: "denied", error: "TOPIC_AUTHORIZATION_FAILED", times: Infinity });
  const denied = { topic: "denied", partition: 0 };
  const consumer = broker.consumer();
  consumer.assign([P0, denied]);
  await expect(consumer.next()).rejects.toMatchObject({ code: "TOPIC_AUTHORIZATION_FAILED", topic: "denied" });
  consumer.pause([denied]);
  expect(valuesOf(await consumer.drain())).toEqual(["a"]);
  consumer.resume([denied]);
  await broker.clock.advance(5000);
  consumer.assign([P0]);
  expect(await consumer.next()).toEqual([]);
});

describe("deserializers", () => {
  const log = () =>
    new OrdersCluster([batch([{ key: "k", value: '{"n":1}' }, { key: "k", value: "{oops" }, { value: null }, "3"])]);

  test("a record that will not deserialize stops its partition there, and comes whole with the error", async () => {
    const consumer = log().consumer({ "key.deserializer": "string", "value.deserializer": "json" });
    expect(valuesOf(await consumer.next())).toEqual([{ n: 1 }]);
    for (const _ of [1, 2]) {
      const error = await consumer.next().catch((thrown) => thrown);
      expect(error).toMatchObject({
        code: "DESERIALIZATION_FAILED",
        ...P0,
        offset: 1n,
        cause: expect.any(SyntaxError),
      });
      expect(error.message).toMatch(/^Cannot deserialize the value of orders-0 at offset 1: .* seek to 2 /);
      expect(error.record).toMatchObject({
        key: new TextEncoder().encode("k"),
        value: new TextEncoder().encode("{oops"),
      });
      expect(JSON.parse(JSON.stringify(error))).toMatchObject({ offset: "1", topic: TOPIC });
    }
    consumer.seek(P0, 2);
    expect(valuesOf(await consumer.next())).toEqual([null, 3]);
  });

  test("an async one keeps the order, is told the topic and headers, and is tried again after it fails", async () => {
    const broker = new OrdersCluster([batch(numbered(3).map((value) => ({ value, headers: [["h", value]] })))]);
    let isDown = true;
    const consumer = broker.consumer({
      "value.deserializer": async ([digit], { topic, headers }) => {
        await new Promise((resolve) => broker.clock.after(60 - digit, resolve));
        if (digit === 0x31 && isDown) throw new Error("the registry is down");
        return `${topic} ${headers[0].value[0] - 0x30}`;
      },
    });
    expect(valuesOf(await consumer.next())).toEqual(["orders 0"]);
    await expect(consumer.next()).rejects.toThrow("the registry is down");
    isDown = false;
    expect(valuesOf(await consumer.drain())).toEqual(["orders 1", "orders 2"]);
  });

  test("one that never answers holds up neither a poll's timeout nor close", async () => {
    const broker = log();
    const consumer = broker.consumer({ "value.deserializer": () => new Promise(() => {}) });
    expect(await consumer.next(1000)).toEqual([]);
    expect(await consumer.next(31_000)).toEqual([]);
    expect(consumer.warnings).toEqual([expect.stringContaining("has not answered for offset 0 of orders-0")]);
    await broker.clock.until(consumer.close(), 100);
  });

  test.each([
    ["String", "efbbbf61", "\ufeffa"],
    ["Short", "fffe", -2],
    ["Integer", "80000000", -(2 ** 31)],
    ["Long", "0020000000000001", 9007199254740993n],
    ["Float", "3fc00000", 1.5],
    ["Double", "c004000000000000", -2.5],
    ["Boolean", "01", true],
    ["ByteArray", "00ff", Uint8Array.of(0, 255)],
  ])("Java's %sDeserializer", async (name, hex, value) => {
    const broker = new OrdersCluster([batch([{ value: Buffer.from(hex, "hex") }])]);
    const consumer = broker.consumer({
      "value.deserializer": `org.apache.kafka.common.serialization.${name}Deserializer`,
    });
    expect(valuesOf(await consumer.next())).toEqual([value]);
  });
});
