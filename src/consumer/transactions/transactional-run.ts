import { withCallerStack } from "../../common/caller-stack.ts";
import { hasCode } from "../../common/errors.ts";
import { isThenable } from "../../common/results.ts";
import type { Failed, Outcome } from "../delivery/failure-policy.ts";
import type { HandlerScope } from "../delivery/handler-scope.ts";
import type { DeliveryParts, Job, Unit } from "../delivery/job.ts";
import type { HandlerContext } from "../delivery/run-options.ts";
import { Runner } from "../delivery/runner.ts";
import type { AnyRecord } from "../fetch/decoded-records.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import { isTransient } from "./errors.ts";
import { type Call, CallWork, type RunTransaction } from "./run-transaction.ts";
import { type LoopParts, TransactionLoop } from "./transaction-loop.ts";

type Place = Pick<AnyRecord, "topic" | "partition" | "offset"> & { readonly leaderEpoch?: number | null };

/** An error that the failure policy has yet to hear of, and the records that it is about. */
interface KeptError {
  readonly error: unknown;
  readonly firstOffset: bigint;
  readonly lastOffset: bigint;
}

/**
 * A run with the option `transaction`. It puts every call of the user's code in a transaction, so the `Runner` and its
 * workers know nothing of transactions. To them, a rewind is a seek: what a call finishes after it does not count.
 *
 * The failure policy hears of an error only when the failed call's sends are aborted, and all earlier records are
 * committed. If earlier records shared its transaction, they are handled again first, and the error is kept until then.
 */
export class TransactionalRun {
  readonly #parts: LoopParts & DeliveryParts;
  readonly #job: Job;
  readonly #loop: TransactionLoop;
  readonly #runner: Runner;
  readonly #keptErrors = new WeakMap<PartitionState, KeptError>();
  /** Each partition's progress when its last error was thrown to its worker. */
  readonly #thrownIn = new WeakMap<PartitionState, PartitionState["progress"]>();

  readonly #waitedUntil = new WeakMap<PartitionState, number>();

