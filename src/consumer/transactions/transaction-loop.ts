import type { GroupMetadata } from "../../cluster/routing/coordinator.ts";
import { outcomeOfCommit, type TransactionLease } from "../../cluster/transaction-lease.ts";
import { Cancellation } from "../../common/cancellation.ts";
import { hasCode, isRetriable, KafkaError, messageOf } from "../../common/errors.ts";
import { Backoff, backoffMs } from "../../common/time/backoff.ts";
import { Alarm } from "../../common/time/clock.ts";
import { inMicrotask } from "../../common/time/microtask.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerCluster } from "../context.ts";
import type { CommitManager } from "../offsets/commit-manager.ts";
import type { CommitEntry } from "../offsets/commit-queue.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import { isRebalance, isTransient, notOurs, overdueError, unacknowledgedError } from "./errors.ts";
import { type Call, RunTransaction, rewind, shareOf } from "./run-transaction.ts";

/** How long a transaction takes new calls. Kafka Streams has the same `commit.interval.ms` for exactly once. */
const OPEN_MS = 100;
/** The part of `transaction.timeout.ms` that handlers and their sends may use. At its end the producer would be fenced. */
const WORK_SHARE = 0.75;

export interface LoopParts {
  readonly cluster: ConsumerCluster;
  readonly assignment: Assignment;
  readonly commits: CommitManager;
  readonly lease: TransactionLease;
  groupMetadata(): GroupMetadata;
}

/** What the loop needs from the run. */
export interface Run {
  readonly isStopping: boolean;
  /** Fails the run, and aborts the signals of its handlers. */
  abandon(error: unknown): void;
}

/**
 * The transactions of one run, one after another. A transaction begins with its first call, takes more for `OPEN_MS`,
 * waits for them, and commits with their offsets. Other calls wait meanwhile.
 *
 * Not every runtime can tell which handler a send comes from. So no transaction begins while a call of the last one is still running.
 */
export class TransactionLoop {
  readonly #parts: LoopParts;
  readonly #backoff: Backoff;
  readonly #alarm: Alarm;
  /** In the order of their arrival. */
  readonly #waiting = new Map<Call, (transaction: RunTransaction | undefined) => void>();
  /** The records of a failed transaction come again in smaller ones, until a failure is in one call's own. */
  readonly #suspects = new WeakMap<PartitionState, { readonly lastOffset: bigint; readonly limit: number }>();
  /** The run has ended, or cannot go on. No call is let in any more. */
  readonly #end = new Cancellation();
  #run!: Run;
  #done: Promise<void> | undefined;
  #current: RunTransaction | undefined;
  /** Done when the current transaction has been committed or aborted. */
  #outcome = RequestFuture.success<void>(undefined);
  #begunAt = 0;
  #failure: { readonly error: unknown } | undefined;
  #wake: (() => void) | undefined;

