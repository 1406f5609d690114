import { Cancellation } from "../../common/cancellation.ts";
import { hasCode, KafkaError, messageOf } from "../../common/errors.ts";
import { Backoff, backoffMs } from "../../common/time/backoff.ts";
import { Alarm } from "../../common/time/clock.ts";
import { inMicrotask } from "../../common/time/microtask.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import { isRebalance, isTransient, notOurs, overdueError, unacknowledgedError } from "./errors.ts";
import { type Call, RunTransaction } from "./run-transaction.ts";
import { Suspects } from "./suspects.ts";
import { type CommitterParts, TransactionCommitter } from "./transaction-committer.ts";
import { WaitingCalls } from "./waiting-calls.ts";

/** How long a transaction takes new calls. Kafka Streams has the same `commit.interval.ms` for exactly once. */
const OPEN_MS = 100;
/** The part of `transaction.timeout.ms` that handlers and their sends may use. At its end the producer would be fenced. */
const WORK_FRACTION = 0.75;

export interface LoopParts extends CommitterParts {
  readonly assignment: Assignment;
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
  readonly #committer: TransactionCommitter;
  readonly #waiting: WaitingCalls;
  readonly #suspects = new Suspects();
  /** The run has ended, or cannot go on. No call is let in any more. */
  readonly #end = new Cancellation();
  #run!: Run;
  #done: Promise<void> | undefined;
  #current: RunTransaction | undefined;
  /** Done when the current transaction has been committed or aborted. */
  #outcome = RequestFuture.success<void>(undefined);
  #failure: { readonly error: unknown } | undefined;
  #wake: (() => void) | undefined;

  constructor(parts: LoopParts) {
    const { context } = parts.cluster;
    this.#parts = parts;
    this.#committer = new TransactionCommitter(parts, () => this.#run.isStopping);
    this.#waiting = new WaitingCalls(() =>
      this.#end.isCancelled ? "ended" : this.#run.isStopping ? "stopping" : "running",
    );
    // The late sends of an aborted handler fail the next transaction. So the wait grows until they have ended.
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
      if (state.ownership !== "active" && !this.#waiting.isEmpty) inMicrotask(() => this.#waiting.dropStale());
      if (!state.isOwned && transaction?.partitions.has(state))
        inMicrotask(() => this.fail(transaction, notOurs(state)));
    });
    // In a microtask, since the run must hear of it first.
    const onStop = () => inMicrotask(() => (this.#current ? this.#waiting.dropStale() : this.#stopAdmitting()));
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

  /** The most calls in the transaction of a call that has not failed itself. */
  limitAt(state: PartitionState, offset: bigint): number {
    return this.#suspects.limitAt(state, offset);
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
      transaction.begunAt = cluster.context.clock.now();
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
    const entered = this.#waiting.add(call);
    this.#admitWaiting();
    return entered;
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

  /** Fails the transaction because of one of its calls. If `kept` is the first call of its partition, that is not rewound. */
  failForCall(transaction: RunTransaction, error: unknown, kept?: Call): void {
    if (transaction.hasFailed) return;
    this.#suspects.add(transaction);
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
    const entries = this.#committer.offsetsOf(transaction);
    transaction.fail(kept);
    this.#wake?.();
    // Not before the rewind, since this runs the user's interceptors.
    this.#parts.commits.queue.report(entries, transaction.begunAt, error);
  }

  async #serve(earlierCommits: RequestFuture<void>): Promise<void> {
    try {
      // An ordinary commit that came after a transaction's would move the offsets back.
      await Promise.all([earlierCommits, this.#committer.prepare(this.#end.signal)]);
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
        if (transaction.hasFailed) await this.#committer.abort();
      } finally {
        this.#outcome.complete();
      }
      if (transaction.hasFailed) await this.#afterAbort(transaction);
    }
  }

  async #tryToCommit(transaction: RunTransaction): Promise<void> {
    const { lease } = this.#parts;
    await this.#finishWork(transaction);
    if (transaction.hasFailed) return;
    try {
      const entries = await this.#committer.sendOffsets(transaction);
      // While the partitions are still ours, their next reader is sure to wait for these offsets.
      this.#failIfNotOurs(transaction);
      if (transaction.hasFailed) return;
      transaction.beginCommit();
      await this.#committer.commit(transaction, entries);
      this.#backoff.reset();
    } catch (thrown) {
      if (lease.mayHaveCommitted) throw thrown;
      const error = lease.failure?.error ?? thrown;
      if (!transaction.hasFailed) this.#markFailed(transaction, error);
      if (isTransient(error)) this.#explainAbort(error);
      else this.#failRun(error);
    }
  }

  /** Returns when the calls and their sends have finished, or the transaction has failed. */
  async #finishWork(transaction: RunTransaction): Promise<void> {
    const { lease } = this.#parts;
    const deadline = transaction.begunAt + this.#workMs;
    await this.#until(() => !transaction.isOpen, transaction.begunAt + Math.min(OPEN_MS, this.#workMs / 2));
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

  /** The failure policy is not asked, since the handler is still running and may yet send. */
  #failAsOverdue(transaction: RunTransaction): void {
    const [oldest] = transaction.running;
    this.#failRun(overdueError(oldest as Call, this.#workMs));
  }

  #failIfNotOurs(transaction: RunTransaction): void {
    const lost = [...transaction.partitions.keys()].find(({ isOwned }) => !isOwned);
    if (lost) this.fail(transaction, notOurs(lost));
  }

  /** Ends the transaction before partitions go. `close` and `unsubscribe` do not wait for handlers, so some may still run. */
  #beforeRelease(states: readonly PartitionState[]): RequestFuture<void> {
    const transaction = this.#current;
    if (!transaction || !states.some((state) => transaction.partitions.has(state)))
      return RequestFuture.success(undefined);
    const busy = [...transaction.running].find(({ state }) => states.includes(state));
    if (busy) this.fail(transaction, notOurs(busy.state));
    transaction.close();
    this.#wake?.();
    return this.#outcome;
  }

  #admitWaiting(): void {
    this.#waiting.admit((call) => this.tryEnter(call));
  }

  #stopAdmitting(): void {
    this.#end.cancel(new KafkaError("ABORTED", "The run has ended."));
    this.#current?.close();
    this.#waiting.dropStale();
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
    return Math.floor(this.#parts.lease.timeoutMs * WORK_FRACTION);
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
