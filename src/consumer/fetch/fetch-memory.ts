import { maxPartitionBytes } from "../config.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "../partition/assignment.ts";
import { FramePool, MAX_FRAME_SLACK } from "./frame-pool.ts";

/** Keeps a response within what the network layer accepts. */
const MAX_FETCH_BYTES = 128 * 1024 * 1024;
/** A partition's window is about what it reads in this time. */
const WINDOW_MS = 250;
const MAX_GROWTH = 32;
/** For one partition. The default window of 1 MiB allows this up to a round trip of 10 ms. */
const FULL_SPEED_BYTES_PER_MS = 100_000;
/** Fetched bytes that stay unread for this long may be taken away for a partition that has none. */
const STALE_MS = 500;
/** Reclaiming visits every holder, so it is done at most this often. */
const RECLAIM_EVERY_MS = 250;

/** A partition's buffer, as far as FetchMemory needs to know it. */
export interface MemoryHolder {
  /** When its oldest unread fetch arrived. */
  readonly oldestFetchAt: number;
  /** How much it may fetch ahead. */
  readonly window: number;
  /** Copies its bytes out of the frames that it shares with partitions already read. */
  unpinFrames(): void;
  /** Drops the fetches that are wholly decoded. */
  releaseDrained(): void;
  /** Drops its unread bytes, which will be fetched again. */
  dropFetches(): void;
  /** Drops its decoded records and its open batch, which will be decoded again. */
  dropDecoded(): void;
}

/** What one broker's partitions would like to fetch. */
export interface FetchDemand {
  readonly bytes: number;
  /** Since when one of them has had nothing buffered, with no fetch in flight. */
  readonly starvedSince: number | undefined;
}

/** The bytes of one fetch: a reservation at first, then the response, which its partitions share. */
export class Lease {
  #bytes = 0;
  #holders = 1;
  #frame: ArrayBufferLike | undefined;
  readonly #account: (delta: number, freedFrame?: ArrayBufferLike) => void;

  constructor(bytes: number, account: (delta: number, freedFrame?: ArrayBufferLike) => void) {
    this.#account = account;
    this.resize(bytes);
  }

  get bytes(): number {
    return this.#bytes;
  }

  resize(bytes: number): void {
    this.#account(bytes - this.#bytes);
    this.#bytes = bytes;
  }

  /** Adds a holder. `frame` goes back to the pool when the last holder releases it. */
  retain(frame: ArrayBufferLike): Lease {
    this.#frame = frame;
    this.#holders++;
    return this;
  }

  release(): void {
    if (--this.#holders === 0) this.#account(-this.#bytes, this.#frame);
  }
}

/**
 * Owns `fetch.buffer.max.bytes`, and makes every decision about it. The budget is two pools, so that neither use can
 * starve the other:
 *
 * - Three quarters are for fetches, in flight or unread. Each partition has a window that follows how fast it is read,
 *   so slow partitions hold little. If the pool is full all the same, stale bytes are dropped and fetched again later.
 * - One quarter is for open batches and decoded records. Those of a partition that is not being served are a cache,
 *   and are dropped when room is needed. A partition that is being served may always open one batch.
 *
 * During an unordered run, a third pool takes a quarter from the fetches. It holds the records that wait for their key
 * or for a retry.
 */
export class FetchMemory {
  readonly frames = new FramePool();
  readonly #cluster: ConsumerCluster;
  readonly #assignment: Assignment;
  #fetchLimit = 0;
  /** Half of the decoded pool goes to whoever asks first. The other half is an equal share for each partition. */
  readonly #commonDecodeLimit: number;
  #fetchedBytes = 0;
  #decodedBytes = 0;
  #waitingBytes = 0;
  readonly #fetchHolders = new Set<MemoryHolder>();
  /** Those with decoded data that are not being served, the longest idle first. */
  readonly #idleDecoded = new Set<MemoryHolder>();
  #isHandlerIdle = false;
  #hasRefused = false;
  readonly #reclaimedAt = { idle: -Infinity, busy: -Infinity };

