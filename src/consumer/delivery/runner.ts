import type { Backoff } from "../../common/time/backoff.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import { type DeliveryParts, type Job, PartitionWorker, type Supervisor } from "./partition-worker.ts";

/**
 * One call of `run` or `runBatches`. It starts a worker for each partition with records, up to the concurrency, and
 * shares the event loop between the workers and the sockets.
 *
 * Workers start gradually, and only while those already running are waiting for I/O. So handlers that only compute
 * work on one partition at a time, with one batch in memory, while handlers that wait soon run on all partitions.
 */
export class Runner implements Supervisor {
  readonly #parts: DeliveryParts;
  readonly #assignment: Assignment;
  readonly #job: Job;
  readonly #workers = new Map<PartitionState, PartitionWorker>();
  /** The workers that wait for the event loop to have its turn, in the order in which they go on. */
  readonly #yielded: PartitionWorker[] = [];
  /** Workers that outlived `unsubscribe`. Their partition could come back, and must not be handled twice at once. */
  readonly #orphans = new Set<PartitionWorker>();
  readonly #deserializerTries = new WeakMap<PartitionState, { readonly offset: bigint; readonly backoff: Backoff }>();
  /** How many more workers may start before the event loop's next turn. */
  #startsLeft = 1;
  #isAwaitingLoopTurn = false;
  #isStopping = false;
  #failure: { readonly error: unknown } | undefined;

  constructor(parts: DeliveryParts, assignment: Assignment, job: Job) {
    this.#parts = parts;
    this.#assignment = assignment;
    this.#job = job;
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  get isFull(): boolean {
    return this.#workers.size >= (this.#job.options.concurrency ?? Infinity);
  }

  async run(): Promise<void> {
    const { signal } = this.#job.options;
    const stop = () => this.#stop();
    const stopWatching = this.#assignment.onChange((state) => this.#onPartitionChange(state));
    this.#isStopping = signal?.aborted === true;
    signal?.addEventListener("abort", stop);
    try {
      await this.#parts.pollLoop.wait({
        collect: () => this.#startWorkers(),
        handlers: {
          isBusy: (states) => this.#orphans.size > 0 || states.some((state) => this.#workers.has(state)),
          workingSince: () =>
            [...this.#workers.values()].reduce((first, { workingSince }) => Math.min(first, workingSince), Infinity),
          onError: (error) => this.onFailure(error),
        },
      });
    } finally {
      this.#isStopping = true;
      for (const worker of this.#workers.values()) worker.recheck(true);
      stopWatching();
      signal?.removeEventListener("abort", stop);
    }
    if (this.#failure) throw this.#failure.error;
  }

  deserializerBackoff(state: PartitionState, offset: bigint): Backoff {
    const tries = this.#deserializerTries.get(state);
    if (tries?.offset === offset) return tries.backoff;
    const backoff = this.#parts.cluster.context.backoff();
    this.#deserializerTries.set(state, { offset, backoff });
    return backoff;
  }

  onYield(worker: PartitionWorker): void {
    this.#yielded.push(worker);
    this.#awaitLoopTurn();
  }

  onEnd(worker: PartitionWorker): void {
    this.#workers.delete(worker.state);
    this.#orphans.delete(worker);
    this.#startsLeft ||= 1;
    this.#parts.pollLoop.notify();
  }

  /** The run rejects with the first error, once the other handlers have finished. */
  onFailure(error: unknown): void {
    this.#failure ??= { error };
    this.#stop();
  }

  #stop(): void {
    if (this.#isStopping) return;
    this.#isStopping = true;
    for (const worker of this.#workers.values()) worker.recheck(false);
    this.#parts.pollLoop.notify();
  }

  #onPartitionChange(state: PartitionState): void {
    const worker = this.#workers.get(state);
    if (!worker) return;
    if (state.ownership === "gone") this.#orphans.add(worker);
    // Not inside the transition, since listeners on the handler's signal are the caller's code.
    if (!state.isOwned) queueMicrotask(() => worker.recheck(true));
    worker.recheck(false);
  }

  /** Returns true when the run is over. */
  #startWorkers(): true | undefined {
    const { collector, pollLoop, cluster } = this.#parts;
    while (!this.#isStopping && !this.isFull && !pollLoop.needsAttention) {
      if (collector.hasWaiting && (this.#startsLeft === 0 || pollLoop.isLoopTurnDue(cluster.context.clock.now()))) {
        this.#awaitLoopTurn();
        break;
      }
      const turn = collector.nextTurn(this.#job.inBatches);
      if (!turn) break;
      const worker = new PartitionWorker(this.#parts, this.#job, this, turn);
      this.#workers.set(worker.state, worker);
      this.#startsLeft--;
      worker.resume();
    }
    return (this.#isStopping && this.#workers.size === 0) || undefined;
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
