import { describe, expect, test } from "vitest";
import { Random } from "../../simulation/random.ts";
import { batch, marker } from "../../support/batches.ts";
import { valuesOf } from "../../support/consumers.ts";
import { OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";

const EARLIEST = { "auto.offset.reset": "earliest" };

/** Each calls `each` for every record up to the end, and gives their values. */
const STYLES = {
  async iterate(source, each = (_record) => {}) {
    const values = [];
    for await (const record of source) {
      values.push(record.value);
      await each(record);
    }
    return values;
  },
  async poll(source, each = (_record) => {}) {
    const values = [];
    for (let records = await source.poll(1000); records; records = await source.poll(1000)) {
      values.push(...valuesOf(records));
      for (const record of records) await each(record);
    }
    return values;
  },
};

/** Makes ListOffsets give these ends, as if the rest of each log had been written just after the lookup. */
function endAt(broker, ...ends: bigint[]) {
  const { ListOffsets } = broker.handlers;
  broker.handlers.ListOffsets = async (request) => {
    const response = await ListOffsets(request);
    for (const [at, { partitionIndex, timestamp }] of request.body.topics[0].partitions.entries())
      if (timestamp === -1n) response.topics[0].partitions[at].offset = ends[partitionIndex];
    return response;
  };
}

describe.each(Object.keys(STYLES))("%s", (style) => {
  const read = (broker, consumer, each?) => broker.clock.until(STYLES[style](consumer.untilEnd(), each));

  test("any log is split at its end: nothing later is delivered, committed or lost", async () => {
    for (let seed = 0; seed < 60; seed++) {
      const random = new Random(seed);
      const below = (limit: number) => Math.floor(random.next() * limit);
      const offsets = [[], [], []];
      const logs = offsets.map((kept, partition) => {
        const log = [];
        for (let count = below(6), baseOffset = 0; count > 0; count--) {
          const size = below(4) === 0 ? 0 : 1 + below(6);
          const deltas = [...Array(size).keys()].filter(() => below(3) > 0);
          const records = deltas.map((offsetDelta) => ({
            offsetDelta,
            value: `${partition}:${baseOffset + offsetDelta}`,
          }));
          const options = { baseOffset: BigInt(baseOffset) };
          log.push(size ? batch(records, { ...options, lastOffsetDelta: size - 1 }) : marker("commit", 1n, options));
          kept.push(...deltas.map((delta) => baseOffset + delta));
          baseOffset += size || 1;
        }
        return log;
      });
      const broker = new OrdersCluster(...logs);
      const ends = logs.map((_, partition) => below(Number(broker.endOf(partition)) + 1));
      endAt(broker, ...ends.map(BigInt));
      const config = { ...EARLIEST, "group.id": "g", "max.poll.records": 1 + below(5) };
      const consumer = seed % 2 ? broker.member(config) : broker.consumer(config);
      const expected = (isBefore: boolean) =>
        offsets
          .flatMap((kept, at) =>
            kept.filter((offset) => offset < ends[at] === isBefore).map((offset) => `${at}:${offset}`),
          )
          .sort();

      expect((await read(broker, consumer)).sort(), `seed ${seed}`).toEqual(expected(true));
      await broker.clock.until(consumer.commitSync());
      for (const [at, kept] of offsets.entries()) {
        const committed = Number(broker.committed.get(at) ?? 0);
        expect(committed).toBeGreaterThanOrEqual(ends[at]);
        expect(kept.filter((offset) => offset < committed)).toEqual(kept.filter((offset) => offset < ends[at]));
      }
      expect(consumer.metrics().records.total).toBe(expected(true).length);
      expect(valuesOf(await consumer.drain()).sort(), `seed ${seed}`).toEqual(expected(false));
      await broker.clock.until(consumer.close());
    }
  });

  test.each(["at the end", "after a gap"])("a bad record %s fails only the next read", async (where) => {
    const broker = new OrdersCluster([batch(["1", { value: "{", offsetDelta: where === "at the end" ? 1 : 5 }])]);
    endAt(broker, where === "at the end" ? 1n : 3n);
    const consumer = broker.consumer({ "value.deserializer": "json" });
    expect(await read(broker, consumer)).toEqual([1]);
    await expect(consumer.next()).rejects.toMatchObject({ code: "DESERIALIZATION_FAILED" });
  });

  test("records that are deleted before they are fetched end the partition", async () => {
    const broker = new OrdersCluster([batch(["a"]), batch(["late"], { baseOffset: 1n })]);
    endAt(broker, 1n);
    const consumer = broker.consumer();
    consumer.seek(partitionOf(), 0);
    broker.kafka.deleteRecords(partitionOf(), 1);
    expect(await read(broker, consumer)).toEqual([]);
    expect(valuesOf(await consumer.drain())).toEqual(["late"]);
  });

  test("a topic that is recreated meanwhile is left out", async () => {
    const broker = new OrdersCluster([batch(["a"])]);
    endAt(broker, 100n);
    const consumer = broker.consumer();
    expect(await read(broker, consumer, () => broker.recreate([batch(["new"])]))).toEqual(["a"]);
    expect(valuesOf(await consumer.drain())).toEqual(["new"]);
  });

  test("a partition that is paused at first is left out, and stays paused", async () => {
    const broker = new OrdersCluster([batch(["a"])], [batch(["b"])]);
    const consumer = broker.member(EARLIEST, { onPartitionsAssigned: () => consumer.pause([partitionOf(1)]) });
    expect(await read(broker, consumer)).toEqual(["a"]);
    expect(await read(broker, consumer)).toEqual([]);
    expect(consumer.paused()).toEqual([partitionOf(1)]);
  });

  test("a later pause is waited for, with a warning, and is healthy", async () => {
    const broker = new OrdersCluster([batch(["a", "b"])], [batch(["c"])]);
    const consumer = broker.consumer({ "max.poll.records": 1, "max.poll.interval.ms": 10_000 });
    let status;
    const each = ({ value }) => {
      if (value !== "a") return;
      broker.append(1, ["late"]);
      consumer.pause([partitionOf(0)]);
      broker.clock.after(40_000, () => {
        status = consumer.status();
        consumer.resume([partitionOf(0)]);
      });
    };
    expect((await read(broker, consumer, each)).sort()).toEqual([..."abc"]);
    expect(consumer.warnings).toEqual([expect.stringContaining("paused before their end: orders-0.")]);
    expect(status.healthy).toBe(true);
  });

  test("a seek back reopens a partition, and a rebalance keeps the ends", async () => {
    const broker = new OrdersCluster([batch(["a"])], [batch(["b", "c"])]);
    const consumer = broker.member({ ...EARLIEST, "max.poll.records": 1 });
    const steps = [() => consumer.enforceRebalance(), () => {}, () => consumer.seek(partitionOf(0), 0)];
    const each = () => {
      broker.append(0, ["late"]);
      steps.shift()?.();
    };
    expect((await read(broker, consumer, each)).sort()).toEqual([..."aabc"]);
    expect(consumer.metrics().rebalances.total).toBe(2);
  });
});

test("after break, the record in hand comes again, and so does all that is past the end", async () => {
  const broker = new OrdersCluster([batch(["a", "b"])], []);
  const consumer = broker.consumer();
  const stopAtB = async () => {
    for await (const { value } of consumer.untilEnd()) if (value === "b") break;
  };
  await broker.clock.until(stopAtB());
  broker.append(1, ["late"]);
  expect(valuesOf(await consumer.drain()).sort()).toEqual(["b", "late"]);
});

test("the end is that of the call, and an ended read stays ended", async () => {
  const broker = new OrdersCluster([batch(["a"])]);
  const consumer = broker.member(EARLIEST, {}, /^ord/);
  const source = consumer.untilEnd();
  await broker.clock.advance(100);
  broker.append(0, ["late"]);
  expect(await broker.clock.until(STYLES.iterate(source))).toEqual(["a"]);
  expect(await broker.clock.until(source.poll(1000))).toBeNull();
  expect(await broker.clock.until(STYLES.iterate(consumer.untilEnd()))).toEqual(["late"]);
});

test("mistakes are named", async () => {
  const broker = new OrdersCluster([]);
  const consumer = broker.unassignedConsumer();
  const first = () => broker.clock.until(consumer.untilEnd().next(), 5000);
  expect(() => consumer.untilEnd()).toThrow("call subscribe or assign first");
  consumer.assign([partitionOf(3)]);
  expect(() => consumer.untilEnd({ signal: undefined })).toThrow("takes no arguments");
  await expect(first()).rejects.toMatchObject({ code: "UNKNOWN_TOPIC_OR_PARTITION", partition: 3, retriable: false });
  consumer.assign([partitionOf(0)]);
  broker.deleteTopic();
  await expect(first()).rejects.toMatchObject({ code: "UNKNOWN_TOPIC_OR_PARTITION", topic: "orders" });
});

describe("seekToTime", () => {
  /** Each record's value is its timestamp, and its offset a tenth of that. */
  function setUp() {
    const logOf = (...times) => [batch(times.map((timestamp) => ({ value: String(timestamp), timestamp })))];
    const broker = new OrdersCluster(logOf(0, 10, 20), logOf(0));
    broker.hook("ListOffsets", async (_, usual) => {
      const response = await usual();
      await broker.sleep(500);
      return response;
    });
    return broker;
  }

  test.each([5, 0.5, 10n, new Date(10)])("%s moves to the next record, or to the end", async (time) => {
    const broker = setUp();
    const consumer = broker.consumer({ "group.id": "g" });
    await broker.clock.until(consumer.seekToTime(time).then(() => consumer.commitSync()));
    expect([...broker.committed.values()]).toEqual([1n, 1n]);
    broker.append(1, ["later"]);
    expect(valuesOf(await consumer.drain()).sort()).toEqual(["10", "20", "later"]);
  });

  test("nothing buffered from the old position is delivered while the time is looked up", async () => {
    const broker = setUp();
    const consumer = broker.consumer();
    const values = [];
    void consumer.run(({ value, partition }) => {
      if (partition === 0 && values.push(value) === 1) void consumer.seekToTime(20, [partitionOf(0)]);
    });
    await broker.clock.advance(5000);
    expect(values).toEqual(["0", "20"]);
  });

  test.each(["awaited", "not awaited"])("in onPartitionsAssigned, %s, it wins over commits", async (how) => {
    const broker = setUp();
    broker.commit(0, 0n);
    const onPartitionsAssigned = (partitions) => {
      const seek = consumer.seekToTime(20, partitions);
      return how === "awaited" ? seek : undefined;
    };
    const consumer = broker.member({}, { onPartitionsAssigned });
    await expect(consumer.seekToTime(20)).rejects.toThrow("onPartitionsAssigned");
    expect(await broker.clock.until(STYLES.iterate(consumer.untilEnd()))).toEqual(["20"]);
  });

  test("a bad argument moves nothing, and a timeout leaves the seek in force", async () => {
    const broker = setUp();
    const consumer = broker.consumer();
    consumer.seek(partitionOf(0), 0);
    for (const time of ["2024-01-31", -1, Number.NaN, Infinity, new Date("no"), undefined, null, [partitionOf(0)]])
      await expect(consumer.seekToTime(time)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    await expect(consumer.seekToTime(10, [partitionOf(0), partitionOf(9)])).rejects.toMatchObject({
      code: "NOT_ASSIGNED",
    });
    expect(await broker.clock.until(consumer.position(partitionOf(0)))).toBe(0n);
    const seek = consumer.seekToTime(20, undefined, { timeoutMs: 100 });
    await expect(broker.clock.until(seek)).rejects.toMatchObject({ code: "TIMEOUT" });
    expect(valuesOf(await consumer.drain())).toEqual(["20"]);
  });
});

describe.each([
  ["close", "CLOSED"],
  ["unsubscribe", "ILLEGAL_STATE"],
])("%s before the end", (method, code) => {
  test("rejects a loop that is between two records", async () => {
    const broker = new OrdersCluster([batch(["a", "b", "c"])]);
    const consumer = broker.consumer();
    const load = async () => {
      for await (const _ of consumer.untilEnd()) void consumer[method]();
    };
    await expect(broker.clock.until(load())).rejects.toMatchObject({ code });
  });

  test.each(["next", "poll"])("rejects a pending %s", async (read) => {
    const broker = new OrdersCluster([batch(["a"])]);
    broker.handlers.Fetch = () => undefined;
    const consumer = broker.consumer();
    const outcome = consumer
      .untilEnd()
      [read](60_000)
      .catch((error) => error);
    await broker.clock.advance(1000);
    void consumer[method]();
    expect(await broker.clock.until(outcome)).toMatchObject({ code });
  });
});
