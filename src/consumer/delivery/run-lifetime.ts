import { withCallerStack } from "../../common/caller-stack.ts";
import { messageOf } from "../../common/errors.ts";
import type { Cancel } from "../../common/time/clock.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { DeliveryParts } from "./job.ts";
import type { Work } from "./poll-loop.ts";

/** A failed run rejects only when its handlers have finished. If that takes longer than this, the error is logged. */
const QUIET_FAILURE_MS = 5000;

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
  /** The run is over. If the consumer was closed, some may still be running. */
  end(): void;
}

/** When a run stops, and whether it then resolves or rejects. That is the same in every order. */
export class RunLifetime {
  readonly #parts: DeliveryParts;
  readonly #handlers: Handlers;
  #isStopping = false;
  #failure: { readonly error: unknown; readonly cancelWarning: Cancel } | undefined;

  constructor(parts: DeliveryParts, handlers: Handlers) {
    this.#parts = parts;
    this.#handlers = handlers;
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
        handlers: { isBusy: handlers.isBusy, slowest: handlers.slowest, onError: (error) => this.fail(error) },
      });
    } finally {
      this.#isStopping = true;
      handlers.end();
      this.#failure?.cancelWarning();
      signal?.removeEventListener("abort", stop);
    }
    if (this.#failure) throw withCallerStack(this.#failure.error);
  }

  /** The run rejects with the first error, once the other handlers have finished. */
  fail(error: unknown): void {
    if (this.#failure) return;
    const { clock, log } = this.#parts.cluster.context;
    const message = `run has failed, and will reject when its other handlers have finished. ${messageOf(error)}`;
    this.#failure = { error, cancelWarning: clock.after(QUIET_FAILURE_MS, () => log.warn(message)) };
    this.#stop();
  }

  #stop(): void {
    if (this.#isStopping) return;
    this.#isStopping = true;
    this.#handlers.stop();
    this.#parts.pollLoop.notify();
  }
}
