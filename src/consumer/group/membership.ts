import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerCluster } from "../context.ts";
import type { GroupMember } from "../offsets/group-member.ts";
import type { TopicWatcher } from "../partition/topic-watcher.ts";
import type { Subscription } from "../subscription.ts";
import type { Heartbeats } from "./heartbeats.ts";
import type { PartitionRebalancer } from "./partition-rebalancer.ts";

/** Being in a group, by one protocol or the other. All else about the consumer is the same for both. */
export interface Membership extends GroupMember, Manager {
  enforceRebalance(reason: string): void;
  /** Leaves the group with the partitions lost, and joins again when the caller next waits for records. */
  abandon(reason: string): void;
  /** Stops joining. Heartbeats go on, so that the partitions can be committed and revoked. */
  prepareToLeave(): void;
  /** Leaves, and does not join again. Never fails. */
  leave(reason: string): RequestFuture<unknown>;
}

/** What a membership works with. */
export interface GroupParts {
  readonly cluster: ConsumerCluster;
  readonly coordinator: Coordinator;
  readonly subscription: Subscription;
  readonly watcher: TopicWatcher;
  readonly rebalancer: PartitionRebalancer;
  readonly heartbeats: Heartbeats;
  /** Rejects the caller's next read; with `isFatal`, every later one too. */
  readonly report: (error: unknown, isFatal?: boolean) => void;
}
