import type { ClusterMetadata } from "../../../cluster/metadata.ts";
import { KafkaError } from "../../../common/errors.ts";
import { flatten, nameOf } from "../../../common/topic-partition.ts";
import type { RequestOf, ResponseOf } from "../../../protocol/api.ts";
import type { JoinGroup } from "../../../protocol/apis/join-group.ts";
import type { SyncGroup } from "../../../protocol/apis/sync-group.ts";
import { consumerProtocol } from "../../../protocol/consumer-protocol.ts";
import type { MemberAssignment, MemberSubscription, PartitionAssignor } from "../../assignors/assignor.ts";
import { nest } from "../../assignors/topic-partitions.ts";

type JoinedMember = ResponseOf<typeof JoinGroup>["members"][number];
export type Assignments = NonNullable<RequestOf<typeof SyncGroup>["assignments"]>;

export function readMember({ memberId, groupInstanceId, metadata }: JoinedMember): MemberSubscription {
  const { topics, ownedPartitions, generationId, rackId, userData } = decodeSubscription(memberId, metadata);
  return {
    memberId,
    groupInstanceId,
    topics,
    ownedPartitions: flatten(ownedPartitions),
    generationId,
    rackId,
    userData,
  };
}

function decodeSubscription(memberId: string, metadata: Uint8Array) {
  try {
    return consumerProtocol.subscription.decode(metadata);
  } catch (cause) {
    try {
      // Some clients, kafkajs among them, put their assignor's version in front of the layout of version 0.
      return consumerProtocol.subscription.decode(Uint8Array.from(metadata, (byte, at) => (at < 2 ? 0 : byte)));
    } catch {
      const message = `Cannot lead the group: member "${memberId}" sent this. ${(cause as KafkaError).message}`;
      throw new KafkaError("MALFORMED_MESSAGE", message, { cause });
    }
  }
}

/** The partition counts that an assignment rests on. A missing topic counts as having none. */
export function countPartitions(metadata: ClusterMetadata, topics: Iterable<string>): Map<string, number> {
  return new Map([...topics].map((topic) => [topic, metadata.topic(topic)?.partitions.size ?? 0]));
}

/** Runs the assignor, and encodes an assignment for every member. */
export function assign(
  assignor: PartitionAssignor,
  members: readonly MemberSubscription[],
  partitionCounts: ReadonlyMap<string, number>,
): Assignments {
  const results = assignor.assign(members, new Map([...partitionCounts].filter(([, count]) => count > 0)));
  const byMember = new Map(check(assignor, members, results).map((result) => [result.memberId, result]));
  return members.map(({ memberId }) => {
    const { partitions = [], userData = null } = byMember.get(memberId) ?? {};
    const sorted = partitions.toSorted((a, b) => a.partition - b.partition);
    return { memberId, assignment: consumerProtocol.assignment.encode({ assignedPartitions: nest(sorted), userData }) };
  });
}

/** A user's assignor can be wrong in ways that would leave partitions unread, or read twice, without a sign. */
function check(
  assignor: PartitionAssignor,
  members: readonly MemberSubscription[],
  results: readonly MemberAssignment[],
) {
  const wrong = (what: string) => new KafkaError("INVALID_ASSIGNMENT", `The assignor "${assignor.name}" ${what}.`);
  if (!Array.isArray(results) || !results.every((result) => Array.isArray(result?.partitions))) {
    throw wrong("must return an array of { memberId, partitions }");
  }
  const topicsOf = new Map(members.map(({ memberId, topics }) => [memberId, new Set(topics)]));
  const given = new Set<string>();
  for (const { memberId, partitions } of results as readonly MemberAssignment[]) {
    const topics = topicsOf.get(memberId);
    if (!topicsOf.delete(memberId)) throw wrong(`named "${memberId}", which is not a member or was named before`);
    for (const partition of partitions) {
      const name = nameOf(partition);
      if (!topics?.has(partition.topic)) throw wrong(`gave ${name} to "${memberId}", which does not subscribe to it`);
      if (given.has(name)) throw wrong(`gave ${name} out twice`);
      given.add(name);
    }
  }
  if (assignor.cooperative) checkCooperativeMoves(members, results, wrong);
  return results as readonly MemberAssignment[];
}

/** Its holder reads on until it hears the result, so a partition that moves must first go to nobody (KIP-429). */
function checkCooperativeMoves(
  members: readonly MemberSubscription[],
  results: readonly MemberAssignment[],
  wrong: (what: string) => KafkaError,
): void {
  const ownedBy = new Map(members.map(({ memberId, ownedPartitions }) => [memberId, ownedPartitions.map(nameOf)]));
  const owned = new Set([...ownedBy.values()].flat());
  for (const { memberId, partitions } of results) {
    const own = new Set(ownedBy.get(memberId));
    const taken = partitions.map(nameOf).find((name) => owned.has(name) && !own.has(name));
    if (taken) throw wrong(`is cooperative, yet gave ${taken} to "${memberId}" while another member holds it`);
  }
}
