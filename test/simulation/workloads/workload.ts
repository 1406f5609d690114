import type { Random } from "../random.ts";

/** For how long records are written, handlers take their time, and partitions are paused. Then the rest is drained. */
export const LOAD_MS = 20_000;
export const MAX_POLL_MS = 20_000;

const [KB, MB] = [1024, 1024 * 1024];
/** These bound the CPU time of one seed. */
const [MAX_RECORDS, MAX_BYTES, MAX_WRITES] = [6000, 8 * MB, 600];

export type Workload = ReturnType<typeof drawWorkload>;

/** What is written, and how the application reads it. All members of the group run the same application. */
export function drawWorkload(random: Random) {
  const shape = random.pick(["backlog", "backlog", "trickle", "hot beside quiet"] as const);
  const partitions = random.between(
    ...random.pick<[number, number]>([
      [1, 3],
      [2, 8],
      [9, 50],
      [9, 50],
      [51, 300],
    ]),
  );
  const style = random.pick(["poll", "poll", "iterate", "run", "run", "runBatches", "runBatches"] as const);
  const isParallel = style === "run" || style === "runBatches";
  const concurrency = isParallel ? random.pick([undefined, undefined, 1, 2, 8]) : 1;
  const inBatches = style === "poll" || style === "runBatches";
  // Most trickles are plain, so that their lag has to settle.
  const oddity = shape === "trickle" ? 0.1 : 0.3;

  const backlog = drawBacklog(random, shape, partitions);
  const maxPollRecords = random.pick(shape === "trickle" ? [100, 500, 500] : [5, 100, 500, 500]);
  const handler = drawHandler(random, inBatches ? maxPollRecords : 1);
  const deserializer = drawDeserializer(random, maxPollRecords);
  const budget = random.pick(shape === "trickle" ? [128 * KB, 4 * MB, 32 * MB] : [16 * KB, 128 * KB, MB, MB, 32 * MB]);
  const hasGroup = random.chance(0.7);
  const someOf = (count: number) => random.between(1, Math.max(1, random.pick([2, count >> 1, count - 1]) % count));

  const application = {
    style,
    concurrency,
    handler,
    deserializer,
    /** The first so many partitions take this long for each call, asynchronously. */
    slow: random.chance(oddity) ? { partitions: someOf(partitions), ms: random.pick([200, 1500]) } : undefined,
    /** Each partition is paused for this long after each call, as a poll loop with workers does. */
    backpressureMs: random.chance(oddity / 2) ? random.pick([20, 200]) : undefined,
    /** The first so many partitions are paused once. */
    pause: random.chance(oddity)
      ? { partitions: someOf(partitions), atMs: random.pick([0, 500, 3000]), ms: random.pick([2000, 12_000]) }
      : undefined,
    /** One record of the last partition is not answered for. */
    hang: random.chance(oddity) ? drawHang(random, deserializer.kind, shape) : undefined,
  };
  return {
    shape,
    partitions,
    codec: random.pick(["none", "gzip", "snappy", "lz4", "zstd"] as const),
    /** The share of each value that does not compress. */
    noise: random.pick([0.02, 0.2, 0.2, 1]),
    ...backlog,
    trickle: shape === "backlog" ? undefined : drawTrickle(random, shape, partitions, backlog, application),
    /** For this long, a transaction is open in the last partition. */
    transactionMs: shape !== "backlog" && random.chance(oddity) ? 7000 : undefined,
    ...application,
    /** With none, one consumer is assigned every partition. */
    members: hasGroup ? random.pick([1, 1, 2, 3]) : 0,
    faults: random.chance(0.25) ? random.between(1, 3) : 0,
    maxLatencyMs: random.pick([1, 5, 20]),
    config: {
      "fetch.buffer.max.bytes": budget,
      "max.partition.fetch.bytes": random.pick([MB, MB, budget / 32]),
      "fetch.max.bytes": random.pick([50 * MB, 50 * MB, 50 * MB, 64 * KB]),
      "fetch.max.wait.ms": random.pick([100, 500, 500]),
      "max.poll.records": maxPollRecords,
      "max.poll.interval.ms": MAX_POLL_MS,
      "isolation.level": random.pick(["read_committed", "read_committed", "read_uncommitted"]),
    },
  };
}

