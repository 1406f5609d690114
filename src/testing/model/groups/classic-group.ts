import { EMPTY_BYTES } from "../../../common/bytes.ts";
import { consumerProtocol } from "../../../protocol/consumer-protocol.ts";
import { randomUuid } from "../environment.ts";
import type { Shared } from "../partition.ts";
import { Refusal, refuse } from "../refusal.ts";
import { Timers } from "../timers.ts";
import { ClassicMember, type Join, type Joined, MemberIdRequired, type Sync, type Synced } from "./classic-member.ts";
import { type Commit, isAnonymous, type MemberClaim } from "./member.ts";

type State = "Empty" | "PreparingRebalance" | "CompletingRebalance" | "Stable";

// The names of the group's own timers. A session's timer has the member's id as its name.
const INITIAL_DELAY = Symbol();
const REBALANCE = Symbol();

/** A group whose leader assigns the partitions, through JoinGroup and SyncGroup. */
export class ClassicGroup {
  readonly type = "classic";
  readonly timers: Timers;
  readonly #shared: Shared;
  readonly #members = new Map<string, ClassicMember>();
  /** The ids that were given out with MEMBER_ID_REQUIRED, and have not joined yet. */
  readonly #pending = new Set<string>();
  #state: State = "Empty";
  #generation = 0;
  #protocolType: string | null = null;
  #protocolName: string | null = null;
  #leader = "";

  constructor(shared: Shared) {
    this.#shared = shared;
    this.timers = new Timers(shared.clock);
  }

  get state(): State {
    return this.#state;
  }

  get generation(): number {
    return this.#generation;
  }

  get protocolType(): string {
    return this.#protocolType ?? "";
  }

  get protocolName(): string | null {
    return this.#protocolName;
  }

