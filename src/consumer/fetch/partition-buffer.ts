import type { CompletedFetch } from "./completed-fetch.ts";
import { DecodedRecords, type Deserializers } from "./decoded-records.ts";
import type { FetchMemory, Lease } from "./fetch-memory.ts";

export interface BufferOptions {
  readonly budget: FetchMemory;
  readonly deserializers: Deserializers;
  /** The most records to decode at once. */
  readonly chunkRecords: number;
  readonly partitionFetchBytes: number;
  /** Tells background work that a partition which it was waiting for is free. */
  readonly wake: () => void;
  /** Tells it that there is room to fetch into. */
  readonly onRoom: () => void;
}

/** Bounds the bookkeeping for a trickle of tiny fetches that nobody is reading. */
const MAX_FETCHES = 32;

/** What has been fetched of one partition beyond its position. A seek replaces it, so late responses find it gone. */
export class PartitionBuffer {
  /** Where the next fetch begins. */
  fetchOffset: bigint;
  /** The records decoded from the first fetch. */
  chunk: DecodedRecords | undefined;
  readonly #options: BufferOptions;
  readonly #decompressed: Lease;
  #fetches: CompletedFetch[] = [];

  constructor(offset: bigint, options: BufferOptions) {
    this.fetchOffset = offset;
    this.#options = options;
    this.#decompressed = options.budget.lease(0);
  }

  get isEmpty(): boolean {
    return this.#fetches.length === 0;
  }

  /** One fetch being read and one behind it keep the caller busy. */
  get isFull(): boolean {
    const count = this.#fetches.length;
    if (count < 2) return false;
    return (
      count >= MAX_FETCHES || this.#fetches.reduce((sum, { size }) => sum + size, 0) > this.#options.partitionFetchBytes
    );
  }

  get decompressedBytes(): number {
    return this.#decompressed.bytes;
  }

  /** Why the first fetch can be decoded no further. */
  get failure(): unknown {
    return this.#fetches[0]?.failure;
  }

  add(fetch: CompletedFetch, endOffset: bigint): void {
    this.#fetches.push(fetch);
    if (endOffset > this.fetchOffset) this.fetchOffset = endOffset;
  }

  /** Decodes the next chunk of the first fetch. It may hold no records, and still move the position. */
  decode(): DecodedRecords {
    const fetch = this.#fetches[0] as CompletedFetch;
    const { chunkRecords, budget, deserializers } = this.#options;
    const records = fetch.read(chunkRecords, budget.decompressionBytes);
    this.#holdDecompressed(fetch.decompressedBytes);
    this.chunk = new DecodedRecords(records, fetch.reached, deserializers);
    return this.chunk;
  }

  /** Lets go of a chunk that is used up. Says whether that was the end of its fetch. */
  retireChunk(): boolean {
    const fetch = this.#fetches[0] as CompletedFetch;
    this.chunk = undefined;
    this.#holdDecompressed(fetch.openBatchBytes);
    if (!fetch.isDrained) return false;
    const wasFull = this.isFull;
    this.#fetches.shift();
    // The managers look at every partition, so they are woken only if another fetch may have become possible.
    if (fetch.release() || wasFull) this.#options.onRoom();
    return true;
  }

  /** Copies what is left from `position` on out of the frames that it shares with partitions already read. */
  unpin(position: bigint): void {
    this.#fetches = this.#fetches.map((fetch, at) => {
      if (!fetch.pinsFrame) return fetch;
      if (at === 0) this.#dropChunk();
      const copy = fetch.copy(position, this.#options.budget);
      fetch.release();
      return copy;
    });
  }

  discard(): void {
    this.#dropChunk();
    for (const fetch of this.#fetches.splice(0)) fetch.release();
  }

  #holdDecompressed(bytes: number): void {
    this.#options.budget.openBatches += Math.sign(bytes) - Math.sign(this.#decompressed.bytes);
    this.#decompressed.resize(bytes);
  }

  #dropChunk(): void {
    this.chunk?.abandon();
    this.chunk = undefined;
    this.#holdDecompressed(0);
  }
}