/** The first `hotPartitions` start with `backlogBatches` batches each. */
function drawBacklog(random: Random, shape: string, partitions: number) {
  const valueBytes = random.pick(shape === "trickle" ? [10, 100, 1000] : [10, 100, 1000, 1000, 10_000]);
  if (shape === "trickle") return { valueBytes, hotPartitions: 0, backlogBatches: 0, batchRecords: 0 };
  const hotPartitions =
    shape === "backlog" ? partitions : Math.max(1, Math.min(partitions - 1, random.pick([1, 1, 4])));
  const recordsEach = Math.ceil(Math.min(MAX_RECORDS, MAX_BYTES / valueBytes) / hotPartitions);
  const batchRecords = Math.min(random.pick([1, 10, 100, 1000]), Math.ceil(recordsEach / random.pick([1, 4])));
  const backlogBatches = Math.min(Math.floor(recordsEach / batchRecords), Math.ceil(2000 / hotPartitions));
  return { valueBytes, hotPartitions, backlogBatches, batchRecords };
}

/** A call takes `callMs`, and `recordMs` for each of its records. No one call comes near a timeout. */
function drawHandler(random: Random, mostRecords: number) {
  const kind = random.pick(["async", "async", "blocking"] as const);
  const [callMs, recordMs] = random.pick([
    [0, 0],
    [0, 0],
    [0, 1],
    [0, 5],
    [20, 0],
    [100, 0],
    [250, 0],
  ]);
  return { kind, callMs, recordMs: Math.min(recordMs, (kind === "async" ? 1000 : 250) / mostRecords) };
}

/** An asynchronous one takes up to `ms`, so that its answers come out of order. */
function drawDeserializer(random: Random, maxPollRecords: number) {
  const kind = random.pick(["none", "none", "blocking", "async", "async"] as const);
  const ms = {
    none: 0,
    blocking: random.pick([0, 100 / Math.max(100, maxPollRecords)]),
    async: random.pick([0, 5, 50]),
  };
  return { kind, ms: ms[kind] };
}

function drawHang(random: Random, deserializer: string, shape: string) {
  return {
    in: deserializer === "async" && random.chance(0.8) ? "deserializer" : "handler",
    /** When the record is written. At 0 it comes before any backlog. */
    atMs: shape === "backlog" ? 0 : random.pick([0, 3000]),
    ms: random.pick([8000, 8000, MAX_POLL_MS + 5000]),
  };
}

/** One batch every `everyMs`, to each of the last so many partitions in turn. It takes 40% of the handlers' time at most. */
function drawTrickle(random: Random, shape: string, all: number, { hotPartitions, valueBytes }, application) {
  const partitions = Math.max(1, Math.min(all - hotPartitions, random.pick([1, 4, all])));
  const wished = shape === "trickle" ? random.pick([20, 100, 100]) : 5;
  const perSecond = Math.min(wished, 400 / costsOf(application, partitions).recordMs, MAX_BYTES / valueBytes / 40);
  const batchRecords = Math.max(random.pick([1, 1, 5]), Math.ceil((perSecond * LOAD_MS) / 1000 / MAX_WRITES));
  return { partitions, batchRecords, everyMs: Math.ceil((1000 * batchRecords) / perSecond) };
}

/** The time that a record, and a partition's turn, take from the others, when so many partitions have records. */
export function costsOf({ style, concurrency = Infinity, handler, deserializer }, partitions: number) {
  const lanes = handler.kind === "async" ? Math.min(concurrency, partitions) : 1;
  const inBatches = style === "poll" || style === "runBatches";
  const [blockingMs, waitMs] = deserializer.kind === "async" ? [0, deserializer.ms] : [deserializer.ms, 0];
  return {
    recordMs: (handler.recordMs + (inBatches ? 0 : handler.callMs)) / lanes + blockingMs,
    turnMs: handler.callMs / lanes + waitMs,
  };
}
