import { abortedError, timeoutError } from "../../cluster/calls.ts";
import { withCallerStack } from "../../common/caller-stack.ts";
import { hasCode, KafkaError, messageOf } from "../../common/errors.ts";
import { Alarm, type Clock } from "../../common/time/clock.ts";
import { Deadline } from "../../common/time/deadline.ts";
import type { ConsumerCluster, Report } from "../context.ts";
import type { PartitionState } from "../partition/partition-state.ts";

/** Buffered records resolve in microtasks, which would starve sockets and heartbeats if nothing made room this often. */
const LOOP_TURN_EVERY_MS = 1;

interface SafePointTask {
  readonly states: readonly PartitionState[];
  readonly run: () => unknown;
  readonly done: () => void;
}

export interface Work {
  readonly workingSince: number;
  /** Only for a handler of `run`: which record it has. */
  describe?(): string;
}

export interface Read<T> {
  /** What the caller is waiting for, if it is there. Called again after each `notify`. */
  collect(): T | undefined;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  /** For a read that runs the caller's code itself. */
  readonly handlers?: {
    /** Whether a handler is running that a rebalance of these partitions must wait for. */
    isBusy(states: readonly PartitionState[]): boolean;
    /** The call that has been running for longest. */
    slowest(): Work | undefined;
    /** Takes an error in place of its being thrown, so that the handlers can finish first. */
    onError(error: unknown): void;
    /** Ends the read, even while a listener runs. */
    hasGivenUp(): boolean;
    /** What a stop is waiting for, in a sentence, if that is taking long. */
    slowStop(): string | undefined;
  };
}

/**
 * The place where the one caller waits for records, in any of the three styles. Rebalance listeners run here, and
 * errors from background work reject the read that waits here.
 */
export class PollLoop {
  readonly #cluster: ConsumerCluster;
  readonly #clock: Clock;
  readonly #alarm: Alarm;
  #read: Read<unknown> | undefined;
  #resume: (() => void) | undefined;
  /** `notify` was called since the read last looked. */
  #isNotified = false;
  #returnedAt: number;
  #loopTurnAt = -Infinity;
  #loopTurns = 0;
  #tasks: SafePointTask[] = [];
  #taskStartedAt: number | undefined;
  #errors: { readonly error: unknown; readonly stillMatters?: () => boolean }[] = [];
  #fatal: unknown;
  #runFailure: { readonly error: unknown } | undefined;
  #isHeld = false;
  #isWoken = false;
  #isClosed = false;
  /** For the first response from any broker. */
  #firstContact: Deadline | undefined;

