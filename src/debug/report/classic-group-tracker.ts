import { printable } from "../../common/text.ts";
import { flatten, nameOf, namesOf, type TopicPartition } from "../../common/topic-partition.ts";
import { consumerProtocol } from "../../protocol/consumer-protocol.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { quoted, showDuration, showList } from "../text/values.ts";
import { tryDecode } from "../wire/embedded.ts";
import { type Frame, type Request, type Response, requestOf, responseOf } from "../wire/frame.ts";
import { clientOf } from "./finding.ts";
import type { Group, Rebalance, Words } from "./group.ts";
import type { Member } from "./member.ts";

const { NONE, MEMBER_ID_REQUIRED, REBALANCE_IN_PROGRESS, UNKNOWN_MEMBER_ID } = errorCodes;
const EXPECTED_JOIN_CODES: number[] = [NONE, MEMBER_ID_REQUIRED, REBALANCE_IN_PROGRESS];
/** A member that delays a rebalance for longer than this is named in the report. */
const SLOW_MS = 1000;

/** Tracks a classic group's members and rebalances from JoinGroup, SyncGroup, Heartbeat and LeaveGroup. */
export class ClassicGroupTracker {
  readonly #group: Group;
  #openRebalance: Rebalance | undefined;
  #generation = -1;
  /** The members of the newest generation, each with the time of its JoinGroup request. */
  #joined = new Map<Member, number>();
  /** The member ids of this generation and the previous one, if the leader's JoinGroup response was captured. */
  #memberIds: string[] | undefined;
  #previousMemberIds: string[] | undefined;
  /**
   * The partitions that a cooperative member owned when it joined. It must revoke those that it is not assigned again.
   */
  readonly #owned = new WeakMap<Member, TopicPartition[]>();

  constructor(group: Group) {
    this.#group = group;
  }

  onRequest(request: Frame): void {
    const join = requestOf("JoinGroup", request);
    const leave = requestOf("LeaveGroup", request);
    if (join) this.#onJoinRequest(request, join);
    for (const { memberId, reason } of leave?.memberId ? [{ ...leave, reason: null }] : (leave?.members ?? [])) {
      const member = this.#group.find(memberId);
      if (member && !member.isGone) this.#leave(request, member, reason);
    }
  }

  onResponse(request: Frame, response: Frame): void {
    const { memberId, generationId } = request.body as Request<"Heartbeat">;
    const { errorCode } = response.body as Response<"Heartbeat">;
    const left = responseOf("LeaveGroup", response);
    if (left) {
      const unknown = [{ memberId, errorCode }, ...left.members].filter((each) => each.errorCode === UNKNOWN_MEMBER_ID);
      for (const each of unknown) this.#group.onUnknownMemberAtLeave(each.memberId, request);
      return;
    }
    if (errorCode === UNKNOWN_MEMBER_ID) this.#group.onUnknownMember(memberId, request);
    if (errorCode === REBALANCE_IN_PROGRESS && generationId >= this.#generation) {
      this.#openRebalance ??= this.#group.begin(request, response.time);
    }
    if (request.api === "Heartbeat" && (errorCode === NONE || errorCode === REBALANCE_IN_PROGRESS)) {
      if (this.#group.find(memberId)?.isGone) return;
      const member = this.#group.getOrAddMember(memberId, request);
      member.lastHeartbeatAt = request.time;
      if (member.periods.length === 0) member.enter({ state: "member", from: request.time, generation: generationId });
      this.#generation = Math.max(this.#generation, generationId);
    }
    const hasJoinFailed = request.api === "JoinGroup" && !EXPECTED_JOIN_CODES.includes(errorCode);
    if (hasJoinFailed && this.#openRebalance?.connection === request.connection && this.#openRebalance.cause)
      this.#discard();
    if (errorCode !== NONE) return;
    const join = responseOf("JoinGroup", response);
    const sync = responseOf("SyncGroup", response);
    if (join) this.#join(request, response.time, join);
    if (sync) this.#sync(this.#group.getOrAddMember(memberId, request), response.time, generationId, sync);
  }

  #onJoinRequest(request: Frame, join: Request<"JoinGroup">): void {
    const found = this.#group.find(join.memberId);
    const member = found?.isGone ? undefined : found;
    this.#openRebalance ??= this.#group.begin(
      request,
      request.time,
      member ? this.#rejoinCause(member, join) : this.#group.describeJoin(request),
    );
    member?.enter({ state: "joining", from: request.time });
  }

