import { inMicrotask } from "../../common/time/microtask.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import { Attempts } from "./attempts.ts";
import type { DeliveryParts, Job } from "./job.ts";
import { Orphans } from "./orphans.ts";
import { PartitionWorker, type Supervisor } from "./partition-worker.ts";
import { RunLifetime } from "./run-lifetime.ts";

/**
 * One call of `run` or `runBatches` in partition order. It starts a worker for each partition with records, up to the
 * concurrency, and shares the event loop between the workers and the sockets.
 *
 * Workers start gradually, and only while those already running are waiting for I/O. So handlers that only compute
 * work on one partition at a time, with one batch in memory, while handlers that wait soon run on all partitions.
 */
export class Runner implements Supervisor {
  readonly attempts: Attempts;
  readonly #parts: DeliveryParts;
  readonly #assignment: Assignment;
  readonly #job: Job;
  readonly #lifetime: RunLifetime;
  readonly #workers = new Map<PartitionState, PartitionWorker>();
  /** The workers that wait for the event loop to have its turn, in the order in which they go on. */
  readonly #yielded: PartitionWorker[] = [];
  /** The workers that wait until a retry is due. They take no slot. */
  readonly #waiting = new Set<PartitionWorker>();
  // These two are by partition name, since a partition that is assigned again has a new state.
  readonly #orphans: Orphans<string, PartitionWorker>;
  /** The workers that wait for an orphan: a partition must not be handled twice at once. */
  readonly #blocked = new Map<string, PartitionWorker>();
  /** How many more workers may start before the event loop's next turn. */
  #startsLeft = 1;
  #isAwaitingLoopTurn = false;
  #stopWatching: (() => void) | undefined;

  constructor(parts: DeliveryParts, assignment: Assignment, job: Job) {
    this.#parts = parts;
    this.#assignment = assignment;
    this.#job = job;
    this.attempts = new Attempts(job.policy);
    this.#orphans = new Orphans(parts, this.#concurrency, ({ state }) => this.#workers.delete(state));
    this.#lifetime = new RunLifetime(parts, {
      start: () => this.#startWorkers(),
      stop: () => this.#recheckAll(false),
      isIdle: () => this.#workers.size + this.#orphans.hung.size === 0,
      isBusy: (states) => this.#orphans.isAnyAwaited || states.some((state) => this.#workers.has(state)),
      slowest: () => this.#slowest(),
      giveUp: () => this.#giveUp(),
      end: () => this.#end(),
    });
  }

  get isStopping(): boolean {
    return this.#lifetime.isStopping;
  }

  get isFull(): boolean {
    return this.#workers.size + this.#orphans.hung.size - this.#blocked.size - this.#waiting.size >= this.#concurrency;
  }

  run(): Promise<void> {
    const { signal, deadLetter } = this.#job.options;
    if (deadLetter) this.#parts.buffers.setDecoding("withOriginals");
    this.#stopWatching = this.#assignment.onChange((state) => this.#onPartitionChange(state));
    return this.#lifetime.run(signal);
  }

  onYield(worker: PartitionWorker): void {
    this.#yielded.push(worker);
    this.#awaitLoopTurn();
  }

  onWait(worker: PartitionWorker): void {
    this.#waiting.add(worker);
    this.#startsLeft ||= 1;
    this.#parts.pollLoop.notify();
  }

  onEnd(worker: PartitionWorker): void {
    this.#waiting.delete(worker);
    this.#workers.delete(worker.state);
    const { name } = worker.state;
    this.#orphans.delete(name, worker);
    if (this.#blocked.get(name) === worker) this.#blocked.delete(name);
    if (!this.#orphans.has(name)) {
      this.#blocked.get(name)?.recheck(false);
      this.#blocked.delete(name);
    }
    this.#startsLeft ||= 1;
    this.#parts.pollLoop.notify();
  }

  onFailure(error: unknown): void {
    this.#lifetime.fail(error);
  }

  /** Like `onFailure`, where nothing that the running handlers do can count any more. */
  abandon(error: unknown): void {
    this.#lifetime.abandon(error);
    for (const worker of this.#workers.values()) worker.recheck(true);
  }

  get #concurrency(): number {
    return this.#job.options.concurrency ?? Infinity;
  }

  #slowest(): PartitionWorker | undefined {
    let slowest: PartitionWorker | undefined;
    for (const worker of this.#workers.values())
      if (worker.workingSince < (slowest?.workingSince ?? Infinity)) slowest = worker;
    return slowest;
  }

  #recheckAll(isAbandoned: boolean): void {
    for (const worker of this.#workers.values()) worker.recheck(isAbandoned);
  }

  #giveUp(): void {
    for (const worker of [...this.#workers.values(), ...this.#orphans.hung.values()]) worker.giveUp();
  }

  #end(): void {
    this.#recheckAll(true);
    this.#parts.buffers.setDecoding("deserialized");
    this.#orphans.close();
    this.#stopWatching?.();
  }

  #onPartitionChange(state: PartitionState): void {
    if (!state.isOwned) this.attempts.forget(state);
    const worker = this.#workers.get(state);
    if (!worker) return;
    worker.recheck(false);
    if (state.isOwned || this.#blocked.get(state.name) === worker) return;
    this.#orphans.add(state.name, worker);
    // Not inside the transition, since listeners on the handler's signal are the caller's code.
    inMicrotask(() => worker.recheck(true));
  }

  #startWorkers(): void {
    const { collector, pollLoop, cluster } = this.#parts;
    while (!this.isStopping && !this.isFull && !pollLoop.needsAttention) {
      if (collector.hasWaiting && (this.#startsLeft === 0 || pollLoop.isLoopTurnDue(cluster.context.clock.now()))) {
        this.#awaitLoopTurn();
        break;
      }
      const turn = collector.nextTurn({ fillsUp: this.#job.inBatches, concurrency: this.#concurrency });
      if (!turn) break;
      const worker = new PartitionWorker(this.#parts, this.#job, this, turn);
      this.#workers.set(worker.state, worker);
      this.#startsLeft--;
      const { name } = worker.state;
      if (this.#orphans.has(name)) {
        this.#blocked.set(name, worker);
        worker.waitWhile(() => this.#orphans.has(name));
      } else {
        worker.resume();
      }
    }
  }

  #awaitLoopTurn(): void {
    if (this.#isAwaitingLoopTurn) return;
    this.#isAwaitingLoopTurn = true;
    void this.#parts.pollLoop.takeLoopTurn().then(() => this.#onLoopTurn());
  }

  #onLoopTurn(): void {
    const { pollLoop, cluster } = this.#parts;
    this.#isAwaitingLoopTurn = false;
    // While all handlers wait for I/O, the number of workers may double with each turn.
    this.#startsLeft = this.#yielded.some(({ isCpuBound }) => isCpuBound) ? 0 : this.#workers.size + 1;
    // New workers first: those that go on may use up the whole turn.
    if (!pollLoop.needsAttention) this.#startWorkers();
    for (let count = this.#yielded.length; count > 0; count--) {
      if (pollLoop.isLoopTurnDue(cluster.context.clock.now())) break;
      this.#yielded.shift()?.resume();
    }
    if (this.#yielded.length > 0) this.#awaitLoopTurn();
    pollLoop.notify();
  }
}
