import type { Partition } from "../partition.ts";
import { refuse } from "../refusal.ts";
import type { Join } from "./classic-member.ts";
import type { Client } from "./member.ts";
import { compileTopicPattern } from "./topic-pattern.ts";

export const JOINING = 0;
export const LEAVING = -1;
/** A static member that will come back keeps its partitions until its session ends. */
export const LEAVING_FOR_NOW = -2;

/** Null, or -1 for the timeout, means unchanged. */
export interface Heartbeat extends Client {
  readonly memberId: string;
  readonly memberEpoch: number;
  readonly instanceId: string | null;
  readonly rackId: string | null;
  readonly rebalanceTimeoutMs: number;
  readonly subscribedTopicNames: readonly string[] | null;
  readonly subscribedTopicRegex: string | null;
  readonly serverAssignor: string | null;
  readonly topicPartitions: readonly { topicId: string; partitions: readonly number[] }[] | null;
  /** The request that this stands for, if the member speaks the classic protocol. */
  readonly classic?: Join;
}

/** A member of a KIP-848 group. Only its `ConsumerGroup` changes it. */
export class ConsumerMember {
  id: string;
  readonly instanceId: string | null;
  epoch = JOINING;
  previousEpoch = -1;
  client: Client = { clientId: "", clientHost: "" };
  rackId: string | null = null;
  rebalanceTimeoutMs = -1;
  topicNames: readonly string[] = [];
  regex = "";
  assignor: string | null = null;
  classic: Join | undefined;
  target: ReadonlySet<Partition> = new Set();
  /** What it may use, each with the epoch in which it got it (KIP-1251). */
  assigned = new Map<Partition, number>();
  /** What it was told to give up, and has not yet. */
  revoking = new Map<Partition, number>();
  #pattern: ((topic: string) => boolean) | undefined;

  constructor(id: string, instanceId: string | null) {
    this.id = id;
    this.instanceId = instanceId;
  }

  subscribesTo(topic: string): boolean {
    return this.topicNames.includes(topic) || this.#pattern?.(topic) === true;
  }

  holds(partition: Partition): boolean {
    return this.assigned.has(partition) || this.revoking.has(partition);
  }

  /** Returns whether its subscription has changed. */
  update(heartbeat: Heartbeat): boolean {
    const subscription = () => JSON.stringify([this.topicNames, this.regex]);
    const before = subscription();
    if (heartbeat.subscribedTopicRegex !== null) {
      this.#pattern = heartbeat.subscribedTopicRegex ? compileTopicPattern(heartbeat.subscribedTopicRegex) : undefined;
      this.regex = heartbeat.subscribedTopicRegex;
    }
    this.topicNames = [...new Set(heartbeat.subscribedTopicNames ?? this.topicNames)].sort();
    this.client = { clientId: heartbeat.clientId, clientHost: heartbeat.clientHost };
    this.classic = heartbeat.classic;
    this.rackId = heartbeat.rackId ?? this.rackId;
    this.assignor = heartbeat.serverAssignor ?? this.assignor;
    if (heartbeat.rebalanceTimeoutMs !== -1) this.rebalanceTimeoutMs = heartbeat.rebalanceTimeoutMs;
    return subscription() !== before;
  }

  /** Starts with what it had in a classic group. */
  inherit(generation: number, partitions: readonly Partition[]): void {
    this.epoch = this.previousEpoch = generation;
    this.target = new Set(partitions);
    this.assigned = new Map(partitions.map((partition) => [partition, generation]));
  }

  /** The previous epoch is accepted from a member that only missed a response. */
  checkEpoch({ memberEpoch, topicPartitions }: Heartbeat): void {
    if (memberEpoch === this.epoch || memberEpoch === JOINING) return;
    const assigned = new Set([...this.assigned.keys()].map(({ topicId, partition }) => `${topicId} ${partition}`));
    const ownsNoMore = topicPartitions?.every(({ topicId, partitions }) =>
      partitions.every((partition) => assigned.has(`${topicId} ${partition}`)),
    );
    if (memberEpoch > this.epoch || memberEpoch !== this.previousEpoch || !ownsNoMore)
      refuse("FENCED_MEMBER_EPOCH", `The member's epoch is ${this.epoch}, not ${memberEpoch}. It must join again.`);
  }

  /** One step towards its target. It must give up partitions before it moves to the group's epoch and gains any. */
  reconcile(groupEpoch: number, owned: Heartbeat["topicPartitions"], isFree: (partition: Partition) => boolean): void {
    const mayOwn = ({ topicId, partition }: Partition) =>
      owned?.some((topic) => topic.topicId === topicId && topic.partitions.includes(partition)) ?? true;
    if (this.isReconciled(groupEpoch) || [...this.revoking.keys()].some(mayOwn)) return;
    this.previousEpoch = this.epoch;
    const surplus = [...this.assigned].filter(([partition]) => !this.target.has(partition));
    for (const [partition] of surplus) this.assigned.delete(partition);
    this.revoking = new Map(surplus.some(([partition]) => mayOwn(partition)) ? surplus : []);
    if (this.revoking.size > 0) return;
    this.epoch = groupEpoch;
    for (const partition of this.target)
      if (!this.assigned.has(partition) && isFree(partition)) this.assigned.set(partition, groupEpoch);
  }

  isReconciled(groupEpoch: number): boolean {
    return this.epoch === groupEpoch && this.revoking.size === 0 && this.assigned.size === this.target.size;
  }
}
