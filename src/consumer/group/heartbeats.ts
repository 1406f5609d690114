import { isRetriable } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { whenDone } from "../../network/futures.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerCluster } from "../context.ts";

/** When heartbeats go: one at a time, on the interval, and sooner after a failure. */
export class Heartbeats {
  intervalMs: number;
  /** When the last one that has been answered was sent. */
  answeredSentAt = -Infinity;
  readonly #cluster: ConsumerCluster;
  readonly #backoff: Backoff;
  #dueAt = -Infinity;
  #isInFlight = false;

  constructor(cluster: ConsumerCluster) {
    this.#cluster = cluster;
    this.intervalMs = cluster.context.settings["heartbeat.interval.ms"];
    this.#backoff = cluster.context.backoff();
  }

  /**
   * A coordinator that says nothing must be replaced while there is still time to reach the new one, so this is well
   * inside the session.
   */
  get timeoutMs(): number {
    const { settings } = this.#cluster.context;
    return Math.min(settings["request.timeout.ms"], Math.max(settings["session.timeout.ms"] / 2, this.intervalMs));
  }

  /** Makes the next one due now, or as soon as the one in flight is back. */
  hurry(): void {
    this.#dueAt = -Infinity;
    this.#cluster.scheduler.wake();
  }

  /** Begins a new interval, after another exchange that has renewed the session. */
  restart(): void {
    this.#dueAt = this.#cluster.context.clock.now() + this.intervalMs;
    this.#backoff.reset();
  }

  /** Sends one if it is due. `onError` gets the failures that trying again will not mend. */
  advance(now: number, send: () => RequestFuture<unknown>, onError: (error: unknown) => void): number {
    if (this.#isInFlight) return Infinity;
    const dueAt = this.#backoff.failures > 0 ? this.#backoff.retryAt : this.#dueAt;
    if (now < dueAt) return dueAt;

    this.#isInFlight = true;
    this.#dueAt = Infinity;
    const future = send();
    whenDone(future, () => {
      this.#isInFlight = false;
      // kafkajs counts the interval from the response.
      const { settings, clock } = this.#cluster.context;
      this.#dueAt = Math.min(this.#dueAt, (settings.hooks ? clock.now() : now) + this.intervalMs);
      this.#cluster.scheduler.wake();
    });
    future.addListener({
      onSuccess: () => {
        this.answeredSentAt = now;
        this.#backoff.reset();
      },
      onFailure: (error) => {
        if (isRetriable(error)) return this.#cluster.retryLater(this.#backoff, "heartbeat", error);
        this.#backoff.fail();
        onError(error);
      },
    });
    return Infinity;
  }
}
