import { fetchAllCommitted } from "../../cluster/committed-offsets.ts";
import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import { isRetriable } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { RequestFuture } from "../../network/request-future.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import { newPartitionPolicy } from "../config.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Subscription } from "../subscription.ts";

interface FirstSeen {
  readonly id: string;
  readonly partitionCount: number;
}

const NOT_THERE: FirstSeen = { id: ZERO_UUID, partitionCount: 0 };

/**
 * Tells a partition that was created after the consumer, or its group, began to read. Such a partition has no committed
 * offset either, but starting it at `auto.offset.reset` would skip what was written before anyone noticed it.
 */
export class NewPartitions implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #subscription: Subscription;
  readonly #assignment: Assignment;
  readonly #coordinator: Coordinator | undefined;
  readonly #backoff: Backoff;
  #firstSeen = new Map<string, FirstSeen>();
  #observedRevisions = -1;
  /** The pattern, once it has been matched. Topics that match it later are new. */
  #matchedPattern: RegExp | undefined;
  /** The highest partition of each topic that the group had committed when this subscription began. */
  #highestCommitted = new Map<string, number>();
  #history: { readonly revision: number; readonly loaded: RequestFuture<void> } | undefined;

  constructor(
    cluster: ConsumerCluster,
    subscription: Subscription,
    assignment: Assignment,
    coordinator: Coordinator | undefined,
  ) {
    this.#cluster = cluster;
    this.#subscription = subscription;
    this.#assignment = assignment;
    this.#coordinator = coordinator;
    this.#backoff = cluster.context.backoff();
  }

  /** The first join waits for this. After it, the first commits of other new members would make our partitions look new. */
  get hasHistory(): boolean {
    return this.#history?.loaded.succeeded() === true;
  }

  advance(now: number): number {
    this.#observeTopics();
    if (now < this.#backoff.retryAt) return this.#backoff.retryAt;
    this.loadHistory();
    return Infinity;
  }

  /** Notes each topic as the consumer first sees it. */
  #observeTopics(): void {
    const { metadata } = this.#cluster;
    const { pattern, topics, revision } = this.#subscription;
    const revisions = metadata.version + revision + this.#assignment.revision;
    if (revisions === this.#observedRevisions || !topics) return;
    this.#observedRevisions = revisions;

    const isLaterMatch = pattern !== undefined && String(pattern) === String(this.#matchedPattern);
    const before = this.#firstSeen;
    this.#matchedPattern = pattern;
    this.#firstSeen = new Map();
    for (const name of new Set([...topics, ...this.#assignment.all().map(({ topic }) => topic)])) {
      const first = before.get(name) ?? (isLaterMatch ? NOT_THERE : this.#seenNow(name));
      if (first) this.#firstSeen.set(name, first);
    }
  }

  /** Reads the group's offsets, once for each subscription. */
  loadHistory(): RequestFuture<void> {
    const { settings } = this.#cluster.context;
    const { revision, usesGroup } = this.#subscription;
    if (this.#history?.revision === revision && !this.#history.loaded.failed()) return this.#history.loaded;
    this.#highestCommitted = new Map();
    const matters = usesGroup && newPartitionPolicy(settings) !== settings["auto.offset.reset"];
    const loaded =
      matters && this.#coordinator ? this.#fetchHighest(this.#coordinator) : RequestFuture.success(undefined);
    this.#history = { revision, loaded };
    return loaded;
  }

  /** Whether it came into being while this consumer was reading. */
  hasAppeared({ topic, partition, topicId }: PartitionState): boolean {
    const first = this.#firstSeen.get(topic);
    if (!first) return false;
    return partition >= first.partitionCount || (first.id !== topicId && first.id !== ZERO_UUID);
  }

  /** Whether it was most likely added while the group was down. Needs `loadHistory`. */
  isAboveCommitted({ topic, partition }: PartitionState): boolean {
    return partition > (this.#highestCommitted.get(topic) ?? Infinity);
  }

  /** Whether the group had committed any offset when this subscription began. Needs `loadHistory`. */
  get hasGroupCommitted(): boolean {
    return this.#highestCommitted.size > 0;
  }

  /** Undefined until a broker has shown the topic, or said that it is missing. */
  #seenNow(name: string): FirstSeen | undefined {
    const topic = this.#cluster.metadata.topic(name);
    if (!topic || topic.error?.retriable === false) return undefined;
    return { id: topic.id, partitionCount: topic.partitions.size };
  }

  #fetchHighest(coordinator: Coordinator): RequestFuture<void> {
    const highest = this.#highestCommitted;
    return fetchAllCommitted(coordinator, false).compose(
      (offsets) => {
        this.#backoff.reset();
        this.#cluster.scheduler.wake();
        for (const { topic, partition, offset } of offsets)
          if (offset !== null && partition > (highest.get(topic) ?? -1)) highest.set(topic, partition);
      },
      (error) => {
        // Not every service lists a group's offsets. If the cause is ours, the lookup of each partition reports it.
        if (!isRetriable(error)) return this.#cluster.scheduler.wake();
        this.#cluster.retryLater(this.#backoff, "offsets", error);
        throw error;
      },
    );
  }
}
