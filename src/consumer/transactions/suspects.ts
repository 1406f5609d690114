import type { PartitionState } from "../partition/partition-state.ts";
import type { RunTransaction } from "./run-transaction.ts";

/** The records of a failed transaction come again in smaller ones, until a failure is in one that has a single call. */
export class Suspects {
  readonly #byPartition = new WeakMap<PartitionState, { readonly lastOffset: bigint; readonly limit: number }>();

  add({ calls, partitions }: RunTransaction): void {
    const limit = Math.max(1, calls >> 1);
    for (const [state, { lastCall }] of partitions)
      this.#byPartition.set(state, { lastOffset: lastCall.lastOffset, limit });
  }

  /** The most calls that a transaction with this record may have. */
  limitAt(state: PartitionState, offset: bigint): number {
    const suspect = this.#byPartition.get(state);
    if (suspect && offset <= suspect.lastOffset) return suspect.limit;
    if (suspect) this.#byPartition.delete(state);
    return Infinity;
  }
}
