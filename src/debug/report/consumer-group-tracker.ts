import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { Frame, Request, Response } from "../wire/frame.ts";
import type { TopicNames } from "../wire/topic-names.ts";
import { anchorOf } from "./finding.ts";
import type { Group, Rebalance, Words } from "./group.ts";
import type { Member } from "./member.ts";

/** A share group's heartbeat has some of the fields of a consumer group's. */
type Heartbeat = Request<"ShareGroupHeartbeat"> & Partial<Request<"ConsumerGroupHeartbeat">>;

const { NONE, UNKNOWN_MEMBER_ID, FENCED_MEMBER_EPOCH } = errorCodes;
/** The member epochs that mean join and leave. A static member leaves temporarily with -2. */
const [JOIN, LEAVE] = [0, -1];

/**
 * Tracks the members and rebalances of a KIP-848 group or a share group from its heartbeats. These have no group-wide
 * barrier, so a rebalance is timed from its cause to the last assignment change in the next epoch.
 */
export class ConsumerGroupTracker {
  readonly #group: Group;
  readonly #names: TopicNames;
  #epoch = 0;
  #current: Rebalance | undefined;
  /** The partitions that each member last reported as owned, plus those assigned to it since. */
  readonly #owned = new WeakMap<Member, Set<string>>();

  constructor(group: Group, names: TopicNames) {
    this.#group = group;
    this.#names = names;
  }

  onRequest(request: Frame): void {
    const { memberId, memberEpoch, subscribedTopicNames, subscribedTopicRegex, topicPartitions } =
      request.body as Heartbeat;
    const member = this.#group.find(memberId);
    if (memberEpoch === JOIN) {
      // A known member that joins again has lost its partitions, so treat it as having left first.
      if (member && !member.isGone) this.#group.leave(member, request);
      this.#begin(request, this.#group.describeJoin(request));
    }
    if (!member || member.isGone) return;
    if (memberEpoch < JOIN) {
      this.#group.leave(member, request);
      if (this.#group.present.length === 0) this.#discardUnfinished();
      else if (memberEpoch === LEAVE) this.#begin(request, () => `${member.name} left`);
      return;
    }
    if (topicPartitions) this.#owned.set(member, new Set(this.#flatten(topicPartitions).map(keyOf)));
    const subscription = subscribedTopicRegex || subscribedTopicNames?.toSorted().join(", ");
    if (subscription !== undefined && subscription !== (member.subscription ?? subscription)) {
      this.#begin(request, () => `${member.name} changed its subscription to ${subscription || "nothing"}`);
    }
    member.subscription = subscription ?? member.subscription;
  }

  onResponse(request: Frame, response: Frame): void {
    const asked = request.body as Heartbeat;
    const { errorCode, errorMessage, memberId, memberEpoch, assignment } =
      response.body as Response<"ConsumerGroupHeartbeat">;
    if (errorCode === UNKNOWN_MEMBER_ID || errorCode === FENCED_MEMBER_EPOCH)
      this.#group.onUnknownMember(
        asked.memberId,
        request,
        errorCode === FENCED_MEMBER_EPOCH,
        errorMessage || undefined,
      );
    if (errorCode !== NONE && asked.memberEpoch === JOIN && this.#current?.connection === request.connection)
      this.#discardUnfinished();
    if (errorCode !== NONE || asked.memberEpoch < JOIN) return;
    if (asked.memberEpoch !== JOIN && this.#group.find(asked.memberId)?.isGone) return;
    const member = this.#group.getOrAddMember(memberId || asked.memberId, request);
    member.lastHeartbeatAt = request.time;
    if ((asked.rebalanceTimeoutMs ?? 0) > 0) member.maxPollIntervalMs = asked.rebalanceTimeoutMs;
    member.subscription ??= asked.subscribedTopicRegex || asked.subscribedTopicNames?.toSorted().join(", ");
    this.#epoch = Math.max(this.#epoch, asked.memberEpoch);
    const before = member.assignment;
    const partitions = assignment ? this.#flatten(assignment.topicPartitions) : before.partitions;
    const isMoved = String(partitions?.map(keyOf).sort()) !== String(before.partitions?.map(keyOf).sort());
    if (memberEpoch === before.generation && !isMoved) return;
    member.enter({ state: "member", from: response.time, generation: memberEpoch, partitions });
    // This member joined before the capture began, so this is not a rebalance.
    if (memberEpoch === asked.memberEpoch && before.generation === undefined) return;

    const isShrinking = memberEpoch === this.#epoch && (partitions?.length ?? 0) < (before.partitions?.length ?? 0);
    // A share group assigns a topic only after it has set up its state, which takes another epoch.
    const isFirstShare = this.#group.isShareGroup && member.periods.length === 2 && !before.partitions?.length;
    const startsRebalance = (memberEpoch > this.#epoch && !isFirstShare) || isShrinking;
    if (!this.#current || (startsRebalance && this.#current.generation !== undefined)) this.#begin(request, undefined);
    const rebalance = this.#current as Rebalance;
    if (memberEpoch > this.#epoch) rebalance.generation = memberEpoch;
    this.#epoch = Math.max(this.#epoch, memberEpoch);
    rebalance.endedAt = response.time;
    // The members of a share group share their partitions.
    if (assignment && !this.#group.isShareGroup) this.#takeOwnership(member, partitions ?? [], request, rebalance);
  }

  /**
   * The coordinator reassigns a partition only after its owner has revoked it or left. So any other owner was evicted.
   */
  #takeOwnership(member: Member, partitions: readonly TopicPartition[], request: Frame, rebalance: Rebalance): void {
    const keys = partitions.map(keyOf);
    for (const other of this.#group.present) {
      if (other === member || !keys.some((key) => this.#owned.get(other)?.has(key))) continue;
      this.#group.evict(other, request.time, anchorOf(request));
      rebalance.cause ??= () => `${other.name} fell silent, and was evicted`;
    }
    this.#owned.set(member, new Set([...(this.#owned.get(member) ?? []), ...keys]));
  }

  #begin(request: Frame, cause: Words | undefined): void {
    // Causes that arrive before the current rebalance has changed an assignment belong to that rebalance.
    if (this.#current && this.#current.endedAt === undefined) return;
    this.#current = this.#group.begin(request, request.time, cause);
  }

  #discardUnfinished(): void {
    if (this.#current?.endedAt !== undefined) return;
    this.#group.discard(this.#current);
    this.#current = undefined;
  }

  /** Topic names are resolved lazily, because a member gets the topic id first and looks up the name afterwards. */
  #flatten(topics: { topicId: string; partitions: number[] }[]): TopicPartition[] {
    const names = this.#names;
    return topics.flatMap(({ topicId, partitions }) =>
      partitions.map((partition) => ({
        topicId,
        partition,
        get topic() {
          return names.of({ topicId });
        },
      })),
    );
  }
}

function keyOf(each: TopicPartition): string {
  return nameOf({ topic: (each as TopicPartition & { topicId: string }).topicId, partition: each.partition });
}
