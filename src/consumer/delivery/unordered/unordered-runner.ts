import type { KafkaError, RawRecord } from "../../../common/errors.ts";
import { isThenable } from "../../../common/results.ts";
import { type AnyRecord, deserializeAlone } from "../../fetch/decoded-records.ts";
import { copyOfRecord, copyWithOwnBytes } from "../../fetch/record-copies.ts";
import type { CommitQueue } from "../../offsets/commit-queue.ts";
import type { Assignment } from "../../partition/assignment.ts";
import type { PartitionState } from "../../partition/partition-state.ts";
import type { Step } from "../attempts.ts";
import type { RecordOutcome } from "../failure-policy.ts";
import type { DeliveryParts, Job } from "../job.ts";
import { RunLifetime } from "../run-lifetime.ts";
import { PartitionTasks, type TaskParts } from "./partition-tasks.ts";
import { Queue } from "./queue.ts";
import { type Call, RunningCalls } from "./running-calls.ts";
import type { Task } from "./task.ts";
import { TaskSource } from "./task-source.ts";

const DEFAULT_CONCURRENCY = 64;
/** Handlers may start for this long after asking for the event loop's turn, unless that turn is long overdue. */
const GRACE_MS = 1;
const MAX_OVERDUE_MS = 20;

export interface UnorderedParts extends DeliveryParts {
  readonly commits: CommitQueue | undefined;
}

/**
 * One call of `run` with the order "key" or "none". A record leaves its partition's buffer only when a handler is free.
 * It then starts at once, or waits behind the earlier records with its key. It is deserialized each time that it starts,
 * so a record that waits is only bytes, and a slow deserializer holds up only its key.
 */
export class UnorderedRunner {
  readonly #parts: UnorderedParts;
  readonly #assignment: Assignment;
  readonly #job: Job;
  readonly #lifetime: RunLifetime;
  readonly #source: TaskSource;
  readonly #running: RunningCalls;
  readonly #taskParts: TaskParts;
  /** Whether a record may be needed again after a failure, for a retry or a dead letter. */
  readonly #outlivesFailure: boolean;
  /** By name, so that the handler of a lost partition can give its key to the next assignment of that partition. */
  readonly #partitions = new Map<string, PartitionTasks>();
  /** The tasks that have waited, and now need only a free handler. */
  readonly #ready = new Queue<Task>();
  /** Ready tasks and new ones take turns, so that neither a busy key nor a backlog can starve the other. */
  #prefersReady = false;
  #loopTurnAskedAt: number | undefined;
  #stopWatching: (() => void) | undefined;

