import { FramePool } from "./frame-pool.ts";

/** Bytes that are counted against the budget until their last holder lets go. */
export class Lease {
  /** The frame, which goes back to the pool with the last holder. */
  memory: ArrayBufferLike | undefined;
  readonly #budget: FetchMemory;
  #bytes = 0;
  #holders = 1;

  constructor(budget: FetchMemory, bytes: number) {
    this.#budget = budget;
    this.resize(bytes);
  }

  get bytes(): number {
    return this.#bytes;
  }

  resize(bytes: number): void {
    this.#budget.used += bytes - this.#bytes;
    this.#bytes = bytes;
  }

  /** The partitions of one response are views of one frame, which stays in memory until the last is read. */
  retain(): Lease {
    this.#holders++;
    return this;
  }

  /** Says whether that was the last holder. */
  release(): boolean {
    if (--this.#holders > 0) return false;
    this.resize(0);
    const { frames, available } = this.#budget;
    if (this.memory) frames.give(this.memory);
    frames.trim(available);
    this.memory = undefined;
    return true;
  }
}

/** One limit for all that is fetched ahead: requests in flight, responses not yet read, and decompressed batches. */
export class FetchMemory {
  used = 0;
  /** It keeps no more than the budget has room for. */
  readonly frames = new FramePool();
  /** How many partitions hold decompressed records. */
  openBatches = 0;
  /** Kept free of fetches, for decompressing into. */
  readonly decompressionBytes: number;
  readonly fetchBytes: number;

  constructor(maxBytes: number) {
    this.decompressionBytes = Math.ceil(maxBytes / 8);
    this.fetchBytes = maxBytes - this.decompressionBytes;
  }

  get available(): number {
    return this.fetchBytes - this.used;
  }

  /** One open batch is allowed any size, and must not stop all other partitions by itself. */
  get isSpentOnBatches(): boolean {
    return this.openBatches > 1 && this.used > this.fetchBytes;
  }

  lease(bytes: number): Lease {
    return new Lease(this, bytes);
  }
}
