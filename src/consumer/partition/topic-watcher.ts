import type { TopicMetadata } from "../../cluster/metadata.ts";
import { Refresher } from "../../cluster/refresher.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { byTopic } from "../../common/topic-partition.ts";
import type { ConsumerCluster, Report } from "../context.ts";
import type { Subscription } from "../subscription.ts";
import type { Assignment } from "./assignment.ts";
import type { PartitionState } from "./partition-state.ts";

type Assigned = Pick<Assignment, "all" | "revision">;

const MAX_POSITIONS_SHOWN = 10;

/** Keeps the metadata of the consumer's topics fresh, matches a pattern against it, and reports topics with errors. */
export class TopicWatcher implements Manager {
  readonly #cluster: ConsumerCluster;
  readonly #subscription: Subscription;
  readonly #assignment: Assigned;
  readonly #report: Report;
  readonly #refresher: Refresher;
  #groupTopics: ReadonlySet<string> = new Set();
  #listedAt = -Infinity;
  /** When the next refresh is due, and the revisions that this time was computed from. */
  #expiry: { readonly at: number; readonly revisions: number } | undefined;

  constructor(cluster: ConsumerCluster, subscription: Subscription, assignment: Assigned, report: Report) {
    this.#cluster = cluster;
    this.#subscription = subscription;
    this.#assignment = assignment;
    this.#report = report;
    this.#refresher = new Refresher(cluster);
  }

  /** The leader of a classic group must watch the topics of all members. */
  watchGroupTopics(topics: Iterable<string>): void {
    this.#groupTopics = new Set(topics);
    this.#expiry = undefined;
  }

  /** A pattern never creates a topic, and neither does another member's subscription or one that has ended. */
  mayCreate(topic: string): boolean {
    if (this.#subscription.names(topic)) return true;
    if (this.#subscription.pattern || this.#groupTopics.has(topic)) return false;
    return !this.#assignment.all().some((state) => state.topic === topic);
  }

  advance(now: number): number {
    const { allowedAt } = this.#refresher;
    if (allowedAt === Infinity) return Infinity;
    // Each of the three only grows, so their sum changes whenever one does.
    const revisions = this.#cluster.metadata.version + this.#subscription.revision + this.#assignment.revision;
    if (revisions !== this.#expiry?.revisions) this.#expiry = { at: this.#expiresAt(), revisions };
    const dueAt = Math.max(this.#expiry.at, allowedAt);
    if (dueAt > now) return dueAt;
    this.#refresh();
    return Infinity;
  }

  #ownTopics(): Set<string> {
    return new Set([...(this.#subscription.topics ?? []), ...this.#assignment.all().map(({ topic }) => topic)]);
  }

  #expiresAt(): number {
    const { metadata, context } = this.#cluster;
    const { pattern, topics } = this.#subscription;
    if (!topics || this.#assignment.all().some((state) => !metadata.partition(state))) return -Infinity;
    const listExpiresAt = pattern ? this.#listedAt + context.settings["metadata.max.age.ms"] : Infinity;
    return [...this.#ownTopics(), ...this.#groupTopics].reduce(
      (first, topic) => Math.min(first, metadata.expiresAt(topic)),
      listExpiresAt,
    );
  }

  #refresh(): void {
    const { pattern } = this.#subscription;
    const own = this.#ownTopics();
    this.#refresher.refresh(pattern ? null : [...new Set([...own, ...this.#groupTopics])], {
      onTopics: (found) => {
        this.#expiry = undefined;
        if (pattern && pattern === this.#subscription.pattern) this.#match(found);
        const assigned = new Map(byTopic(this.#assignment.all()));
        for (const topic of found) if (own.has(topic.name)) this.#check(topic, assigned.get(topic.name) ?? []);
      },
      onError: (error) => this.#report(error),
    });
  }

  #match(topics: readonly TopicMetadata[]): void {
    const { settings, clock } = this.#cluster.context;
    const visible = topics.filter(({ isInternal }) => !(isInternal && settings["exclude.internal.topics"]));
    this.#subscription.matchPattern(visible.map(({ name }) => name));
    this.#listedAt = clock.now();
  }

  #check({ name, error, partitions }: TopicMetadata, assigned: readonly PartitionState[]): void {
    const { log } = this.#cluster.context;
    if (error && !error.retriable) {
      this.#report(error, () => this.#isReading(name));
    } else if (error) {
      // Warn now: a rebalance may remove the partitions before a new topic id shows that the topic was recreated.
      const loss = describePossibleLoss(assigned);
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

  /** Whether the caller wants records of this topic now, and so its errors too. */
  #isReading(topic: string): boolean {
    const { type, topics } = this.#subscription;
    if (type !== "assigned" && !topics?.includes(topic)) return false;
    const states = this.#assignment.all().filter((state) => state.topic === topic);
    return states.some(({ isPaused }) => !isPaused) || (states.length === 0 && type !== "assigned");
  }
}

function describePossibleLoss(assigned: readonly PartitionState[]): string {
  const positions = assigned.flatMap(({ position, name }) =>
    position ? [`offset ${position.offset} of ${name}`] : [],
  );
  if (positions.length === 0) return "";
  const more = positions.length > MAX_POSITIONS_SHOWN ? ` and ${positions.length - MAX_POSITIONS_SHOWN} more` : "";
  return `If it was deleted, any records from these positions on were deleted unread: ${positions.slice(0, MAX_POSITIONS_SHOWN).join(", ")}${more}. `;
}
