// A group changes its protocol as its members are replaced one by one (KIP-848). While it has members of both kinds,
// it is a consumer group, whose coordinator answers the classic members' requests and assigns for them too.
import { KafkaError } from "../../../common/errors.ts";
import { flatten } from "../../../common/topic-partition.ts";
import { nest } from "../../../consumer/assignors/topic-partitions.ts";
import { consumerProtocol, MAX_VERSION } from "../../../protocol/consumer-protocol.ts";
import { randomUuid } from "../environment.ts";
import type { Partition, Shared } from "../partition.ts";
import { type Refusal, refuse } from "../refusal.ts";
import type { Topics } from "../topics.ts";
import { ClassicGroup } from "./classic-group.ts";
import { type Join, type Joined, MemberIdRequired, type Protocol, type Sync, type Synced } from "./classic-member.ts";
import type { ConsumerGroup } from "./consumer-group.ts";
import { ConsumerMember, type Heartbeat, JOINING } from "./consumer-member.ts";
import type { MemberClaim } from "./member.ts";

function decoding<T>(error: Refusal["error"], decode: () => T): T {
  try {
    return decode();
  } catch (cause) {
    if (!(cause instanceof KafkaError)) throw cause;
    return refuse(error, `A classic member's metadata cannot be read: ${cause.message}`);
  }
}

/** What a classic member's JoinGroup says, in the form of a heartbeat. */
function heartbeatOf(join: Join, metadata: Uint8Array, topics: Topics): Heartbeat {
  const subscription = consumerProtocol.subscription.decode(metadata);
  return {
    ...join,
    memberEpoch: JOINING,
    instanceId: join.groupInstanceId,
    rackId: subscription.rackId || null,
    subscribedTopicNames: subscription.topics,
    subscribedTopicRegex: null,
    serverAssignor: null,
    topicPartitions: subscription.ownedPartitions.map(({ topic, partitions }) => ({
      topicId: topics.find({ name: topic })?.id ?? "",
      partitions,
    })),
    classic: join,
  };
}

/** In the version of the member's own subscription. */
function encodeAssignment({ protocols }: Join, partitions: Iterable<Partition>): Uint8Array {
  const { version } = consumerProtocol.subscription.decode((protocols[0] as Protocol).metadata);
  return consumerProtocol.assignment.encode({ assignedPartitions: nest(partitions) }, Math.min(version, MAX_VERSION));
}

/** The members of a classic group, as members of a consumer group. */
export function upgradedMembers(group: ClassicGroup, topics: Topics): ConsumerMember[] {
  if (group.protocolType !== "consumer") refuse("GROUP_ID_NOT_FOUND", "The group's members are not consumers.");
  return decoding("GROUP_ID_NOT_FOUND", () =>
    group.members.map((old) => {
      const { assignedPartitions = [], userData } =
        old.assignment.length > 0 ? consumerProtocol.assignment.decode(old.assignment) : {};
      if (userData?.length)
        refuse("GROUP_ID_NOT_FOUND", "The group cannot be upgraded, since its assignor sends user data.");
      const partitions = flatten(assignedPartitions).flatMap(
        ({ topic, partition }) => topics.find({ name: topic })?.partitions[partition] ?? [],
      );
      const member = new ConsumerMember(old.id, old.join.groupInstanceId);
      member.update(
        heartbeatOf(
          old.join,
          old.metadataFor(group.protocolName) ?? (old.join.protocols[0] as Protocol).metadata,
          topics,
        ),
      );
      member.inherit(group.generation, partitions);
      return member;
    }),
  );
}

/** A group that has only classic members left. It starts with a rebalance. */
export function downgraded(group: ConsumerGroup, shared: Shared): ClassicGroup {
  const classic = new ClassicGroup(shared);
  const members = group.members.flatMap(({ id, classic: join, target }) =>
    join ? { id, join, assignment: encodeAssignment(join, target) } : [],
  );
  classic.inherit(group.epoch, members);
  return classic;
}

/** Serves a consumer group's classic members. None is the leader, and each rebalances by itself. */
export class ClassicMembers {
  readonly #group: ConsumerGroup;
  readonly #shared: Shared;
  readonly #topics: Topics;

  constructor(group: ConsumerGroup, shared: Shared, topics: Topics) {
    this.#group = group;
    this.#shared = shared;
    this.#topics = topics;
  }

  join(join: Join): Joined {
    const others = this.#group.members.flatMap(({ classic }) => classic ?? []);
    const isCommon = ({ name }: Protocol) =>
      others.every(({ protocols }) => protocols.some((each) => each.name === name));
    if (join.protocolType !== "consumer" || !join.protocols.some(isCommon)) refuse("INCONSISTENT_GROUP_PROTOCOL");
    const memberId = join.memberId || randomUuid(this.#shared);
    if (join.memberId === "" && join.groupInstanceId === null && join.needsKnownMemberId)
      throw new MemberIdRequired(memberId);
    if (join.memberId !== "" && join.groupInstanceId !== null)
      this.#group.member({ memberId, instanceId: join.groupInstanceId });
    const { name, metadata } = join.protocols[0] as Protocol;
    const heartbeat = decoding("INCONSISTENT_GROUP_PROTOCOL", () => heartbeatOf(join, metadata, this.#topics));
    const { memberEpoch } = this.#group.heartbeat({ ...heartbeat, memberId });
    return {
      memberId,
      generationId: memberEpoch,
      protocolType: "consumer",
      protocolName: name,
      leader: "",
      skipAssignment: false,
      members: [],
    };
  }

  sync({ protocolType, protocolName, ...claim }: Sync): Synced {
    const { member, join } = this.#current(claim);
    if (
      (protocolType ?? "consumer") !== "consumer" ||
      (protocolName !== null && protocolName !== join.protocols[0]?.name)
    )
      refuse("INCONSISTENT_GROUP_PROTOCOL");
    if (member.epoch < this.#group.epoch && member.revoking.size === 0) refuse("REBALANCE_IN_PROGRESS");
    this.#group.setTimers(member, false);
    return { protocolType, protocolName, assignment: encodeAssignment(join, member.assigned.keys()) };
  }

  /** The member is told to join again when it has partitions to give up, or all that it is due are free. */
  heartbeat(claim: MemberClaim): void {
    const { member } = this.#current(claim);
    const awaited = [...member.target].filter((partition) => !member.assigned.has(partition));
    const canGain = awaited.length > 0 && awaited.every((partition) => this.#group.isFree(partition));
    const mustJoin = member.epoch < this.#group.epoch || canGain;
    this.#group.setTimers(member, mustJoin);
    if (mustJoin) refuse("REBALANCE_IN_PROGRESS");
  }

  #current({ memberId, groupInstanceId, generationIdOrMemberEpoch }: MemberClaim) {
    const member = this.#group.member({ memberId, instanceId: groupInstanceId });
    const join = member.classic ?? refuse("UNKNOWN_MEMBER_ID");
    return generationIdOrMemberEpoch === member.epoch ? { member, join } : refuse("ILLEGAL_GENERATION");
  }
}
