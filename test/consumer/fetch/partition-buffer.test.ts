import fc from "fast-check";
import { expect, test } from "vitest";
import { Cluster } from "../../../src/cluster/cluster.ts";
import { Context } from "../../../src/common/context.ts";
import { resolveConsumerSettings } from "../../../src/consumer/config.ts";
import { CompletedFetch } from "../../../src/consumer/fetch/completed-fetch.ts";
import { FetchBuffer } from "../../../src/consumer/fetch/fetch-buffer.ts";
import { Assignment } from "../../../src/consumer/partition/assignment.ts";
import { batch, concat, marker } from "../../support/batches.ts";
import { SEEDED } from "../../support/properties.ts";
import { TestCluster } from "../../support/test-cluster.ts";

const PARTITION = { topic: "t", partition: 0 };
const OPTIONS = { ...PARTITION, checkCrcs: true, copyBatches: true, maxDecompressedBytes: 1e6 };
const MEMORY_STEPS = ["dropFetches", "dropDecoded", "unpinFrames", "releaseDrained"];

/** One producer's transactions, and batches outside any. */
function logOf(parts) {
  const [batches, aborted, visible] = [[], [], []];
  let end = 0n;
  const append = (bytes, count) => {
    end += BigInt(count);
    batches.push({ bytes, end });
  };
  for (const { count, gzip, outcome } of parts) {
    const baseOffset = end;
    append(batch(Array(count).fill("x"), { baseOffset, gzip, transaction: outcome && { producerId: 1n } }), count);
    if (outcome !== "abort") for (let offset = baseOffset; offset < end; offset++) visible.push(offset);
    if (outcome) append(marker(outcome, 1n, { baseOffset: end }), 1);
    if (outcome === "abort") aborted.push({ producerId: 1n, firstOffset: baseOffset, end });
  }
  return { batches, aborted, visible, end };
}

function setUp(log, maxPollRecords) {
  const settings = resolveConsumerSettings({
    "bootstrap.servers": "broker.test:1",
    "max.poll.records": maxPollRecords,
  });
  const context = new Context(settings, new TestCluster().platform);
  const assignment = new Assignment(context);
  const buffers = new FetchBuffer(new Cluster(context, false), assignment);
  const [state] = assignment.add([PARTITION], "active");
  state.seek(0n);
  const [buffer, delivered] = [buffers.of(state), []];

  function fetch(count) {
    const startOffset = buffer.fetchOffset;
    const batches = log.batches.filter(({ end }) => end > startOffset).slice(0, count);
    if (batches.length === 0) return;
    const bytes = concat(...batches.map((each) => each.bytes));
    const abortedTransactions = log.aborted.filter(({ end }) => end > startOffset);
    const data = { arrivedAt: 0, startOffset, abortedTransactions, options: OPTIONS };
    // The frame is larger, as if other partitions shared it.
    buffer.add(new CompletedFetch(bytes, buffers.memory.lease(2 * bytes.length), data), batches.at(-1).end);
  }

  function read(count, isTakenBack = false) {
    buffer.retireDecoded();
    if (!buffer.decoded && !buffer.isEmpty) buffer.decode(count % 2 === 0);
    if (buffer.readyCount === 0) return;
    const records = buffer.decoded.take(Math.min(count, buffer.readyCount));
    const delivery = buffer.markDelivered();
    if (isTakenBack) return buffer.takeBack(delivery, buffer.decoded, records.length);
    delivered.push(...records.map(({ offset }) => offset));
    state.finish(delivery);
  }

  const steps = { fetch, read, takeBack: (count) => read(count, true) };
  for (const name of MEMORY_STEPS) steps[name] = () => buffer[name]();
  return { steps, state, buffer, delivered, memory: buffers.memory };
}

test("whatever memory is taken from a buffer, and when, it delivers each committed record once and in order", () => {
  const outcome = fc.constantFrom(undefined, undefined, "commit", "abort");
  const part = fc.record({ count: fc.integer({ min: 1, max: 4 }), gzip: fc.boolean(), outcome });
  const name = fc.constantFrom("fetch", "fetch", "read", "read", "read", "takeBack", ...MEMORY_STEPS);
  const small = fc.integer({ min: 1, max: 4 });
  const [parts, script] = [part, fc.tuple(name, small)].map((item) => fc.array(item, { maxLength: 30, size: "max" }));
  fc.assert(
    fc.property(parts, script, small, (parts, script, maxPollRecords) => {
      const log = logOf(parts);
      const { steps, state, buffer, delivered, memory } = setUp(log, 2 * maxPollRecords);
      for (const [name, count] of script) steps[name](count);
      for (let rounds = 0; rounds < 200 && (buffer.fetchOffset < log.end || !buffer.isEmpty); rounds++) {
        steps.fetch(3);
        steps.read(8);
      }
      expect(delivered).toEqual(log.visible);
      expect([state.finished.offset, memory.usedBytes]).toEqual([log.end, 0]);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});
