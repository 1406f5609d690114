import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { TopicPartition } from "../../common/topic-partition.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { NewPartitions } from "../offsets/new-partitions.ts";
import type { TopicWatcher } from "../partition/topic-watcher.ts";
import type { Subscription } from "../subscription.ts";
import { ClassicMembership } from "./classic/membership.ts";
import { ConsumerMembership } from "./consumer/membership.ts";
import { Heartbeats } from "./heartbeats.ts";
import type { Membership } from "./membership.ts";
import { PartitionRebalancer, type RebalancerParts } from "./partition-rebalancer.ts";
import { StallDetector, type StallParts } from "./stall-detector.ts";
import { awaitWholeAssignment } from "./whole-assignment.ts";

export interface GroupOptions extends RebalancerParts, StallParts {
  readonly coordinator: Coordinator;
  readonly subscription: Subscription;
  readonly watcher: TopicWatcher;
  readonly newPartitions: NewPartitions;
}

/** The consumer's part in a group, from `subscribe` until it leaves. */
export class Group implements Manager {
  readonly rebalancer: PartitionRebalancer;
  readonly membership: Membership;
  readonly #options: GroupOptions;
  readonly #stalls: StallDetector;
  #mayJoin = false;

  constructor(options: GroupOptions) {
    const { cluster, pollLoop } = options;
    const heartbeats = new Heartbeats(cluster);
    this.#options = options;
    this.rebalancer = new PartitionRebalancer(options);
    const report = (error: unknown, isFatal?: boolean) =>
      isFatal ? pollLoop.reportFatal(error) : pollLoop.report(error);
    const parts = { ...options, rebalancer: this.rebalancer, heartbeats, report };
    const isClassic = cluster.context.settings["group.protocol"] === "classic";
    this.membership = isClassic ? new ClassicMembership(parts) : new ConsumerMembership(parts);
    this.#stalls = new StallDetector(options, this.membership, heartbeats);
  }

  get isSettled(): boolean {
    return this.rebalancer.isSettled;
  }

  awaitWholeAssignment(partitions: readonly TopicPartition[], signal: AbortSignal): RequestFuture<void> {
    return awaitWholeAssignment({ ...this.#options, membership: this.membership }, partitions, signal);
  }

  start(): void {
    const { commits, cluster } = this.#options;
    commits.queue.attach(this.membership);
    cluster.scheduler.add(this);
    cluster.scheduler.wake();
  }

  advance(now: number): number {
    this.#mayJoin ||= this.#options.newPartitions.hasHistory;
    if (!this.#mayJoin) return Infinity;
    this.#stalls.check(now);
    return this.#stalls.scheduleNext(now, this.membership.advance(now));
  }

  /** Commits, tells the listener and leaves, giving up on what is not done within `timeoutMs`. */
  async leave(reason: string, timeoutMs: number): Promise<void> {
    const { cluster, commits } = this.#options;
    const deadline = cluster.deadline(timeoutMs);
    this.membership.prepareToLeave();
    try {
      await deadline.wait(this.rebalancer.end(timeoutMs));
    } finally {
      await deadline.wait(commits.queue.flush());
      this.rebalancer.dropAll();
      this.#stalls.clear();
      await deadline.wait(this.membership.leave(reason));
      cluster.scheduler.remove(this);
      commits.queue.detach(this.membership);
    }
  }
}