  get members(): ClassicMember[] {
    return [...this.#members.values()];
  }

  /** Undefined if the members' metadata does not say. */
  get subscribedTopics(): string[] | undefined {
    try {
      const subscriptions = this.members.map((member) => member.metadataFor(this.#protocolName) ?? EMPTY_BYTES);
      return subscriptions.flatMap((bytes) => consumerProtocol.subscription.decode(bytes).topics);
    } catch {
      return undefined;
    }
  }

  /** Takes over from a consumer group. */
  inherit(generation: number, members: readonly Pick<ClassicMember, "id" | "join" | "assignment">[]): void {
    for (const { id, join, assignment } of members) {
      const member = Object.assign(new ClassicMember(id, join), { assignment });
      this.#members.set(id, member);
      this.#leader ||= id;
      this.#renewSession(member);
    }
    this.#generation = generation;
    this.#protocolType = "consumer";
    this.#protocolName = this.#selectProtocol();
    this.#state = "Stable";
    this.rebalance();
  }

  join(join: Join): Joined | Promise<Joined> {
    const { memberId, groupInstanceId } = join;
    this.#checkSize(memberId);
    this.#checkProtocols(join);
    if (this.#pending.has(memberId)) return this.#add(memberId, join);
    if (memberId !== "") return this.#rejoin(this.#member(join), join);
    const newId = `${groupInstanceId ?? join.clientId}-${randomUuid(this.#shared)}`;
    const predecessor = this.#staticMember(groupInstanceId);
    if (predecessor) return this.#replace(predecessor, new ClassicMember(newId, join));
    if (groupInstanceId !== null || !join.needsKnownMemberId) return this.#add(newId, join);
    this.#pending.add(newId);
    this.timers.set(newId, join.sessionTimeoutMs, () => this.#dropPending(newId));
    throw new MemberIdRequired(newId);
  }

  sync(claim: Sync): Synced | Promise<Synced> {
    const member = this.#currentMember(claim);
    const { protocolType, protocolName } = claim;
    if ((protocolType ?? this.#protocolType) !== this.#protocolType) refuse("INCONSISTENT_GROUP_PROTOCOL");
    if ((protocolName ?? this.#protocolName) !== this.#protocolName) refuse("INCONSISTENT_GROUP_PROTOCOL");
    if (this.#state === "PreparingRebalance") refuse("REBALANCE_IN_PROGRESS");
    member.hasSynced = true;
    if (this.members.every(({ hasSynced }) => hasSynced)) this.timers.clear(REBALANCE);
    if (this.#state === "Stable") return this.#synced(member);
    const assigned = member.syncing.wait();
    if (member.id !== this.#leader) return assigned;
    this.#state = "Stable";
    const assignments = new Map(claim.assignments.map(({ memberId, assignment }) => [memberId, assignment]));
    for (const each of this.members) {
      each.assignment = assignments.get(each.id) ?? EMPTY_BYTES;
      if (each.syncing.isWaiting) this.#renewSession(each);
      each.syncing.answer(this.#synced(each));
    }
    return assigned;
  }

  heartbeat(claim: MemberClaim): void {
    this.#renewSession(this.#currentMember(claim));
    if (this.#state === "PreparingRebalance") refuse("REBALANCE_IN_PROGRESS");
  }

  /** An admin client removes a static member by its instance id alone. Call `rebalance` after the last one. */
  leave(claim: Omit<MemberClaim, "generationIdOrMemberEpoch">): void {
    if (this.#pending.delete(claim.memberId)) this.timers.clear(claim.memberId);
    else if (claim.memberId !== "") this.#remove(this.#member(claim));
    else this.#remove(this.#staticMember(claim.groupInstanceId) ?? refuse("UNKNOWN_MEMBER_ID"));
  }

  /** Starts a rebalance unless one is under way, and ends its join phase if nobody is missing. */
  rebalance(): void {
    if (this.#state === "Empty" && this.#members.size === 0) return;
    if (this.#state !== "PreparingRebalance") this.#prepareRebalance();
    const haveAllJoined = this.#pending.size === 0 && this.members.every(({ joining }) => joining.isWaiting);
    if (haveAllJoined && !this.timers.has(INITIAL_DELAY)) this.#completeJoin();
  }

  checkCommit(commit: Commit): void {
    if (commit.generationIdOrMemberEpoch < 0 && this.#state === "Empty") return;
    const member = isAnonymous(commit) ? undefined : this.#currentMember(commit);
    if (commit.isTransactional) return;
    if (!member) refuse("UNKNOWN_MEMBER_ID");
    if (this.#state === "CompletingRebalance") refuse("REBALANCE_IN_PROGRESS");
    this.#renewSession(member);
  }

  /** For when the coordinator moves, or the group changes its protocol. */
  refuseParked(error: Refusal["error"]): void {
    for (const member of this.members) member.refuseParked(new Refusal(error));
  }

  get #rebalanceTimeoutMs(): number {
    return this.members.reduce((max, { join }) => Math.max(max, join.rebalanceTimeoutMs), 0);
  }

  #staticMember(instanceId: string | null): ClassicMember | undefined {
    return instanceId === null ? undefined : this.members.find(({ join }) => join.groupInstanceId === instanceId);
  }

  #member({ memberId, groupInstanceId }: Omit<MemberClaim, "generationIdOrMemberEpoch">): ClassicMember {
    const member = groupInstanceId === null ? this.#members.get(memberId) : this.#staticMember(groupInstanceId);
    if (!member) refuse("UNKNOWN_MEMBER_ID");
    return member.id === memberId ? member : refuse("FENCED_INSTANCE_ID");
  }

  #currentMember(claim: MemberClaim): ClassicMember {
    const member = this.#member(claim);
    return claim.generationIdOrMemberEpoch === this.#generation ? member : refuse("ILLEGAL_GENERATION");
  }

  #checkSize(memberId: string): void {
    const isJoinPhase = this.#state === "PreparingRebalance";
    const counted = this.members.filter(({ joining }) => !isJoinPhase || joining.isWaiting);
    if (counted.length < this.#shared.configs.number("group.max.size")) return;
    if (!counted.some(({ id }) => id === memberId)) refuse("GROUP_MAX_SIZE_REACHED");
  }

  #checkProtocols({ protocolType, protocols }: Join): void {
    const fits = this.#state === "Empty" ? protocolType !== "" : protocolType === this.#protocolType;
    if (!fits || !protocols.some(({ name }) => this.#isOfferedByAll(name))) refuse("INCONSISTENT_GROUP_PROTOCOL");
  }

  #isOfferedByAll(protocolName: string): boolean {
    return this.members.every((member) => member.metadataFor(protocolName));
  }

  /** Each member votes for its first choice among the protocols that all of them offer. */
  #selectProtocol(): string | null {
    const votes = this.members.map(({ join }) => join.protocols.find(({ name }) => this.#isOfferedByAll(name))?.name);
    const count = (name: string | undefined) => votes.filter((vote) => vote === name).length;
    return [...new Set(votes)].sort((a, b) => count(b) - count(a))[0] ?? null;
  }

  #add(memberId: string, join: Join): Promise<Joined> {
    const member = new ClassicMember(memberId, join);
    if (this.#members.size === 0) this.#protocolType = join.protocolType;
    this.#pending.delete(memberId);
    this.#members.set(memberId, member);
    this.#leader ||= memberId;
    this.#renewSession(member);
    return this.#awaitRebalance(member);
  }

  #rejoin(member: ClassicMember, join: Join): Joined | Promise<Joined> {
    // A member that only lost its response gets it again. The leader of a stable group may have seen new partitions.
    const isRepeat = this.#state === "CompletingRebalance" || (this.#state === "Stable" && member.id !== this.#leader);
    if (isRepeat && member.offersTheSameAs(join)) return this.#joined(member);
    member.join = { ...join, groupInstanceId: member.join.groupInstanceId };
    return this.#awaitRebalance(member);
  }

  /** A static member that restarts takes over its assignment, with no rebalance (KIP-345). */
  #replace(predecessor: ClassicMember, member: ClassicMember): Joined | Promise<Joined> {
    const oldLeader = this.#leader;
    this.#remove(predecessor, "FENCED_INSTANCE_ID");
    this.#members.set(member.id, member);
    this.#leader = oldLeader === predecessor.id ? member.id : oldLeader;
    member.assignment = predecessor.assignment;
    member.hasSynced = predecessor.hasSynced;
    this.#renewSession(member);
    if (this.#state !== "Stable" || this.#selectProtocol() !== this.#protocolName) return this.#awaitRebalance(member);
    if (member.join.canSkipAssignment) return { ...this.#joined(member), skipAssignment: member.id === this.#leader };
    return { ...this.#joined(member), leader: oldLeader, members: [] };
  }

  #awaitRebalance(member: ClassicMember): Promise<Joined> {
    const joined = member.joining.wait();
    this.rebalance();
    return joined;
  }

  #prepareRebalance(): void {
    const delayMs = this.#state === "Empty" ? this.#shared.configs.number("group.initial.rebalance.delay.ms") : 0;
    if (this.#state === "CompletingRebalance") for (const member of this.members) member.assignment = EMPTY_BYTES;
    this.#state = "PreparingRebalance";
    for (const member of this.members) member.syncing.answer(new Refusal("REBALANCE_IN_PROGRESS"));
    this.timers.set(REBALANCE, this.#rebalanceTimeoutMs, () => this.#completeJoin());
    if (delayMs > 0) this.#waitForMoreMembers(delayMs);
  }

  #waitForMoreMembers(delayMs: number): void {
    const { size } = this.#members;
    this.timers.set(INITIAL_DELAY, delayMs, () =>
      this.#members.size > size ? this.#waitForMoreMembers(delayMs) : this.#completeJoin(),
    );
  }

  #completeJoin(): void {
    this.timers.clear(INITIAL_DELAY);
    this.timers.clear(REBALANCE);
    // A static member stays until its session ends.
    for (const member of this.members)
      if (!member.joining.isWaiting && member.join.groupInstanceId === null) this.#remove(member);
    const joined = this.members.filter(({ joining }) => joining.isWaiting);
    if (joined.length === 0 && this.#members.size > 0) {
      this.timers.set(REBALANCE, Math.max(1, this.#rebalanceTimeoutMs), () => this.#completeJoin());
      return;
    }
    if (!joined.some(({ id }) => id === this.#leader)) this.#leader = joined[0]?.id ?? "";
    this.#generation++;
    this.#protocolName = this.#selectProtocol();
    this.#state = joined.length === 0 ? "Empty" : "CompletingRebalance";
    for (const member of this.members) {
      member.hasSynced = false;
      member.joining.answer(this.#joined(member));
      this.#renewSession(member);
    }
    if (joined.length === 0) return;
    this.timers.set(REBALANCE, this.#rebalanceTimeoutMs, () => {
      for (const member of this.members) if (!member.hasSynced) this.#remove(member);
      this.rebalance();
    });
  }

  #joined({ id }: ClassicMember): Joined {
    return {
      memberId: id,
      generationId: this.#generation,
      protocolType: this.#protocolType,
      protocolName: this.#protocolName ?? "",
      leader: this.#leader,
      skipAssignment: false,
      members: (id === this.#leader ? this.members : []).map((member) => ({
        memberId: member.id,
        groupInstanceId: member.join.groupInstanceId,
        metadata: member.metadataFor(this.#protocolName) ?? EMPTY_BYTES,
      })),
    };
  }

  #synced({ assignment }: ClassicMember): Synced {
    return { protocolType: this.#protocolType, protocolName: this.#protocolName, assignment };
  }

  #renewSession(member: ClassicMember): void {
    this.timers.set(member.id, member.join.sessionTimeoutMs, () => {
      // A member cannot send heartbeats while it waits for a response.
      if (member.joining.isWaiting || member.syncing.isWaiting) return this.#renewSession(member);
      this.#remove(member);
      this.rebalance();
    });
  }

  #dropPending(memberId: string): void {
    this.#pending.delete(memberId);
    if (this.#state === "PreparingRebalance") this.rebalance();
  }

  #remove(member: ClassicMember, error: Refusal["error"] = "UNKNOWN_MEMBER_ID"): void {
    member.refuseParked(new Refusal(error));
    this.timers.clear(member.id);
    this.#members.delete(member.id);
    if (this.#leader === member.id) this.#leader = this.members[0]?.id ?? "";
  }
}
