import { abortedError, timeoutError } from "../../cluster/calls.ts";
import { KafkaError, messageOf } from "../../common/errors.ts";
import { Alarm, type Clock } from "../../common/time/clock.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { ConsumerCluster } from "../context.ts";
import type { PartitionState } from "../partition/partition-state.ts";

/** Buffered records resolve in microtasks, which would starve sockets and heartbeats if nothing made room this often. */
const TURN_EVERY_MS = 1;

/** Rejects the caller's next read, unless by then `stillMatters` says that the caller has moved on. */
export type Report = (error: unknown, stillMatters?: () => boolean) => void;

interface SafePointTask {
  readonly states: readonly PartitionState[];
  readonly run: () => unknown;
  readonly done: () => void;
}

export interface Read<T> {
  /** What the caller is waiting for, if it is there. Called again whenever something has changed. */
  collect(): T | undefined;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  /** For a read that runs the caller's code itself. */
  readonly handlers?: {
    /** Whether a handler is running that these partitions must wait for before they change hands. */
    isBusy(states: readonly PartitionState[]): boolean;
    workingSince(): number | undefined;
    /** Takes an error in place of its being thrown, so that the handlers can finish first. */
    onError(error: unknown): void;
  };
}

/**
 * The place where the one caller waits for records, in any of the three styles. Rebalance listeners run here and
 * nowhere else, and this is where errors from background work find a promise to reject.
 */
export class PollLoop implements Manager {
  /** No records for now: our place in the group is in doubt. */
  isHeld = false;
  readonly #cluster: ConsumerCluster;
  readonly #clock: Clock;
  readonly #alarm: Alarm;
  #read: Read<unknown> | undefined;
  #resume: (() => void) | undefined;
  #returnedAt: number;
  #turnAt = -Infinity;
  #tasks: SafePointTask[] = [];
  #taskStartedAt: number | undefined;
  #errors: { readonly error: unknown; readonly stillMatters?: () => boolean }[] = [];
  #fatal: unknown;
  #isWoken = false;
  #isClosed = false;
  #giveUpAt: number | undefined;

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

  /** Since when the caller's code has been at work without asking for more, if it is. */
  workingSince(): number | undefined {
    if (!this.#read) return this.#returnedAt;
    const handlersSince = this.#read.handlers?.workingSince();
    return handlersSince === undefined ? this.#taskStartedAt : Math.min(handlersSince, this.#taskStartedAt ?? Infinity);
  }

  /** Whether a record may be handed over with no wait. If so, that counts as a read. */
  passAtOnce(): boolean {
    if (this.#read || this.#needsAttention) return false;
    const now = this.#clock.now();
    if (this.isTurnDue(now)) return false;
    this.#returnedAt = now;
    return true;
  }

  isTurnDue(now: number): boolean {
    return now - this.#turnAt >= TURN_EVERY_MS;
  }

  /** Lets the runtime read its sockets, and background work see what the time is. */
  async takeTurn(): Promise<void> {
    await this.#clock.nextTurn();
    this.#turnAt = this.#clock.now();
    this.#cluster.scheduler.runIfDue();
  }

  async takeTurnIfDue(): Promise<void> {
    if (this.isTurnDue(this.#clock.now())) await this.takeTurn();
  }

  requireIdle(): void {
    if (!this.#read) return;
    throw new KafkaError(
      "CONCURRENT_READ",
      "A consumer has one reader, and a poll, an iteration or a run is already pending.",
    );
  }

  /** Undefined if the time ran out, or the consumer was closed. */
  async wait<T>(read: Read<T>): Promise<T | undefined> {
    this.requireIdle();
    const { signal, timeoutMs = Infinity } = read;
    const { scheduler } = this.#cluster;
    // Before this read begins, so that the group sees how long the caller was away.
    scheduler.runIfDue();
    scheduler.start();
    this.#read = read;
    const notify = () => this.notify();
    signal?.addEventListener("abort", notify);
    try {
      const deadline = this.#clock.now() + timeoutMs;
      let hadTurn = this.isTurnDue(this.#clock.now());
      if (hadTurn) await this.takeTurn();
      while (!this.#isClosed) {
        const result = this.#look(read);
        if (result !== undefined) return result;
        // A listener is the caller's own code, so the read outlasts it whatever the timeout.
        if (this.#taskStartedAt !== undefined) await this.#changed(Infinity);
        else if (this.#clock.now() < deadline) await this.#changed(Math.min(deadline, this.#giveUpAt ?? Infinity));
        // A loop of polls that never wait must still let the answers in.
        else if (!hadTurn) await this.takeTurn();
        else break;
        hadTurn = true;
      }
      return undefined;
    } finally {
      signal?.removeEventListener("abort", notify);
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

  /** Forgets what belonged to a subscription that has ended. */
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

  wakeup(): void {
    this.#isWoken = true;
    this.notify();
  }

  close(): void {
    this.#isClosed = true;
    this.notify();
  }

  advance(): number {
    this.notify();
    return Infinity;
  }

  notify(): void {
    const resume = this.#resume;
    this.#resume = undefined;
    resume?.();
  }

  get #needsAttention(): boolean {
    const hasWork = this.#tasks.length > 0 || this.#taskStartedAt !== undefined || this.#errors.length > 0;
    return hasWork || this.isHeld || this.#isWoken || this.#isClosed || this.#fatal !== undefined;
  }

  #look<T>(read: Read<T>): T | undefined {
    try {
      this.#throwIfInterrupted(read.signal);
      this.#startTask(read);
      if (this.#taskStartedAt !== undefined) return undefined;
      this.#throwIfFailed();
      return this.isHeld ? undefined : read.collect();
    } catch (error) {
      if (!read.handlers) throw error;
      read.handlers.onError(error);
      return read.collect();
    }
  }

  async #changed(deadline: number): Promise<void> {
    this.#alarm.set(deadline);
    await new Promise<void>((resume) => {
      this.#resume = resume;
    });
    this.#alarm.clear();
  }

  #startTask({ handlers }: Read<unknown>): void {
    const task = this.#tasks[0];
    if (!task || this.#taskStartedAt !== undefined || handlers?.isBusy(task.states)) return;
    this.#tasks.shift();
    this.#taskStartedAt = this.#clock.now();
    void (async () => task.run())()
      .catch((error) => this.#errors.push({ error }))
      .then(() => {
        this.#taskStartedAt = undefined;
        task.done();
        this.#cluster.scheduler.wake();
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
      this.#giveUpAt = undefined;
    } else if (this.#clock.now() >= (this.#giveUpAt ?? -Infinity)) {
      const lastError = this.#giveUpAt === undefined ? undefined : network.lastError();
      this.#giveUpAt = this.#clock.now() + Math.max(timeoutMs, 1);
      if (lastError) throw timeoutError("Reaching the cluster", timeoutMs, lastError);
    }
  }
}

export function wakeupError(): KafkaError {
  return new KafkaError("WAKEUP", "The consumer was woken by wakeup().");
}
