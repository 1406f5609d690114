import { hasCode, type RawRecord } from "../../common/errors.ts";
import { isThenable } from "../../common/results.ts";
import { Alarm } from "../../common/time/clock.ts";
import { inMicrotask } from "../../common/time/microtask.ts";
import type { AnyRecord, DecodedRecords } from "../fetch/decoded-records.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Delivery, Position } from "../partition/progress.ts";
import type { Attempts } from "./attempts.ts";
import { BatchCall } from "./batch-call.ts";
import type { Turn } from "./fetch-collector.ts";
import { HandlerScope } from "./handler-scope.ts";
import type { DeliveryParts, Job, Unit } from "./job.ts";

/** What a worker needs from its Runner. */
export interface Supervisor {
  readonly isStopping: boolean;
  /** Whether every slot that `concurrency` allows is taken. */
  readonly isFull: boolean;
  readonly attempts: Attempts;
  /** The worker must be resumed after the event loop has had a turn. */
  onYield(worker: PartitionWorker): void;
  /** The worker waits until a retry is due, and then ends. It needs no slot meanwhile. */
  onWait(worker: PartitionWorker): void;
  onEnd(worker: PartitionWorker): void;
  onFailure(error: unknown): void;
}

/**
 * Calls the handler for one partition's records, in order, for the length of one turn. Records that are to be tried
 * again go back to the buffer, and `Attempts` says how to go on when they come again.
 */
export class PartitionWorker {
  readonly state: PartitionState;
  readonly #parts: DeliveryParts;
  readonly #job: Job;
  readonly #supervisor: Supervisor;
  readonly #turn: Turn;
  /** Renewed with each set of decoded records, so that listeners left on its signals do not pile up. */
  #scope: HandlerScope | undefined;
  /** Where `#unit` is from. Offsets are read from here, since the handler can change its records. */
  #decoded: DecodedRecords | undefined;
  /** The records that the handler has. After a failure, those of them that it had not finished. */
  #unit: Unit | undefined;
  #delivery: Delivery | undefined;
  #batchCall: BatchCall | undefined;
  #workingSince = Infinity;
  #calledInLoopTurn = -1;
  #isCpuBound = true;
  #isWaiting = false;
  /** The worker ends in place of taking more records. */
  #isDone = false;
  /** It has given back its records and its turn, though its handler may still be running. */
  #hasEnded = false;
  /** Ends a wait, if there is no point in it any more. */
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
    return Math.max(this.#workingSince, this.#job.waitedUntil?.(this.state) ?? -Infinity);
  }

  /** False once a call has had to wait for the event loop. More CPU-bound workers would only compete. */
  get isCpuBound(): boolean {
    return this.#isCpuBound;
  }

  /** It waits until a retry is due. It holds no records, and will call no handler. */
  get isWaiting(): boolean {
    return this.#isWaiting;
  }

