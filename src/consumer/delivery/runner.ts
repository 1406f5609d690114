import { hasCode, KafkaError, type RawRecord } from "../../common/errors.ts";
import { isThenable } from "../../common/results.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { Alarm } from "../../common/time/clock.ts";
import type { Meter } from "../../common/time/meter.ts";
import type { ConsumerCluster } from "../context.ts";
import type { AnyRecord, DecodedRecords } from "../fetch/decoded-records.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { FetchCollector } from "./fetch-collector.ts";
import type { PollLoop } from "./poll-loop.ts";

export interface HandlerContext {
  /** Aborted when the consumer closes or the partition is lost: nothing that the handler does will be committed. */
  readonly signal: AbortSignal;
}

export type ErrorDecision = "retry" | "skip" | "throw";

export interface RunOptions<Failed> {
  /** How many partitions are handled at once; by default, all. */
  concurrency?: number;
  /**
   * Decides what follows when the handler throws, or a record will not deserialize (it then gets the raw record).
   * `attempt` counts from 1. A retry waits for `retry.backoff.ms`, doubling. The default is `"throw"`.
   */
  onError?(
    error: unknown,
    failed: Failed | RawRecord,
    attempt: number,
  ): ErrorDecision | undefined | Promise<ErrorDecision | undefined>;
  /** Stops the run gracefully: it resolves once the handlers that are running have finished. */
  signal?: AbortSignal;
}

export interface RunnerParts {
  readonly cluster: ConsumerCluster;
  readonly pollLoop: PollLoop;
  readonly collector: FetchCollector;
  readonly meter: Meter;
}

/** What is handed to the handler at once: a record for `run`, an array of them for `runBatches`. */
export type Unit = AnyRecord | AnyRecord[];

interface Worker {
  readonly controller: AbortController;
  /** When its present call of the user's code began. */
  since: number | undefined;
  /** Ends a wait early, so that the worker looks at whether it should go on. */
  interrupt?: () => void;
}

/** One call of `run` or `runBatches`: a worker for each partition with records, up to the concurrency. */
export class Runner {
  readonly #parts: RunnerParts;
  readonly #handler: (unit: Unit, context: HandlerContext) => unknown;
  readonly #options: RunOptions<Unit>;
  readonly #inBatches: boolean;
  readonly #workers = new Map<PartitionState, Worker>();
  /** For a partition whose next record will not deserialize, the tries so far. */
  readonly #retries = new WeakMap<object, Backoff>();
  #failure: { error: unknown } | undefined;
  #hasEnded = false;

  constructor(
    parts: RunnerParts,
    handler: (unit: Unit, context: HandlerContext) => unknown,
    options: RunOptions<Unit>,
    inBatches: boolean,
  ) {
    this.#parts = parts;
    this.#handler = handler;
    this.#options = options;
    this.#inBatches = inBatches;
  }

  async run(): Promise<void> {
    const { pollLoop, cluster } = this.#parts;
    const { signal } = this.#options;
    const manager = { advance: () => this.#watchWorkers() };
    const wake = () => cluster.scheduler.wake();
    cluster.scheduler.add(manager);
    signal?.addEventListener("abort", wake);
    try {
      await pollLoop.wait({
        collect: () => this.#dispatch(),
        handlers: {
          // One that outlived `unsubscribe` counts too, or its partition could come back and be handled twice at once.
          isBusy: (states) => states.some((state) => this.#workers.has(state)) || this.#hasOrphan,
          workingSince: () => this.#workingSince(),
          onError: (error) => this.#stop(error),
        },
      });
    } finally {
      this.#hasEnded = true;
      this.#watchWorkers();
      cluster.scheduler.remove(manager);
      signal?.removeEventListener("abort", wake);
    }
    if (this.#failure) throw this.#failure.error;
  }

  get #isStopping(): boolean {
    return this.#hasEnded || this.#failure !== undefined || this.#options.signal?.aborted === true;
  }

  get #hasOrphan(): boolean {
    return [...this.#workers.keys()].some(({ ownership }) => ownership === "gone");
  }

  /** The run rejects with the first error, once the other handlers have finished. */
  #stop(error: unknown): void {
    if (this.#failure) return;
    this.#failure = { error };
    this.#parts.cluster.scheduler.wake();
  }

  /** Starts workers. Gives true when the run is over. */
  #dispatch(): true | undefined {
    const { collector } = this.#parts;
    const { concurrency = Infinity } = this.#options;
    if (this.#isStopping) return this.#workers.size === 0 || undefined;
    while (this.#workers.size < concurrency && !this.#isStopping) {
      const state = collector.next(true);
      if (!state) break;
      void this.#work(state);
    }
    return undefined;
  }

  #watchWorkers(): number {
    for (const [state, worker] of this.#workers) {
      if (this.#hasEnded || !state.isOwned)
        worker.controller.abort(new KafkaError("ABORTED", `${state.name} is no longer ours.`));
      worker.interrupt?.();
    }
    return Infinity;
  }

  #workingSince(): number | undefined {
    let first = Infinity;
    for (const { since } of this.#workers.values()) first = Math.min(first, since ?? Infinity);
    return first === Infinity ? undefined : first;
  }

  /** Handles one chunk of a partition, then gives the other partitions a turn. */
  async #work(state: PartitionState): Promise<void> {
    const { collector, pollLoop } = this.#parts;
    const worker: Worker = { controller: new AbortController(), since: undefined };
    this.#workers.set(state, worker);
    collector.claim(state);
    try {
      // The user's code never runs inside the dispatcher; and an endless supply of records must not starve the sockets.
      await pollLoop.takeTurnIfDue();
      const chunk = state.buffer?.chunk;
      const mayGoOn = () =>
        !this.#isStopping && state.isDeliverable && !pollLoop.isHeld && state.buffer?.chunk === chunk;
      if (chunk?.isDeserializing && chunk.ready === 0)
        await this.#pause(worker, Infinity, () => chunk.isDeserializing && chunk.ready === 0 && mayGoOn());
      if (!mayGoOn()) return;
      if (chunk && chunk.ready > 0) await this.#handleChunk(state, chunk, worker, mayGoOn);
      else await this.#handleFailure(state, chunk, worker, mayGoOn);
    } catch (error) {
      // A handler that gives up because it was told to has not failed.
      if (!worker.controller.signal.aborted) this.#stop(error);
    } finally {
      this.#workers.delete(state);
      collector.release(state);
      pollLoop.notify();
    }
  }

  async #handleChunk(
    state: PartitionState,
    chunk: DecodedRecords,
    worker: Worker,
    mayGoOn: () => boolean,
  ): Promise<void> {
    const { pollLoop, meter, cluster } = this.#parts;
    const { clock } = cluster.context;
    const context = { signal: worker.controller.signal };
    while (chunk.ready > 0 && mayGoOn()) {
      const now = clock.now();
      if (pollLoop.isTurnDue(now)) {
        worker.since = undefined;
        await pollLoop.takeTurn();
        if (!mayGoOn()) return;
      }
      const first = chunk.records[chunk.next] as AnyRecord;
      const count = this.#inBatches ? chunk.ready : 1;
      const unit = this.#inBatches ? chunk.records.slice(chunk.next, chunk.next + count) : first;
      state.markDelivered(chunk, count);
      meter.add(count);
      const after = state.position;
      let isFinished = false;
      worker.since = now;
      try {
        const result = this.#handler(unit, context);
        if (isThenable(result)) await result;
        isFinished = true;
      } catch (error) {
        isFinished = await this.#recover(error, unit, state, worker, context);
      } finally {
        // A handler that seeks has decided for itself where to go on.
        if (state.position === after && isFinished && !context.signal.aborted) state.finish();
        else if (state.position === after) state.takeBack(first);
      }
      if (!isFinished) return;
    }
  }

