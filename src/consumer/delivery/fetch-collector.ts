import type { Manager } from "../../common/time/scheduler.ts";
import type { ConsumerCluster } from "../context.ts";
import type { AnyRecord, DecodedRecords } from "../fetch/decoded-records.ts";
import type { FetchMemory } from "../fetch/fetch-memory.ts";
import type { PartitionState } from "../partition/partition-state.ts";

/** Decides whose records the caller gets next. A partition keeps its turn for the length of one fetch, as in Java. */
export class FetchCollector implements Manager {
  /** The caller has asked for records and there were none, so a fetch is worth going over the budget for. */
  isStarving = false;
  readonly #cluster: ConsumerCluster;
  readonly #budget: FetchMemory;
  /** The partitions that may have records or an error, in turn. */
  readonly #queue = new Set<PartitionState>();
  /** Those that a handler is working on. They are out of the queue meanwhile. */
  readonly #claimed = new Set<PartitionState>();
  /** The last chunk that was found waiting for a deserializer, and since when it has waited for which record. */
  #awaited:
    | { readonly state: PartitionState; readonly chunk: DecodedRecords; record?: AnyRecord; since: number }
    | undefined;

  constructor(cluster: ConsumerCluster, budget: FetchMemory) {
    this.#cluster = cluster;
    this.#budget = budget;
  }

  offer(state: PartitionState): void {
    if (!this.#claimed.has(state)) this.#queue.add(state);
    if (state.isDeliverable) this.isStarving = false;
    this.#cluster.scheduler.wake();
  }

  /**
   * The first partition with records or a failure for the caller, or with records being deserialized. A caller that
   * reads `inParallel` keeps a batch open in each partition, so it gets no further one while the budget is spent.
   */
  next(inParallel = false): PartitionState | undefined {
    let isHeldBack = false;
    for (const state of this.#queue) {
      const isOpen = Boolean(state.buffer?.decompressedBytes);
      if (state.ownership !== "gone" && !state.isDeliverable) {
        if (state.paused && isOpen && this.#budget.isSpentOnBatches) state.dropBuffered();
      } else if (inParallel && !isOpen && this.#budget.isSpentOnBatches) {
        isHeldBack = true;
      } else if (this.#prepare(state)) {
        return state;
      } else {
        this.#queue.delete(state);
        // Its fetch ended, and it has another: it goes to the back, where this loop will come to it again.
        if (state.buffer?.isEmpty === false) this.#queue.add(state);
      }
    }
    if (!this.isStarving && !isHeldBack) this.#cluster.scheduler.wake();
    this.isStarving = !isHeldBack;
    return undefined;
  }

  /** Keeps a partition from `next` until it is released, when it goes to the back. */
  claim(state: PartitionState): void {
    this.#queue.delete(state);
    this.#claimed.add(state);
  }

  release(state: PartitionState): void {
    this.#claimed.delete(state);
    this.#queue.add(state);
  }

  /** The chunk of a partition that `next` gave, if it has records ready. */
  readyChunk(state: PartitionState): DecodedRecords | undefined {
    const chunk = state.buffer?.chunk;
    return chunk && chunk.ready > 0 ? chunk : undefined;
  }

  /** Whether a partition that `next` gave, and that has no records ready, is only waiting for a deserializer. */
  isDeserializing(state: PartitionState): boolean {
    return state.buffer?.chunk?.isDeserializing === true;
  }

  /**
   * The failure of a partition that `next` gave with no records ready. Whatever failed is tried again, after the
   * other partitions have had their turn; so it fails again until it is mended or the caller seeks past it.
   */
  takeFailure(state: PartitionState): unknown {
    const chunk = state.buffer?.chunk;
    const failure = chunk?.failure ?? state.buffer?.failure ?? state.error;
    if (chunk) chunk.failure = undefined;
    if (failure === state.error) state.error = undefined;
    if (this.#queue.delete(state)) this.#queue.add(state);
    this.#cluster.scheduler.wake();
    return failure;
  }

  /** A deserializer that never answers would otherwise stop the reading without a word. */
  advance(now: number): number {
    const awaited = this.#awaited;
    const record = awaited?.state.buffer?.chunk === awaited?.chunk ? awaited?.chunk.awaitedRecord : undefined;
    if (!awaited || !record) {
      this.#awaited = undefined;
      return Infinity;
    }
    const { settings, log } = this.#cluster.context;
    const limitMs = Math.max(settings["request.timeout.ms"], 1);
    if (record === awaited.record && now < awaited.since + limitMs) return awaited.since + limitMs;
    if (record === awaited.record) {
      const message = `Reading waits for a deserializer that has not answered for offset ${record.offset} of ${awaited.state.name}.`;
      log.warnOngoing("deserializer", message);
    }
    awaited.record = record;
    awaited.since = now;
    return now + limitMs;
  }

  /** Decodes until the partition has something to show. False if its current fetch, or its buffer, has run out. */
  #prepare(state: PartitionState): boolean {
    const { buffer } = state;
    const { scheduler } = this.#cluster;
    while (buffer && !buffer.isEmpty) {
      const chunk = buffer.chunk ?? buffer.decode();
      chunk.deserialize();
      if (chunk.isDeserializing && !this.#awaited) {
        this.#awaited = { state, chunk, since: 0 };
        scheduler.wakeNextTurn();
      }
      if (!chunk.isUsedUp) return true;
      state.passOver(chunk);
      if (buffer.failure) return true;
      if (buffer.retireChunk()) {
        // A partition that has run dry may now be fetched over the budget.
        if (this.isStarving) scheduler.wakeNextTurn();
        return buffer.isEmpty && state.error !== undefined;
      }
    }
    return state.error !== undefined;
  }
}