  constructor(cluster: ConsumerCluster, assignment: Assignment) {
    const maxBytes = cluster.context.settings["fetch.buffer.max.bytes"];
    this.#cluster = cluster;
    this.#assignment = assignment;
    this.#commonDecodeLimit = Math.floor(maxBytes / 8);
    this.setWaitingPool(false);
  }

  get usedBytes(): number {
    return this.#fetchedBytes + this.#decodedBytes + this.#waitingBytes;
  }

  /** The most that one poll should take. */
  get pollBytes(): number {
    return this.#commonDecodeLimit;
  }

  // The fetch pool

  /** The smallest window. A partition holds about two windows at most, so slow ones together hold half of the pool. */
  get fairWindow(): number {
    const share = Math.ceil(this.#fetchLimit / (4 * Math.max(this.#assignment.size, 1)));
    return Math.min(share, this.#maxWindow);
  }

  /** For a partition whose speed is unknown. Among thousands, the fair window would make the first fetches tiny. */
  get firstWindow(): number {
    return Math.min(Math.floor(this.#fetchLimit / 128), this.#maxWindow);
  }

  /** The window of a partition that took `elapsedMs` to read a fetch of `fetchBytes`, from a broker that far away. */
  nextWindow(window: number, fetchBytes: number, elapsedMs: number, roundTripMs: number): number {
    if (elapsedMs > WINDOW_MS) return Math.floor(window / 2);
    // Squared, because a fast reader spends most of that time on the other partitions of the same response.
    const growth = Math.min(Math.max((WINDOW_MS / elapsedMs) ** 2, 2), MAX_GROWTH);
    // A small fetch shows only that little was there, so it does not shrink the window.
    return Math.min(Math.max(window, Math.ceil(growth * fetchBytes)), this.#maxWindowAt(roundTripMs));
  }

  /** The `maxBytes` for a broker's next fetch, or 0 if it has to wait. The scheduler is woken when room appears. */
  grant({ bytes, starvedSince }: FetchDemand, brokerCount: number, now: number): number {
    // Room for two fetches from each broker: one being read, and one in flight.
    const share = Math.floor(this.#fetchLimit / (2 * brokerCount));
    const { settings } = this.#cluster.context;
    const wanted = Math.max(1, Math.min(bytes, share, settings["fetch.max.bytes"], MAX_FETCH_BYTES));
    if (this.#fetchRoom >= wanted) return wanted;
    // Nothing is buffered, so the pool is held by other brokers' fetches. Those can take fetch.max.wait.ms: do not wait.
    if (this.#fetchHolders.size === 0) return Math.max(1, this.#fetchRoom);

    if (starvedSince !== undefined && (this.#isHandlerIdle || now >= starvedSince + STALE_MS)) {
      const needed = Math.max(1, Math.min(wanted, this.#maxWindow));
      if (this.#fetchRoom < needed) this.#reclaim(wanted, now);
      if (this.#fetchRoom >= needed) return Math.min(wanted, this.#fetchRoom);
    }
    this.#hasRefused = true;
    return 0;
  }

  /** When a starved broker that was refused should ask again, even if nothing is freed. */
  retryAt(now: number): number {
    return now + RECLAIM_EVERY_MS;
  }

  lease(bytes: number): Lease {
    return new Lease(bytes, this.#accountFetched);
  }

  setHoldsFetches(holder: MemoryHolder, holdsFetches: boolean): void {
    if (holdsFetches) this.#fetchHolders.add(holder);
    else this.#fetchHolders.delete(holder);
  }

  /** A handler is idle when it has asked for records and got none. Then memory is worth taking from others. */
  setHandlerIdle(isIdle: boolean): void {
    if (isIdle && !this.#isHandlerIdle) this.#wakeRefused();
    this.#isHandlerIdle = isIdle;
  }

  // The decoded pool

  /** Drops idle decoded data until there is room. False if the partitions being served fill the pool by themselves. */
  makeDecodeRoom(): boolean {
    if (this.#decodedBytes <= this.#commonDecodeLimit) return true;
    for (const holder of this.#idleDecoded) {
      holder.dropDecoded();
      if (this.#decodedBytes <= this.#commonDecodeLimit) return true;
    }
    return false;
  }

  /** How much a partition may decode now. It gets one batch even if this is less. */
  get decodeRoom(): number {
    const share = this.#commonDecodeLimit / Math.max(this.#assignment.size, 1);
    return Math.max(share, this.#commonDecodeLimit - this.#decodedBytes);
  }

  addDecoded(delta: number): void {
    this.#decodedBytes += delta;
  }

  setIdleDecoded(holder: MemoryHolder, isIdle: boolean): void {
    if (isIdle) this.#idleDecoded.add(holder);
    else this.#idleDecoded.delete(holder);
  }

  // The waiting pool

  setWaitingPool(isOpen: boolean): void {
    const maxBytes = this.#cluster.context.settings["fetch.buffer.max.bytes"];
    this.#fetchLimit = maxBytes - (isOpen ? 4 : 2) * this.#commonDecodeLimit;
    this.#wakeRefused();
  }

  /** For a partition that has `ownBytes` waiting. The pool is divided like the decoded one, so none can take it all. */
  hasWaitingRoom(ownBytes: number): boolean {
    const common = this.#commonDecodeLimit;
    // Running records that fail can take a partition far past its share, so the shares alone do not bound the pool.
    return this.#waitingBytes < (ownBytes * this.#assignment.size <= common ? 2 * common : common);
  }

  addWaiting(delta: number): void {
    this.#waitingBytes += delta;
  }

  get #maxWindow(): number {
    return maxPartitionBytes(this.#cluster.context.settings);
  }

  /** A partition gets one fetch for each round trip. Near a broker, larger fetches would only take more memory. */
  #maxWindowAt(roundTripMs: number): number {
    if (this.#cluster.context.settings["max.partition.fetch.bytes"] !== null) return this.#maxWindow;
    return Math.max(this.#maxWindow, Math.floor(Math.min(roundTripMs * FULL_SPEED_BYTES_PER_MS, this.#fetchLimit / 4)));
  }

  get #fetchRoom(): number {
    return this.#fetchLimit - this.#fetchedBytes;
  }

  /**
   * Frees bytes in three steps: releases fetches that are wholly decoded, copies stale ones out of shared frames, and
   * drops stale ones. Only the last step makes a partition fetch again. While every handler is busy, it applies only to
   * partitions that were fast and have slowed down. Otherwise the same records would be fetched over and over.
   */
  #reclaim(bytes: number, now: number): void {
    const handlers = this.#isHandlerIdle ? "idle" : "busy";
    if (now < this.#reclaimedAt[handlers] + RECLAIM_EVERY_MS) return;
    this.#reclaimedAt[handlers] = now;
    for (const holder of this.#fetchHolders) if (!this.#idleDecoded.has(holder)) holder.releaseDrained();
    if (this.#fetchRoom >= bytes) return;
    const stale = [...this.#fetchHolders]
      .filter(({ oldestFetchAt }) => now >= oldestFetchAt + STALE_MS)
      .sort((a, b) => b.window - a.window || a.oldestFetchAt - b.oldestFetchAt);
    for (const holder of stale) holder.unpinFrames();
    for (const holder of stale) {
      if (this.#fetchRoom >= bytes) return;
      if (this.#isHandlerIdle || holder.window > this.fairWindow) holder.dropFetches();
    }
  }

  readonly #accountFetched = (delta: number, freedFrame?: ArrayBufferLike): void => {
    this.#fetchedBytes += delta;
    if (delta >= 0) return;
    if (freedFrame) this.frames.give(freedFrame);
    this.frames.trim(this.#fetchRoom * MAX_FRAME_SLACK);
    this.#wakeRefused();
  };

  #wakeRefused(): void {
    if (this.#hasRefused) this.#cluster.scheduler.wakeNextTurn();
    this.#hasRefused = false;
  }
}
