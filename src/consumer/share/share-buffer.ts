import type { Meter } from "../../common/time/meter.ts";
import { maxPartitionBytes } from "../config.ts";
import type { Report } from "../context.ts";
import { Lease } from "../fetch/fetch-memory.ts";
import { FramePool, MAX_FRAME_SLACK } from "../fetch/frame-pool.ts";
import { AcquiredRecords, type DecodingParts, type Delivery, deserializeAgain } from "./acquired-records.ts";
import type { Acquisition } from "./acquisition.ts";
import type { ShareCluster } from "./context.ts";

/** Keeps a response within what the network layer accepts. */
const MAX_FETCH_BYTES = 128 * 1024 * 1024;

/**
 * The acquired records that the caller has not got yet. As in the consumer, three quarters of `fetch.buffer.max.bytes`
 * are for fetches, and one is for decoded records.
 */
export class ShareBuffer {
  readonly frames = new FramePool();
  /** The most that is decoded at a time, or for one poll. */
  readonly decodeLimit: number;
  readonly #cluster: ShareCluster;
  readonly #bytesFetched: Meter;
  readonly #notify: () => void;
  readonly #decoding: DecodingParts;
  readonly #fetchLimit: number;
  /** Those that were delivered most often come first: waiting can cost a delivery, and they have the fewest left. */
  #entries = new Map<Acquisition, AcquiredRecords>();
  #current: AcquiredRecords | undefined;
  #fetchedBytes = 0;
  #decodedBytes = 0;
  #everDecodedBytes = 0;
  #largestBatch = 0;

  /** `notify` is called when `next` may have something new. */
  constructor(cluster: ShareCluster, bytesFetched: Meter, notify: () => void, report: Report) {
    const { settings, clock } = cluster.context;
    this.#cluster = cluster;
    this.#bytesFetched = bytesFetched;
    this.#notify = notify;
    this.decodeLimit = Math.ceil(settings["fetch.buffer.max.bytes"] / 8);
    this.#fetchLimit = settings["fetch.buffer.max.bytes"] - 2 * this.decodeLimit;
    this.#decoding = {
      deserializers: { key: settings["key.deserializer"], value: settings["value.deserializer"], clock },
      maxBytes: this.decodeLimit,
      mayDecode: () => this.#decodedBytes < this.decodeLimit,
      account: (delta) => {
        this.#decodedBytes += delta;
        this.#everDecodedBytes += Math.max(delta, 0);
      },
      onBatch: (size) => {
        this.#largestBatch = Math.max(this.#largestBatch, size);
      },
      onDeserialized: notify,
      report,
    };
  }

  get usedBytes(): number {
    return this.#fetchedBytes + this.#decodedBytes;
  }

  get everDecodedBytes(): number {
    return this.#everDecodedBytes;
  }

  /** The most offsets that a batch has had. */
  get largestBatch(): number {
    return this.#largestBatch;
  }

  get waitingCount(): number {
    let count = 0;
    for (const acquisition of this.#entries.keys()) count += acquisition.waitingCount;
    return count;
  }

  /** The `maxBytes` for a fetch, or 0 if it has to wait. There is room for two fetches from each broker. */
  grant(partitionCount: number, brokerCount: number): number {
    const { settings } = this.#cluster.context;
    const share = Math.floor(this.#fetchLimit / (2 * brokerCount));
    const asked = Math.min(partitionCount * maxPartitionBytes(settings), settings["fetch.max.bytes"]);
    const wanted = Math.max(1, Math.min(share, asked, MAX_FETCH_BYTES));
    return this.#entries.size === 0 || this.#fetchedBytes + wanted <= this.#fetchLimit ? wanted : 0;
  }

  lease(bytes: number): Lease {
    return new Lease(bytes, (delta, freedFrame) => {
      this.#fetchedBytes += delta;
      if (!freedFrame) return;
      this.frames.give(freedFrame);
      this.frames.trim((this.#fetchLimit - this.#fetchedBytes) * MAX_FRAME_SLACK);
    });
  }

  add(acquisition: Acquisition, bytes: Uint8Array, frame: Lease, broker: string): void {
    const { settings } = this.#cluster.context;
    const { topic, partition } = acquisition.partition;
    const maxDecompressedBytes = settings["batch.decompressed.max.bytes"];
    const options = { topic, partition, checkCrcs: settings["check.crcs"], copyBatches: true, maxDecompressedBytes };
    const lease = bytes.length > 0 ? frame.retain(bytes.buffer) : undefined;
    this.#entries.set(acquisition, new AcquiredRecords(acquisition, { bytes, lease, options, broker }, this.#decoding));
    if (acquisition.deliveryCount > 1) {
      this.#entries = new Map([...this.#entries].sort(([a], [b]) => b.deliveryCount - a.deliveryCount));
      this.#current = undefined;
    }
    this.#bytesFetched.add(bytes.length);
    this.#notify();
  }

  /** Where the next record can be taken. It passes those that wait for a deserializer. */
  next(): AcquiredRecords | undefined {
    if (this.#current?.prepare()) return this.#current;
    for (const entry of this.#entries.values()) {
      this.#current = entry;
      if (entry.prepare()) return entry;
      this.dropIfEmpty(entry.acquisition);
    }
    this.#current = undefined;
    return undefined;
  }

  deserializeAgain(delivery: Delivery): Promise<Delivery> {
    return deserializeAgain(delivery, this.#decoding.deserializers);
  }

  dropIfEmpty(acquisition: Acquisition): void {
    const entry = acquisition.waitingCount === 0 && this.#entries.get(acquisition);
    if (!entry) return;
    entry.close();
    this.#entries.delete(acquisition);
    if (this.#current === entry) this.#current = undefined;
    this.#cluster.scheduler.wakeNextTurn();
    // Another may have waited for room to decode.
    this.#notify();
  }
}