  constructor(parts: UnorderedParts, assignment: Assignment, job: Job) {
    const { concurrency = DEFAULT_CONCURRENCY, order, retry, deadLetter, onError } = job.options;
    this.#parts = parts;
    this.#assignment = assignment;
    this.#job = job;
    this.#outlivesFailure = Boolean(retry ?? deadLetter ?? onError);
    this.#running = new RunningCalls(parts, concurrency);
    this.#source = new TaskSource(parts, {
      isKeyed: order === "key",
      concurrency,
      maxMetadataLength: () => parts.commits?.maxMetadataLength ?? Infinity,
      hasMemory: (state) => this.#partitions.get(state.name)?.hasMemory ?? true,
    });
    this.#taskParts = {
      clock: parts.cluster.context.clock,
      memory: parts.buffers.memory,
      onReady: (task) => {
        this.#ready.push(task);
        parts.pollLoop.notify();
      },
    };
    this.#lifetime = new RunLifetime(parts, {
      start: () => this.#startTasks(),
      stop: () => this.#running.stop(),
      isIdle: () => this.#running.size === 0,
      isBusy: (states) => this.#running.isBusy(states),
      slowest: () => this.#running.slowest(),
      end: () => this.#end(),
    });
  }

  run(): Promise<void> {
    const { buffers } = this.#parts;
    buffers.setDecoding("raw");
    buffers.memory.setWaitingPool(true);
    for (const state of this.#assignment.all()) state.beginUnordered();
    this.#stopWatching = this.#assignment.onChange((state) => this.#onPartitionChange(state));
    return this.#lifetime.run(this.#job.options.signal);
  }

  #end(): void {
    const { buffers } = this.#parts;
    this.#stopWatching?.();
    for (const tasks of this.#partitions.values()) tasks.drop();
    this.#partitions.clear();
    this.#source.close();
    buffers.setDecoding("deserialized");
    buffers.memory.setWaitingPool(false);
    for (const state of this.#assignment.all()) state.endUnordered();
    this.#running.abandon();
  }

  #onPartitionChange(state: PartitionState): void {
    state.beginUnordered();
    this.#running.followOwnership(state);
    const tasks = this.#partitions.get(state.name);
    if (tasks?.state === state && !tasks.isCurrent) {
      tasks.drop();
      this.#partitions.delete(state.name);
    } else if (state.isDeliverable) {
      tasks?.resume();
    }
    this.#source.recheck(state);
  }

  #startTasks(): void {
    const { pollLoop, cluster } = this.#parts;
    while (!this.#lifetime.isStopping && !this.#running.isFull && !pollLoop.needsAttention) {
      const now = cluster.context.clock.now();
      if (pollLoop.isLoopTurnDue(now) && !this.#mayGoOnBeforeLoopTurn(now)) return;
      const isReadyFirst = this.#prefersReady && !this.#ready.isEmpty;
      const fresh = isReadyFirst ? undefined : this.#takeNew(now);
      if (fresh) this.#admit(fresh, now);
      // Taking a record may have failed the run.
      else if (this.#ready.isEmpty || this.#lifetime.isStopping) return;
      else this.#startReady(this.#ready.shift() as Task, now);
      this.#prefersReady = fresh !== undefined;
    }
  }

  #takeNew(now: number): Task | undefined {
    try {
      return this.#source.next(now);
    } catch (error) {
      return void this.#lifetime.fail(error);
    }
  }

  #admit(task: Task, now: number): void {
    const { state } = task;
    let tasks = this.#partitions.get(state.name);
    if (!tasks) {
      tasks = new PartitionTasks(state, this.#taskParts, this.#running.keysOf(state.name));
      this.#partitions.set(state.name, tasks);
    }
    if (tasks.add(task)) this.#start(task, now);
  }

  #startReady(task: Task, now: number): void {
    const tasks = this.#partitions.get(task.state.name);
    if (!tasks?.owns(task)) return;
    if (task.state.isDeliverable) this.#start(task, now);
    else tasks.holdUntilResumed(task);
  }

  #start(task: Task, now: number): void {
    const call = this.#running.add(task, now);
    task.delivery.isStarted = true;
    const record = this.#outlivesFailure ? copyWithOwnBytes(task.original) : copyOfRecord(task.original);
    const failure = deserializeAlone(record, this.#parts.buffers.deserializers);
    if (failure instanceof Promise) void this.#awaitDeserializer(call, record, failure);
    else this.#callHandler(call, record, failure);
  }

  /** As in every other read, a stop or a revocation does not wait for a deserializer. */
  async #awaitDeserializer(call: Call, record: AnyRecord, pending: Promise<KafkaError | undefined>): Promise<void> {
    const failure = await Promise.race([pending, call.scope.stopped()]);
    call.workingSince = this.#parts.cluster.context.clock.now();
    this.#callHandler(call, record, failure);
    this.#startTasks();
  }

  #callHandler(call: Call, record: AnyRecord, failure: KafkaError | undefined): void {
    if (!this.#mayStillStart(call.task)) return void this.#endCall(call, "retry");
    if (failure) return void this.#settle(call, "deserializer", failure, failure.record as RawRecord);
    try {
      const result = this.#job.handler(record, call.scope.context);
      if (isThenable(result)) {
        return void Promise.resolve(result).then(
          () => this.#endAndGoOn(call, "finished"),
          (error) => this.#settle(call, "handler", error, record),
        );
      }
    } catch (error) {
      return void this.#settle(call, "handler", error, record);
    }
    this.#endCall(call, "finished");
  }

  /** There may have been a pause, a seek or a stop while the deserializers ran. */
  #mayStillStart({ state, delivery }: Task): boolean {
    const isRunGoingOn = !this.#lifetime.isStopping && !this.#parts.pollLoop.isHeld;
    return isRunGoingOn && state.isDeliverable && state.progress === delivery.progress;
  }

  async #settle(call: Call, step: Step, error: unknown, failed: AnyRecord | RawRecord): Promise<void> {
    const { task, scope } = call;
    const { policy } = this.#job;
    const attempts = task.attempts?.[step] ?? policy.newAttempts();
    task.attempts = { ...task.attempts, [step]: attempts };
    const outcome = await policy.settle(error, failed, attempts, scope, task.original).catch((fatal) => {
      this.#lifetime.fail(fatal);
      return "unfinished" as const;
    });
    this.#endAndGoOn(call, outcome, attempts.retryAt);
  }

  #endAndGoOn(call: Call, outcome: RecordOutcome, retryAt?: number): void {
    this.#endCall(call, outcome, retryAt);
    this.#startTasks();
  }

  #endCall(call: Call, outcome: RecordOutcome, retryAt = -Infinity): void {
    const { task, scope } = call;
    const { state } = task;
    this.#running.delete(call);
    const tasks = this.#partitions.get(state.name);
    if (!tasks?.owns(task)) {
      tasks?.remove(task);
    } else if (outcome === "finished" && !scope.isAbandoned) {
      state.finishRecord(task.delivery);
      tasks.remove(task);
      this.#source.recheck(state);
    } else if (outcome === "retry") {
      tasks.retryAt(task, retryAt);
    }
    // Otherwise the run is stopping or the partition is going. The task keeps its key, so that none overtakes it.
    if (this.#lifetime.isStopping || state.ownership !== "active") this.#parts.pollLoop.notify();
  }

  /**
   * Asks for the event loop's turn. A handler that has waited always ends with that turn due, so without some grace
   * its slot would be empty until all the others that are due have ended too.
   */
  #mayGoOnBeforeLoopTurn(now: number): boolean {
    if (this.#loopTurnAskedAt === undefined) {
      this.#loopTurnAskedAt = now;
      void this.#parts.pollLoop.takeLoopTurn().then(() => {
        this.#loopTurnAskedAt = undefined;
        this.#startTasks();
      });
    }
    return now < this.#loopTurnAskedAt + GRACE_MS && !this.#parts.pollLoop.isLoopTurnDue(now - MAX_OVERDUE_MS);
  }
}
