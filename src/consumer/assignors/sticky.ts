import { viewOf } from "../../common/bytes.ts";
import { flatten, nameOf } from "../../common/topic-partition.ts";
import { topicPartitions } from "../../protocol/consumer-protocol.ts";
import { Reader } from "../../protocol/reader.ts";
import { Writer } from "../../protocol/writer.ts";
import type { MemberSubscription, PartitionAssignor } from "./assignor.ts";
import { balanceStickily, settleClaims } from "./sticky-balance.ts";
import { nest } from "./topic-partitions.ts";

const FORMAT = { version: 0, flexible: false };

/** Each look costs a whole assignment. Giving up costs only one more rebalance. */
const MAX_LOOKS_AHEAD = 4;

/** Members give everything up before they join, so their last assignment and its generation travel as user data. */
export const sticky: PartitionAssignor = {
  name: "sticky",
  subscriptionUserData(previous) {
    if (!previous) return null;
    const writer = new Writer("sticky user data");
    topicPartitions.write(writer, nest(previous.partitions), FORMAT);
    writer.int32(previous.generationId);
    return writer.finish();
  },
  assign: (members, partitionCounts) => balanceStickily(members.map(withPreviousAssignment), partitionCounts),
};

function withPreviousAssignment(member: MemberSubscription): MemberSubscription {
  if (!member.userData) return member;
  try {
    const reader = new Reader(member.userData, "sticky user data");
    const ownedPartitions = flatten(topicPartitions.read(reader, FORMAT));
    return { ...member, ownedPartitions, generationId: reader.remaining >= 4 ? reader.int32() : -1 };
  } catch {
    // Another client's format costs that member its stickiness, and must not cost the group its assignment.
    return member;
  }
}

/** The same balance, reached in two rounds so that partitions which stay are never interrupted (KIP-429). */
export const cooperativeSticky: PartitionAssignor = {
  name: "cooperative-sticky",
  cooperative: true,
  /** Leaders older than version 2 of the subscription look for the generation here. */
  subscriptionUserData(previous) {
    const writer = new Writer("cooperative-sticky user data");
    writer.int32(previous?.generationId ?? -1);
    return writer.finish();
  },
  assign(members, partitionCounts) {
    const claims = members.map((member) =>
      member.generationId < 0 && member.userData?.length === 4
        ? { ...member, generationId: viewOf(member.userData).getInt32(0) }
        : member,
    );
    let shares = withoutMoves(claims, partitionCounts);
    // The next round deals out afresh what is held back now. Where subscriptions differ, that can tip the balance and
    // call for a third round; so what the next round would move is held back at once.
    for (let look = 0; look < MAX_LOOKS_AHEAD && shares.some(({ awaits }) => awaits); look++) {
      const held = new Map(shares.map(({ memberId, partitions }) => [memberId, partitions]));
      const rejoined = claims.map((member) => ({
        ...member,
        ownedPartitions: held.get(member.memberId) ?? [],
        generationId: 0,
      }));
      const next = withoutMoves(rejoined, partitionCounts);
      if (!next.some(({ awaits }) => awaits)) break;
      const staying = new Set(next.flatMap(({ partitions }) => partitions.map(nameOf)));
      shares = shares.map((share) => ({
        ...share,
        partitions: share.partitions.filter((partition) => staying.has(nameOf(partition))),
      }));
    }
    return shares.map(({ memberId, partitions }) => ({ memberId, partitions }));
  },
};

/** The balanced shares, less the partitions that another member still holds. `awaits` says that there are some. */
function withoutMoves(members: readonly MemberSubscription[], partitionCounts: ReadonlyMap<string, number>) {
  const owners = settleClaims(members);
  return balanceStickily(members, partitionCounts).map(({ memberId, partitions: due }) => {
    const partitions = due.filter((partition) => {
      const owner = owners.get(nameOf(partition));
      return owner === undefined || owner === memberId;
    });
    return { memberId, partitions, awaits: partitions.length < due.length };
  });
}
