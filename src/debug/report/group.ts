import { namesOf, type TopicPartition } from "../../common/topic-partition.ts";
import { showDuration, showTime } from "../text/values.ts";
import type { Frame } from "../wire/frame.ts";
import { anchorOf, clientOf, type Finding } from "./finding.ts";

/** A stretch of a member's lane. */
export interface MemberPeriod {
  readonly state: "joining" | "member" | "evicted";
  readonly from: number;
  to?: number;
  /** Under KIP-848, the member's epoch. */
  readonly generation?: number;
  /** Undefined where the capture began too late to tell. */
  readonly partitions?: readonly TopicPartition[];
}

export interface Rebalance {
  readonly startedAt: number;
  readonly anchor: string;
  /** That of the request which showed it. */
  readonly connection: number;
  /** Completes "it began because". Undefined until, and unless, the capture shows it. */
  cause?: string;
  generation?: number;
  endedAt?: number;
  /** A further sentence. */
  remark?: string;
}

interface Eviction {
  readonly time: number;
  readonly lastHeartbeatAt: number;
  anchor: string;
  /** When it spoke again, and was told. */
  backAt?: number;
  /** What became of its last heartbeat, if it was sending them in vain. */
  readonly heartbeatError: string | undefined;
  isFenced?: boolean;
}

export class Member {
  readonly id: string;
  readonly name: string;
  readonly periods: MemberPeriod[] = [];
  lastHeartbeatAt: number;
  /** The broker has it under KIP-848. */
  sessionTimeoutMs: number | undefined;
  subscription: string | undefined;
  /** What the latest heartbeat got, unless it was accepted. */
  heartbeatError: string | undefined;
  /** The last that it was given. */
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

/** What a capture shows of one group's life, under either protocol. */
export class Group {
  readonly id: string;
  /** In the order of their coming. One that comes back after an eviction is here twice. */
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

  /** For what turned out to be no rebalance. */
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

  /** The coordinator has told a member that it does not know it. */
  onUnknownMember(id: string, request: Frame, isFenced = false): void {
    const member = this.find(id);
    if (member) this.evict(member, request.time, anchorOf(request));
    if (!member?.eviction || member.eviction.backAt !== undefined) return;
    member.eviction.backAt = request.time;
    member.eviction.isFenced = isFenced;
    member.eviction.anchor = anchorOf(request);
    (member.periods.at(-1) as MemberPeriod).to = request.time;
  }

  /** It has said goodbye, and learns that it had been evicted by then. */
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
