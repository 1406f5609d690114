import { BROKER_IDS } from "../cluster.ts";
import { HEARTBEAT_MS, REQUEST_TIMEOUT_MS } from "../timings.ts";
import { MAX_POLL_MS } from "./themes.ts";
import { costsOf, type Workload } from "./workload.ts";

// What the consumer promises. Every allowance of the workloads' rules is in this file.

/** How long a partition keeps its turn, unless one call takes longer. */
export const TURN_MS = 50;
/** How long slow or paused partitions may keep the budget from one that has a free handler. */
const RECLAIM_MS = 1000;
/** How long records wait for a later one whose deserializer hangs. */
const HANG_MS = 1000;
const END_OFFSET_AGE_MS = 5000;
const DECODED_RECORD_BYTES = 256;
const DESERIALIZER_WINDOW = 100;
const SLACK_MS = 500;

/** The largest batch of a partition. */
export interface BatchSize {
  wireBytes: number;
  plainBytes: number;
  count: number;
}

export class Bounds {
  readonly budget: number;
  /** How long a free handler may wait for a partition's records: for the budget, a parked fetch, and then its own. */
  readonly fetchMs: number;
  /** How old the end offset behind a reported lag may be. */
  readonly lagAgeMs: number;
  /** How long memory may stay with a handler that has ended, or with a partition that is not using it. */
  readonly reclaimMs = RECLAIM_MS + SLACK_MS;
  /** How long a hang may last before it is warned of, and before the member has left its group. */
  readonly hangWarningMs = REQUEST_TIMEOUT_MS + 2 * HEARTBEAT_MS;
  readonly hangLeaveMs = MAX_POLL_MS + 3 * HEARTBEAT_MS;
  /** How long a record may take from its write to its handler. Infinity if the handlers need not keep up. */
  readonly latencyMs: number;
  /** The least that a fetch should bring a partition that has run dry. */
  readonly leastFetchBytes: number;
  readonly #workload: Workload;
  readonly #sizes: BatchSize[];
  readonly #largest: BatchSize;

