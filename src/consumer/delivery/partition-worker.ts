import { keepStack } from "../../common/caller-stack.ts";
import { Cancellation } from "../../common/cancellation.ts";
import { hasCode, KafkaError, messageOf, type RawRecord } from "../../common/errors.ts";
import { isThenable } from "../../common/results.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { Alarm } from "../../common/time/clock.ts";
import type { Meter } from "../../common/time/meter.ts";
import type { ConsumerCluster } from "../context.ts";
import type { AnyRecord, DecodedRecords } from "../fetch/decoded-records.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Delivery } from "../partition/progress.ts";
import type { Attempts } from "./attempts.ts";
import type { FetchCollector, Turn } from "./fetch-collector.ts";
import type { PollLoop } from "./poll-loop.ts";
import type { ErrorDecision, HandlerContext, RunOptions } from "./run-options.ts";

/** What the handler gets in one call: a record for `run`, an array of them for `runBatches`. */
export type Unit = AnyRecord | AnyRecord[];

export interface DeliveryParts {
  readonly cluster: ConsumerCluster;
  readonly pollLoop: PollLoop;
  readonly collector: FetchCollector;
  readonly meter: Meter;
}

export interface Job {
  readonly handler: (unit: Unit, context: HandlerContext) => unknown;
  readonly options: RunOptions<Unit>;
  readonly inBatches: boolean;
}

/** What a worker needs from its Runner. */
export interface Supervisor {
  readonly isStopping: boolean;
  /** Whether every slot that `concurrency` allows is taken. */
  readonly isFull: boolean;
  readonly attempts: Attempts;
  /** The worker must be resumed after the event loop has had a turn. */
  onYield(worker: PartitionWorker): void;
  onEnd(worker: PartitionWorker): void;
  onFailure(error: unknown): void;
}

/** Calls the handler for one partition's records, in order, for the length of one turn. */
export class PartitionWorker {
  readonly state: PartitionState;
  readonly #parts: DeliveryParts;
  readonly #job: Job;
  readonly #supervisor: Supervisor;
  readonly #turn: Turn;
  /** Renewed with each set of decoded records, so that listeners left on its signal do not pile up. */
  #scope: { decoded: DecodedRecords | undefined; cancellation: Cancellation; context: HandlerContext } | undefined;
  /** The records that the handler has, or will be given again. */
  #unit: Unit | undefined;
  #delivery: Delivery | undefined;
  /** A retry gives way to other partitions first, or a record that always fails would keep its slot for ever. */
  #isRetrying = false;
  #workingSince = Infinity;
  #calledInLoopTurn = -1;
  #isCpuBound = true;
  /** Ends the wait before a retry, if there is no point in it any more. */
  #recheck: (() => void) | undefined;

  constructor(parts: DeliveryParts, job: Job, supervisor: Supervisor, turn: Turn) {
    this.state = turn.buffer.state;
    this.#parts = parts;
    this.#job = job;
    this.#supervisor = supervisor;
    this.#turn = turn;
  }

  /** When its present call of the user's code began; Infinity between calls. */
  get workingSince(): number {
    return this.#workingSince;
  }

  /** False once a call has had to wait for the event loop. More CPU-bound workers would only compete. */
  get isCpuBound(): boolean {
    return this.#isCpuBound;
  }

  /** Calls the handler until it returns a promise, the event loop is due a turn, or the partition's turn is over. */
  resume(): void {
    const { cluster, pollLoop } = this.#parts;
    for (;;) {
      const now = cluster.context.clock.now();
      if (!this.#mayGoOn() || (this.#isRetrying && this.#isInTheWay())) return void this.#end();
      if (pollLoop.isLoopTurnDue(now)) return void this.#supervisor.onYield(this);
      this.#isRetrying = false;
      if (!this.#delivery && !this.#takeNext(now)) return;
      this.#workingSince = now;
      this.#calledInLoopTurn = pollLoop.loopTurns;
      try {
        const result = this.#job.handler(this.#copyOfUnit(), this.#scope?.context as HandlerContext);
        if (isThenable(result)) return void Promise.resolve(result).then(this.#onResolved, this.#onRejected);
      } catch (error) {
        return void this.#onRejected(error);
      }
      this.#finish();
    }
  }

  /** Waits before the first call. The wait counts against `max.poll.interval.ms`, so another member gets its chance. */
  waitWhile(isBlocked: () => boolean): void {
    void this.#waitUntil(Infinity, isBlocked).then(() => (isBlocked() ? this.#end() : this.resume()));
    this.#workingSince = this.#parts.cluster.context.clock.now();
  }

  /** What it is working on, for a warning. */
  describe(): string {
    return this.#delivery ? `offset ${this.#first?.offset} of ${this.state.name}` : this.state.name;
  }

  /** The partition or the run has changed. With `isAbandoned`, nothing that the handler does will count. */
  recheck(isAbandoned: boolean): void {
    if (isAbandoned)
      this.#scope?.cancellation.cancel(new KafkaError("ABORTED", `${this.state.name} is no longer ours.`));
    this.#recheck?.();
  }

  get #first(): AnyRecord | undefined {
    return Array.isArray(this.#unit) ? this.#unit[0] : this.#unit;
  }

  get #isAbandoned(): boolean {
    return this.#scope?.cancellation.isCancelled === true;
  }

  /** A retry is given up if the handler has moved the position: the seek wins. */
  #mayGoOn(): boolean {
    if (this.#supervisor.isStopping || !this.state.isDeliverable || this.#parts.pollLoop.isHeld) return false;
    return !this.#delivery || this.#delivery.progress === this.state.progress;
  }

  #isInTheWay(): boolean {
    return this.#supervisor.isFull && this.#parts.collector.hasWaiting;
  }

  /** A handler may change its array, and a retry must get all of the records again. */
  #copyOfUnit(): Unit {
    return this.#job.inBatches ? (this.#unit as AnyRecord[]).slice() : (this.#unit as AnyRecord);
  }

