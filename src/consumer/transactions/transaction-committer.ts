import type { GroupMetadata } from "../../cluster/routing/coordinator.ts";
import { outcomeOfCommit, type TransactionLease } from "../../cluster/transaction-lease.ts";
import { isRetriable } from "../../common/errors.ts";
import type { ConsumerCluster } from "../context.ts";
import type { CommitManager } from "../offsets/commit-manager.ts";
import type { CommitEntry } from "../offsets/commit-queue.ts";
import type { RunTransaction } from "./run-transaction.ts";

export interface CommitterParts {
  readonly cluster: ConsumerCluster;
  readonly commits: CommitManager;
  readonly lease: TransactionLease;
  groupMetadata(): GroupMetadata;
}

/** Makes a run's calls to the transaction coordinator, and records what they commit. */
export class TransactionCommitter {
  readonly #parts: CommitterParts;
  readonly #isStopping: () => boolean;

  constructor(parts: CommitterParts, isStopping: () => boolean) {
    this.#parts = parts;
    this.#isStopping = isStopping;
  }

  prepare(signal: AbortSignal): Promise<void> {
    return this.#untilAnswered(() => this.#parts.lease.prepare(signal));
  }

  abort(): Promise<void> {
    return this.#untilAnswered(() => this.#parts.lease.abort());
  }

  /** Gives the offsets that it has sent. */
  async sendOffsets(transaction: RunTransaction): Promise<CommitEntry[]> {
    const { lease, groupMetadata } = this.#parts;
    // A decision to retry changes nothing, and then needs no request.
    const isEmpty =
      lease.records === 0 &&
      ![...transaction.partitions.keys()].some(({ hasUncommitted, finished }) => hasUncommitted || !finished);
    const entries = isEmpty ? [] : this.offsetsOf(transaction);
    await lease.sendOffsets(entries, groupMetadata());
    return entries;
  }

  /** If it rejects, the lease's `mayHaveCommitted` says whether the transaction can still be aborted. */
  async commit(transaction: RunTransaction, entries: readonly CommitEntry[]): Promise<void> {
    const { lease, commits, cluster } = this.#parts;
    const report = (error: unknown) => commits.queue.report(entries, transaction.begunAt, error);
    const tryOnce = () =>
      lease.commit().catch((error) => {
        if (lease.mayHaveCommitted) report(error);
        throw error;
      });
    try {
      await this.#untilAnswered(tryOnce, () => lease.mayHaveCommitted);
    } catch (error) {
      if (!lease.mayHaveCommitted) throw error;
      // Only the group knows where these partitions stand.
      for (const state of transaction.partitions.keys()) if (state.isOwned) state.forgetPosition();
      throw outcomeOfCommit(error);
    }
    for (const { state, offset, aheadRevision } of entries) state?.markCommitted(offset, aheadRevision);
    report(undefined);
    cluster.scheduler.wake();
  }

  offsetsOf({ partitions }: RunTransaction): CommitEntry[] {
    const { commits } = this.#parts;
    return [...partitions].flatMap(([state, { topicId, lastCall }]) => {
      // During a reset the partition has no position, and the calls' own progress says what is finished.
      const position = state.finished ?? lastCall.progress?.finished;
      return position && state.topicId === topicId ? [commits.entryAt(state, position)] : [];
    });
  }

  /** The run cannot go on without the answer, so it waits out an outage, unless it is stopping. */
  async #untilAnswered(call: () => Promise<void>, needsAnswer = () => true): Promise<void> {
    for (;;) {
      try {
        return await call();
      } catch (error) {
        if (!isRetriable(error) || !needsAnswer() || this.#isStopping()) throw error;
        this.#parts.cluster.context.log.warnOngoing("transaction coordinator", `${error.message} Trying again.`);
      }
    }
  }
}