  /** `sizes` is by partition, and has zeros for one that stays empty. */
  constructor(workload: Workload, sizes: BatchSize[]) {
    const { config, maxLatencyMs, hang } = workload;
    const most = (field: keyof BatchSize) => Math.max(...sizes.map((size) => size[field]));
    this.#workload = workload;
    this.#sizes = sizes;
    this.#largest = { wireBytes: most("wireBytes"), plainBytes: most("plainBytes"), count: most("count") };
    this.budget = config["fetch.buffer.max.bytes"];
    // A request and its answer each wait for the loop, which synchronous code may be holding.
    const roundTripMs = 2 * (maxLatencyMs + this.#longestBlockMs());
    const hangMs = hang?.in === "deserializer" ? HANG_MS : 0;
    this.fetchMs = RECLAIM_MS + hangMs + 2 * config["fetch.max.wait.ms"] + 8 * maxLatencyMs + SLACK_MS;
    this.lagAgeMs = END_OFFSET_AGE_MS + 3 * roundTripMs + SLACK_MS;
    // A small part of an even share, unless open batches alone may fill the budget.
    const shareBytes = Math.min(this.budget / 4, config["fetch.max.bytes"]) / sizes.length;
    const fits = openBytesOf(sizes) <= this.budget / 2;
    this.leastFetchBytes = fits ? Math.min(shareBytes, config["max.partition.fetch.bytes"]) / 2 : 0;
    this.latencyMs = this.#settledLatencyMs(roundTripMs);
  }

  /** The budget, a batch on the wire for each broker, and an open batch for each handler or deserializer window. */
  memory(handlers: number) {
    const { wireBytes, plainBytes } = this.#largest;
    const decoded = DECODED_RECORD_BYTES * this.#workload.config["max.poll.records"];
    const openBatch = plainBytes + decoded + (this.#workload.codec === "none" ? 0 : wireBytes);
    return this.budget + BROKER_IDS.length * wireBytes + Math.max(1, handlers) * openBatch;
  }

  /** What these partitions, held by one member, may have to wait for. */
  serving(partitions: number[]) {
    const { config } = this.#workload;
    const sizes = partitions.map((partition) => this.#sizes[partition]);
    const wireBytes = sum(sizes.map((size) => size.wireBytes));
    const openBytes = openBytesOf(sizes);
    const fitsInBudget = openBytes <= this.budget / 2;
    // A batch over the partition's limit comes only when it is the first in a response.
    const oversized = sizes.filter((size) => size.wireBytes > config["max.partition.fetch.bytes"]).length;
    const byBudget = Math.min(sizes.length, Math.ceil(openBytes / (this.budget / 2)));
    const byFetchSize = Math.min(sizes.length, Math.floor((2 * wireBytes) / config["fetch.max.bytes"]));
    return {
      /** With a free handler: so long for each set of partitions that fit in together. */
      freeMs: this.fetchMs * Math.max(1, byBudget + byFetchSize + oversized),
      /** With none free, beside the turns of the others: the bytes of the log that may be handled first. */
      workBytes: fitsInBudget && byFetchSize + oversized === 0 ? 0 : 2 * (this.memory(0) + wireBytes),
    };
  }

  /** How many turns may pass while a partition waits, when so many others take them. One can count double. */
  turns(others: number) {
    return 4 * others + 10;
  }

  /** How many bytes of whole batches the group may fetch, when the logs have so many and buffers were lost so often. */
  fetchedBytes(logBytes: number, losses: number) {
    const { slow, pause, hang, backpressureMs, concurrency, handler, deserializer } = this.#workload;
    const worksInParallel = concurrency !== 1 && handler.callMs + handler.recordMs > 0;
    const mayReclaim = slow || pause || hang || worksInParallel || deserializer.ms > 0;
    // If the batches do not fit together, partitions can take turns only by giving theirs up half read.
    const fits = sum(this.#sizes.map(({ wireBytes }) => wireBytes)) <= this.budget / 2;
    if (!fits && (mayReclaim || backpressureMs)) return Infinity;
    const factor = mayReclaim ? 3 : backpressureMs ? 2 : 1.5;
    return factor * logBytes + losses * Math.min(logBytes, this.memory(this.#sizes.length));
  }

  /** The longest that the loop is held by one turn. */
  #longestBlockMs() {
    const { handler, deserializer, style, config } = this.#workload;
    const records = config["max.poll.records"];
    const callMs = handler.callMs + handler.recordMs * (style === "poll" || style === "runBatches" ? records : 1);
    return (
      TURN_MS +
      (handler.kind === "blocking" ? callMs : 0) +
      (deserializer.kind === "blocking" ? deserializer.ms * records : 0)
    );
  }

  /** A few rounds of the partitions, if one round's records fit in a call each, and in the budget. */
  #settledLatencyMs(roundTripMs: number) {
    const { shape, trickle, slow, pause, hang, backpressureMs, transactionMs, deserializer, config } = this.#workload;
    if (shape !== "trickle" || slow || pause || hang || backpressureMs || transactionMs) return Infinity;
    const { recordMs, turnMs } = costsOf(this.#workload, trickle.partitions);
    const perMs = trickle.batchRecords / trickle.everyMs;
    const roundMs = (trickle.partitions * turnMs + roundTripMs + TURN_MS) / (1 - perMs * recordMs);
    const records = perMs * roundMs + trickle.batchRecords;
    const recordBytes = DECODED_RECORD_BYTES + (2 * this.#largest.plainBytes) / this.#largest.count;
    const mostInCall = Math.min(
      config["max.poll.records"],
      deserializer.kind === "async" ? DESERIALIZER_WINDOW : Infinity,
    );
    const fitsInCall = records / trickle.partitions <= mostInCall / 2;
    const fitsInBudget = records * recordBytes <= Math.min(this.budget / 4, config["fetch.max.bytes"]);
    const fitsInFetch = (records / trickle.partitions) * recordBytes <= config["max.partition.fetch.bytes"];
    if (!fitsInCall || !fitsInBudget || !fitsInFetch) return Infinity;
    const batchMs = trickle.batchRecords * costsOf(this.#workload, 1).recordMs;
    return 2 * config["fetch.max.wait.ms"] + 3 * roundMs + batchMs + SLACK_MS;
  }
}

/** What one batch of each partition takes: fetched, decompressed and decoded. */
function openBytesOf(sizes: BatchSize[]) {
  return sum(sizes.map(({ wireBytes, plainBytes, count }) => wireBytes + plainBytes + DECODED_RECORD_BYTES * count));
}

const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
