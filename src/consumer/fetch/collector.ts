import type { Scheduler } from "../../common/scheduler.ts";
import type { PartitionState } from "../partition-state.ts";
import type { ByteBudget } from "./byte-budget.ts";
import type { Chunk } from "./chunk.ts";

/** Decides whose records the caller gets next. A partition keeps its turn for the length of one fetch, as in Java. */
export class Collector {
  /** The caller has asked for records and there were none, so a fetch is worth going over the budget for. */
  isStarving = false;
  readonly #scheduler: Scheduler;
  readonly #budget: ByteBudget;
  /** The partitions that may have records or an error, in turn. */
  readonly #queue = new Set<PartitionState>();

  constructor(scheduler: Scheduler, budget: ByteBudget) {
    this.#scheduler = scheduler;
    this.#budget = budget;
  }

  offer(state: PartitionState): void {
    this.#queue.add(state);
    if (state.isDeliverable) this.isStarving = false;
    this.#scheduler.wake();
  }

  /** The first partition with records or a failure for the caller, or with records being deserialized. */
  next(isBusy?: (state: PartitionState) => boolean): PartitionState | undefined {
    for (const state of this.#queue) {
      if (state.ownership !== "gone" && (!state.isDeliverable || isBusy?.(state))) continue;
      if (this.#prepare(state)) return state;
      this.#queue.delete(state);
      // Its fetch ended, and it has another: it goes to the back, where this loop will come to it again.
      if (state.buffer?.isEmpty === false) this.#queue.add(state);
    }
    if (!this.isStarving) this.#scheduler.wake();
    this.isStarving = true;
    return undefined;
  }

  /** The chunk of a partition that `next` gave, if it has records ready. */
  readyChunk(state: PartitionState): Chunk | undefined {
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
    this.sendToBack(state);
    this.#scheduler.wake();
    return failure;
  }

  sendToBack(state: PartitionState): void {
    // A partly read batch stays decompressed while others are opened, so that is allowed only within the budget.
    if (this.#budget.available < 0 && state.buffer?.decompressedBytes && state.buffer.chunk?.isUsedUp) return;
    if (this.#queue.delete(state)) this.#queue.add(state);
  }

  /** Decodes until the partition has something to show. False if its current fetch, or its buffer, has run out. */
  #prepare(state: PartitionState): boolean {
    const { buffer } = state;
    while (buffer && !buffer.isEmpty) {
      const chunk = buffer.chunk ?? buffer.decode();
      chunk.deserialize();
      if (!chunk.isUsedUp) return true;
      state.passOver(chunk);
      if (buffer.failure) return true;
      if (buffer.retireChunk()) {
        this.#scheduler.wake();
        return buffer.isEmpty && state.error !== undefined;
      }
    }
    return state.error !== undefined;
  }
}
