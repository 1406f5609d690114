import { Refresher } from "../../cluster/refresher.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { ProducerCluster } from "../config.ts";

export interface WatchedTopics {
  /** The topics that have unsettled records. A topic may appear twice. An idle producer requests no metadata. */
  inUse(): Iterable<string>;
  /** The topic cannot be written to, and waiting will not help. */
  fail(topic: string, error: unknown): void;
}

/** Keeps the metadata of the topics in use fresh. */
export class TopicWatcher implements Manager {
  readonly #cluster: ProducerCluster;
  readonly #topics: WatchedTopics;
  readonly #refresher: Refresher;
  /** The topics of the last Metadata request. */
  #asked = new Set<string>();
  /** The metadata version for which the next two fields were computed. */
  #metadataVersion: number | undefined;
  /** No topic in use needs a refresh before this time. */
  #dueAt = Infinity;
  /** Whether a topic in use has no metadata and was not in the last request. */
  #hasNewTopic = false;

  constructor(cluster: ProducerCluster, topics: WatchedTopics) {
    this.#cluster = cluster;
    this.#topics = topics;
    this.#refresher = new Refresher(cluster);
  }

  /** Call this when a topic comes into use. */
  watch(topic: string): void {
    const { metadata } = this.#cluster;
    this.#dueAt = Math.min(this.#dueAt, metadata.expiresAt(topic));
    this.#hasNewTopic ||= !metadata.topic(topic) && !this.#asked.has(topic);
  }

  advance(now: number): number {
    const { metadata } = this.#cluster;
    const { allowedAt } = this.#refresher;
    if (allowedAt === Infinity) return Infinity;
    if (this.#metadataVersion !== metadata.version) {
      this.#metadataVersion = metadata.version;
      this.#dueAt = Infinity;
      this.#hasNewTopic = false;
      for (const topic of this.#topics.inUse()) this.watch(topic);
    }
    // No timer is needed for `#dueAt`: while any record is unsettled, the scheduler runs several times a second.
    if (this.#dueAt > now) return Infinity;
    // The first send to a topic does not wait for a backoff that another topic caused.
    if (allowedAt > now && !this.#hasNewTopic) return allowedAt;

    // A failed request does not change the version, but the fields must be computed again after it too.
    this.#metadataVersion = undefined;
    const due = new Set([...this.#topics.inUse()].filter((topic) => metadata.expiresAt(topic) <= now));
    if (due.size > 0) this.#refresh(due);
    return Infinity;
  }

  #refresh(due: Set<string>): void {
    const { context } = this.#cluster;
    this.#asked = due;
    this.#refresher.refresh([...due], {
      onTopics: (topics) => {
        for (const { name, error } of topics) {
          if (error && !error.retriable) this.#topics.fail(name, error);
          else if (error && this.#refresher.isLasting)
            context.log.warnOngoing(
              `topic ${name}`,
              `Topic "${name}" does not exist or is not ready (${error.code}). Waiting for it.`,
            );
        }
      },
      onError: (error) => {
        for (const topic of due) this.#topics.fail(topic, error);
      },
    });
  }
}
