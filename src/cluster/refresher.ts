import { isRetriable } from "../common/errors.ts";
import type { Backoff } from "../common/time/backoff.ts";
import type { Cluster } from "./cluster.ts";
import type { TopicMetadata } from "./metadata.ts";

export interface RefreshListener {
  onTopics(topics: TopicMetadata[]): void;
  /** A failure that no retry will mend. */
  onError(error: unknown): void;
}

/** Refreshes metadata in the background: one request at a time, and further apart for as long as nothing changes. */
export class Refresher {
  readonly #cluster: Cluster;
  readonly #backoff: Backoff;
  #isInFlight = false;
  #refreshedAt = -Infinity;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.#backoff = cluster.context.backoff();
  }

  /** The earliest time for the next refresh. */
  get allowedAt(): number {
    return this.#isInFlight ? Infinity : this.#backoff.retryAt;
  }

  /** Whether several refreshes in a row have changed nothing. A topic that is being created takes a few. */
  get isLasting(): boolean {
    return this.#backoff.failures > 3;
  }

  /** With null, of all topics. */
  refresh(names: readonly string[] | null, listener: RefreshListener): void {
    const { metadata, context, scheduler } = this.#cluster;
    const { clock, settings } = context;
    const { revision } = metadata;
    if (clock.now() - this.#refreshedAt > 2 * settings["retry.backoff.max.ms"]) this.#backoff.reset();
    const done = () => {
      this.#isInFlight = false;
      this.#refreshedAt = clock.now();
      scheduler.wake();
    };
    this.#isInFlight = true;
    metadata.load(names).addListener({
      onSuccess: (topics) => {
        done();
        if (metadata.revision !== revision) this.#backoff.reset();
        // Refreshes that follow one another closely are spaced out, whatever they bring.
        this.#backoff.fail();
        listener.onTopics(topics);
      },
      onFailure: (error) => {
        done();
        if (isRetriable(error)) return this.#cluster.retryLater(this.#backoff, "metadata", error);
        this.#backoff.fail();
        listener.onError(error);
      },
    });
  }
}