  /** Calls the handler until it returns a promise, the event loop is due a turn, or the partition's turn is over. */
  resume(): void {
    if (this.#takeNext()) this.#work();
  }

  /** Waits before the first call. The wait counts against `max.poll.interval.ms`, so another member gets its chance. */
  waitWhile(isBlocked: () => boolean): void {
    const isWanted = () => this.#mayGoOn() && isBlocked();
    void this.#waitUntil(Infinity, isWanted).then(() => (isBlocked() ? this.#end() : this.resume()));
    this.#workingSince = this.#parts.cluster.context.clock.now();
  }

  /** What it is working on, for a warning. */
  describe(): string {
    const { name } = this.state;
    return this.#delivery ? `offset ${this.#decoded?.startOfTaken(this.#unitCount || 1).offset} of ${name}` : name;
  }

  /** The partition or the run has changed. With `isAbandoned`, nothing that the handler does will count. */
  recheck(isAbandoned: boolean): void {
    if (isAbandoned) this.#scope?.abandon();
    // Not inside the partition's transition, since listeners on the signal are the caller's code.
    else if (this.state.ownership !== "active") inMicrotask(() => this.#scope?.stop());
    else if (this.#supervisor.isStopping) this.#scope?.stop();
    this.#recheck?.();
  }

  /** Ends without waiting for the handler. Its unfinished records go back to the buffer. */
  giveUp(): void {
    this.#unit = this.#batchCall?.onThrow() ?? this.#unit;
    this.recheck(true);
    this.#end();
  }

  get #unitCount(): number {
    return Array.isArray(this.#unit) ? this.#unit.length : 1;
  }

  get #isAbandoned(): boolean {
    return this.#scope?.isAbandoned === true;
  }

  #mayGoOn(): boolean {
    return !this.#supervisor.isStopping && this.state.isDeliverable && !this.#parts.pollLoop.isHeld;
  }

  #work(): void {
    do {
      this.#calledInLoopTurn = this.#parts.pollLoop.loopTurns;
      try {
        const result = this.#callHandler();
        if (isThenable(result)) return void Promise.resolve(result).then(this.#onResolved, this.#onRejected);
      } catch (error) {
        return void this.#onRejected(error);
      }
    } while (this.#onReturn());
  }

  /** False if there is nothing to call the handler with now. The worker has then ended, or will be resumed. */
  #takeNext(now = this.#parts.cluster.context.clock.now()): boolean {
    if (this.#isDone || !this.#mayGoOn()) this.#end();
    else if (this.#parts.pollLoop.isLoopTurnDue(now)) this.#supervisor.onYield(this);
    else if (!this.#parts.collector.continues(this.#turn, now, this.#isCpuBound || this.#supervisor.isFull))
      this.#end();
    else if (this.#takeUnit(now)) {
      this.#workingSince = now;
      return true;
    }
    return false;
  }

  /** `finish` and `takeNext` in one, where neither has anything to decide. */
  #step(now: number): boolean {
    const { pollLoop, collector, meter } = this.#parts;
    if (this.#job.inBatches || this.#isDone || this.#isAbandoned || !this.#mayGoOn()) return false;
    if (pollLoop.isLoopTurnDue(now) || !collector.isUncontested(this.#turn, now)) return false;
    if (this.#supervisor.attempts.has(this.state)) return false;
    const record = this.#turn.buffer.step(this.#delivery as Delivery);
    if (!record) return false;
    this.#unit = record;
    this.#workingSince = now;
    meter.add(1);
    return true;
  }

  #takeUnit(now: number): boolean {
    const { buffer } = this.#turn;
    const { decoded, readyCount } = buffer;
    if (!this.#scope || this.#decoded !== decoded) {
      this.#scope = new HandlerScope(this.state.name);
      this.#decoded = decoded;
    }
    if (!decoded || readyCount === 0) {
      this.#resumeAfter(this.#onPartitionFailure());
      return false;
    }
    if (this.#supervisor.attempts.has(this.state)) return this.#takeNearFailure(decoded, now);
    const { inBatches } = this.#job;
    this.#unit = inBatches ? decoded.take(readyCount) : decoded.takeOne();
    this.#delivery = buffer.markDelivered();
    this.#parts.meter.add(inBatches ? readyCount : 1);
    return true;
  }

  /** `takeUnit` for a partition with failed records. They are never in one batch with others. */
  #takeNearFailure(decoded: DecodedRecords, now: number): boolean {
    const { inBatches } = this.#job;
    const records = decoded.take(inBatches ? decoded.readyCount : 1);
    const offsets = decoded.takenOffsets(records.length);
    const first = offsets[0] as bigint;
    const next = this.#supervisor.attempts.from(this.state, first);
    const range = next && next.first <= first ? next : undefined;
    if (range?.first === first && range.attempts.retryAt > now) {
      decoded.putBack(records.length);
      this.#resumeAfter(this.#waitForRetry(range.attempts.retryAt));
      return false;
    }
    const end = next ? offsets.findIndex((offset) => (range ? offset > range.last : offset >= next.first)) : -1;
    if (end > 0) decoded.putBack(records.splice(end).length);
    this.#unit = inBatches ? records : records[0];
    this.#delivery = this.#turn.buffer.markDelivered();
    if (!range) this.#parts.meter.add(records.length);
    return true;
  }

  #callHandler(): unknown {
    const scope = this.#scope as HandlerScope;
    if (!this.#job.inBatches) return this.#job.handler(this.#unit as AnyRecord, scope.context);
    const records = this.#unit as AnyRecord[];
    this.#batchCall = new BatchCall(this.state, records, scope, (restCount) => this.#finishAllBut(restCount));
    // A handler may change its array.
    return this.#job.handler(records.slice(), this.#batchCall.context);
  }

  #finishAllBut(restCount: number): void {
    if (this.#isAbandoned || this.#hasMoved) return;
    // A delivery can end beyond its last record, after a transaction's marker or a compacted gap.
    if (restCount === 0) return void this.state.finish(this.#delivery as Delivery);
    const { offset, leaderEpoch } = (this.#decoded as DecodedRecords).startOfTaken(restCount + 1);
    this.state.finishUpTo({ offset: offset + 1n, leaderEpoch });
  }

  /** Whether the position was moved, as by a seek, while the handler had its records. */
  get #hasMoved(): boolean {
    return this.#delivery?.progress !== this.state.progress;
  }

  /** Says whether there is more to call the handler with. */
  #onReturn(): boolean {
    const now = this.#parts.cluster.context.clock.now();
    this.#isCpuBound = this.#calledInLoopTurn === this.#parts.pollLoop.loopTurns;
    if (this.#step(now)) return true;
    this.#workingSince = Infinity;
    const restCount = this.#batchCall?.onReturn();
    if (restCount) this.#takeBack(restCount);
    else this.#finish();
    return this.#takeNext(now);
  }

  #finish(): void {
    if (this.#isAbandoned) return;
    this.state.finish(this.#delivery as Delivery);
    this.#delivery = undefined;
    const { attempts } = this.#supervisor;
    if (attempts.has(this.state)) attempts.forgetBefore(this.state, this.state.finished?.offset ?? -1n);
  }

  /** Says whether the records will come again as the same objects. */
  #takeBack(count: number): boolean {
    const delivery = this.#delivery;
    this.#delivery = undefined;
    if (!delivery || count === 0) return false;
    return this.#turn.buffer.takeBack(delivery, this.#decoded as DecodedRecords, count);
  }

  /** The records are decoded again, so that the next try does not see what this one did to them. */
  #takeBackFailed(): void {
    if (!this.#takeBack(this.#unitCount)) return;
    // A batch must come again at its full size.
    if (this.#job.inBatches) this.#turn.buffer.decodeAgain();
    else this.#turn.buffer.dropDecoded();
  }

  #end(): void {
    this.#takeBackFailed();
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#parts.collector.endTurn(this.#turn);
    this.#supervisor.onEnd(this);
  }

  readonly #onResolved = (): void => {
    if (this.#onReturn()) this.#work();
  };

  readonly #onRejected = (error: unknown): void => {
    if (!this.#hasEnded) this.#resumeAfter(this.#onHandlerFailure(error));
  };

  #resumeAfter(step: Promise<void>): void {
    void step
      .catch((error) => {
        if (!this.#isAbandoned) this.#supervisor.onFailure(error);
      })
      .then(() => {
        this.#workingSince = Infinity;
        this.resume();
      });
  }

  async #onHandlerFailure(error: unknown): Promise<void> {
    const { policy } = this.#job;
    const { attempts } = this.#supervisor;
    const { topic, partition } = this.state;
    const decoded = this.#decoded as DecodedRecords;
    const start = decoded.startOfTaken(this.#unitCount);
    const failed = this.#batchCall?.onThrow() ?? (this.#unit as AnyRecord);
    this.#unit = failed;
    if (this.#isAbandoned) return;

    const offsets = decoded.takenOffsets(this.#unitCount);
    const [first] = offsets;
    const range = first === undefined ? undefined : attempts.of(this.state, "handler", first, offsets.at(-1) as bigint);
    const at = { topic, partition, offset: first ?? start.offset };
    const failure = { error, failed, at, original: decoded.lastOriginal };
    const tries = range?.attempts ?? policy.newAttempts();
    const outcome = await policy.handle(failure, tries, this.#scope as HandlerScope, range?.isPart);
    if (outcome === "unfinished") return;
    if (outcome === "finished" || !range) return this.#finish();
    const hasMoved = this.#hasMoved;
    this.#takeBackFailed();
    // A seek wins over a retry.
    if (hasMoved) return;
    if (outcome === "split") attempts.split(this.state, range, offsets);
    else await this.#waitForRetry(tries.retryAt);
  }

  /** Only a record that will not deserialize goes to the policy. Any other failure of the partition ends the run. */
  async #onPartitionFailure(): Promise<void> {
    const { buffer } = this.#turn;
    const { decoded, failure } = buffer;
    if (!decoded || !hasCode(failure, "DESERIALIZATION_FAILED")) throw buffer.takeFailure();

    const record = failure.record as RawRecord;
    const { attempts } = this.#supervisor.attempts.of(this.state, "deserializer", record.offset, record.offset);
    const { progress } = this.state;
    const scope = this.#scope as HandlerScope;
    this.#workingSince = this.#parts.cluster.context.clock.now();
    try {
      const outcome = await this.#job.policy.settle(failure, record, attempts, scope, decoded.nextOriginal);
      if (outcome === "retry" && progress === this.state.progress) {
        await this.#waitForRetry(attempts.retryAt);
      } else if (outcome === "finished" && progress === this.state.progress) {
        decoded.acceptFailure();
        this.#unit = decoded.takeOne();
        if (buffer.decoded === decoded) {
          this.#delivery = buffer.markDelivered();
          this.#finish();
        } else if (!this.#isAbandoned) {
          // A new leader has emptied the buffer. The record must not get a second dead letter.
          this.state.skipUnbuffered(decoded.position as Position);
        }
      }
    } finally {
      if (decoded.failure === failure) decoded.clearFailure();
    }
  }

  /**
   * Keeps the partition's turn, so that nothing overtakes the record, but gives up its slot and its claim to memory.
   * The wait does not count against `max.poll.interval.ms`. Afterwards the partition queues behind the others.
   */
  #waitForRetry(time: number): Promise<void> {
    const { state } = this;
    const { progress } = state;
    this.#isWaiting = this.#isDone = true;
    this.#turn.buffer.setIdle(true);
    this.#supervisor.onWait(this);
    return this.#waitUntil(
      time,
      () => !this.#supervisor.isStopping && state.ownership === "active" && state.progress === progress,
    );
  }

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
      this.#recheck = () => isWanted() || end();
      this.#recheck();
    });
  }
}
