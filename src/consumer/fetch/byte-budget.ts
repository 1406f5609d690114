/** Bytes that are counted against the budget until their last holder lets go. */
export class Lease {
  /** Freed with the last holder. Left to the collector, dead frames pile up and force full collections. */
  memory: (ArrayBufferLike & { transfer?(length: number): unknown }) | undefined;
  readonly #budget: ByteBudget;
  #bytes = 0;
  #holders = 1;

  constructor(budget: ByteBudget, bytes: number) {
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
  share(): Lease {
    this.#holders++;
    return this;
  }

  release(): void {
    if (--this.#holders > 0) return;
    this.resize(0);
    // Node 20 has no `transfer`, and leaves the frame to the collector.
    this.memory?.transfer?.(0);
    this.memory = undefined;
  }
}

/** One limit for all that is fetched ahead: requests in flight, responses not yet read, and decompressed batches. */
export class ByteBudget {
  used = 0;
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