  /** False if there is nothing to call the handler with. The worker has then ended, or is dealing with a failure. */
  #takeNext(now: number): boolean {
    const { buffer } = this.#turn;
    if (!this.#parts.collector.continues(this.#turn, now, this.#isCpuBound || this.#supervisor.isFull)) {
      this.#end();
      return false;
    }
    const { decoded, readyCount } = buffer;
    if (!this.#scope || this.#scope.decoded !== decoded) this.#renewScope(decoded);
    if (!decoded || readyCount === 0) {
      this.#resumeAfter(this.#onPartitionFailure());
      return false;
    }
    const { inBatches } = this.#job;
    this.#unit = inBatches ? decoded.take(readyCount) : decoded.takeOne();
    this.#delivery = buffer.markDelivered();
    this.#parts.meter.add(inBatches ? readyCount : 1);
    return true;
  }

  #renewScope(decoded: DecodedRecords | undefined): void {
    const cancellation = new Cancellation();
    const context = {
      get signal() {
        return cancellation.signal;
      },
    };
    this.#scope = { decoded, cancellation, context };
  }

  #finish(): void {
    this.#workingSince = Infinity;
    this.#isCpuBound = this.#calledInLoopTurn === this.#parts.pollLoop.loopTurns;
    if (this.#isAbandoned) return;
    this.state.finish(this.#delivery as Delivery);
    this.#delivery = undefined;
    this.#supervisor.attempts.forget(this.state);
  }

  #end(): void {
    if (this.#delivery) this.#turn.buffer.takeBack(this.#delivery, this.#first as AnyRecord);
    this.#parts.collector.endTurn(this.#turn);
    this.#supervisor.onEnd(this);
  }

  readonly #onResolved = (): void => {
    this.#finish();
    this.resume();
  };

  readonly #onRejected = (error: unknown): void => {
    this.#resumeAfter(this.#onHandlerFailure(error));
  };

  #resumeAfter(step: Promise<void>): void {
    void step
      .catch((error) => {
        // A handler that gives up because its signal told it to has not failed.
        if (!this.#isAbandoned) this.#supervisor.onFailure(error);
      })
      .then(() => {
        this.#workingSince = Infinity;
        this.resume();
      });
  }

  async #onHandlerFailure(error: unknown): Promise<void> {
    if (this.#isAbandoned) return;
    const backoff = this.#supervisor.attempts.of(this.state, `handler ${this.#first?.offset}`);
    const decision = await this.#askOnError(error, this.#copyOfUnit(), backoff);
    if (decision === "throw") throw this.#handlerError(error);
    if (decision === "skip") this.#finish();
    else await this.#waitUntil(backoff.retryAt, () => true);
  }

  #handlerError(cause: unknown): KafkaError {
    const { topic, partition } = this.state;
    const where = `${this.#job.inBatches ? "the batch that starts at " : ""}${this.describe()}`;
    const message = `The handler failed on ${where}: ${messageOf(cause)}`;
    return new KafkaError("HANDLER_FAILED", message, { topic, partition, offset: this.#first?.offset, cause });
  }

  /** Only a record that will not deserialize goes to `onError`. Any other failure of the partition ends the run. */
  async #onPartitionFailure(): Promise<void> {
    const { buffer } = this.#turn;
    const { decoded, failure } = buffer;
    if (!decoded || !hasCode(failure, "DESERIALIZATION_FAILED")) throw buffer.takeFailure();

    const backoff = this.#supervisor.attempts.of(this.state, `deserializer ${failure.offset}`);
    const isCurrent = () => buffer.decoded === decoded;
    this.#workingSince = this.#parts.cluster.context.clock.now();
    try {
      const decision = await this.#askOnError(failure, failure.record as RawRecord, backoff);
      if (decision === "throw") throw failure;
      if (decision === "retry") {
        await this.#waitUntil(backoff.retryAt, isCurrent);
      } else if (isCurrent()) {
        decoded.acceptFailure();
        decoded.takeOne();
        this.state.finish(buffer.markDelivered());
        this.#supervisor.attempts.forget(this.state);
      }
    } finally {
      if (decoded.failure === failure) decoded.clearFailure();
    }
  }

  async #askOnError(error: unknown, failed: Unit | RawRecord, backoff: Backoff): Promise<ErrorDecision> {
    let decision: ErrorDecision;
    try {
      decision = (await this.#job.options.onError?.(error, failed, backoff.failures + 1)) ?? "throw";
    } catch (thrown) {
      throw keepStack(thrown);
    }
    backoff.fail();
    this.#isRetrying = decision === "retry";
    if (decision === "retry" || decision === "skip" || decision === "throw") return decision;
    const { topic, partition, offset } = (Array.isArray(failed) ? this.#first : failed) as RawRecord;
    throw new KafkaError(
      "INVALID_ARGUMENT",
      `onError must give "retry", "skip" or "throw". It was asked about: ${messageOf(error)}`,
      { topic, partition, offset, cause: error },
    );
  }

  /** The wait before a retry. It does not count against `max.poll.interval.ms`. */
  #waitUntil(time: number, isWanted: () => boolean): Promise<void> {
    this.#workingSince = Infinity;
    return new Promise((resolve) => {
      const end = () => {
        alarm.clear();
        this.#recheck = undefined;
        resolve();
      };
      const alarm = new Alarm(this.#parts.cluster.context.clock, end);
      alarm.set(time);
      this.#recheck = () => (this.#mayGoOn() && isWanted()) || end();
      this.#recheck();
    });
  }
}
