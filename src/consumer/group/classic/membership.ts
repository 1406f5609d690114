import { hasCode, isRetriable, type KafkaError } from "../../../common/errors.ts";
import type { Backoff } from "../../../common/time/backoff.ts";
import { RequestFuture } from "../../../network/request-future.ts";
import { sameTopics } from "../../subscription.ts";
import { announceEviction } from "../leave.ts";
import type { Generation, GroupParts, Membership } from "../membership.ts";
import { StateMachine } from "../state-machine.ts";
import { type Assigned, type JoinResult, joinGroup } from "./join.ts";
import { countPartitions } from "./leader.ts";
import { sendHeartbeat, sendLeaveGroup } from "./requests.ts";

const TRANSITIONS = {
  /** Has the assignment that it should have, unless there is a reason to join. */
  idle: ["revoking", "leaving"],
  /** Waits for the caller, then gives up what it may not bring to the join. */
  revoking: ["joining", "idle", "leaving"],
  /** JoinGroup and SyncGroup are in flight, and no heartbeats are needed. */
  joining: ["assigning", "idle", "leaving"],
  /** Waits for the caller, then moves to the new assignment. */
  assigning: ["idle", "leaving"],
  /** Commits and revokes. A join that is in flight runs on, since only its generation can make that commit. */
  leaving: ["left"],
  left: [],
} as const;

const EVICTIONS = ["UNKNOWN_MEMBER_ID", "ILLEGAL_GENERATION", "FENCED_INSTANCE_ID"];

/** Membership by the classic protocol, in which a leader among the members assigns. Eager, or cooperative (KIP-429). */
export class ClassicMembership implements Membership {
  generation: Generation | undefined;
  notMemberReason = "it has not joined yet: poll first";
  readonly #parts: GroupParts;
  readonly #state = new StateMachine(TRANSITIONS, "idle");
  readonly #backoff: Backoff;
  readonly #isCooperative: boolean;
  readonly #isStatic: boolean;
  #memberId = "";
  #joinReason: string | undefined = "the consumer subscribed";
  /** Identifies the join in flight; dropping it abandons that join. */
  #join: object | undefined;
  /** A join has failed, perhaps after the coordinator took it, so the group may be a generation on with us in it. */
  #isJoinUnfinished = false;
  /** Partitions that we brought to a join are, or may be, held back from everyone until we set off another rebalance. */
  #owesRebalance = false;
  #joinedTopics: readonly string[] = [];
  #assigned: Assigned | undefined;
  #partitionCounts: ReadonlyMap<string, number> = new Map();
  #isFenced = false;

  constructor(parts: GroupParts) {
    const { context } = parts.cluster;
    this.#parts = parts;
    this.#backoff = context.backoff();
    this.#isCooperative = context.settings["partition.assignment.strategy"].every(({ cooperative }) => cooperative);
    this.#isStatic = context.settings["group.instance.id"] !== null;
  }

  get isRebalancing(): boolean {
    return this.#join !== undefined || (this.#isJoinUnfinished && !this.#state.is("leaving"));
  }