  #rejoinCause(member: Member, join: Request<"JoinGroup">): Words {
    const { topics } = subscriptionOf(join);
    const kept = new Set(member.assignment.partitions?.map(nameOf));
    const revoked = this.#owned.get(member)?.filter((each) => !kept.has(nameOf(each))) ?? [];
    if (topics !== (member.subscription ?? topics)) return () => `${member.name} changed its subscription to ${topics}`;
    if (revoked.length > 0)
      return () => `${member.name} gave up ${namesOf(revoked)}, for the second round of a cooperative rebalance`;
    const saying = reasonSuffix(join.reason);
    return () => `${member.name} asked for one${saying}`;
  }

  #leave(request: Frame, member: Member, reason: string | null): void {
    this.#group.leave(member, request, reason);
    const who = request.clientId === member.client.clientId ? "left" : `was removed by ${clientOf(request)}`;
    this.#openRebalance ??= this.#group.begin(
      request,
      request.time,
      () => `${member.name} ${who}${reasonSuffix(reason)}`,
    );
    if (this.#group.present.length === 0) this.#discard();
  }

  #discard(): void {
    this.#group.discard(this.#openRebalance);
    this.#openRebalance = undefined;
  }

  #join(request: Frame, time: number, { memberId, generationId, members }: Response<"JoinGroup">): void {
    const join = request.body as Request<"JoinGroup">;
    const { topics, owned } = subscriptionOf(join);
    const member = this.#group.getOrAddMember(memberId, request);
    member.enter({ state: "joining", from: request.time });
    Object.assign(member, { subscription: topics, sessionTimeoutMs: join.sessionTimeoutMs, lastHeartbeatAt: time });
    if (join.rebalanceTimeoutMs > 0) member.maxPollIntervalMs = join.rebalanceTimeoutMs;
    this.#owned.set(member, owned);
    if (generationId === this.#generation && this.#openRebalance?.generation === undefined) {
      // No rebalance happened: a static member that restarts, or a member that repeats JoinGroup, gets the current
      // generation.
      this.#discard();
      for (const other of this.#group.present) {
        if (other !== member && join.groupInstanceId !== null && other.id.startsWith(`${join.groupInstanceId}-`))
          this.#group.leave(other, request);
      }
      return;
    }
    if (generationId !== this.#generation) {
      this.#joined = new Map();
      [this.#previousMemberIds, this.#memberIds] = [this.#memberIds, undefined];
    }
    this.#generation = generationId;
    this.#joined.set(member, request.time);
    if (members.length > 0) this.#memberIds = members.map((each) => each.memberId);
    if (this.#openRebalance) this.#openRebalance.generation = generationId;
  }

  #sync(member: Member, time: number, generation: number, { assignment }: Response<"SyncGroup">): void {
    const assigned = tryDecode(consumerProtocol.assignment, assignment)?.assignedPartitions ?? [];
    member.lastHeartbeatAt = time;
    member.enter({ state: "member", from: time, generation, partitions: flatten(assigned) });
    const rebalance = this.#group.rebalances.slice(-2).findLast((each) => each.generation === generation);
    if (!rebalance || !this.#joined.has(member)) return;
    if (rebalance === this.#openRebalance) this.#finish(rebalance, time);
    rebalance.endedAt = time;
  }

  #finish(rebalance: Rebalance, time: number): void {
    this.#openRebalance = undefined;
    const isIn = (member: Member) =>
      this.#memberIds?.includes(member.id) ?? (this.#joined.has(member) || member.periods.at(-1)?.state === "joining");
    const absent = this.#group.present.filter((member) => !isIn(member));
    // A member that still sent heartbeats during the rebalance did not cause it.
    const isCause = rebalance.cause === undefined && absent.every((each) => each.lastHeartbeatAt < rebalance.startedAt);
    for (const member of absent) this.#group.evict(member, isCause ? rebalance.startedAt : time, rebalance.anchor);
    const names = () => showList(absent.map(({ name }) => name));
    const [slowest, joinedAt] = [...this.#joined].reduce((a, b) => (b[1] > a[1] ? b : a));
    if (absent.length > 0 && isCause) rebalance.cause = () => `${names()} fell silent, and was evicted`;
    else if (absent.length > 0) rebalance.remark = () => `It waited for ${names()}, who never rejoined.`;
    else if (joinedAt - rebalance.startedAt > SLOW_MS) {
      rebalance.remark = () =>
        `It waited ${showDuration(joinedAt - rebalance.startedAt)} for ${slowest.name} to rejoin.`;
    }
    rebalance.cause ??= this.#membershipChange();
  }

  /**
   * Describes who joined or left, from the leader's member lists. This covers members whose connections were not
   * captured.
   */
  #membershipChange(): Words | undefined {
    const [before, after] = [this.#previousMemberIds, this.#memberIds];
    if (!before || !after) return undefined;
    const only = (some: string[], others: string[]) => printable(showList(some.filter((id) => !others.includes(id))));
    const [came, went] = [only(after, before), only(before, after)];
    const change = [came && `${came} joined`, went && `${went} left or was evicted`].filter(Boolean).join(", and ");
    return change ? () => change : undefined;
  }
}

function subscriptionOf({ protocols }: Request<"JoinGroup">): { topics: string; owned: TopicPartition[] } {
  const subscription = protocols[0] && tryDecode(consumerProtocol.subscription, protocols[0].metadata);
  return {
    topics: subscription?.topics.toSorted().join(", ") ?? "",
    owned: flatten(subscription?.ownedPartitions ?? []),
  };
}

function reasonSuffix(reason: string | null): string {
  return reason ? `, saying ${quoted(reason)}` : "";
}
