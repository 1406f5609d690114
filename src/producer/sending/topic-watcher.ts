import { Refresher } from "../../cluster/refresher.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { ProducerCluster } from "../config.ts";

export interface WatchedTopics {
  /** The topics that have unsettled records. An idle producer requests no metadata. */
  inUse(): Set<string>;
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

  constructor(cluster: ProducerCluster, topics: WatchedTopics) {
    this.#cluster = cluster;
    this.#topics = topics;
    this.#refresher = new Refresher(cluster);
  }

  advance(now: number): number {
    const { metadata, context } = this.#cluster;
    const { allowedAt } = this.#refresher;
    if (allowedAt === Infinity) return Infinity;
    const due = [...this.#topics.inUse()].filter((topic) => metadata.expiresAt(topic) <= now);
    if (due.length === 0) return Infinity;
    // The first send to a topic does not wait for a backoff that another topic caused.
    if (allowedAt > now && due.every((topic) => this.#asked.has(topic) || metadata.topic(topic))) return allowedAt;

    this.#asked = new Set(due);
    this.#refresher.refresh(due, {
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
    return Infinity;
  }
}