  constructor(parts: LoopParts) {
    const { context } = parts.cluster;
    this.#parts = parts;
    // It must outgrow what is left of aborted handlers, whose late sends would fail each next transaction.
    this.#backoff = new Backoff((failures) => {
      const initialMs = Math.max(context.settings["retry.backoff.ms"], 1);
      return context.clock.now() + backoffMs(failures, initialMs, this.#workMs, context.random);
    });
    this.#alarm = new Alarm(context.clock, () => this.#wake?.());
  }

  /** `signal` is that of the run. */
  start(run: Run, signal: AbortSignal | undefined): void {
    const { assignment, commits } = this.#parts;
    this.#run = run;
    const stopWatching = assignment.onChange((state) => {
      const transaction = this.#current;
      if (state.ownership !== "active" && this.#waiting.size > 0) inMicrotask(() => this.#turnAway());
      if (!state.isOwned && transaction?.shares.has(state)) inMicrotask(() => this.fail(transaction, notOurs(state)));
    });
    // In a microtask, since the run must hear of it first.
    const onStop = () => inMicrotask(() => (this.#current ? this.#turnAway() : this.#stopAdmitting()));
    signal?.addEventListener("abort", onStop);
    const earlierCommits = commits.handOver((states) => this.#beforeRelease(states));
    this.#done = this.#serve(earlierCommits)
      .catch((error) => this.#failRun(error))
      .finally(() => {
        stopWatching();
        signal?.removeEventListener("abort", onStop);
        commits.handBack();
        this.#stopAdmitting();
        this.#releaseIfIdle();
        this.#done = undefined;
      });
  }

  /** Commits what is finished, unless a call is still running. Gives the error that the run must reject with. */
  async finish(): Promise<{ readonly error: unknown } | undefined> {
    const transaction = this.#current;
    this.#stopAdmitting();
    if (transaction?.running.size)
      this.fail(transaction, new KafkaError("ABORTED", "The run ended before its handlers."));
    await this.#done;
    return this.#failure;
  }

  /** The limit for a call that has not failed itself. */
  limitAt(state: PartitionState, offset: bigint): number {
    const suspect = this.#suspects.get(state);
    if (suspect && offset <= suspect.lastOffset) return suspect.limit;
    if (suspect) this.#suspects.delete(state);
    return Infinity;
  }

  /** The call's transaction, if it may run at once. It must then `leave`. */
  tryEnter(call: Call): RunTransaction | undefined {
    const transaction = this.#current;
    if (!transaction?.isOpen) return undefined;
    const { lease, cluster } = this.#parts;
    if (transaction.calls === 0) {
      try {
        lease.begin();
      } catch (error) {
        return void this.#failRun(error);
      }
      this.#begunAt = cluster.context.clock.now();
      this.#outcome = new RequestFuture();
    } else if (lease.failure) {
      return void this.failForSend(transaction, lease.failure.error);
    }
    const isAdded = transaction.add(call);
    if (transaction.calls === 1 || !transaction.isOpen) this.#wake?.();
    return isAdded ? transaction : undefined;
  }

  /** Undefined if the call must not run. Its partition has then been moved or lost, so its records do not count. */
  enter(call: Call): Promise<RunTransaction | undefined> {
    return new Promise((resolve) => {
      this.#waiting.set(call, resolve);
      this.#admitWaiting();
    });
  }

  leave(transaction: RunTransaction, call: Call): void {
    transaction.remove(call);
    if (transaction.isOpen || transaction.running.size > 0) return;
    this.#wake?.();
    if (!this.#done) this.#releaseIfIdle();
  }

  /** A send has failed. Unless the brokers are to blame, one of the calls is, and nothing says which. */
  failForSend(transaction: RunTransaction, error: unknown): void {
    if (isTransient(error)) this.fail(transaction, error);
    else this.failForCall(transaction, error);
  }

  /** The partition of `kept` is not rewound, if that is its first call in the transaction. */
  failForCall(transaction: RunTransaction, error: unknown, kept?: Call): void {
    if (transaction.hasFailed) return;
    const limit = Math.max(1, transaction.calls >> 1);
    for (const [state, { lastCall }] of transaction.shares)
      this.#suspects.set(state, { lastOffset: lastCall.lastOffset, limit });
    this.#markFailed(transaction, error, kept);
    // The failure policy reports the error. Its message may quote a record.
    this.#parts.cluster.context.log.info("Aborting the transaction, since a handler or one of its sends has failed.");
  }

  /** Fails the transaction through no fault of its calls, unless the commit has begun. */
  fail(transaction: RunTransaction, error: unknown): void {
    if (transaction.hasFailed || transaction.isCommitting) return;
    this.#markFailed(transaction, error);
    this.#explainAbort(error);
  }

  #explainAbort(error: unknown): void {
    const { log } = this.#parts.cluster.context;
    const message = `Aborting the transaction. Its records will be read again. ${messageOf(error)}`;
    this.#backoff.fail();
    if (isRebalance(error) || hasCode(error, "ABORTED", "CLOSED")) log.info(message);
    else log.warnOngoing(`transaction ${(error as KafkaError).code}`, message);
  }

  #markFailed(transaction: RunTransaction, error: unknown, kept?: Call): void {
    const entries = this.#offsetsOf(transaction);
    transaction.fail(kept);
    this.#wake?.();
    // Not before the rewind, since this runs the user's interceptors.
    this.#parts.commits.queue.report(entries, this.#begunAt, error);
  }

  async #serve(earlierCommits: RequestFuture<void>): Promise<void> {
    try {
      // An ordinary commit that came after a transaction's would move the offsets back.
      await Promise.all([earlierCommits, this.#parts.lease.prepare(this.#end.signal)]);
    } catch (error) {
      if (!this.#end.isCancelled) throw error;
    }
    while (!this.#end.isCancelled) {
      const transaction = new RunTransaction();
      this.#current = transaction;
      this.#admitWaiting();
      await this.#until(() => !transaction.isOpen || transaction.calls > 0);
      if (transaction.calls === 0) continue;
      try {
        await this.#tryToCommit(transaction);
        if (transaction.hasFailed) await this.#insist(() => this.#parts.lease.abort());
      } finally {
        this.#outcome.complete();
      }
      if (transaction.hasFailed) await this.#afterAbort(transaction);
    }
  }

  async #tryToCommit(transaction: RunTransaction): Promise<void> {
    const { lease, cluster, commits, groupMetadata } = this.#parts;
    await this.#finishWork(transaction);
    if (transaction.hasFailed) return;
    // A decision to retry changes nothing, and then needs no request.
    const isEmpty =
      lease.records === 0 &&
      ![...transaction.shares.keys()].some(({ hasUncommitted, finished }) => hasUncommitted || !finished);
    const entries = isEmpty ? [] : this.#offsetsOf(transaction);
    try {
      await lease.sendOffsets(entries, groupMetadata());
      // While the partitions are still ours, their next reader is sure to wait for these offsets.
      this.#failIfNotOurs(transaction);
      if (transaction.hasFailed) return;
      transaction.beginCommit();
      await this.#insist(
        () => lease.commit(),
        () => lease.mayHaveCommitted,
      );
    } catch (thrown) {
      if (lease.mayHaveCommitted) {
        // Only the group knows where these partitions stand.
        for (const state of transaction.shares.keys()) if (state.isOwned) state.forgetPosition();
        commits.queue.report(entries, this.#begunAt, thrown);
        throw outcomeOfCommit(thrown);
      }
      const error = lease.failure?.error ?? thrown;
      if (!transaction.hasFailed) this.#markFailed(transaction, error);
      if (isTransient(error)) this.#explainAbort(error);
      else this.#failRun(error);
      return;
    }
    this.#backoff.reset();
    for (const { state, offset, aheadRevision } of entries) state?.markCommitted(offset, aheadRevision);
    commits.queue.report(entries, this.#begunAt, undefined);
    cluster.scheduler.wake();
  }

  /** Returns when the calls and their sends have finished, or the transaction has failed. */
  async #finishWork(transaction: RunTransaction): Promise<void> {
    const { lease } = this.#parts;
    const deadline = this.#begunAt + this.#workMs;
    await this.#until(() => !transaction.isOpen, this.#begunAt + Math.min(OPEN_MS, this.#workMs / 2));
    transaction.close();
    await this.#until(() => transaction.hasFailed || transaction.running.size === 0, deadline);
    let isFlushed = false;
    if (transaction.running.size === 0 && !transaction.hasFailed) {
      // A flush takes a turn of the event loop. By then the workers have marked the calls' records as finished.
      void lease.flush().then(() => {
        isFlushed = true;
        this.#wake?.();
      });
      await this.#until(() => transaction.hasFailed || isFlushed, deadline);
    }
    if (transaction.hasFailed) return;
    const topics = lease.unsettledTopics();
    if (lease.failure) this.failForSend(transaction, lease.failure.error);
    else if (isFlushed) this.#failIfNotOurs(transaction);
    else if (topics.length === 0 && transaction.running.size > 0) this.#failAsOverdue(transaction);
    else this.fail(transaction, unacknowledgedError(topics, this.#workMs));
  }

  async #afterAbort(transaction: RunTransaction): Promise<void> {
    const { clock } = this.#parts.cluster.context;
    const isIdle = () => this.#end.isCancelled || transaction.running.size === 0;
    await this.#until(isIdle, clock.now() + this.#workMs);
    if (!isIdle()) this.#failAsOverdue(transaction);
    await this.#until(() => this.#end.isCancelled, this.#backoff.retryAt);
  }

  /** It is not the failure policy's to retry or skip: the handler is still running, and may yet send. */
  #failAsOverdue(transaction: RunTransaction): void {
    const [oldest] = transaction.running;
    this.#failRun(overdueError(oldest as Call, this.#workMs));
  }

  #failIfNotOurs(transaction: RunTransaction): void {
    const lost = [...transaction.shares.keys()].find(({ isOwned }) => !isOwned);
    if (lost) this.fail(transaction, notOurs(lost));
  }

  /** A commit or an abort that got no answer can only be sent again. */
  async #insist(call: () => Promise<void>, mustKnow = () => true): Promise<void> {
    for (;;) {
      try {
        return await call();
      } catch (error) {
        if (!isRetriable(error) || !mustKnow() || this.#run.isStopping) throw error;
        this.#parts.cluster.context.log.warnOngoing("end of transaction", `${error.message} Trying again.`);
      }
    }
  }

  #offsetsOf({ shares }: RunTransaction): CommitEntry[] {
    const { commits } = this.#parts;
    return [...shares].flatMap(([state, { topicId, lastCall }]) => {
      // During a reset the partition has no position, and the calls' own progress says what is finished.
      const position = state.finished ?? lastCall.progress?.finished;
      return position && state.topicId === topicId ? [commits.entryAt(state, position)] : [];
    });
  }

  /** A rebalance has waited for the handlers of `states`. `close` and `unsubscribe` do not: one may be their caller. */
  #beforeRelease(states: readonly PartitionState[]): RequestFuture<void> {
    const transaction = this.#current;
    if (!transaction || !states.some((state) => transaction.shares.has(state))) return RequestFuture.success(undefined);
    const busy = [...transaction.running].find(({ state }) => states.includes(state));
    if (busy) this.fail(transaction, notOurs(busy.state));
    transaction.close();
    this.#wake?.();
    return this.#outcome;
  }

  #admitWaiting(): void {
    for (const [call, resolve] of this.#waiting) {
      if (this.#refuseIfPointless(call)) continue;
      const transaction = this.tryEnter(call);
      if (!transaction) return;
      this.#waiting.delete(call);
      resolve(transaction);
    }
  }

  /** So that neither a rebalance nor a stop waits for calls that will not run. */
  #turnAway(): void {
    for (const call of this.#waiting.keys()) this.#refuseIfPointless(call);
  }

  #refuseIfPointless(call: Call): boolean {
    const { state, progress, kind } = call;
    const hasMoved = state.progress !== progress || !state.isOwned;
    const isTooLate = kind === "handler" && (this.#run.isStopping || state.ownership !== "active");
    if (!hasMoved && !isTooLate && !this.#end.isCancelled) return false;
    this.#waiting.get(call)?.(undefined);
    this.#waiting.delete(call);
    if (!hasMoved) rewind(shareOf(call));
    return true;
  }

  #stopAdmitting(): void {
    this.#end.cancel(new KafkaError("ABORTED", "The run has ended."));
    this.#current?.close();
    this.#turnAway();
    this.#wake?.();
  }

  #failRun(error: unknown): void {
    const transaction = this.#current;
    this.#failure ??= { error };
    if (transaction && !transaction.hasFailed && !transaction.isCommitting) this.#markFailed(transaction, error);
    this.#run.abandon(error);
    this.#stopAdmitting();
  }

  /** A handler that outlives its run must not send into somebody else's transaction. */
  #releaseIfIdle(): void {
    if (!this.#current?.running.size) this.#parts.lease.release();
  }

  get #workMs(): number {
    return Math.floor(this.#parts.lease.timeoutMs * WORK_SHARE);
  }

  async #until(isDone: () => boolean, deadline = Infinity): Promise<void> {
    const { clock } = this.#parts.cluster.context;
    while (!isDone() && clock.now() < deadline) {
      this.#alarm.set(deadline);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    this.#alarm.clear();
  }
}
