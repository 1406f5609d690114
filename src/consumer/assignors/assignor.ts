import type { TopicPartition } from "../../common/topic-partition.ts";

/** What one member of a classic group told the leader. */
export interface MemberSubscription {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  readonly topics: readonly string[];
  /** What it still holds. Empty when the group rebalances eagerly. */
  readonly ownedPartitions: readonly TopicPartition[];
  /** The generation in which it got those, or -1. */
  readonly generationId: number;
  readonly rackId: string | null;
  readonly userData: Uint8Array | null;
}

export interface MemberAssignment {
  readonly memberId: string;
  readonly partitions: readonly TopicPartition[];
  readonly userData?: Uint8Array | null;
}

/** Shares a classic group's partitions among its members. It runs in whichever member is the leader. */
export interface PartitionAssignor {
  /** The name on the wire. Every member must offer it. */
  readonly name: string;
  /**
   * Whether members may keep their partitions during a rebalance (KIP-429). Such an assignor must give a partition
   * that changes owner to nobody; its owner then lets go of it, and a second rebalance follows.
   */
  readonly cooperative?: boolean;
  /** `partitionCounts` has every subscribed topic that exists. A member that is left out gets nothing. */
  assign(
    members: readonly MemberSubscription[],
    partitionCounts: ReadonlyMap<string, number>,
  ): readonly MemberAssignment[];
  /** Bytes for the leader, as this member's `userData`. `previous` is its last assignment, if it has had one. */
  subscriptionUserData?(
    previous: (MemberAssignment & { readonly generationId: number }) | undefined,
  ): Uint8Array | null;
}

/** Java's order: static members first, by instance id, so that a restart moves nothing; then the rest by member id. */
function inAssignmentOrder(members: readonly MemberSubscription[]): MemberSubscription[] {
  const keyOf = ({ groupInstanceId, memberId }: MemberSubscription) =>
    groupInstanceId === null ? `1${memberId}` : `0${groupInstanceId}`;
  return members.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

/** An assignment in the making. */
export interface Share {
  readonly memberId: string;
  /** Its place in the assignment order. */
  readonly rank: number;
  readonly partitions: TopicPartition[];
}

/** A topic that exists, and that somebody wants. */
export interface SharedTopic {
  readonly topic: string;
  readonly count: number;
  /** By rank. */
  readonly subscribers: Share[];
}

/** Where every assignor begins: an empty share for each member, and the topics in order of name. */
export function emptyShares(
  members: readonly MemberSubscription[],
  partitionCounts: ReadonlyMap<string, number>,
): { shares: Share[]; topics: SharedTopic[] } {
  const byName = new Map<string, SharedTopic>();
  for (const [topic, count] of partitionCounts) byName.set(topic, { topic, count, subscribers: [] });
  const shares = inAssignmentOrder(members).map(({ memberId, topics }, rank) => {
    const share = { memberId, rank, partitions: [] };
    for (const topic of topics) {
      const subscribers = byName.get(topic)?.subscribers;
      // A subscription may name a topic twice.
      if (subscribers && subscribers.at(-1) !== share) subscribers.push(share);
    }
    return share;
  });
  const topics = [...byName.values()].filter(({ subscribers }) => subscribers.length > 0);
  return { shares, topics: topics.sort((a, b) => (a.topic < b.topic ? -1 : 1)) };
}