  constructor(parts: LoopParts & DeliveryParts, job: Job) {
    const { policy } = job;
    this.#parts = parts;
    this.#job = job;
    this.#loop = new TransactionLoop(parts);
    this.#runner = new Runner(parts, parts.assignment, {
      ...job,
      handler: (unit, context) => this.#handle(unit, context),
      waitedUntil: (state) => this.#waitedUntil.get(state),
      policy: {
        newAttempts: () => policy.newAttempts(),
        handle: (failure, attempts, scope, isPart) =>
          this.#wasRewound(failure.at)
            ? Promise.resolve("unfinished")
            : this.#decide(failure.at, failure.failed, scope, () => policy.handle(failure, attempts, scope, isPart)),
        settle: (error, record, attempts, scope, original) =>
          this.#decide(record, record, scope, () => policy.settle(error, record, attempts, scope, original)),
      },
    });
  }

  async run(): Promise<void> {
    const runner = this.#runner;
    const { pollLoop } = this.#parts;
    let hasEnded = false;
    const run = {
      get isStopping() {
        return runner.isStopping;
      },
      abandon: (error: unknown) => hasEnded || pollLoop.isClosed || runner.abandon(error),
    };
    this.#loop.start(run, this.#job.options.signal);
    let failure: { readonly error: unknown } | undefined;
    try {
      await runner.run();
    } finally {
      hasEnded = true;
      failure = await this.#loop.finish();
    }
    // A program may close both clients at once.
    if (failure && !(pollLoop.isClosed && hasCode(failure.error, "CLOSED"))) throw withCallerStack(failure.error);
  }

  /** Returns no promise if the handler does not, and a transaction is open. */
  #handle(unit: Unit, context: HandlerContext): unknown {
    const first = (Array.isArray(unit) ? unit[0] : unit) as AnyRecord;
    const state = this.#parts.assignment.get(first) as PartitionState;
    // Records that have failed get a transaction of their own, so another failure aborts nobody else's work.
    const { attempts } = this.#runner;
    const failedFrom = attempts.has(state) ? attempts.from(state, first.offset)?.first : undefined;
    const hasFailed = failedFrom !== undefined && failedFrom <= first.offset;
    const call = callOf("handler", state, first, unit, hasFailed ? 1 : this.#loop.limitAt(state, first.offset));
    this.#throwIfKept(call);
    const transaction = this.#loop.tryEnter(call);
    if (transaction) return this.#callHandler(transaction, call, unit, context);
    return this.#enter(call).then((later) => later && this.#callHandler(later, call, unit, context));
  }

  /** A batch can come again with fewer records, which may all be good. Then only the handler can tell. */
  #throwIfKept({ state, first, lastOffset }: Call): void {
    const kept = this.#keptErrors.get(state);
    if (!kept || kept.firstOffset > first.offset) return;
    this.#keptErrors.delete(state);
    if (kept.firstOffset === first.offset && kept.lastOffset === lastOffset) this.#throwToWorker(state, kept.error);
  }

  async #enter(call: Call): Promise<RunTransaction | undefined> {
    this.#waitedUntil.set(call.state, Infinity);
    const transaction = await this.#loop.enter(call);
    this.#waitedUntil.set(call.state, this.#parts.cluster.context.clock.now());
    return transaction;
  }

  #callHandler(transaction: RunTransaction, call: Call, unit: Unit, context: HandlerContext): unknown {
    const { lease } = this.#parts;
    const recordsBefore = lease.records;
    const work = new CallWork(transaction);
    // The handler may change its array and its records.
    const offsets = Array.isArray(unit) ? unit.map(({ offset }) => offset) : [];
    const leave = () => this.#loop.leave(transaction, call);
    const onError = (error: unknown) => {
      work.hasThrown = true;
      try {
        this.#onHandlerError(transaction, call, offsets, error, recordsBefore);
      } finally {
        leave();
      }
    };
    if (transaction.hasFailed) return leave();
    let result: unknown;
    try {
      result = lease.runAs(work, () => this.#job.handler(unit, context));
    } catch (error) {
      return onError(error);
    }
    if (call.limit === 1) result = this.#withSends(result);
    return isThenable(result) ? Promise.resolve(result).then(leave, onError) : leave();
  }

  /** For a call that is alone in its transaction: a failed send is its own failure, awaited or not. */
  async #withSends<T>(result: T | PromiseLike<T>): Promise<T> {
    const { lease } = this.#parts;
    const value = await result;
    await lease.flush();
    if (lease.failure) throw lease.failure.error;
    return value;
  }

  /** Throws the error if the failure policy may hear of it now. Otherwise the partition is rewound. */
  #onHandlerError(
    transaction: RunTransaction,
    call: Call,
    offsets: readonly bigint[],
    error: unknown,
    recordsBefore: number,
  ): void {
    const { failure, records } = this.#parts.lease;
    if (transaction.hasFailed) return;
    // The handler may have thrown only because another call's send, or a broker, had failed.
    if (failure && (call.limit > 1 || isTransient(failure.error)))
      return void this.#loop.failForSend(transaction, failure.error);
    if (!failure && records === recordsBefore) this.#throwToWorker(call.state, error);

    const { state, first, lastOffset } = call;
    const finishedTo = call.progress?.finished.offset ?? first.offset;
    if (transaction.partitions.get(state)?.firstCall === call && finishedTo <= first.offset) {
      this.#loop.failForCall(transaction, error, call);
      this.#throwToWorker(state, error);
    }
    // The part of a batch that `finish` had marked is handled again, since its sends are aborted too.
    const offset = offsets.find((each) => each >= finishedTo) ?? first.offset;
    // A refused send may have been for that part. Each part then gets a call of its own, to show which one fails.
    if (!failure || offset === first.offset) this.#keptErrors.set(state, { error, firstOffset: offset, lastOffset });
    this.#runner.attempts.of(state, "handler", offset, lastOffset);
    this.#loop.failForCall(transaction, error);
  }

  #throwToWorker(state: PartitionState, error: unknown): never {
    this.#thrownIn.set(state, state.progress);
    throw error;
  }

  /** An error takes some microtasks to reach the policy, and its transaction may fail meanwhile. */
  #wasRewound(at: Place): boolean {
    const state = this.#parts.assignment.get(at);
    return state !== undefined && state.progress !== this.#thrownIn.get(state);
  }

  /** A skip or a dead letter gets a transaction of its own, which has the record's offset and whatever `onError` sends. */
  async #decide<T extends Outcome>(
    at: Place,
    failed: Failed,
    scope: HandlerScope,
    decide: () => Promise<T>,
  ): Promise<T | "unfinished"> {
    const state = this.#parts.assignment.get(at);
    if (!state || scope.isAbandoned) return "unfinished";
    const call = callOf("failure", state, at, failed, 1);
    const transaction = await this.#enter(call);
    if (!transaction) return "unfinished";
    const { lease } = this.#parts;
    try {
      if (transaction.hasFailed) return "unfinished";
      const outcome = await this.#withSends(lease.runAs(new CallWork(transaction), decide));
      return transaction.hasFailed ? "unfinished" : outcome;
    } catch (error) {
      const { failure } = lease;
      if (failure && isTransient(failure.error)) this.#loop.fail(transaction, failure.error);
      if (transaction.hasFailed) return "unfinished";
      this.#loop.failForCall(transaction, error, call);
      throw error;
    } finally {
      this.#loop.leave(transaction, call);
    }
  }
}

function callOf(kind: Call["kind"], state: PartitionState, first: Place, records: Failed, limit: number): Call {
  const last = Array.isArray(records) ? (records.at(-1) ?? first) : first;
  const { progress } = state;
  // A record that will not deserialize has no epoch.
  const leaderEpoch = first.leaderEpoch ?? progress?.finished.leaderEpoch ?? null;
  return { kind, state, progress, first: { offset: first.offset, leaderEpoch }, lastOffset: last.offset, limit };
}
