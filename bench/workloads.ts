import { JAVASCRIPT_PEERS, PEERS } from "./clients.ts";
import type { Shape } from "./values.ts";

export interface Workload extends Shape {
  title: string;
  /** The topic holds this many records for each second of a turn: a little less than the fastest client reads on two slow cores. */
  perSecond: number;
  partitions?: number;
  /** For the Java producer whose batches fill the topic. */
  settings?: Record<string, string>;
  clients: string[];
  asStrings?: boolean;
  /** The broker's listener, if not the plain one. */
  listener?: "tls" | "far";
}

const SMALL = { valueBytes: 100, perSecond: 3_500_000 };
const EVERY_LANGUAGE = ["poll", ...PEERS];
const JAVASCRIPT = ["poll", ...JAVASCRIPT_PEERS];

function compressed(codec: string, perSecond: number): Workload {
  const settings = { "compression.type": codec };
  return { title: `250 B, ${codec}`, valueBytes: 250, perSecond, settings, clients: EVERY_LANGUAGE };
}

const HEADERS_TITLE = "250 B, lz4, with a key and three headers";

/** The races of consumers. */
export const WORKLOADS: Record<string, Workload> = {
  "100B": { ...SMALL, title: "100 B", clients: ["poll", "iterate", "run", ...PEERS] },
  strings: { ...SMALL, title: "100 B, as strings", clients: JAVASCRIPT, asStrings: true },
  tls: { ...SMALL, title: "100 B, over TLS", clients: JAVASCRIPT, listener: "tls" },
  "1KiB": { title: "1 KiB", valueBytes: 1024, perSecond: 900_000, clients: EVERY_LANGUAGE },
  snappy: compressed("snappy", 2_200_000),
  lz4: compressed("lz4", 2_400_000),
  zstd: compressed("zstd", 1_500_000),
  gzip: compressed("gzip", 1_200_000),
  headers: { ...compressed("lz4", 1_100_000), title: HEADERS_TITLE, hasHeaders: true },
  json: {
    title: "250 B of JSON, parsed",
    valueBytes: 250,
    isJson: true,
    perSecond: 600_000,
    clients: ["run", ...JAVASCRIPT_PEERS],
  },
  single: {
    title: "100 B, one record per batch",
    valueBytes: 100,
    perSecond: 800_000,
    settings: { "batch.size": "0" },
    clients: JAVASCRIPT,
  },
  far: {
    title: "1 KiB from 2 partitions, 50 ms away",
    valueBytes: 1024,
    perSecond: 250_000,
    partitions: 2,
    clients: EVERY_LANGUAGE,
    listener: "far",
  },
};

export interface Write extends Shape {
  title: string;
  codec?: string;
}

const compressing = (codec: string): Write => ({ title: `250 B, ${codec}`, valueBytes: 250, distinct: 8000, codec });

/** The races of producers that send in bulk. */
export const WRITES: Record<string, Write> = {
  produce: { title: "100 B", valueBytes: 100 },
  "produce-snappy": compressing("snappy"),
  "produce-lz4": compressing("lz4"),
  "produce-zstd": compressing("zstd"),
  "produce-gzip": compressing("gzip"),
  "produce-headers": { ...compressing("lz4"), title: HEADERS_TITLE, hasHeaders: true },
};

/** The races from a new client's creation, over SASL_SSL and 50 ms away. */
export const COLD_STARTS = {
  "first-ack": { title: "to the first acknowledgement", client: "send" },
  "first-record": { title: "to a group's first record", client: "poll" },
} as const;

/** The races of `await send(record)`. */
export const AWAITED = {
  "awaited-1": { title: "one loop of awaited sends", loops: 1 },
  "awaited-50": { title: "fifty loops of awaited sends", loops: 50 },
};

const [CONCURRENCY, HANDLER_MS] = [200, 10];

/** The race of handlers that wait, in the order of their keys. */
export const KEYED = {
  title: "10,000 keys, 200 handlers of 10 ms",
  partitions: 3,
  keys: 10_000,
  concurrency: CONCURRENCY,
  handlerMs: HANDLER_MS,
  idealPerSecond: (CONCURRENCY * 1000) / HANDLER_MS,
};

/** The races of share consumers. Both clients get the same `max.poll.records`, which is how much each may lock. */
export const SHARED = {
  share: { title: "share group, 500 records a poll", maxPollRecords: 500, clients: ["poll", "iterate", "run", "java"] },
  "share-large": { title: "share group, 5,000 records a poll", maxPollRecords: 5000, clients: ["poll", "java"] },
};

/** The races of one kafkajs program on both libraries. `atLeast` is the target for our rate, against that of kafkajs. */
export const KAFKAJS_API = {
  "kafkajs-batch": { title: "kafkajs's API, `eachBatch`", task: "consume", style: "eachBatch", atLeast: 3 },
  "kafkajs-message": { title: "kafkajs's API, `eachMessage`", task: "consume", style: "eachMessage", atLeast: 2.5 },
  "kafkajs-bulk": { title: "kafkajs's API, `send` in bulk", task: "produce", style: "produce", atLeast: 2.5 },
  "kafkajs-awaited": {
    title: "kafkajs's API, one awaited `send`",
    task: "awaited",
    style: "produceOneWithoutIdempotence",
    atLeast: 1,
  },
} as const;
