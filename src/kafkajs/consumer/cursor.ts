import type { PartitionState } from "../../consumer/partition/partition-state.ts";
import { EARLIEST, LATEST } from "./arguments.ts";

const SMALL_BATCH = 500;
const LARGEST_BATCH = 32_000;
/** A call of `eachBatch` that takes this long has probably waited for something. */
const SLOW_CALL_MS = 2;

/** How far the program has come in one assigned partition. Between two batches, `resolved` is the partition's position. */
export class Cursor {
  readonly state: PartitionState;
  /** The next offset to process. Undefined while the position is being looked up. */
  resolved: bigint | undefined;
  /** What the group has stored or, if it has nothing, the start that needs no commit. */
  committed: bigint | undefined;
  highWatermark = 0n;
  /** When a handler last took a message, or called `heartbeat`. */
  aliveAt: number | undefined;
  #maxRecords = SMALL_BATCH;
  #moves = 0;
  #progress: PartitionState["progress"];
  #isRewinding = false;
  #hasSought = false;
  #failures: { readonly offset: bigint | undefined; readonly count: number } | undefined;

  constructor(state: PartitionState) {
    this.state = state;
  }

  /** Grows with each seek or reset. What a handler from before that resolves does not count. */
  get moves(): number {
    return this.#moves;
  }

  get maxRecords(): number {
    return this.#maxRecords;
  }

  /**
   * Small batches die young, which saves half of the CPU and the memory. But a handler that pays for each call, or that
   * waits for enough messages, needs batches as large as kafkajs's, which are whole fetches.
   */
  adaptBatchSize(size: number, durationMs: number, hasResolved: boolean): void {
    if (durationMs >= SLOW_CALL_MS || !hasResolved) {
      if (size >= this.#maxRecords) this.#maxRecords = Math.min(this.#maxRecords * 2, LARGEST_BATCH);
    } else {
      this.#maxRecords = Math.max(this.#maxRecords / 2, SMALL_BATCH);
    }
  }

  /** Takes over a position that the consumer was given or has found. Says whether there was a new one. */
  follow(): boolean {
    const { progress, position } = this.state;
    if (progress === this.#progress) return false;
    this.#progress = progress;
    if (this.#isRewinding) return false;
    this.#moves++;
    this.resolved = position?.offset;
    return position !== undefined;
  }

  /** Whether `resolved` is where the assignment began. */
  get isAtStart(): boolean {
    return this.#moves === 1 && !this.#hasSought;
  }

  seek(offset: bigint): void {
    this.#hasSought = true;
    if (offset === EARLIEST || offset === LATEST) {
      this.state.reset({ strategy: offset === EARLIEST ? "earliest" : "latest" });
    } else {
      this.state.seek(offset);
    }
  }

  /** Marks a batch as stale whose partition is about to go, so that the seek has to wait for the next assignment. */
  abandonBatch(): void {
    this.#moves++;
  }

  /** Fetches again from `resolved`. Unlike after a seek, an offset that has left the log by then skips nothing more. */
  refetch(): void {
    this.#isRewinding = true;
    this.state.restartAt({ offset: this.resolved as bigint, leaderEpoch: null }, undefined);
    this.#isRewinding = false;
  }

  /** Counts a failure of the handler, and gives the number of those before it at the same offset. */
  countFailure(): number {
    const earlier = this.#failures && this.#failures.offset === this.resolved ? this.#failures.count : 0;
    this.#failures = { offset: this.resolved, count: earlier + 1 };
    return earlier;
  }
}
