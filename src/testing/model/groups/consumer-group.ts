import type { Partition, Shared } from "../partition.ts";
import { refuse } from "../refusal.ts";
import { Timers } from "../timers.ts";
import type { Topic, Topics } from "../topics.ts";
import { ASSIGNORS } from "./assignors.ts";
import { ConsumerMember, type Heartbeat, JOINING, LEAVING, LEAVING_FOR_NOW } from "./consumer-member.ts";
import { type Commit, isAnonymous } from "./member.ts";

export interface HeartbeatResult {
  readonly memberEpoch: number;
  readonly heartbeatIntervalMs: number;
  /** Undefined if the member already knows it. */
  readonly assigned?: readonly Partition[];
}

/** A group whose coordinator assigns the partitions (KIP-848). */
export class ConsumerGroup {
  readonly type = "consumer";
  readonly protocolType = "consumer";
  /** A session's timer has the member as its name, and the timer of a step that it owes has the member's id. */
  readonly timers: Timers;
  readonly #id: string;
  readonly #shared: Shared;
  readonly #topics: Topics;
  readonly #downgrade: (group: ConsumerGroup) => void;
  readonly #members = new Map<string, ConsumerMember>();
  #epoch = 1;
  #assignmentEpoch = 1;
  /** The ids and sizes of the subscribed topics, when the epoch was last raised. */
  #topicsSeen = "";

  constructor(id: string, shared: Shared, topics: Topics, downgrade: (group: ConsumerGroup) => void) {
    this.#downgrade = downgrade;
    this.#id = id;
    this.#shared = shared;
    this.#topics = topics;
    this.timers = new Timers(shared.clock);
  }

