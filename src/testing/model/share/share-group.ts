import type { HeartbeatResult } from "../groups/consumer-group.ts";
import { JOINING, LEAVING } from "../groups/consumer-member.ts";
import type { Client } from "../groups/member.ts";
import { OVERHEAD_BYTES } from "../memory.ts";
import type { Partition, Shared } from "../partition.ts";
import { refuse } from "../refusal.ts";
import { Timers } from "../timers.ts";
import type { Topic, Topics } from "../topics.ts";
import { SharePartition } from "./share-partition.ts";

/** Null means unchanged. */
export interface ShareHeartbeat {
  readonly memberId: string;
  readonly memberEpoch: number;
  readonly rackId: string | null;
  readonly subscribedTopicNames: readonly string[] | null;
}

export interface ShareMember {
  readonly id: string;
  readonly client: Client;
  readonly rackId: string | null;
  readonly epoch: number;
  readonly previousEpoch: number;
  readonly topicNames: readonly string[];
  readonly assigned: readonly Partition[];
}

/** A group whose members may read the same partition, and acknowledge records one by one (KIP-932). */
export class ShareGroup {
  readonly type = "share";
  readonly protocolType = "share";
  /** A session's timer has the member's id as its name. */
  readonly timers: Timers;
  readonly #id: string;
  readonly #shared: Shared;
  readonly #topics: Topics;
  readonly #members = new Map<string, ShareMember>();
  readonly #partitions = new Map<Partition, SharePartition>();
  #epoch = 1;
  /** The ids and sizes of the subscribed topics, when the epoch was last raised. */
  #topicsSeen = "";

  constructor(id: string, shared: Shared, topics: Topics) {
    this.#id = id;
    this.#shared = shared;
    this.#topics = topics;
    this.timers = new Timers(shared.clock);
  }

  get members(): ShareMember[] {
    return [...this.#members.values()];
  }

  get epoch(): number {
    return this.#epoch;
  }

  get state(): "Empty" | "Stable" {
    return this.#members.size === 0 ? "Empty" : "Stable";
  }

  get subscribedTopics(): string[] {
    return this.#subscribed().map(({ name }) => name);
  }

  /** Those that a member has been assigned, or whose start offset was set. */
  get partitions(): ReadonlyMap<Partition, SharePartition> {
    return this.#partitions;
  }

  heartbeat(heartbeat: ShareHeartbeat, client: Client): HeartbeatResult {
    const { memberId, memberEpoch, subscribedTopicNames } = heartbeat;
    const before = this.#checkMember(heartbeat);
    if (memberEpoch === LEAVING) {
      this.#remove(memberId);
      return { memberEpoch, heartbeatIntervalMs: 0 };
    }
    const topicNames = [...new Set(subscribedTopicNames ?? before?.topicNames)].sort();
    const member = {
      ...(before ?? { id: memberId, epoch: JOINING, previousEpoch: -1, assigned: [] }),
      client,
      rackId: heartbeat.rackId ?? before?.rackId ?? null,
      topicNames,
    };
    this.#members.set(memberId, member);
    const config = (name: "heartbeat.interval.ms" | "session.timeout.ms") =>
      this.#shared.configs.numberOfGroup(this.#id, `share.${name}`);
    this.timers.set(memberId, config("session.timeout.ms"), () => this.#remove(memberId));
    this.#followTopics(String(topicNames) !== String(before?.topicNames));
    if (member.epoch !== this.#epoch) {
      const assigned = this.#assignmentOf(member);
      this.#members.set(memberId, { ...member, previousEpoch: member.epoch, epoch: this.#epoch, assigned });
    }
    const { epoch, assigned } = this.#members.get(memberId) as ShareMember;
    const hasChanged =
      assigned.length !== member.assigned.length || assigned.some((p, at) => p !== member.assigned[at]);
    return {
      memberEpoch: epoch,
      heartbeatIntervalMs: config("heartbeat.interval.ms"),
      assigned: subscribedTopicNames !== null || hasChanged ? assigned : undefined,
    };
  }

  checkCommit(): void {
    refuse("GROUP_ID_NOT_FOUND", `Group ${this.#id} is not a consumer group.`);
  }

  checkEmpty(): void {
    if (this.#members.size > 0) refuse("NON_EMPTY_GROUP", `Share group ${this.#id} has members.`);
  }

  /** Forgets what was delivered. With no offset, the next fetch applies `share.auto.offset.reset`. */
  start(partition: Partition, startOffset?: number): void {
    this.forget(partition);
    this.#shared.coordinatorMemory.take(OVERHEAD_BYTES.partition);
    this.#partitions.set(partition, new SharePartition(this.#shared, this.#id, partition, startOffset));
  }

  forget(partition: Partition): void {
    this.#partitions.get(partition)?.delete();
    if (this.#partitions.delete(partition)) this.#shared.coordinatorMemory.add(-OVERHEAD_BYTES.partition);
  }

  #checkMember({ memberId, memberEpoch }: ShareHeartbeat): ShareMember | undefined {
    const member = this.#members.get(memberId);
    const maxSize = this.#shared.configs.number("group.share.max.size");
    if (!member && memberEpoch !== LEAVING && this.#members.size >= maxSize)
      refuse("GROUP_MAX_SIZE_REACHED", `The group has reached its limit of ${maxSize} members.`);
    if (memberEpoch === JOINING) return member;
    if (!member) refuse("UNKNOWN_MEMBER_ID", `${memberId} is not a member of group ${this.#id}.`);
    if (![LEAVING, member.epoch, member.previousEpoch].includes(memberEpoch))
      refuse("FENCED_MEMBER_EPOCH", `The member's epoch is ${member.epoch}, not ${memberEpoch}. It must join again.`);
    return member;
  }

  /** Its records stay locked until its share sessions or the locks end. */
  #remove(memberId: string): void {
    this.#members.delete(memberId);
    this.timers.clear(memberId);
    this.#followTopics(true);
  }

  #subscribed(): Topic[] {
    const names = new Set(this.members.flatMap(({ topicNames }) => topicNames));
    return [...names].sort().flatMap((name) => this.#topics.find({ name }) ?? []);
  }

  #followTopics(haveMembersChanged: boolean): void {
    const topics = this.#subscribed();
    const topicsSeen = topics.map(({ id, partitions }) => `${id} ${partitions.length}`).join();
    if (!haveMembersChanged && topicsSeen === this.#topicsSeen) return;
    for (const partition of topics.flatMap(({ partitions }) => partitions))
      if (!this.#partitions.has(partition)) this.start(partition);
    this.#topicsSeen = topicsSeen;
    this.#epoch++;
  }

  /** Every partition gets a member, and every member a partition of each of its topics. */
  #assignmentOf({ id, topicNames }: ShareMember): Partition[] {
    return topicNames.flatMap((name) => {
      const partitions = this.#topics.find({ name })?.partitions ?? [];
      const readers = this.members.filter((member) => member.topicNames.includes(name));
      const step = Math.min(readers.length, partitions.length);
      const place = readers.findIndex((member) => member.id === id) % step;
      return partitions.filter(({ partition }) => partition % step === place);
    });
  }
}
