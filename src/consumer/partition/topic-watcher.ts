import type { TopicMetadata } from "../../cluster/metadata.ts";
import { Refresher } from "../../cluster/refresher.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { byTopic } from "../../common/topic-partition.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Report } from "../delivery/poll-loop.ts";
import type { SubscriptionState } from "../subscription.ts";
import type { PartitionState } from "./partition-state.ts";

const MAX_PLACES_SHOWN = 10;

/** Keeps the metadata of the consumer's topics fresh, matches a pattern against it, and tells of topics in trouble. */
export class TopicWatcher implements Manager {
  /** Other members' topics, which a group's leader must watch too. */
  groupTopics: readonly string[] = [];
  readonly #cluster: ConsumerCluster;
  readonly #subscription: SubscriptionState;
  readonly #report: Report;
  readonly #refresher: Refresher;
  #listedAt = -Infinity;

  constructor(cluster: ConsumerCluster, subscription: SubscriptionState, report: Report) {
    this.#cluster = cluster;
    this.#subscription = subscription;
    this.#report = report;
    this.#refresher = new Refresher(cluster);
  }

  advance(now: number): number {
    const { allowedAt } = this.#refresher;
    if (allowedAt === Infinity) return Infinity;
    const { metadata, context } = this.#cluster;
    const { pattern, topics } = this.#subscription;
    const assigned = this.#subscription.all();
    const own = new Set([...(topics ?? []), ...assigned.map(({ topic }) => topic)]);
    const watched = [...new Set([...own, ...this.groupTopics])];

    let expiresAt = watched.reduce((first, topic) => Math.min(first, metadata.expiresAt(topic)), Infinity);
    // A list of all topics leaves out another member's missing one, which then stays unknown and is asked for again.
    if (pattern)
      expiresAt = Math.min(expiresAt, topics ? this.#listedAt + context.settings["metadata.max.age.ms"] : -Infinity);
    if (assigned.some((state) => !metadata.partition(state))) expiresAt = -Infinity;

    const dueAt = Math.max(expiresAt, allowedAt);
    if (dueAt > now) return dueAt;
    this.#refresher.refresh(pattern ? null : watched, {
      onTopics: (found) => {
        if (pattern && pattern === this.#subscription.pattern) this.#match(pattern, found);
        const assigned = new Map(byTopic(this.#subscription.all()));
        for (const topic of found) if (own.has(topic.name)) this.#check(topic, assigned.get(topic.name) ?? []);
      },
      onError: (error) => this.#report(error),
    });
    return Infinity;
  }

  #match(pattern: RegExp, topics: readonly TopicMetadata[]): void {
    const { settings, clock } = this.#cluster.context;
    const visible = topics.filter(({ isInternal }) => !(isInternal && settings["exclude.internal.topics"]));
    this.#subscription.setTopics(visible.map(({ name }) => name).filter((name) => pattern.test(name)));
    this.#listedAt = clock.now();
  }

  #possibleLoss(assigned: readonly PartitionState[]): string {
    const places = assigned.flatMap((state) =>
      state.position ? [`offset ${state.position.offset} of ${state.name}`] : [],
    );
    if (places.length === 0) return "";
    const more = places.length > MAX_PLACES_SHOWN ? ` and ${places.length - MAX_PLACES_SHOWN} more` : "";
    return `If it was deleted, whatever followed ${places.slice(0, MAX_PLACES_SHOWN).join(", ")}${more} is gone. `;
  }

  #check({ name, error, partitions }: TopicMetadata, assigned: readonly PartitionState[]): void {
    const { log } = this.#cluster.context;
    if (error && !error.retriable) {
      this.#report(error, () => this.#subscription.isReading(name));
    } else if (error) {
      // Said now, since a rebalance may take the partitions away before a new topic id shows what happened.
      const loss = this.#possibleLoss(assigned);
      log.warnOngoing(
        `topic ${name}${loss && " lost"}`,
        `Topic "${name}" does not exist or is not ready (${error.code}). ${loss}Waiting for it.`,
      );
    } else {
      const missing = assigned.find(({ partition }) => !partitions.has(partition));
      if (!missing) return;
      log.warnOngoing(
        `topic ${name}`,
        `${missing.name} does not exist: the topic has ${partitions.size} partitions. Waiting for it.`,
      );
    }
  }
}
