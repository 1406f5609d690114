import { Cancellation } from "../../common/cancellation.ts";
import { KafkaError } from "../../common/errors.ts";
import type { HandlerContext } from "./run-options.ts";

/** How far a chain of causes is followed. It may be a circle. */
const MAX_CAUSES = 8;

/** Its getters are its own, so that spreading keeps them. They are shared, since new ones would make each object slow. */
class ScopeContext implements HandlerContext {
  static readonly #signal = {
    enumerable: true,
    get(this: ScopeContext) {
      return this.#scope.signal;
    },
  };
  static readonly #stopping = {
    enumerable: true,
    get(this: ScopeContext) {
      return this.#scope.watchStopping();
    },
  };

  declare readonly signal: AbortSignal;
  declare readonly stopping: AbortSignal;
  readonly #scope: HandlerScope;

  constructor(scope: HandlerScope) {
    this.#scope = scope;
    Object.defineProperty(this, "signal", ScopeContext.#signal);
    Object.defineProperty(this, "stopping", ScopeContext.#stopping);
  }
}

/** The two signals of a handler's context. Many calls for one partition can share them. */
export class HandlerScope {
  readonly context: HandlerContext;
  readonly #partitionName: string;
  readonly #abandoned = new Cancellation();
  readonly #stopping = new Cancellation();
  #isStoppingWatched = false;

  constructor(partitionName: string) {
    this.#partitionName = partitionName;
    this.context = new ScopeContext(this);
  }

  get signal(): AbortSignal {
    return this.#abandoned.signal;
  }

  watchStopping(): AbortSignal {
    this.#isStoppingWatched = true;
    return this.#stopping.signal;
  }

  /** Resolves at `stop`. */
  stopped(): Promise<undefined> {
    return new Promise((resolve) => this.#stopping.onCancel(() => resolve(undefined)));
  }

  /** Nothing that the handler does will count. */
  get isAbandoned(): boolean {
    return this.#abandoned.isCancelled;
  }

  /** Whether the handler has asked for `stopping`, and that is aborted. */
  get wasToldToStop(): boolean {
    return this.#isStoppingWatched && this.#stopping.isCancelled;
  }

  /** A graceful stop or a revocation is waiting. This runs the caller's listeners. */
  stop(): void {
    if (this.#stopping.isCancelled) return;
    this.#stopping.cancel(new KafkaError("ABORTED", `The handler of ${this.#partitionName} is asked to stop.`));
  }

  /** The partition is lost, or the run is over. This runs the caller's listeners. */
  abandon(): void {
    if (this.isAbandoned) return;
    this.#abandoned.cancel(new KafkaError("ABORTED", `${this.#partitionName} is no longer ours.`));
    this.stop();
  }

  /** A handler that throws because it was told to give up has not failed. It may have listened to the run's own signal. */
  excuses(error: unknown, runSignal?: AbortSignal): boolean {
    if (this.isAbandoned) return true;
    if (!this.#stopping.isCancelled) return false;
    const reasons = [this.#stopping.signal.reason, runSignal?.reason];
    let link = error as { name?: unknown; cause?: unknown } | null | undefined;
    for (let depth = 0; link && depth < MAX_CAUSES; depth++, link = link.cause as typeof link) {
      // Not all libraries pass the signal's reason on. The second name is that of axios.
      if (reasons.includes(link) || link.name === "AbortError" || link.name === "CanceledError") return true;
    }
    return false;
  }
}
