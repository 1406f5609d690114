import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { emptyShares, type MemberSubscription, type Share } from "./assignor.ts";

/**
 * Who may keep each partition. Of two claims the later generation's wins; a tie means that something went wrong, and
 * then neither does.
 */
export function settleClaims(members: readonly MemberSubscription[]): Map<string, string | null> {
  const owners = new Map<string, string | null>();
  const generations = new Map<string, number>();
  for (const { memberId, ownedPartitions, generationId } of members) {
    for (const name of new Set(ownedPartitions.map(nameOf))) {
      const best = generations.get(name) ?? -Infinity;
      if (generationId < best) continue;
      generations.set(name, generationId);
      owners.set(name, generationId > best ? memberId : null);
    }
  }
  return owners;
}

/**
 * Leaves partitions with their owners as far as balance allows. Balanced, as in KIP-54, means that no member holds a
 * partition that another, with at least two fewer, could take.
 */
export function balanceStickily(
  members: readonly MemberSubscription[],
  partitionCounts: ReadonlyMap<string, number>,
): Share[] {
  const shares = emptyShares(members);
  const byId = new Map(shares.map((share) => [share.memberId, share]));
  const subscribers = new Map<string, Share[]>();
  for (const topic of [...partitionCounts.keys()].sort())
    subscribers.set(
      topic,
      shares.filter(({ topics }) => topics.has(topic)),
    );

  const owners = settleClaims(members);
  const free: TopicPartition[] = [];
  // Topics with few subscribers go first, while those still have room.
  for (const [topic, takers] of [...subscribers].sort(([, a], [, b]) => a.length - b.length)) {
    for (let partition = 0; takers.length > 0 && partition < (partitionCounts.get(topic) ?? 0); partition++) {
      const owner = byId.get(owners.get(nameOf({ topic, partition })) ?? "");
      (owner?.topics.has(topic) ? owner.partitions : free).push({ topic, partition });
    }
  }

  const lightest = (topic: string) =>
    (subscribers.get(topic) as Share[]).reduce((a, b) => (b.partitions.length < a.partitions.length ? b : a));
  for (const partition of free) lightest(partition.topic).partitions.push(partition);

  // Every move narrows the spread, so this ends. Always taking from the heaviest moves no more than it must.
  for (let moved = true; moved; ) {
    const heaviestFirst = shares.toSorted((a, b) => b.partitions.length - a.partitions.length);
    const takers = new Map<string, Share>();
    const takerOf = (topic: string) => takers.get(topic) ?? (takers.set(topic, lightest(topic)).get(topic) as Share);
    moved = heaviestFirst.some((share) => giveOneAway(share, takerOf));
  }
  return shares;
}

function giveOneAway({ partitions }: Share, takerOf: (topic: string) => Share): boolean {
  // From the end, where the partitions are that it has only just been dealt.
  const at = partitions.findLastIndex(({ topic }) => takerOf(topic).partitions.length + 2 <= partitions.length);
  if (at < 0) return false;
  const [given] = partitions.splice(at, 1) as [TopicPartition];
  takerOf(given.topic).partitions.push(given);
  return true;
}