  get members(): ConsumerMember[] {
    return [...this.#members.values()];
  }

  get epoch(): number {
    return this.#epoch;
  }

  get assignmentEpoch(): number {
    return this.#assignmentEpoch;
  }

  get state(): "Empty" | "Assigning" | "Reconciling" | "Stable" {
    if (this.#members.size === 0) return "Empty";
    if (this.#epoch > this.#assignmentEpoch) return "Assigning";
    return this.members.every((member) => member.isReconciled(this.#epoch)) ? "Stable" : "Reconciling";
  }

  /** The one that most members ask for. */
  get assignorName(): string {
    const votes = (name: string) => this.members.filter(({ assignor }) => assignor === name).length;
    return [...ASSIGNORS.keys()].sort((a, b) => votes(b) - votes(a))[0] as string;
  }

  get subscribedTopics(): string[] {
    return this.#subscribed().map(({ name }) => name);
  }

  /** Takes over from a classic group. */
  inherit(generation: number, members: readonly ConsumerMember[]): void {
    this.#epoch = this.#assignmentEpoch = generation;
    for (const member of members) {
      this.#members.set(member.id, member);
      this.setTimers(member, false);
    }
  }

  /** Follows the removal of members. Their partitions move with the next heartbeats. */
  rebalance(): void {
    if (this.#hasOnlyClassicMembers) {
      this.#downgrade(this);
      return;
    }
    this.#topicsSeen = this.#describeTopics();
    this.#epoch++;
    if (this.#members.size === 0) this.#assignmentEpoch = this.#epoch;
  }

  heartbeat(heartbeat: Heartbeat): HeartbeatResult {
    const { memberEpoch, topicPartitions } = heartbeat;
    if (memberEpoch < JOINING) return this.#leave(heartbeat);
    const member = memberEpoch === JOINING ? this.#admit(heartbeat) : this.member(heartbeat);
    member.checkEpoch(heartbeat);
    const hasNewSubscription = member.update(heartbeat);
    const topicsSeen = this.#describeTopics();
    if (hasNewSubscription || topicsSeen !== this.#topicsSeen) this.#epoch++;
    this.#topicsSeen = topicsSeen;
    if (this.#epoch > this.#assignmentEpoch) this.#assign();

    const before = [...member.assigned.keys()];
    member.reconcile(this.#epoch, topicPartitions, (partition) => this.isFree(partition));
    // A classic member has joined in time, and now owes its SyncGroup.
    if (member.classic) this.timers.clear(member.id);
    this.setTimers(member, member.classic !== undefined || member.revoking.size > 0);
    // A classic member may have taken the instance id of the last other one.
    if (this.#hasOnlyClassicMembers) this.#downgrade(this);
    const assigned = [...member.assigned.keys()];
    const hasChanged = before.length !== assigned.length || before.some((each) => !member.assigned.has(each));
    // A member sends every field after an error, when it may have missed a response.
    const subscription = heartbeat.subscribedTopicNames ?? heartbeat.subscribedTopicRegex;
    const isFull = heartbeat.rebalanceTimeoutMs !== -1 && subscription !== null && topicPartitions !== null;
    return {
      memberEpoch: member.epoch,
      heartbeatIntervalMs: this.#shared.configs.numberOfGroup(this.#id, "consumer.heartbeat.interval.ms"),
      assigned: isFull || hasChanged ? assigned : undefined,
    };
  }

  /** LeaveGroup, from a classic member or an admin client. Call `rebalance` after the last one. */
  leave({ memberId, groupInstanceId }: { memberId: string; groupInstanceId: string | null }): void {
    const byInstanceId = memberId === "" ? this.#staticMember(groupInstanceId) : undefined;
    this.#remove(byInstanceId ?? this.member({ memberId, instanceId: groupInstanceId }));
  }

  checkCommit(commit: Commit): void {
    const epoch = commit.generationIdOrMemberEpoch;
    if ((epoch < 0 && this.#members.size === 0) || (commit.isTransactional && isAnonymous(commit))) return;
    const member = this.#members.get(commit.memberId) ?? refuse("UNKNOWN_MEMBER_ID");
    if (!commit.isTransactional && !commit.knowsMemberEpochs && !member.classic) refuse("UNSUPPORTED_VERSION");
    if (epoch === member.epoch) return;
    // An older epoch will do for partitions that the member has held since then (KIP-1251).
    const hasHeld = (each: Partition) => (member.assigned.get(each) ?? member.revoking.get(each) ?? Infinity) <= epoch;
    if (epoch > member.epoch || !commit.partitions.every(hasHeld))
      refuse(commit.knowsMemberEpochs && !member.classic ? "STALE_MEMBER_EPOCH" : "ILLEGAL_GENERATION");
  }

  checkOffsetFetch(memberId: string | null, memberEpoch: number): void {
    if (memberId === null && memberEpoch < 0) return;
    const member = this.#members.get(memberId ?? "") ?? refuse("UNKNOWN_MEMBER_ID");
    if (member.epoch !== memberEpoch) refuse(member.classic ? "ILLEGAL_GENERATION" : "STALE_MEMBER_EPOCH");
  }

  member({ memberId, instanceId }: Pick<Heartbeat, "memberId" | "instanceId">): ConsumerMember {
    const member = instanceId === null ? this.#members.get(memberId) : this.#staticMember(instanceId);
    if (!member) refuse("UNKNOWN_MEMBER_ID", `${instanceId ?? memberId} is not a member of group ${this.#id}.`);
    if (member.id !== memberId) refuse("FENCED_INSTANCE_ID", `Another member has the instance id ${instanceId}.`);
    return member;
  }

  isFree(partition: Partition): boolean {
    return !this.members.some((member) => member.holds(partition));
  }

  /** Renews the session. A member that owes a step, such as giving up partitions, has its rebalance timeout for it. */
  setTimers(member: ConsumerMember, owesAStep: boolean): void {
    const evict = () => {
      this.#remove(member);
      this.rebalance();
    };
    const sessionMs =
      member.classic?.sessionTimeoutMs ?? this.#shared.configs.numberOfGroup(this.#id, "consumer.session.timeout.ms");
    this.timers.set(member, sessionMs, evict);
    if (!owesAStep) this.timers.clear(member.id);
    else if (!this.timers.has(member.id)) this.timers.set(member.id, member.rebalanceTimeoutMs, evict);
  }

  get #hasOnlyClassicMembers(): boolean {
    return this.#members.size > 0 && this.members.every(({ classic }) => classic);
  }

  #staticMember(instanceId: string | null): ConsumerMember | undefined {
    return instanceId === null ? undefined : this.members.find((member) => member.instanceId === instanceId);
  }

  #admit({ memberId, instanceId, classic }: Heartbeat): ConsumerMember {
    const predecessor = this.#staticMember(instanceId);
    // A classic member does not say when it leaves for now.
    if (
      predecessor &&
      predecessor.epoch !== LEAVING_FOR_NOW &&
      predecessor.id !== memberId &&
      !classic &&
      !predecessor.classic
    )
      refuse("UNRELEASED_INSTANCE_ID", `The member with the instance id ${instanceId} has not left the group.`);
    const known = predecessor ?? this.#members.get(memberId);
    const maxSize = this.#shared.configs.number("group.consumer.max.size");
    if (!known && this.#members.size >= maxSize)
      refuse("GROUP_MAX_SIZE_REACHED", `The group has reached its limit of ${maxSize} members.`);
    const member = known ?? new ConsumerMember(memberId, instanceId);
    if (member.epoch === LEAVING_FOR_NOW || member.id !== memberId) {
      this.timers.clear(member.id);
      this.#members.delete(member.id);
      Object.assign(member, { id: memberId, epoch: JOINING, previousEpoch: JOINING });
    }
    this.#members.set(memberId, member);
    return member;
  }

  #leave(heartbeat: Heartbeat): HeartbeatResult {
    const member = this.member(heartbeat);
    if (heartbeat.memberEpoch === LEAVING) {
      this.#remove(member);
      this.rebalance();
    } else {
      member.epoch = LEAVING_FOR_NOW;
      member.revoking.clear();
      for (const partition of member.assigned.keys()) member.assigned.set(partition, JOINING);
      this.timers.clear(member.id);
    }
    return { memberEpoch: heartbeat.memberEpoch, heartbeatIntervalMs: 0 };
  }

  #remove(member: ConsumerMember): void {
    this.#members.delete(member.id);
    this.timers.clear(member);
    this.timers.clear(member.id);
  }

  #subscribed(): Topic[] {
    const { members } = this;
    return this.#topics.all.filter(({ name }) => members.some((member) => member.subscribesTo(name)));
  }

  #describeTopics(): string {
    return this.#subscribed()
      .map(({ id, partitions }) => `${id} ${partitions.length}`)
      .join();
  }

  #assign(): void {
    const topics = this.#subscribed();
    const subscriptions = this.members.map((member) => ({
      memberId: member.id,
      groupInstanceId: member.instanceId,
      topics: topics.map(({ name }) => name).filter((name) => member.subscribesTo(name)),
      ownedPartitions: [...member.target],
      generationId: this.#assignmentEpoch,
      rackId: member.rackId,
      userData: null,
    }));
    const counts = new Map(topics.map(({ name, partitions }) => [name, partitions.length]));
    for (const { memberId, partitions } of ASSIGNORS.get(this.assignorName)?.(subscriptions, counts) ?? []) {
      const target = partitions.map(({ topic, partition }) => this.#topics.partition({ name: topic }, partition));
      (this.#members.get(memberId) as ConsumerMember).target = new Set(target);
    }
    this.#assignmentEpoch = this.#epoch;
  }
}
