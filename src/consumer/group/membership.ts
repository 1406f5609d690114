import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import type { KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import type { ConsumerCluster } from "../context.ts";
import type { TopicWatcher } from "../partition/topic-watcher.ts";
import type { SubscriptionState } from "../subscription.ts";
import type { Heartbeats } from "./heartbeats.ts";
import type { PartitionRebalancer } from "./partition-rebalancer.ts";

/** Who a member is, and as of when. Under KIP-848 the generation is the member's epoch. */
export interface Generation {
  readonly generationId: number;
  readonly memberId: string;
}

export const NO_GENERATION: Generation = { generationId: -1, memberId: "" };

/** Being in a group, by one protocol or the other. All else about the consumer is the same for both. */
export interface Membership extends Manager {
  /** Undefined while not a member. */
  readonly generation: Generation | undefined;
  /** Why it is not, for errors. */
  readonly notMemberReason: string;
  /** Whether the generation is about to be replaced. */
  readonly isRebalancing: boolean;
  enforceRebalance(reason: string): void;
  /** Says whether the commit is worth trying again. If not, the partitions are lost. */
  onCommitError(error: KafkaError, generation: Generation): boolean;
  /** Leaves the group with the partitions lost, and joins again when the caller next waits for records. */
  abandon(reason: string): void;
  /** Stops joining. Heartbeats go on, so that the partitions can be committed and revoked. */
  prepareToLeave(): void;
  /** Leaves for good. Never fails. */
  leave(reason: string): RequestFuture<unknown>;
}

/** What a membership works with. */
export interface GroupParts {
  readonly cluster: ConsumerCluster;
  readonly coordinator: Coordinator;
  readonly subscription: SubscriptionState;
  readonly watcher: TopicWatcher;
  readonly rebalancer: PartitionRebalancer;
  readonly heartbeats: Heartbeats;
  /** Rejects the caller's next read; with `isFatal`, every later one too. */
  readonly report: (error: unknown, isFatal?: boolean) => void;
}
