import type { Context } from "../../common/context.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import type { PartitionState } from "../partition/partition-state.ts";

/** Counts the failed attempts at each partition's next record. The count outlasts a pause, and the partition's turn. */
export class Attempts {
  readonly #context: Context;
  readonly #failing = new Map<PartitionState, { readonly step: string; readonly backoff: Backoff }>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** `step` says what failed, and at which offset. Another step starts a new count. */
  of(state: PartitionState, step: string): Backoff {
    const known = this.#failing.get(state);
    const backoff = known?.step === step ? known.backoff : this.#context.backoff();
    this.#failing.set(state, { step, backoff });
    return backoff;
  }

  forget(state: PartitionState): void {
    if (this.#failing.size > 0) this.#failing.delete(state);
  }
}
