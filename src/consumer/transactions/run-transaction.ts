import type { TransactionWork } from "../../cluster/transaction-lease.ts";
import type { FinishedAhead } from "../partition/finished-ahead.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Position } from "../partition/progress.ts";

/** One call of the user's code, which may send: the handler, or `onError` and the dead letter that follows. */
export interface Call {
  readonly kind: "handler" | "failure";
  readonly state: PartitionState;
  /** The partition's progress when the records were delivered. After a seek or a rewind it has another. */
  readonly progress: PartitionState["progress"];
  readonly first: Position;
  readonly lastOffset: bigint;
  /** The most calls that its transaction may have, itself included. */
  readonly limit: number;
}

/** What one partition has in a transaction. */
export interface PartitionWork {
  readonly firstCall: Call;
  lastCall: Call;
  /** These two are as they were before the first call. */
  readonly topicId: string;
  readonly ahead: FinishedAhead | undefined;
}

/** Which calls and records one transaction of a run has. It does no I/O. */
export class RunTransaction {
  /** The time of its first call. */
  begunAt = 0;
  readonly #partitions = new Map<PartitionState, PartitionWork>();
  readonly #running = new Set<Call>();
  #calls = 0;
  #limit = Infinity;
  #phase: "open" | "closed" | "committing" | "failed" = "open";

  get partitions(): ReadonlyMap<PartitionState, PartitionWork> {
    return this.#partitions;
  }

  get running(): ReadonlySet<Call> {
    return this.#running;
  }

  get calls(): number {
    return this.#calls;
  }

  get isOpen(): boolean {
    return this.#phase === "open";
  }

  get isCommitting(): boolean {
    return this.#phase === "committing";
  }

  /** It will be aborted, and nothing that its calls do counts. */
  get hasFailed(): boolean {
    return this.#phase === "failed";
  }

  /** A call that does not fit closes the transaction, so that later calls cannot keep it waiting. */
  add(call: Call): boolean {
    if (this.#calls >= call.limit) this.close();
    if (!this.isOpen) return false;
    const { state } = call;
    const work = this.#partitions.get(state);
    if (work) work.lastCall = call;
    else this.#partitions.set(state, partitionWorkOf(call));
    this.#running.add(call);
    this.#limit = Math.min(this.#limit, call.limit);
    if (++this.#calls >= this.#limit) this.close();
    return true;
  }

  remove(call: Call): void {
    this.#running.delete(call);
  }

  /** It takes no more calls. */
  close(): void {
    if (this.isOpen) this.#phase = "closed";
  }

  beginCommit(): void {
    this.#phase = "committing";
  }

  /** Moves each partition back to its first record in the transaction, except the one that `kept` is the first call of. */
  fail(kept?: Call): void {
    this.#phase = "failed";
    for (const work of this.#partitions.values()) if (work.firstCall !== kept) rewind(work);
  }
}

/** What the producer knows of a call: whether its sends must be refused. */
export class CallWork implements TransactionWork {
  hasThrown = false;
  readonly #transaction: RunTransaction;

  constructor(transaction: RunTransaction) {
    this.#transaction = transaction;
  }

  get hasFailed(): boolean {
    return this.hasThrown || this.#transaction.hasFailed;
  }
}

export function partitionWorkOf(call: Call): PartitionWork {
  return { firstCall: call, lastCall: call, topicId: call.state.topicId, ahead: call.state.finishedAhead };
}

/** A seek to an earlier record stays. A seek to a later one is undone, or it would skip records whose output is aborted. */
export function rewind({ firstCall: { state, first }, topicId, ahead }: PartitionWork): void {
  const { position, fetchState } = state;
  const isAtBeginning = fetchState.kind === "awaitReset" && fetchState.strategy === "earliest";
  if (!state.isOwned || state.topicId !== topicId || isAtBeginning) return;
  if (!position || position.offset > first.offset) state.restartAt(first, ahead);
}
