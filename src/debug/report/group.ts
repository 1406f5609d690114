import { namesOf, type TopicPartition } from "../../common/topic-partition.ts";
import { showDuration, showTime } from "../text/values.ts";
import type { Frame } from "../wire/frame.ts";
import { anchorOf, clientOf, type Finding } from "./finding.ts";

/** A period in which a member stays in one state. The timeline draws it as one bar. */
export interface MemberPeriod {
  readonly state: "joining" | "member" | "evicted";
  readonly from: number;
  to?: number;
  /** Under KIP-848, the member's epoch. */
  readonly generation?: number;
  /** Undefined if the capture began after the assignment. */
  readonly partitions?: readonly TopicPartition[];
}

export interface Rebalance {
  readonly startedAt: number;
  readonly anchor: string;
  /** The connection of the request that first showed the rebalance. */
  readonly connection: number;
  /** Completes the sentence "It began because ...". Undefined if the capture does not show the cause. */
  cause?: string;
  generation?: number;
  endedAt?: number;
  /** An extra sentence for the finding. */
  remark?: string;
}

interface Eviction {
  readonly time: number;
  readonly lastHeartbeatAt: number;
  anchor: string;
  /** When the member next sent a request and learned of its eviction. */
  backAt?: number;
  /** The error of the member's last heartbeat, if it was sending heartbeats that failed. */
  readonly heartbeatError: string | undefined;
  isFenced?: boolean;
}

export class Member {
  readonly id: string;
  readonly name: string;
  readonly periods: MemberPeriod[] = [];
  lastHeartbeatAt: number;
  /** Undefined under KIP-848, where the session timeout is a broker config. */
  sessionTimeoutMs: number | undefined;
  subscription: string | undefined;
  /** The error of the latest heartbeat. Undefined if the heartbeat was accepted. */
  heartbeatError: string | undefined;
  /** The member's latest assignment. */
  assignment: Pick<MemberPeriod, "generation" | "partitions"> = {};
  leftAt: number | undefined;
  eviction: Eviction | undefined;

  constructor(id: string, first: Frame) {
    this.id = id;
    this.name = clientOf(first);
    this.lastHeartbeatAt = first.time;
  }

  get isGone(): boolean {
    return this.leftAt !== undefined || this.eviction !== undefined;
  }

  enter(period: MemberPeriod): void {
    if (period.state === "joining" && this.periods.at(-1)?.state === "joining") return;
    this.end(period.from);
    this.periods.push(period);
    if (period.state === "member") this.assignment = period;
  }

  end(time: number): void {
    const last = this.periods.at(-1);
    if (last) last.to ??= time;
  }
}

/** What a capture shows of one group's members and rebalances, under either group protocol. */
export class Group {
  readonly id: string;
  /** In the order in which they joined. A member that rejoins after an eviction appears twice. */
  readonly members: Member[] = [];
  readonly rebalances: Rebalance[] = [];
  readonly #latest = new Map<string, Member>();
  readonly #present = new Set<Member>();
  readonly #findings: Finding[] = [];

  constructor(id: string) {
    this.id = id;
  }

