import fc from "fast-check";
import { expect, test } from "vitest";
import { BufferPool } from "../../src/producer/batching/buffer-pool.ts";
import { SEEDED } from "../support/properties.ts";
import { ProducerCluster, TOPIC } from "./producer-cluster.ts";

const MIB = 1024 * 1024;

test("the pool never gives a buffer that is in use, and keeps at most 8 MiB", () => {
  const sizes = fc.oneof(fc.integer({ min: 1, max: 5000 }), fc.constantFrom(MIB, MIB + 1, 2 * MIB, 2 * MIB + 1));
  const property = fc.property(fc.array(fc.tuple(sizes, fc.nat(12)), { maxLength: 60, size: "max" }), (steps) => {
    const pool = new BufferPool();
    const inUse: Uint8Array[] = [];
    const seen = new Set<ArrayBufferLike>();
    for (const [size, keptAtMost] of steps) {
      const taken = pool.take(size);
      expect(taken.length >= size && taken.length < 2 * size).toBe(true);
      expect(inUse.some(({ buffer }) => buffer === taken.buffer)).toBe(false);
      seen.add(taken.buffer);
      inUse.push(taken.subarray(0, size));
      for (const each of inUse.splice(keptAtMost)) pool.give(each);
    }
    for (const each of inUse) pool.give(each);
    const kept = [...seen].filter(({ byteLength }) => seen.has(pool.take(byteLength).buffer));
    expect(kept.reduce((sum, { byteLength }) => sum + byteLength, 0)).toBeLessThanOrEqual(8 * MIB);
  });
  fc.assert(property, { ...SEEDED, numRuns: 20 });
});

test("strings arrive as they were sent, though they repeat, change, or are too long for the shared buffer", async () => {
  const text = fc.constantFrom("", "a", "a", "b", "é€😀", "x".repeat(129), "€".repeat(9000), "y".repeat(22_000));
  const headers = fc.array(fc.record({ key: fc.constantFrom("", "k", "ü", "k".repeat(129)), value: text }), {
    maxLength: 4,
  });
  const records = fc.sample(fc.record({ key: text, value: text, headers }, { noNullPrototype: true }), {
    ...SEEDED,
    numRuns: 150,
  });
  const brokers = new ProducerCluster();
  const producer = brokers.producer();
  // The first wait for metadata, and the others join a batch at once.
  for (const some of [records.slice(0, 50), records.slice(50)])
    await brokers.clock.until(producer.send(some.map((record) => ({ topic: TOPIC, ...record }))));
  const decoded = (bytes) => Buffer.from(bytes).toString();
  const stored = brokers.records().map(({ key, value, headers }) => ({
    key: decoded(key),
    value,
    headers: headers.map((header) => ({ key: header.key, value: decoded(header.value) })),
  }));
  expect(stored).toEqual(records);
});

test("a partitioner that sends a record leaves the record in its hands as it is", async () => {
  const brokers = new ProducerCluster();
  const partition = ({ key }) => {
    if (key) void producer.send({ topic: TOPIC, partition: 0, value: "inner" });
    return 0;
  };
  const producer = brokers.producer({ "partitioner.class": { partition } });
  await brokers.clock.until(producer.outcomeOf("first"));
  await brokers.clock.until(producer.outcomeOf("outer", { key: "key" }));
  expect(brokers.values()).toEqual(["first", "inner", "outer"]);
  expect(Buffer.from(brokers.records()[2].key).toString()).toBe("key");
});

test.each([
  ["keeps its bytes", false, 20],
  ["gives them back", true, 1],
])("a transport that %s sees no request change under it", async (_, givesBack, buffers) => {
  const brokers = new ProducerCluster();
  const written = [];
  const transport = {
    connect(address, listener) {
      const socket = brokers.platform.transport.connect(address, listener);
      function write(bytes, onWritten) {
        const copy = Uint8Array.from(bytes);
        if (bytes.length > 3000) written.push({ bytes, copy });
        socket.write(copy);
        if (givesBack) onWritten?.();
      }
      return { write, close: socket.close };
    },
  };
  const producer = brokers.producer({ transport });
  const values = Array.from({ length: 20 }, (_, at) => String.fromCharCode(97 + at).repeat(3000));
  for (const value of values) await brokers.clock.until(producer.outcomeOf(value));
  expect(brokers.values()).toEqual(values);
  expect(new Set(written.map(({ bytes }) => bytes.buffer)).size).toBe(buffers);
  expect(written.filter(({ bytes, copy }) => Buffer.compare(bytes, copy) === 0)).toHaveLength(buffers);
});