  constructor(cluster: ConsumerCluster) {
    this.#cluster = cluster;
    this.#clock = cluster.context.clock;
    this.#alarm = new Alarm(this.#clock, () => this.notify());
    this.#returnedAt = this.#clock.now();
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  get isWaiting(): boolean {
    return this.#read !== undefined;
  }

  /** No records are delivered for now, because the consumer may have lost its place in the group. */
  get isHeld(): boolean {
    return this.#isHeld;
  }

  /** Whether something must happen in `wait` before more partitions are served. */
  get needsAttention(): boolean {
    const hasWork = this.#taskStartedAt !== undefined || this.#errors.length > 0 || this.#canStartTask();
    return hasWork || this.#isHeld || this.#isWoken || this.#isClosed || this.#fatal !== undefined;
  }

  /** What has ended the reading: an error that rejects every read, or that of a failed run, until the next read. */
  get failure(): { readonly error: unknown } | undefined {
    return this.#fatal === undefined ? this.#runFailure : { error: this.#fatal };
  }

  get slowStop(): string | undefined {
    return this.#read?.handlers?.slowStop();
  }

  /** How many turns `takeLoopTurn` has given to the event loop. */
  get loopTurns(): number {
    return this.#loopTurns;
  }

  /** The caller's code that has been at work for longest without asking for more, if any is. */
  slowestWork(): Work | undefined {
    if (!this.#read) return { workingSince: this.#returnedAt };
    const handler = this.#read.handlers?.slowest();
    const listenerSince = this.#taskStartedAt ?? Infinity;
    return listenerSince < (handler?.workingSince ?? Infinity) ? { workingSince: listenerSince } : handler;
  }

  /** Whether a record may be delivered with no wait. If so, that counts as a read. */
  passAtOnce(): boolean {
    if (this.#read || this.needsAttention) return false;
    const now = this.#clock.now();
    if (this.isLoopTurnDue(now)) return false;
    this.#returnedAt = now;
    return true;
  }

  isLoopTurnDue(now: number): boolean {
    return now - this.#loopTurnAt >= LOOP_TURN_EVERY_MS;
  }

  /** Lets the runtime read its sockets, and runs the background work that is overdue. */
  async takeLoopTurn(): Promise<void> {
    await this.#clock.nextTurn();
    this.#cluster.scheduler.runIfDue();
    this.#loopTurnAt = this.#clock.now();
    this.#loopTurns++;
  }

  requireIdle(): void {
    if (!this.#read) return;
    throw new KafkaError(
      "CONCURRENT_READ",
      "A consumer has one reader, and a poll, an iteration or a run is already pending.",
    );
  }

  /** Undefined if the time ran out, the read gave up, or the consumer was closed. */
  async wait<T>(read: Read<T>): Promise<T | undefined> {
    this.requireIdle();
    const { signal, timeoutMs = Infinity } = read;
    const { scheduler } = this.#cluster;
    // Before this read begins, so that the group sees how long the caller was away.
    scheduler.runIfDue();
    scheduler.start();
    this.#read = read;
    this.#runFailure = undefined;
    signal?.addEventListener("abort", this.notify);
    try {
      const deadline = new Deadline(this.#clock, timeoutMs);
      let hadTurn = this.isLoopTurnDue(this.#clock.now());
      if (hadTurn) await this.takeLoopTurn();
      while (!this.#isClosed && !read.handlers?.hasGivenUp()) {
        const result = this.#look(read);
        if (result !== undefined) return result;
        // A listener is the caller's own code, so the read outlasts it whatever the timeout.
        if (this.#taskStartedAt !== undefined) await this.#notified(Infinity);
        else if (!deadline.hasPassed) await this.#notified(Math.min(deadline.at, this.#firstContact?.at ?? Infinity));
        // A loop of polls that never wait must still let the responses in.
        else if (!hadTurn) await this.takeLoopTurn();
        else break;
        hadTurn = true;
      }
      return undefined;
    } catch (error) {
      throw withCallerStack(error);
    } finally {
      signal?.removeEventListener("abort", this.notify);
      this.#read = undefined;
      this.#returnedAt = this.#clock.now();
    }
  }

  /** Runs `run` within a read, once the caller holds no records of `states`. What it throws rejects that read. */
  atSafePoint(states: readonly PartitionState[], run: () => unknown): Promise<void> {
    return new Promise((done) => {
      this.#tasks.push({ states, run, done });
      this.notify();
    });
  }

  /** Forgets the tasks and errors of a subscription that has ended. */
  dropSafePoints(): void {
    this.#tasks = [];
    this.#errors = [];
    this.#fatal = undefined;
  }

  readonly report: Report = (error, stillMatters) => {
    if (!this.#errors.some((known) => messageOf(known.error) === messageOf(error)))
      this.#errors.push({ error, stillMatters });
    this.notify();
  };

  /** Rejects every read from now on. */
  reportFatal(error: unknown): void {
    this.#fatal = error;
    this.notify();
  }

  /** `wakeup` is the caller's way to stop a run, and so no failure. */
  noteFailedRun(error: unknown): void {
    if (!hasCode(error, "WAKEUP")) this.#runFailure = { error };
  }

  setHeld(isHeld: boolean): void {
    if (isHeld === this.#isHeld) return;
    this.#isHeld = isHeld;
    this.notify();
  }

  wakeup(): void {
    this.#isWoken = true;
    this.notify();
  }

  close(): void {
    this.#isClosed = true;
    this.notify();
  }

  /** Makes the pending read look again. A call made while it is looking is not lost. */
  readonly notify = (): void => {
    const resume = this.#resume;
    this.#resume = undefined;
    this.#isNotified = true;
    resume?.();
  };

  #look<T>(read: Read<T>): T | undefined {
    this.#isNotified = false;
    try {
      this.#throwIfInterrupted(read.signal);
      if (this.#canStartTask()) this.#startTask();
      if (this.#taskStartedAt !== undefined) return undefined;
      this.#throwIfFailed();
      return this.#isHeld && !read.handlers ? undefined : read.collect();
    } catch (error) {
      if (!read.handlers) throw error;
      read.handlers.onError(error);
      return read.collect();
    }
  }

  async #notified(until: number): Promise<void> {
    if (this.#isNotified) return;
    this.#alarm.set(until);
    await new Promise<void>((resume) => {
      this.#resume = resume;
    });
    this.#alarm.clear();
  }

  #canStartTask(): boolean {
    const task = this.#tasks[0];
    return task !== undefined && this.#taskStartedAt === undefined && !this.#read?.handlers?.isBusy(task.states);
  }

  #startTask(): void {
    const task = this.#tasks.shift() as SafePointTask;
    this.#taskStartedAt = this.#clock.now();
    void (async () => task.run())()
      .catch((error) => this.#errors.push({ error }))
      .then(() => {
        this.#taskStartedAt = undefined;
        task.done();
        this.notify();
      });
  }

  #throwIfInterrupted(signal: AbortSignal | undefined): void {
    if (signal?.aborted) throw abortedError("Reading", signal);
    if (!this.#isWoken) return;
    this.#isWoken = false;
    throw wakeupError();
  }

  #throwIfFailed(): void {
    for (let next = this.#errors.shift(); next; next = this.#errors.shift()) {
      if (next.stillMatters?.() ?? true) throw next.error;
    }
    if (this.#fatal !== undefined) throw this.#fatal;

    // A cluster that has never answered is most likely a wrong address. Later outages are only waited out.
    const { network, context } = this.#cluster;
    const timeoutMs = context.settings["default.api.timeout.ms"];
    if (network.hasReachedCluster) {
      this.#firstContact = undefined;
    } else if (this.#firstContact?.hasPassed ?? true) {
      const lastError = this.#firstContact && network.lastError();
      this.#firstContact = new Deadline(this.#clock, Math.max(timeoutMs, 1));
      if (lastError) throw timeoutError("Reaching the cluster", timeoutMs, lastError);
    }
  }
}

export function wakeupError(): KafkaError {
  return new KafkaError("WAKEUP", "The consumer was woken by wakeup().");
}