  get present(): Member[] {
    return [...this.#present];
  }

  find(id: string): Member | undefined {
    return this.#latest.get(id);
  }

  /** The member that is present under this id, or a new one. */
  getOrAddMember(id: string, request: Frame): Member {
    const known = this.#latest.get(id);
    if (known && !known.isGone) return known;
    const member = new Member(id, request);
    this.members.push(member);
    this.#latest.set(id, member);
    this.#present.add(member);
    return member;
  }

  begin(request: Frame, time: number, cause?: string): Rebalance {
    const rebalance = { startedAt: time, anchor: anchorOf(request), connection: request.connection, cause };
    this.rebalances.push(rebalance);
    return rebalance;
  }

  /** Removes a rebalance that turned out not to be one. */
  discard(rebalance: Rebalance | undefined): void {
    if (rebalance && this.rebalances.at(-1) === rebalance) this.rebalances.pop();
  }

  describeJoin(request: Frame): string {
    const name = clientOf(request);
    const wasEvicted = this.members.findLast((member) => member.name === name)?.eviction;
    return wasEvicted ? `${name} joined again, after its eviction` : `${name} joined`;
  }

  leave(member: Member, request: Frame, reason?: string | null): void {
    member.leftAt = request.time;
    member.end(request.time);
    this.#present.delete(member);
    if (!reason || !/poll/i.test(reason)) return;
    this.#findings.push({
      severity: "problem",
      time: request.time,
      title: `${member.name} gave up its place in group ${this.id}`,
      detail:
        "Its application did not ask for records within max.poll.interval.ms. Handle fewer at a time, or raise that.",
      anchor: anchorOf(request),
    });
  }

  evict(member: Member, time: number, anchor: string): void {
    if (member.isGone) return;
    member.eviction = { time, lastHeartbeatAt: member.lastHeartbeatAt, anchor, heartbeatError: member.heartbeatError };
    member.enter({
      state: "evicted",
      from: Math.max(member.lastHeartbeatAt, member.periods.at(-1)?.from ?? 0),
      to: time,
    });
    this.#present.delete(member);
  }

  /** The coordinator has responded to a member with UNKNOWN_MEMBER_ID or FENCED_MEMBER_EPOCH. */
  onUnknownMember(id: string, request: Frame, isFenced = false): void {
    const member = this.find(id);
    if (member) this.evict(member, request.time, anchorOf(request));
    if (!member?.eviction || member.eviction.backAt !== undefined) return;
    member.eviction.backAt = request.time;
    member.eviction.isFenced = isFenced;
    member.eviction.anchor = anchorOf(request);
    (member.periods.at(-1) as MemberPeriod).to = request.time;
  }

  /** A LeaveGroup got UNKNOWN_MEMBER_ID: the member was evicted before it left. */
  onUnknownMemberAtLeave(id: string, request: Frame): void {
    const member = this.find(id);
    const last = member?.periods.at(-1);
    if (member?.leftAt === request.time && last) [member.leftAt, last.to] = [undefined, undefined];
    this.onUnknownMember(id, request);
  }

  findings(): Finding[] {
    const evictions = this.members.flatMap((member) =>
      member.eviction ? this.#describeEviction(member, member.eviction) : [],
    );
    return [...this.#findings, ...evictions, ...this.rebalances.map((rebalance) => this.#describeRebalance(rebalance))];
  }

  #describeRebalance({ startedAt, endedAt, cause, generation, remark, anchor }: Rebalance): Finding {
    const why = cause ?? "of something outside this capture: another member came or went, or a topic changed";
    const into = generation === undefined ? "" : ` into generation ${generation}`;
    return {
      severity: endedAt === undefined ? "warning" : "note",
      time: startedAt,
      title:
        endedAt === undefined
          ? `Group ${this.id} began a rebalance that the capture does not see end`
          : `Group ${this.id} rebalanced${into} in ${showDuration(endedAt - startedAt)}`,
      detail: `It began because ${why}.${remark ? ` ${remark}` : ""}`,
      anchor,
    };
  }

  #describeEviction(
    { name, sessionTimeoutMs, assignment }: Member,
    { time, lastHeartbeatAt, backAt, anchor, heartbeatError, isFenced }: Eviction,
  ): Finding {
    const gapMs = (backAt ?? time) - lastHeartbeatAt;
    const gap = `${backAt === undefined ? "at least " : ""}${showDuration(gapMs)}`;
    const limit =
      sessionTimeoutMs === undefined ? "" : `, and its session timeout is ${showDuration(sessionTimeoutMs)}`;
    let advice = "Look for a crash, a blocked event loop, a long pause or a broken network.";
    if (gapMs < (sessionTimeoutMs ?? 0))
      advice = "So it was removed, or was too slow to rejoin: check max.poll.interval.ms.";
    if (heartbeatError) advice = `It sent them, and got ${heartbeatError}: look at its coordinator.`;
    if (isFenced) advice = "It was fenced: its epoch was stale, or it was too slow to give partitions up.";
    const silence =
      heartbeatError || isFenced || gapMs < (sessionTimeoutMs ?? 0) ? "had no heartbeat accepted" : "sent no heartbeat";
    const lost = assignment.partitions?.length ? ` It lost ${namesOf(assignment.partitions)}.` : "";
    return {
      severity: "problem",
      time,
      title: `${name} was evicted from group ${this.id}`,
      detail: `It ${silence} for ${gap} after ${showTime(lastHeartbeatAt)}${limit}.${lost} ${advice}`,
      anchor,
    };
  }
}
