import fc from "fast-check";
import { expect, test } from "vitest";
import { batch, marker } from "../../support/batches.ts";
import { OrdersCluster, partitionOf } from "../../support/orders-cluster.ts";
import { SEEDED } from "../../support/properties.ts";

const PARTITIONS = 3;

const writes = fc.array(
  fc.record({
    kind: fc.constantFrom("plain", "write", "write", "commit", "abort"),
    producerId: fc.constantFrom(1n, 2n),
    count: fc.integer({ min: 1, max: 6 }),
    size: fc.constantFrom(0, 300, 5000),
    gzip: fc.boolean(),
  }),
  { maxLength: 14, size: "max" },
);

/** The batches, and the offsets that read_committed shows. Transactions that are left open are aborted. */
function buildLog(given) {
  const [batches, visible, open] = [[], [], new Map()];
  let end = 0;
  const closing = [1n, 2n].map((producerId) => ({ kind: "abort", producerId }));
  for (const { kind, producerId, count, size, gzip } of [...given, ...closing]) {
    const baseOffset = BigInt(end);
    const pending = open.get(producerId) ?? [];
    if (kind === "plain" || kind === "write") {
      const offsets = Array.from({ length: count }, () => end++);
      const values = offsets.map((offset) => String(offset).padEnd(size));
      batches.push(batch(values, { baseOffset, gzip, transaction: kind === "write" ? { producerId } : undefined }));
      if (kind === "plain") visible.push(...offsets);
      else open.set(producerId, [...pending, ...offsets]);
    } else if (open.delete(producerId)) {
      batches.push(marker(kind, producerId, { baseOffset }));
      if (kind === "commit") visible.push(...pending);
      end++;
    }
  }
  return { batches, visible: visible.sort((a, b) => a - b), end };
}

const step = fc.record({
  name: fc.constantFrom("poll", "iterate", "run", "runBatches", "pause", "resume", "seek", "wait"),
  partition: fc.nat(PARTITIONS - 1),
  amount: fc.nat(40),
});

const config = fc.record({
  "fetch.buffer.max.bytes": fc.constantFrom(1, 3000, 40_000, 1 << 25),
  "max.partition.fetch.bytes": fc.constantFrom(1, 1000, 1 << 20),
  "max.poll.records": fc.constantFrom(1, 4, 500),
});

test("any reads, pauses, seeks and take-backs deliver exactly the committed records, and free all memory", async () => {
  const written = fc.array(writes, { minLength: PARTITIONS, maxLength: PARTITIONS });
  const steps = fc.array(step, { maxLength: 16, size: "max" });
  const property = fc.asyncProperty(written, steps, config, fc.boolean(), async (written, steps, config, isAsync) => {
    const logs = written.map(buildLog);
    const broker = new OrdersCluster(...logs.map(({ batches }) => batches));
    const { clock } = broker;
    const parse = (bytes) => Number(Buffer.from(bytes).toString());
    const deserializer = isAsync ? (bytes) => broker.sleep(parse(bytes) % 3).then(() => parse(bytes)) : parse;
    const consumer = broker.consumer({ ...config, "group.id": "g", "value.deserializer": deserializer });

    /** For each partition, the offset that all before is finished. */
    const positions = logs.map(() => 0);
    const paused = new Set();
    const nextOf = (partition) => logs[partition].visible.find((offset) => offset >= positions[partition]);
    const hasMore = () => logs.some((_, at) => !paused.has(at) && nextOf(at) !== undefined);
    const check = ({ partition, offset, value }) =>
      expect([paused.has(partition), Number(offset), value]).toEqual([false, nextOf(partition), nextOf(partition)]);
    const finish = (record) => {
      check(record);
      positions[record.partition] = record.value + 1;
    };
    const runFor = async (style, count) => {
      const enough = new Error("enough");
      const handler = async (unit) => {
        check([unit].flat()[0]);
        await broker.sleep(count % 2);
        if (count-- <= 0) throw enough;
        [unit].flat().forEach(finish);
        if (!hasMore()) stop.abort();
      };
      const stop = new AbortController();
      await consumer[style](handler, { signal: stop.signal }).catch((error) => expect(error.cause).toBe(enough));
    };
    const reads = {
      async poll() {
        const records = [...(await consumer.poll(5000))];
        expect(records).not.toEqual([]);
        records.forEach(finish);
      },
      async iterate(count) {
        for await (const record of consumer) {
          if (count-- === 0) return check(record);
          finish(record);
          if (hasMore()) continue;
          // Leaving the loop takes this record back.
          positions[record.partition] = record.value;
          return;
        }
      },
      run: (count) => runFor("run", count),
      runBatches: (count) => runFor("runBatches", count),
    };
    const others = {
      pause: (at) => paused.add(at) && consumer.pause([partitionOf(at)]),
      resume: (at) => paused.delete(at) && consumer.resume([partitionOf(at)]),
      seek(at, amount) {
        positions[at] = amount % (logs[at].end + 1);
        consumer.seek(partitionOf(at), positions[at]);
      },
      wait: (_, amount) => clock.advance(amount * 25),
    };

    for (const { name, partition, amount } of steps) {
      if (others[name]) await others[name](partition, amount);
      else if (hasMore()) await clock.until(reads[name](amount % 6), 10_000);
    }
    for (const at of [...paused]) others.resume(at);
    while (hasMore()) await clock.until(reads.poll());
    expect(await consumer.next(1000)).toEqual([]);
    await clock.until(consumer.close());

    expect(logs.map((_, at) => Number(broker.committed.get(at)))).toEqual(logs.map(({ end }) => end));
    expect([consumer.metrics().bufferedBytes, consumer.warnings]).toEqual([0, []]);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 60 });
});