  /** Asks `onError` until the unit is handled or skipped. False if retrying was cut short; the unit then comes again. */
  async #recover(
    firstError: unknown,
    unit: Unit,
    state: PartitionState,
    worker: Worker,
    context: HandlerContext,
  ): Promise<boolean> {
    const { cluster, pollLoop } = this.#parts;
    const backoff = cluster.context.backoff();
    const after = state.position;
    const mayRetry = () => !this.#isStopping && state.isDeliverable && !pollLoop.isHeld && state.position === after;
    for (let error = firstError; !context.signal.aborted; ) {
      if ((await this.#decide(error, unit, backoff)) === "skip") return true;
      await this.#pause(worker, backoff.retryAt, mayRetry);
      // The process may have been suspended meanwhile, and the group must see that first.
      await pollLoop.takeTurnIfDue();
      if (!mayRetry()) break;
      try {
        worker.since = cluster.context.clock.now();
        await this.#handler(unit, context);
        return true;
      } catch (next) {
        error = next;
      }
    }
    return false;
  }

  async #handleFailure(
    state: PartitionState,
    chunk: DecodedRecords | undefined,
    worker: Worker,
    mayGoOn: () => boolean,
  ): Promise<void> {
    const { collector, cluster } = this.#parts;
    const failure = chunk?.failure ?? collector.takeFailure(state);
    if (failure === undefined) return;
    if (!chunk || !hasCode(failure, "DESERIALIZATION_FAILED")) throw failure;

    const record = chunk.records[chunk.next] as AnyRecord;
    const backoff = this.#retries.get(record) ?? cluster.context.backoff();
    this.#retries.set(record, backoff);
    worker.since = cluster.context.clock.now();
    try {
      if ((await this.#decide(failure, failure.record as RawRecord, backoff)) === "retry") {
        await this.#pause(worker, backoff.retryAt, mayGoOn);
      } else if (state.buffer?.chunk === chunk) {
        chunk.skipFailure();
        state.markDelivered(chunk, 1);
        state.finish();
      }
    } finally {
      chunk.failure = undefined;
    }
  }

  async #decide(error: unknown, failed: Unit | RawRecord, backoff: Backoff): Promise<"retry" | "skip"> {
    const decision = (await this.#options.onError?.(error, failed, backoff.failures + 1)) ?? "throw";
    backoff.fail();
    if (decision === "retry" || decision === "skip") return decision;
    if (decision === "throw") throw error;
    throw new KafkaError("INVALID_ARGUMENT", 'onError must give "retry", "skip" or "throw".', { cause: error });
  }

  /** Waits until a time, for as long as there is reason to. It does not count as the user's work. */
  async #pause(worker: Worker, until: number, isWorthWaiting: () => boolean): Promise<void> {
    const { clock } = this.#parts.cluster.context;
    const alarm = new Alarm(clock, () => worker.interrupt?.());
    worker.since = undefined;
    alarm.set(until);
    while (clock.now() < until && isWorthWaiting()) {
      await new Promise<void>((resume) => {
        worker.interrupt = resume;
      });
    }
    alarm.clear();
  }
}
