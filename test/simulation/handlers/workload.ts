import type { Random } from "../random.ts";
import { KB, MAX_POLL_MS, MB } from "../workloads/themes.ts";
import { DESERIALIZERS, drawPolicy, type Policy } from "./policy.ts";
import type { Mix } from "./records.ts";

/** For how long records are written, handlers take their time, and a key is stuck. Then the rest is drained. */
export const LOAD_MS = 15_000;

/** The dimensions of a workload, and what each can be. */
const ANYTHING = {
  partitions: [1, 3, 3, 20],
  /** In the whole topic, at the start. */
  backlog: [0, 500, 2000],
  batchRecords: [1, 10, 100, 500],
  writesPerSecond: [0, 0, 10],
  keys: [3, 100, 4000],
  hotShare: [0, 0.02, 0.3],
  keylessShare: [0, 0, 0.1, 1],
  valueBytes: [20, 200, 2000],
  codec: ["none", "none", "gzip", "lz4"],
  flakyShare: [0, 0.02, 0.2],
  poisonShare: [0, 0.01],
  malformedShare: [0, 0, 0.01],

  /** Each member draws its own. */
  order: ["key", "key", "key", "none", "partition"],
  style: ["run"],
  concurrency: [undefined, 2, 10, 200],
  workMs: [0, 10, 100],
  /** The handler of key 0 in partition 0 "hangs", or "fails" and is retried, until the load is over. In an "outage", all fail. */
  stuck: [undefined, undefined, "hangs", "fails"],

  budget: [32 * KB, 256 * KB, 2 * MB, 32 * MB],
  maxPollRecords: [5, 100, 500],
  /** With none, one consumer is assigned every partition. */
  members: [0, 1, 1, 2, 3],
  /** Members join, and stop as at SIGTERM. */
  changes: [0, 0, 2],
  faults: [0, 0, 0, 2],
  maxLatencyMs: [1, 5, 20],
};

const CALM = { faults: [0], changes: [0] };
const HEALTHY = { flakyShare: [0], poisonShare: [0], malformedShare: [0] };
const STUCK_KEY = { order: ["key"], stuck: ["hangs", "fails"], keylessShare: [0, 0.1], keys: [100, 4000] };

/** Each seed has a theme, which narrows some dimensions. Their number is prime to that of the group protocols. */
export const THEMES = Object.entries<Partial<typeof ANYTHING>>({
  anything: {},
  "many keys": {
    ...CALM,
    ...HEALTHY,
    order: ["key", "none"],
    backlog: [2000],
    keys: [4000],
    hotShare: [0],
    valueBytes: [20, 200],
    concurrency: [undefined, 10],
    workMs: [100, 500],
    stuck: [undefined],
    budget: [2 * MB, 32 * MB],
  },
  "a stuck key": { ...CALM, ...STUCK_KEY, hotShare: [0.02, 0.3], backlog: [500, 2000], budget: [2 * MB, 32 * MB] },
  "a stuck key fills the budget": {
    ...CALM,
    ...STUCK_KEY,
    partitions: [3],
    hotShare: [0.05, 0.5],
    backlog: [2000],
    batchRecords: [1, 10],
    valueBytes: [2000],
    concurrency: [2, 10],
    budget: [32 * KB, 256 * KB],
  },
  "a stuck key changes hands": { ...STUCK_KEY, hotShare: [0.02, 0.3], members: [1, 2], changes: [3], faults: [0] },
  "a stuck key fills the metadata": {
    ...HEALTHY,
    ...STUCK_KEY,
    partitions: [1],
    backlog: [16_000],
    batchRecords: [500],
    writesPerSecond: [0],
    hotShare: [0.5],
    valueBytes: [20],
    concurrency: [undefined],
    workMs: [0],
    budget: [256 * MB],
    maxPollRecords: [500],
    members: [1],
    changes: [1],
    faults: [0],
  },
  "an outage": {
    ...CALM,
    ...HEALTHY,
    order: ["key", "none"],
    stuck: ["outage"],
    partitions: [3, 20],
    backlog: [1000],
    batchRecords: [1, 10],
    keys: [4000],
    hotShare: [0],
    valueBytes: [2000],
    concurrency: [10, 30],
    workMs: [100],
    budget: [256 * KB],
    members: [0, 1],
  },
  retries: {
    ...CALM,
    backlog: [500],
    valueBytes: [20, 200],
    flakyShare: [0.2],
    poisonShare: [0.03],
    stuck: [undefined],
    budget: [32 * KB, 32 * MB],
  },
  "batches that fail": {
    style: ["runBatches"],
    order: ["partition"],
    backlog: [500],
    flakyShare: [0.02],
    poisonShare: [0.01],
    workMs: [0, 10],
    stuck: [undefined],
  },
  "mixed orders": { members: [2, 3], changes: [3], order: ["key", "none", "partition"], backlog: [500, 2000] },
  "a group with faults": { members: [1, 2, 3], faults: [1, 3] },
}).map(([name, narrowed]) => ({ name, choices: { ...ANYTHING, ...narrowed } }));

export type Workload = ReturnType<typeof drawWorkload>;

export function drawWorkload(seed: number, random: Random) {
  const { name, choices } = THEMES[seed % THEMES.length];
  const drawn = Object.fromEntries(Object.entries(choices).map(([field, values]) => [field, random.pick(values)]));
  const deserializer = random.pick(DESERIALIZERS);
  const config = {
    "fetch.buffer.max.bytes": drawn.budget,
    "max.partition.fetch.bytes": random.pick([MB, drawn.budget / 32]),
    "fetch.max.bytes": 50 * MB,
    "fetch.max.wait.ms": random.pick([100, 500]),
    "max.poll.records": drawn.maxPollRecords,
    "max.poll.interval.ms": MAX_POLL_MS,
  };
  const writesPerSecond = drawn.backlog === 0 ? 10 : drawn.writesPerSecond;
  return { theme: name, ...(drawn as Mix & Record<string, number>), writesPerSecond, deserializer, config };
}

export const failsForLong = ({ stuck }: Workload) => stuck === "fails" || stuck === "outage";

/** No failure ends the run: a record that keeps failing is a dead letter, unless its key is meant to be stuck. */
export function policyFor(seed: number, workload: Workload, random: Random): Policy {
  const { choices } = THEMES[seed % THEMES.length];
  const drawn = drawPolicy(random, workload.deserializer);
  const retry = { attempts: random.between(1, 5), backoffMs: random.pick([20, 200]), maxBackoffMs: 1000 };
  if (workload.stuck === "outage") retry.backoffMs = retry.maxBackoffMs = 3000;
  return {
    ...drawn,
    style: workload.style,
    order: random.pick(choices.order),
    concurrency: workload.concurrency,
    retry: failsForLong(workload) ? { ...retry, attempts: Infinity } : retry,
    deadLetter: drawn.deadLetter ?? "default",
    onError: drawn.onError && "watches",
  };
}
