import { Cancellation } from "../../../common/cancellation.ts";
import { hasCode, isRetriable, KafkaError } from "../../../common/errors.ts";
import type { Backoff } from "../../../common/time/backoff.ts";
import { RequestFuture } from "../../../network/request-future.ts";
import type { Generation } from "../../offsets/group-member.ts";
import { StateMachine } from "../../state-machine.ts";
import { sameTopics } from "../../subscription.ts";
import { announceEviction } from "../leave.ts";
import type { GroupParts, Membership } from "../membership.ts";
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
  /** The join in flight. */
  #join: Cancellation | undefined;
  /** The id that the coordinator gives, or gave, to our last JoinGroup without one. Empty if that failed. */
  #anonymousJoin: RequestFuture<string> | undefined;
  /** When the last request was sent whose response showed that no rebalance was waiting for us. */
  #stableAt = -Infinity;
  /** A join has failed, perhaps after the coordinator accepted it. So we may be in the next generation without knowing. */
  #isJoinUnfinished = false;
  /** The leader may have assigned some partitions that we owned to nobody (KIP-429). They wait until we rejoin or leave. */
  #owesRebalance = false;
  #joinedTopics: readonly string[] = [];
  #assigned: Assigned | undefined;
  #partitionCounts: ReadonlyMap<string, number> = new Map();
  /** The metadata revision that `#partitionCounts` was last compared with. */
  #countedRevision = -1;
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
    this.#parts.watcher.watchGroupTopics([]);
  }

  leave(reason: string): RequestFuture<unknown> {
    this.#state.moveTo("left");
    // A member that joins and never syncs holds up the whole group for a session, so even a static one must leave.
    this.#owesRebalance ||= this.#join !== undefined;
    this.#loseGeneration("it has left");
    if (this.#anonymousJoin?.isDone() !== false) return this.#sendLeave(reason);
    return this.#anonymousJoin.compose((memberId) => {
      this.#memberId = memberId;
      return this.#sendLeave(reason);
    });
  }

  #whatChanged(): string | undefined {
    const { subscription, cluster } = this.#parts;
    if (this.#isFenced) return undefined;
    if (!sameTopics(subscription.topics ?? [], this.#joinedTopics)) return "the subscription changed";
    if (cluster.metadata.revision === this.#countedRevision) return undefined;
    for (const [topic, count] of countPartitions(cluster.metadata, this.#partitionCounts.keys())) {
      const before = this.#partitionCounts.get(topic);
      if (count !== before) return `topic "${topic}" went from ${before} partitions to ${count}`;
    }
    this.#countedRevision = cluster.metadata.revision;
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
    // A retried join must not wait for the caller: the caller may be in a commit that waits for this join.
    if (!this.#isJoinUnfinished || going.length > 0) await rebalancer.release(going);
    if (!this.#state.is("revoking")) return;
    // A new pattern has no topics yet; and partitions may have been lost since the last were released.
    if (this.#isFenced) this.#joinReason = undefined;
    if (this.#isFenced || !subscription.topics || rebalancer.held.some(({ isOwned }) => !isOwned)) this.#becomeIdle();
    else this.#sendJoin(reason, subscription.topics);
  }

  #sendJoin(reason: string, topics: readonly string[]): void {
    const join = new Cancellation();
    const sentAt = this.#parts.cluster.context.clock.now();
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
      cancellation: join,
      onAnonymousJoin: (memberId) => {
        this.#anonymousJoin = memberId;
      },
      onJoined: (generation) => this.#join === join && this.#onJoined(generation),
    }).addListener({
      onSuccess: (result) => this.#join === join && this.#onSynced(result, sentAt),
      onFailure: (error) => this.#join === join && this.#onJoinFailed(reason, error),
    });
  }

  #onJoined({ generationId, memberId }: Generation): void {
    const { rebalancer, cluster } = this.#parts;
    this.#memberId = memberId;
    if (generationId < 0) return;
    if (this.#hasMissedRebalance(generationId) && rebalancer.held.length > 0) {
      cluster.context.log.warn("The group has rebalanced without this consumer, so its partitions are lost.");
      rebalancer.markLost(this.generation);
    }
    this.generation = { generationId, memberId };
  }

  /**
   * A group goes on without a static member that is late, and keeps it listed, so others may have read its partitions.
   * A gap in the generations is not proof: KIP-848 members raise the generation too. The group must also have had
   * time to wait its whole rebalance timeout for us.
   */
  #hasMissedRebalance(generationId: number): boolean {
    const { clock, settings } = this.#parts.cluster.context;
    const hasGap = generationId > (this.generation?.generationId ?? 0) + 1;
    return this.#isStatic && hasGap && clock.now() >= this.#stableAt + settings["max.poll.interval.ms"];
  }

  #onSynced(result: JoinResult, joinSentAt: number): void {
    this.#stableAt = joinSentAt;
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
    watcher.watchGroupTopics(partitionCounts.keys());
    this.#countedRevision = -1;

    const subscribed = new Set(this.#joinedTopics);
    const wanted = assigned.partitions.filter(({ topic }) => subscribed.has(topic));
    // kafkajs's leaders deal out their own topics to every member, so joining again would never end.
    const mayRejoin = !this.#parts.cluster.context.settings.hooks;
    if (wanted.length < assigned.partitions.length && mayRejoin)
      this.#joinReason ??= "the assignment does not fit the subscription";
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
    this.#join?.cancel(new KafkaError("REBALANCE_IN_PROGRESS", "The rebalance was abandoned."));
    this.#join = undefined;
    this.#isJoinUnfinished = isUnfinished;
    this.#parts.cluster.scheduler.wake();
  }

  #heartbeat(): RequestFuture<void> {
    const generation = this.generation as Generation;
    const sentAt = this.#parts.cluster.context.clock.now();
    return sendHeartbeat(this.#parts, generation).compose(
      (hasBegun) => {
        if (generation !== this.generation || this.#join) return;
        if (hasBegun) this.enforceRebalance("the coordinator began a rebalance");
        else this.#stableAt = sentAt;
        this.#parts.cluster.context.settings.hooks?.onHeartbeat(generation);
      },
      (error) => {
        if (!hasCode(error, ...EVICTIONS)) throw error;
        this.#onGenerationError(error, generation);
      },
    );
  }

  /** An error about an old generation says nothing of the one that we are in, or are joining. */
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

  /** A static member stays in the group until its session ends, in case it comes back. It leaves if others wait for it. */
  #sendLeave(reason: string): RequestFuture<unknown> {
    const staysListed = this.#isStatic && !this.#owesRebalance;
    if (this.#memberId === "" || staysListed) return RequestFuture.success(undefined);
    return sendLeaveGroup(this.#parts, this.#memberId, reason);
  }
}
