import { nameOf, namesOf, type TopicPartition, toTopicPartition } from "../../common/topic-partition.ts";
import type { ConsumerCluster } from "../context.ts";
import type { PollLoop } from "../delivery/poll-loop.ts";
import type { ConsumerMeters } from "../metrics.ts";
import type { CommitManager } from "../offsets/commit-manager.ts";
import type { Generation } from "../offsets/group-member.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { Ownership, PartitionState } from "../partition/partition-state.ts";
import type { ListenerCalls, RebalanceListener } from "./listener.ts";

export interface RebalancerParts {
  readonly cluster: ConsumerCluster;
  readonly assignment: Assignment;
  readonly listenerCalls: ListenerCalls;
  readonly commits: CommitManager;
  readonly pollLoop: PollLoop;
  readonly meters: ConsumerMeters;
}

/**
 * Moves partitions in and out of the consumer for either group protocol: stops their records, commits what is
 * finished, and runs the listener, each at a point where the caller holds none of their records.
 */
export class PartitionRebalancer {
  #listener: RebalanceListener = {};
  readonly #parts: RebalancerParts;
  readonly #held = new Set<PartitionState>();
  /** The partitions that the listener has been told are revoked or lost. */
  readonly #announced = new WeakSet<PartitionState>();
  #rebalance: { reason: string; startedAt: number } | undefined;
  #hasEnded = false;
  #wasAssignedNone = false;
  #lostIn: Generation | undefined;

  constructor(parts: RebalancerParts) {
    this.#parts = parts;
  }

  setListener(listener: RebalanceListener): void {
    this.#listener = listener;
  }