  advance(now: number): number {
    let wakeAt = Infinity;
    if (this.#state.is("idle") && this.#parts.subscription.topics) {
      this.#joinReason ??= this.#whatChanged();
      if (this.#joinReason && now < this.#backoff.retryAt) wakeAt = this.#backoff.retryAt;
      else if (this.#joinReason) void this.#revokeAndJoin(this.#joinReason);
    }
    if (!this.generation || this.#join) return wakeAt;
    return Math.min(
      wakeAt,
      this.#parts.heartbeats.advance(now, () => this.#heartbeat(), this.#parts.report),
    );
  }

  enforceRebalance(reason: string): void {
    this.#joinReason ??= reason;
    this.#parts.cluster.scheduler.wake();
  }

  onCommitError(error: KafkaError, generation: Generation): boolean {
    if (error.code !== "REBALANCE_IN_PROGRESS") this.#onGenerationError(error, generation);
    return this.generation !== undefined;
  }

  abandon(reason: string): void {
    this.#sendLeave(reason);
    // With its id, a static member learns if it has been replaced. Without, it would fence its successor.
    if (!this.#isStatic) this.#memberId = "";
    this.#loseGeneration(reason);
  }

  prepareToLeave(): void {
    this.#state.moveTo("leaving");
    this.#parts.watcher.groupTopics = [];
  }

  leave(reason: string): RequestFuture<unknown> {
    this.#state.moveTo("left");
    this.#loseGeneration("it has left");
    return this.#sendLeave(reason);
  }

  #whatChanged(): string | undefined {
    const { subscription, cluster } = this.#parts;
    if (this.#isFenced) return undefined;
    if (!sameTopics(subscription.topics ?? [], this.#joinedTopics)) return "the subscription changed";
    for (const [topic, count] of countPartitions(cluster.metadata, this.#partitionCounts.keys())) {
      const before = this.#partitionCounts.get(topic);
      if (count !== before) return `topic "${topic}" went from ${before} partitions to ${count}`;
    }
    return undefined;
  }

  async #revokeAndJoin(reason: string): Promise<void> {
    const { rebalancer, subscription } = this.#parts;
    this.#state.moveTo("revoking");
    rebalancer.begin(reason);
    const subscribed = new Set(subscription.topics);
    const going = rebalancer.held.filter(
      ({ topic, isOwned }) => !(this.#isCooperative && isOwned && subscribed.has(topic)),
    );
    // A join that is tried again does not wait for the caller, who may be in a commit that waits for the join.
    if (!this.#isJoinUnfinished || going.length > 0) await rebalancer.release(going);
    if (!this.#state.is("revoking")) return;
    // A new pattern has no topics yet; and partitions may have been lost since the last were released.
    if (this.#isFenced) this.#joinReason = undefined;
    if (this.#isFenced || !subscription.topics || rebalancer.held.some(({ isOwned }) => !isOwned)) this.#becomeIdle();
    else this.#sendJoin(reason, subscription.topics);
  }

  #sendJoin(reason: string, topics: readonly string[]): void {
    const join = {};
    this.#join = join;
    this.#state.moveTo("joining");
    this.#joinReason = undefined;
    this.#joinedTopics = topics;
    this.#owesRebalance ||= this.#parts.rebalancer.held.length > 0;
    joinGroup(this.#parts, {
      memberId: this.#memberId,
      topics,
      owned: this.#parts.rebalancer.held,
      generationId: this.generation?.generationId ?? -1,
      previous: this.#assigned,
      reason,
      isAbandoned: () => this.#join !== join,
      onJoined: (generation) => this.#join === join && this.#onJoined(generation),
    }).addListener({
      onSuccess: (result) => this.#join === join && this.#onSynced(result),
      onFailure: (error) => this.#join === join && this.#onJoinFailed(reason, error),
    });
  }

  #onJoined({ generationId, memberId }: Generation): void {
    const { rebalancer, cluster } = this.#parts;
    this.#memberId = memberId;
    if (generationId < 0) return;
    // A group goes on without a static member that is late, and keeps it listed. Others may have read its partitions.
    if (this.#isStatic && generationId > (this.generation?.generationId ?? 0) + 1 && rebalancer.held.length > 0) {
      cluster.context.log.warn("The partitions are lost. The group has been through a rebalance without this member.");
      rebalancer.markLost(this.generation);
    }
    this.generation = { generationId, memberId };
  }

  #onSynced(result: JoinResult): void {
    this.#endJoin(false);
    this.#backoff.reset();
    this.#parts.heartbeats.restart();
    if (this.#state.is("joining")) void this.#assign(result);
  }

  async #assign({ assigned, partitionCounts }: JoinResult): Promise<void> {
    const { rebalancer, watcher } = this.#parts;
    const { generation } = this;
    this.#state.moveTo("assigning");
    this.#assigned = assigned;
    this.#partitionCounts = partitionCounts;
    watcher.groupTopics = [...partitionCounts.keys()];

    const subscribed = new Set(this.#joinedTopics);
    const wanted = assigned.partitions.filter(({ topic }) => subscribed.has(topic));
    if (wanted.length < assigned.partitions.length) this.#joinReason ??= "the assignment does not fit the subscription";
    this.#owesRebalance = rebalancer.notAmong(wanted).length > 0;
    if (this.#owesRebalance) this.#joinReason ??= "partitions were given up for another member";
    await rebalancer.keepOnly(wanted);
    await rebalancer.acquire(wanted, () => this.generation === generation);
    if (this.#state.is("assigning")) this.#becomeIdle();
  }

  #onJoinFailed(reason: string, error: unknown): void {
    const { cluster, report } = this.#parts;
    this.#endJoin(this.generation !== undefined);
    this.#joinReason = reason;
    if (this.#state.is("joining")) this.#becomeIdle();
    if (isRetriable(error)) {
      cluster.retryLater(this.#backoff, "join", error);
    } else if (hasCode(error, "REBALANCE_IN_PROGRESS", ...EVICTIONS)) {
      if (error.code !== "REBALANCE_IN_PROGRESS") this.#onEvicted(error);
      // At once the first time, since the group is waiting.
      this.#backoff.fail();
      if (this.#backoff.failures === 1) this.#backoff.retryAt = -Infinity;
    } else {
      this.#backoff.fail();
      if (this.#state.is("idle")) report(error);
    }
  }

  #endJoin(isUnfinished: boolean): void {
    this.#join = undefined;
    this.#isJoinUnfinished = isUnfinished;
    this.#parts.cluster.scheduler.wake();
  }

  #heartbeat(): RequestFuture<void> {
    const generation = this.generation as Generation;
    return sendHeartbeat(this.#parts, generation).compose(
      (hasBegun) => {
        const isNews = hasBegun && generation === this.generation && !this.#join;
        if (isNews) this.enforceRebalance("the coordinator began a rebalance");
      },
      (error) => {
        if (!hasCode(error, ...EVICTIONS)) throw error;
        this.#onGenerationError(error, generation);
      },
    );
  }

  /** An answer about an old generation says nothing of the one that we are in, or are joining. */
  #onGenerationError(error: KafkaError, generation: Generation): void {
    const awaitsJoin = this.isRebalancing && error.code === "ILLEGAL_GENERATION";
    if (generation === this.generation && !awaitsJoin) this.#onEvicted(error);
  }

  #onEvicted(error: KafkaError): void {
    if (error.code !== "ILLEGAL_GENERATION") this.#memberId = "";
    this.#isFenced = error.code === "FENCED_INSTANCE_ID";
    this.#loseGeneration(announceEviction(this.#parts, error));
  }

  #loseGeneration(reason: string): void {
    this.#parts.rebalancer.markLost(this.generation);
    this.generation = undefined;
    this.notMemberReason = reason;
    this.#assigned = undefined;
    this.#joinReason = reason;
    this.#endJoin(false);
    if (this.#state.is("joining")) this.#becomeIdle();
  }

  #becomeIdle(): void {
    this.#state.moveTo("idle");
    this.#parts.cluster.scheduler.wake();
  }

  /** A static member stays in the group until its session ends, in case it comes back; unless others wait for it. */
  #sendLeave(reason: string): RequestFuture<unknown> {
    const staysListed = this.#isStatic && !this.#owesRebalance;
    if (this.#memberId === "" || staysListed) return RequestFuture.success(undefined);
    return sendLeaveGroup(this.#parts, this.#memberId, reason);
  }
}
