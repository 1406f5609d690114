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
  const { shares, topics } = emptyShares(members, partitionCounts);
  const byId = new Map(shares.map((share) => [share.memberId, share]));
  const owners = settleClaims(members);
  const free: TopicPartition[] = [];
  // Topics with few subscribers go first, while those still have room.
  for (const { topic, count, subscribers } of topics.sort((a, b) => a.subscribers.length - b.subscribers.length)) {
    for (let partition = 0; partition < count; partition++) {
      const owner = byId.get(owners.get(nameOf({ topic, partition })) ?? "");
      (owner && subscribers.includes(owner) ? owner.partitions : free).push({ topic, partition });
    }
  }

  const subscribersOf = new Map(topics.map(({ topic, subscribers }) => [topic, subscribers]));
  const takerOf = (topic: string) => lightest(subscribersOf.get(topic) as Share[]);
  for (const partition of free) takerOf(partition.topic).partitions.push(partition);

  // Every move narrows the spread, so this ends.
  while (levelOnce(shares, takerOf));
  return shares;
}

/**
 * Takes from the heaviest each time, which moves no more than it must. One that has nothing to give sits out the rest
 * of the pass: asking it again after every move is what makes unequal subscriptions slow. Says whether anything moved.
 */
function levelOnce(shares: readonly Share[], takerOf: (topic: string) => Share): boolean {
  const givers = [...shares];
  let moved = false;
  while (givers.length > 0) {
    const giver = heaviest(givers);
    if (giveOneAway(giver, takerOf)) moved = true;
    else givers.splice(givers.indexOf(giver), 1);
  }
  return moved;
}

function giveOneAway({ partitions }: Share, takerOf: (topic: string) => Share): boolean {
  const tried = new Set<string>();
  // From the end, where the partitions are that it has only just been dealt.
  for (let at = partitions.length - 1; at >= 0; at--) {
    const { topic } = partitions[at] as TopicPartition;
    if (tried.has(topic)) continue;
    tried.add(topic);
    const taker = takerOf(topic);
    if (taker.partitions.length + 2 > partitions.length) continue;
    taker.partitions.push(...partitions.splice(at, 1));
    return true;
  }
  return false;
}

function lightest(shares: readonly Share[]): Share {
  return shares.reduce((a, b) => (b.partitions.length < a.partitions.length ? b : a));
}

function heaviest(shares: readonly Share[]): Share {
  return shares.reduce((a, b) => (b.partitions.length > a.partitions.length ? b : a));
}