  get held(): PartitionState[] {
    return [...this.#held];
  }

  /** False before the first assignment, and in a rebalance that has taken all of the partitions away. */
  get hasAssignment(): boolean {
    return this.#held.size > 0 || this.#wasAssignedNone;
  }

  /** Whether the group has given an assignment, and no rebalance is under way. */
  get isSettled(): boolean {
    return this.hasAssignment && !this.#rebalance;
  }

  get rebalancingSince(): number | undefined {
    return this.#rebalance?.startedAt;
  }

  /** While the caller may still have records of lost partitions in hand: the last generation in which they were ours. */
  get lostIn(): Generation | undefined {
    return this.#lostIn;
  }

  /** Notes the start of a rebalance, unless one is under way. It ends with the next `acquire`. */
  begin(reason: string): void {
    if (this.#rebalance) return;
    const { clock, log } = this.#parts.cluster.context;
    this.#rebalance = { reason, startedAt: clock.now() };
    log.info(`Rebalancing: ${reason}.`);
  }

  /** Stops all records at once. The listener hears of it in the next `release`. */
  markLost(generation: Generation | undefined): void {
    if (this.#held.size > 0) this.#lostIn ??= generation;
    for (const state of this.#held) state.changeOwnership("lost");
    this.#parts.cluster.scheduler.wake();
  }

  /** Gives up these partitions and any that are lost. Even with none, it waits until the caller asks for records. */
  async release(states: readonly PartitionState[]): Promise<void> {
    for (const state of states) if (state.isOwned) state.changeOwnership("revoking");
    do {
      await this.#atSafePoint(this.#in("revoking", "lost"), () => {});
      if (this.#in("revoking").length > 0)
        await this.#parts.commits.beforeRelease(this.#in("revoking"), this.#commitTimeoutMs);
      const going = this.#in("revoking", "lost");
      if (going.length > 0) await this.#atSafePoint(going, () => this.#letGo(going));
    } while (this.#in("lost").length > 0);
  }

  /** The held partitions that are lost, or are not among `partitions`. */
  notAmong(partitions: readonly TopicPartition[]): PartitionState[] {
    const kept = new Set(partitions.map(nameOf));
    return this.held.filter(({ name, isOwned }) => !isOwned || !kept.has(name));
  }

  async keepOnly(partitions: readonly TopicPartition[]): Promise<void> {
    const going = this.notAmong(partitions);
    if (going.length > 0) await this.release(going);
  }

  /** Adds the partitions that are not held yet, when the caller next asks for records and if `isValid` is true then. */
  async acquire(partitions: readonly TopicPartition[], isValid: () => boolean): Promise<void> {
    const { assignment, listenerCalls } = this.#parts;
    await this.#atSafePoint([], async () => {
      if (!isValid()) return;
      const held = new Set(this.held.map(nameOf));
      const missing = partitions.filter((partition) => !held.has(nameOf(partition)));
      const added = assignment.add(missing, "assigning");
      for (const state of added) this.#held.add(state);
      this.#wasAssignedNone = this.#held.size === 0;
      this.#finishRebalance();
      const listener = this.#listener;
      const { onPartitionsAssigned: method } = listener;
      try {
        await (method && listenerCalls.run(() => method.call(listener, added.map(toTopicPartition))));
      } finally {
        for (const state of added) if (state.ownership === "assigning") state.changeOwnership("active");
      }
    });
  }

  /** Gives up everything now, for `unsubscribe` and `close`, where the call itself is the safe point. */
  async end(timeoutMs: number): Promise<void> {
    this.#hasEnded = true;
    this.#parts.pollLoop.dropSafePoints();
    for (const state of this.#held) if (state.isOwned) state.changeOwnership("revoking");
    const revocations = this.#parts.listenerCalls.awaitRevocations();
    await this.#parts.commits.beforeRelease(this.#in("revoking"), timeoutMs);
    for (const revocation of revocations) await revocation;
    await this.#letGo(this.held);
  }

  /** For when `end` has run out of time. */
  dropAll(): void {
    this.#remove(this.held);
  }

  /** The group waits no longer than this for a member anyway. */
  get #commitTimeoutMs(): number {
    const { settings } = this.#parts.cluster.context;
    return Math.min(settings["default.api.timeout.ms"], settings["max.poll.interval.ms"]);
  }

  #in(...ownerships: Ownership[]): PartitionState[] {
    return this.held.filter(({ ownership }) => ownerships.includes(ownership));
  }

  /** After `end` this never resolves, which is what stops a rebalance that was under way. */
  #atSafePoint(states: readonly PartitionState[], task: () => unknown): Promise<void> {
    return this.#hasEnded ? new Promise(() => {}) : this.#parts.pollLoop.atSafePoint(states, task);
  }

  async #letGo(states: readonly PartitionState[]): Promise<void> {
    const listener = this.#listener;
    const untold = states.filter((state) => !this.#announced.has(state));
    for (const state of untold) this.#announced.add(state);
    const lost = untold.filter(({ isOwned }) => !isOwned).map(toTopicPartition);
    const revoked = untold.filter(({ isOwned }) => isOwned).map(toTopicPartition);
    try {
      if (lost.length > 0) await this.#revoke(listener.onPartitionsLost ?? listener.onPartitionsRevoked, lost);
      if (revoked.length > 0) await this.#revoke(listener.onPartitionsRevoked, revoked);
    } finally {
      this.#remove(states);
    }
  }

  #revoke(method: RebalanceListener["onPartitionsRevoked"], partitions: TopicPartition[]): Promise<void> | undefined {
    const listener = this.#listener;
    return method && this.#parts.listenerCalls.runRevocation(() => method.call(listener, partitions), this.#hasEnded);
  }

  #remove(states: readonly PartitionState[]): void {
    this.#parts.assignment.remove(states);
    for (const state of states) this.#held.delete(state);
    if (this.#in("lost").length === 0) this.#lostIn = undefined;
  }

  #finishRebalance(): void {
    const { cluster, meters } = this.#parts;
    const { clock, log, telemetry, settings } = cluster.context;
    const { reason, startedAt } = this.#rebalance ?? { reason: "the assignment changed", startedAt: clock.now() };
    const durationMs = clock.now() - startedAt;
    this.#rebalance = undefined;
    meters.rebalances.total++;
    meters.rebalances.lastDurationMs = durationMs;
    log.info(`Assigned partitions: ${namesOf(this.held)}.`);
    telemetry.publish("rebalance", () => ({
      groupId: settings["group.id"],
      reason,
      durationMs,
      assignment: this.held.map(toTopicPartition),
    }));
  }
}
