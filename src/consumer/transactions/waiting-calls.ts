import { type Call, partitionWorkOf, type RunTransaction, rewind } from "./run-transaction.ts";

/** How far a run has come. While it stops, failures are still dealt with, but no handler starts. */
export type RunPhase = "running" | "stopping" | "ended";

/** The calls that wait for the next transaction, in the order of their arrival. */
export class WaitingCalls {
  readonly #calls = new Map<Call, (transaction: RunTransaction | undefined) => void>();
  readonly #phase: () => RunPhase;

  constructor(phase: () => RunPhase) {
    this.#phase = phase;
  }

  get isEmpty(): boolean {
    return this.#calls.size === 0;
  }

  /** Resolves with the call's transaction, or with undefined if the call is dropped. */
  add(call: Call): Promise<RunTransaction | undefined> {
    return new Promise((resolve) => this.#calls.set(call, resolve));
  }

  /** Lets calls go on, for as long as `tryEnter` gives a transaction. */
  admit(tryEnter: (call: Call) => RunTransaction | undefined): void {
    for (const [call, resolve] of this.#calls) {
      if (this.#dropIfStale(call)) continue;
      const transaction = tryEnter(call);
      if (!transaction) return;
      this.#calls.delete(call);
      resolve(transaction);
    }
  }

  /** Drops the calls that will never run, so that neither a rebalance nor a stop waits for them. */
  dropStale(): void {
    for (const call of this.#calls.keys()) this.#dropIfStale(call);
  }

  #dropIfStale(call: Call): boolean {
    const { state, progress, kind } = call;
    const phase = this.#phase();
    const hasMoved = state.progress !== progress || !state.isOwned;
    const isTooLate = kind === "handler" && (phase === "stopping" || state.ownership !== "active");
    if (!hasMoved && !isTooLate && phase !== "ended") return false;
    this.#calls.get(call)?.(undefined);
    this.#calls.delete(call);
    // Otherwise its worker would take the records for finished.
    if (!hasMoved) rewind(partitionWorkOf(call));
    return true;
  }
}
