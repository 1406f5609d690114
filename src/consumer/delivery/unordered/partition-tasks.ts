import { Alarm, type Clock } from "../../../common/time/clock.ts";
import type { FetchMemory } from "../../fetch/fetch-memory.ts";
import type { PartitionState } from "../../partition/partition-state.ts";
import { KeyQueues } from "./key-queues.ts";
import { detach, type Task } from "./task.ts";

export interface TaskParts {
  readonly clock: Clock;
  readonly memory: FetchMemory;
  /** The task waits for nothing but a free handler. */
  readonly onReady: (task: Task) => void;
}

/** The records of one partition that wait: for their key, for a retry, or for `resume`. A seek starts a new one. */
export class PartitionTasks {
  readonly state: PartitionState;
  readonly #progress: object | undefined;
  readonly #parts: TaskParts;
  readonly #keys: KeyQueues<Task>;
  readonly #retries = new Set<Alarm>();
  #paused: Task[] = [];
  #waitingBytes = 0;

  /** `runningKeys` are held by handlers from before a seek, or from an earlier assignment of the partition. */
  constructor(state: PartitionState, parts: TaskParts, runningKeys: Iterable<string>) {
    this.state = state;
    this.#progress = state.progress;
    this.#parts = parts;
    this.#keys = new KeyQueues(runningKeys);
  }

  /** False after a seek, a reset, or the loss of the partition. */
  get isCurrent(): boolean {
    return this.state.isOwned && this.state.progress === this.#progress;
  }

  get hasMemory(): boolean {
    return this.#parts.memory.hasWaitingRoom(this.#waitingBytes);
  }

  owns(task: Task): boolean {
    return task.delivery.progress === this.#progress;
  }

  /** Whether the task may start at once. If not, it becomes ready when those before it with its key have finished. */
  add(task: Task): boolean {
    if (task.key === undefined || this.#keys.acquire(task.key, task)) return true;
    this.#countAsWaiting(task);
    return false;
  }

  /** The task keeps its key meanwhile. */
  retryAt(task: Task, time: number): void {
    const { clock, onReady } = this.#parts;
    this.#countAsWaiting(task);
    const alarm = new Alarm(clock, () => {
      this.#retries.delete(alarm);
      onReady(task);
    });
    this.#retries.add(alarm);
    alarm.set(time);
  }

  holdUntilResumed(task: Task): void {
    this.#paused.push(task);
  }

  resume(): void {
    if (this.#paused.length === 0) return;
    const tasks = this.#paused;
    this.#paused = [];
    for (const task of tasks) this.#parts.onReady(task);
  }

  /** The task will not run again, so its key passes on. It may be one that held one of the `runningKeys`. */
  remove(task: Task): void {
    if (this.owns(task)) this.#addWaitingBytes(-task.waitingBytes);
    const next = task.key === undefined ? undefined : this.#keys.release(task.key);
    if (next) this.#parts.onReady(next);
  }

  /** None of its tasks will start. */
  drop(): void {
    for (const alarm of this.#retries) alarm.clear();
    this.#addWaitingBytes(-this.#waitingBytes);
  }

  #countAsWaiting(task: Task): void {
    if (task.waitingBytes > 0) return;
    task.waitingBytes = detach(task);
    this.#addWaitingBytes(task.waitingBytes);
  }

  #addWaitingBytes(delta: number): void {
    this.#waitingBytes += delta;
    this.#parts.memory.addWaiting(delta);
  }
}
