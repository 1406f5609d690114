import { seconds } from "../../cluster/status/status.ts";
import { withCallerStack } from "../../common/caller-stack.ts";
import { KafkaError, messageOf } from "../../common/errors.ts";
import { Alarm } from "../../common/time/clock.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { DeliveryParts } from "./job.ts";
import type { Work } from "./poll-loop.ts";

/** A run ends only when its handlers have finished. If that takes longer than this, the log and the status say so. */
const QUIET_STOP_MS = 5000;

type LifetimeParts = Pick<DeliveryParts, "cluster" | "pollLoop">;

/** The part of a run that calls the handlers. */
export interface Handlers {
  /** Starts those that can start. */
  start(): void;
  /** The run is stopping: tell those that are running. */
  stop(): void;
  isIdle(): boolean;
  /** Whether one is running that a rebalance of these partitions must wait for. */
  isBusy(states: readonly PartitionState[]): boolean;
  slowest(): Work | undefined;
  /** The run waits no longer, and the consumer stays open: the next read must get the unfinished records. */
  giveUp?(): void;
  /** The run is over. If it gave up or the consumer was closed, some may still be running. */
  end(): void;
}

/**
 * When a run stops, and whether it then resolves or rejects. That is the same in every order. A stop waits for the
 * running handlers for `max.poll.interval.ms` at most, since one of them may never return.
 */
export class RunLifetime {
  readonly #parts: LifetimeParts;
  readonly #handlers: Handlers;
  readonly #warning: Alarm;
  readonly #deadline: Alarm;
  #isStopping = false;
  #stoppedAt = Infinity;
  #giveUpAt = Infinity;
  #hasEnded = false;
  #failure: { readonly error: unknown } | undefined;

  constructor(parts: LifetimeParts, handlers: Handlers) {
    const { clock } = parts.cluster.context;
    this.#parts = parts;
    this.#handlers = handlers;
    this.#warning = new Alarm(clock, () => this.#warnOfSlowStop());
    this.#deadline = new Alarm(clock, () => this.#giveUp());
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  async run(signal: AbortSignal | undefined): Promise<void> {
    const handlers = this.#handlers;
    const stop = () => this.#stop();
    this.#isStopping = signal?.aborted === true;
    signal?.addEventListener("abort", stop);
    try {
      await this.#parts.pollLoop.wait({
        collect: () => {
          handlers.start();
          return (this.#isStopping && handlers.isIdle()) || undefined;
        },
        handlers: {
          isBusy: handlers.isBusy,
          slowest: handlers.slowest,
          onError: (error) => this.fail(error),
          hasGivenUp: () => this.#hasEnded,
          slowStop: () => this.#slowStop(),
        },
      });
    } finally {
      this.#isStopping = this.#hasEnded = true;
      handlers.end();
      this.#warning.clear();
      this.#deadline.clear();
      signal?.removeEventListener("abort", stop);
    }
    if (this.#failure) throw withCallerStack(this.#failure.error);
  }

  /** The run rejects with the first error, once the other handlers have finished. */
  fail(error: unknown): void {
    if (this.#failure || this.#hasEnded) return;
    this.#failure = { error };
    this.#parts.pollLoop.noteFailedRun(error);
    this.#warning.set(this.#parts.cluster.context.clock.now() + QUIET_STOP_MS);
    this.#stop();
  }

  /** Like `fail`, where nothing that the handlers do can count any more. They get only a moment to clean up. */
  abandon(error: unknown): void {
    this.fail(error);
    this.#warning.clear();
    this.#giveUpWithin(QUIET_STOP_MS);
  }

  #stop(): void {
    if (this.#isStopping) return;
    const { clock, settings } = this.#parts.cluster.context;
    this.#isStopping = true;
    this.#stoppedAt = clock.now();
    this.#warning.set(this.#stoppedAt + QUIET_STOP_MS);
    this.#giveUpWithin(settings["max.poll.interval.ms"]);
    this.#handlers.stop();
    this.#parts.pollLoop.notify();
  }

  #giveUpWithin(delayMs: number): void {
    if (this.#hasEnded) return;
    this.#giveUpAt = Math.min(this.#giveUpAt, this.#parts.cluster.context.clock.now() + delayMs);
    this.#deadline.set(this.#giveUpAt);
  }

  get #awaited(): string {
    const place = this.#handlers.slowest()?.describe?.();
    return place ? `the handler for ${place}` : "a handler or a rebalance listener";
  }

  #slowStop(): string | undefined {
    const waitedMs = this.#parts.cluster.context.clock.now() - this.#stoppedAt;
    return waitedMs < QUIET_STOP_MS
      ? undefined
      : `run is stopping, and has waited ${seconds(waitedMs)} for ${this.#awaited}.`;
  }

  #warnOfSlowStop(): void {
    const { log, settings } = this.#parts.cluster.context;
    const limit = `max.poll.interval.ms (${settings["max.poll.interval.ms"]} ms)`;
    log.warn(
      this.#failure
        ? `run has failed, and will reject when its other handlers have finished, or after ${limit}. ${messageOf(this.#failure.error)}`
        : `run is stopping, and still waits for ${this.#awaited}. It gives up after ${limit}, or at close().`,
    );
  }

  #giveUp(): void {
    const { cluster, pollLoop } = this.#parts;
    const waited = seconds(this.#giveUpAt - this.#stoppedAt);
    const message = `run stopped, and gave up on ${this.#awaited} after ${waited}. What is unfinished stays uncommitted.`;
    if (this.#failure) cluster.context.log.warn(message);
    this.#failure ??= { error: new KafkaError("TIMEOUT", message) };
    this.#hasEnded = true;
    this.#handlers.giveUp?.();
    pollLoop.notify();
  }
}
