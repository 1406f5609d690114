export const [KB, MB] = [1024, 1024 * 1024];
export const MAX_POLL_MS = 20_000;

const NEVER = [undefined];
/** A quarter of the time, one of these. */
const sometimes = <T>(...choices: T[]) => [...choices, ...Array<undefined>(3 * choices.length).fill(undefined)];

const NO_DESERIALIZER = { kind: "none", ms: 0 };
const ASYNC_DESERIALIZERS = [0, 5, 50].map((ms) => ({ kind: "async", ms }));
const HANGS = [8000, 8000, MAX_POLL_MS + 5000];

/** The dimensions of a workload, and what each can be. */
const ANYTHING = {
  shape: ["backlog", "backlog", "trickle", "hot beside quiet"],
  /** From and to. */
  partitions: [
    [1, 3],
    [2, 8],
    [9, 50],
    [51, 300],
  ],
  hotPartitions: [1, 1, 4],
  tricklePartitions: [1, 4, Infinity],
  recordsPerSecond: [20, 100],
  codec: ["none", "gzip", "snappy", "lz4", "zstd"],
  /** The share of each value that does not compress. */
  noise: [0.02, 0.2, 0.2, 1],
  valueBytes: [10, 100, 1000, 1000, 10_000],
  batchRecords: [1, 10, 100, 1000],
  /** Batches are made smaller until a partition's backlog has so many. */
  fewestBatches: [1, 4],
  /** For this long, a transaction is open in the last partition. */
  transactionMs: sometimes(7000),

  style: ["poll", "poll", "iterate", "run", "run", "runBatches", "runBatches"],
  concurrency: [undefined, undefined, 1, 2, 8],
  /** A "shared" handler waits for one promise with all others that are waiting, as for a bulk write. */
  handler: ["async", "async", "shared", "blocking", "blocking"],
  /** The time of a call, and of each record in it. */
  work: [{}, {}, { recordMs: 1 }, { recordMs: 5 }, { callMs: 20 }, { callMs: 100 }, { callMs: 250 }] as Work[],
  deserializer: [
    NO_DESERIALIZER,
    NO_DESERIALIZER,
    NO_DESERIALIZER,
    { kind: "blocking", ms: 1 },
    ...ASYNC_DESERIALIZERS,
  ],
  slowMs: sometimes(200, 1500),
  backpressureMs: sometimes(20, 200, undefined),
  pauseMs: sometimes(2000, 12_000),
  hangMs: sometimes(...HANGS),

  budget: [16 * KB, 128 * KB, MB, MB, 32 * MB],
  maxPollRecords: [5, 100, 500, 500],
  /** With none, one consumer is assigned every partition. */
  members: [0, 1, 1, 2, 3],
  /** "sync" commits only at a revocation. */
  commits: ["auto", "auto", "sync"] as const,
  faults: [0, 0, 0, 1, 3],
  maxLatencyMs: [1, 5, 20],
};

type Work = { callMs?: number; recordMs?: number };
export type Choices = typeof ANYTHING;

const PLAIN = {
  slowMs: NEVER,
  backpressureMs: NEVER,
  pauseMs: NEVER,
  hangMs: NEVER,
  transactionMs: NEVER,
  faults: [0],
};
/** Many times the budget, once decompressed. */
const LARGE_BACKLOG = { shape: ["backlog"], partitions: [[9, 50]], valueBytes: [1000, 10_000], budget: [128 * KB, MB] };
const COMPRESSED = { codec: ["gzip", "snappy", "lz4", "zstd"], noise: [0.02, 0.2], batchRecords: [10, 100] };
const IN_PARALLEL = { style: ["run", "runBatches"], concurrency: [undefined], deserializer: [NO_DESERIALIZER] };
const STREAM = { shape: ["trickle"], valueBytes: [10, 100, 1000], budget: [MB, 32 * MB], maxPollRecords: [500] };

/**
 * Most stalls need several things at once, which chance alone seldom brings together. So each seed has a theme, which
 * narrows some dimensions and leaves the rest free. Their number is prime to that of the group protocols.
 */
export const THEMES = Object.entries<Partial<Choices>>({
  anything: {},
  "anything, with no faults": { faults: [0] },
  "anything, in a group with faults": { members: [1, 2, 3], faults: [1, 2, 3] },
  "a compressed backlog": {
    ...PLAIN,
    ...LARGE_BACKLOG,
    ...COMPRESSED,
    ...IN_PARALLEL,
    handler: ["async", "shared"],
    work: [{ callMs: 20 }],
  },
  "slow beside fast": {
    ...PLAIN,
    ...LARGE_BACKLOG,
    ...IN_PARALLEL,
    noise: [0.02, 0.2],
    style: ["run"],
    handler: ["async"],
    work: [{}],
    slowMs: [200, 1500],
  },
  "a budget held by others": {
    ...PLAIN,
    ...LARGE_BACKLOG,
    ...IN_PARALLEL,
    partitions: [[4, 10]],
    codec: ["none"],
    valueBytes: [1000],
    batchRecords: [1],
    budget: [128 * KB, 256 * KB],
    maxPollRecords: [5],
    work: [{}],
    slowMs: [1500],
    pauseMs: [undefined, 12_000],
    members: [0, 1],
    maxLatencyMs: [20],
  },
  "blocking handlers": {
    ...PLAIN,
    shape: ["backlog"],
    partitions: [[30, 300]],
    valueBytes: [10, 100],
    style: ["run", "run", "runBatches", "iterate"],
    concurrency: [undefined, undefined, 8],
    handler: ["blocking"],
    work: [{ callMs: 20 }, { callMs: 100 }],
    members: [1, 2],
  },
  "hot beside quiet": {
    ...PLAIN,
    shape: ["hot beside quiet"],
    partitions: [[2, 8]],
    valueBytes: [100, 1000],
    concurrency: [1, 2],
    work: [{ recordMs: 5 }, { callMs: 100 }],
    maxPollRecords: [5, 100],
  },
  "a stream": { ...PLAIN, ...STREAM },
  "a stream with costly calls": {
    ...PLAIN,
    ...STREAM,
    partitions: [[1, 3]],
    recordsPerSecond: [100],
    style: ["poll", "runBatches", "runBatches"],
    work: [{ callMs: 100 }, { callMs: 250 }],
  },
  "slow deserializers": { ...PLAIN, ...STREAM, partitions: [[1, 8]], deserializer: ASYNC_DESERIALIZERS.slice(-1) },
  "a hung deserializer": {
    ...PLAIN,
    partitions: [
      [2, 8],
      [9, 50],
    ],
    deserializer: ASYNC_DESERIALIZERS,
    hangMs: HANGS,
  },
  backpressure: { ...PLAIN, ...LARGE_BACKLOG, maxPollRecords: [100], work: [{}], backpressureMs: [20, 200] },
}).map(([name, narrowed]): [string, Choices] => [name, { ...ANYTHING, ...narrowed }]);
