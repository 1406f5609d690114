import type { Frame } from "../wire/frame.ts";
import { anchorOf, clientOf } from "./finding.ts";
import { Client, Member, type MemberPeriod } from "./member.ts";

/** Words that are made when the capture has been read, since only then are the members' names known. */
export type Words = () => string;

export interface Rebalance {
  readonly startedAt: number;
  readonly anchor: string;
  /** The connection of the request that first showed the rebalance. */
  readonly connection: number;
  /** Completes the sentence "It began because ...". Undefined if the capture does not show the cause. */
  cause?: Words;
  generation?: number;
  endedAt?: number;
  /** An extra sentence for the finding. */
  remark?: Words;
}

/** What a capture shows of one group's members and rebalances, under any group protocol. */
export class Group {
  readonly id: string;
  readonly isShareGroup: boolean;
  /** In the order in which they joined. A member that rejoins after an eviction appears twice. */
  readonly members: Member[] = [];
  readonly rebalances: Rebalance[] = [];
  /** By client id. */
  readonly clients = new Map<string | null, Client[]>();
  readonly #latest = new Map<string, Member>();
  readonly #present = new Set<Member>();
  /** By connection, a join that has no member yet. */
  readonly #joins = new Map<number, { member?: Member }>();

  constructor(id: string, isShareGroup: boolean) {
    this.id = id;
    this.isShareGroup = isShareGroup;
  }

  get name(): string {
    return `${this.isShareGroup ? "share group" : "group"} ${this.id}`;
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
    const member = known && !known.isGone ? known : this.#add(id, request, known);
    member.client.connection = request.connection;
    return member;
  }

  begin(request: Frame, time: number, cause?: Words): Rebalance {
    const rebalance = { startedAt: time, anchor: anchorOf(request), connection: request.connection, cause };
    this.rebalances.push(rebalance);
    return rebalance;
  }

  /** Removes a rebalance that turned out not to be one. */
  discard(rebalance: Rebalance | undefined): void {
    if (rebalance && this.rebalances.at(-1) === rebalance) this.rebalances.pop();
  }

  describeJoin({ connection, clientId }: Frame): Words {
    const join = this.#joins.get(connection) ?? {};
    this.#joins.set(connection, join);
    return () => {
      const name = join.member?.name ?? clientOf({ clientId });
      return join.member?.previous?.eviction ? `${name} joined again, after its eviction` : `${name} joined`;
    };
  }

  leave(member: Member, request: Frame, reason?: string | null): void {
    Object.assign(member, { leftAt: request.time, leaveReason: reason, anchor: anchorOf(request) });
    member.end(request.time);
    this.#present.delete(member);
  }

  evict(member: Member, time: number, anchor: string): void {
    if (member.isGone) return;
    member.anchor = anchor;
    member.eviction = { time, lastHeartbeatAt: member.lastHeartbeatAt, heartbeatError: member.heartbeatError };
    member.enter({
      state: "evicted",
      from: Math.max(member.lastHeartbeatAt, member.periods.at(-1)?.from ?? 0),
      to: time,
    });
    this.#present.delete(member);
  }

  /** The coordinator has responded to a member with UNKNOWN_MEMBER_ID or FENCED_MEMBER_EPOCH. */
  onUnknownMember(id: string, request: Frame, isFenced = false, message?: string): void {
    const member = this.find(id);
    if (member) this.evict(member, request.time, anchorOf(request));
    if (!member?.eviction || member.eviction.backAt !== undefined) return;
    Object.assign(member.eviction, { backAt: request.time, isFenced, message });
    member.anchor = anchorOf(request);
    (member.periods.at(-1) as MemberPeriod).to = request.time;
  }

  /** A LeaveGroup got UNKNOWN_MEMBER_ID: the member was evicted before it left. */
  onUnknownMemberAtLeave(id: string, request: Frame): void {
    const member = this.find(id);
    const last = member?.periods.at(-1);
    if (member?.leftAt === request.time && last) [member.leftAt, last.to] = [undefined, undefined];
    this.onUnknownMember(id, request);
  }

  #add(id: string, request: Frame, sameId: Member | undefined): Member {
    const namesakes = this.clients.get(request.clientId) ?? [];
    this.clients.set(request.clientId, namesakes);
    // Nothing on the wire names a process. On a new connection, this is taken to be a namesake that has restarted.
    const absent = namesakes.filter(({ members }) => members.at(-1)?.isGone);
    const client =
      namesakes.find(({ connection }) => connection === request.connection) ??
      absent.find((each) => each === sameId?.client) ??
      absent[0] ??
      new Client(request.clientId, namesakes);
    const member = new Member(id, request, client);
    this.members.push(member);
    this.#latest.set(id, member);
    this.#present.add(member);
    Object.assign(this.#joins.get(request.connection) ?? {}, { member });
    this.#joins.delete(request.connection);
    return member;
  }
}
