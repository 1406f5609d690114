import { throwIfError } from "../../cluster/broker-error.ts";
import type { Backoff } from "../../common/backoff.ts";
import { hasCode, isRetriable, type KafkaError } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import { RequestFuture } from "../../network/request-future.ts";
import { Heartbeat } from "../../protocol/apis/heartbeat.ts";
import { LeaveGroup } from "../../protocol/apis/leave-group.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { sameTopics } from "../subscription-state.ts";
import { type Assigned, type JoinResult, joinGroup } from "./classic-join.ts";
import { countPartitions } from "./classic-leader.ts";
import { sendLeave } from "./leave.ts";
import type { Generation, GroupParts, Membership } from "./membership.ts";
import { StateMachine } from "./state-machine.ts";

const TRANSITIONS = {
  /** Has the assignment that it should have, unless there is a reason to join. */
  idle: ["revoking", "leaving"],
  /** Waits for the caller, then gives up what it may not bring to the join. */
  revoking: ["joining", "idle", "leaving"],
  /** JoinGroup and SyncGroup are in flight, and no heartbeats are needed. */
  joining: ["assigning", "idle", "leaving"],
  /** Waits for the caller, then moves to the new assignment. */
  assigning: ["idle", "leaving"],
  leaving: ["left"],
  left: [],
} as const;

/** Membership by the classic protocol, in which a leader among the members assigns. Eager, or cooperative (KIP-429). */
export class ClassicMembership implements Membership {
  generation: Generation | undefined;
  whyOut = "it has not joined yet: poll first";
  readonly #parts: GroupParts;
  readonly #state = new StateMachine(TRANSITIONS, "idle");
  readonly #backoff: Backoff;
  readonly #isCooperative: boolean;
  #memberId = "";
  #joinReason: string | undefined = "the consumer subscribed";
  /** Identifies the join in flight; dropping it abandons that join. */
  #join: object | undefined;
  #joinedTopics: readonly string[] = [];
  #assigned: Assigned | undefined;
  #partitionCounts: ReadonlyMap<string, number> = new Map();
  #isFenced = false;

  constructor(parts: GroupParts) {
    this.#parts = parts;
    this.#backoff = parts.cluster.context.backoff();
    this.#isCooperative = parts.cluster.context.settings["partition.assignment.strategy"].every(
      ({ cooperative }) => cooperative,
    );
  }

  get isRebalancing(): boolean {
    return this.#state.is("joining");
  }

  get owesHeartbeats(): boolean {
    return this.generation !== undefined && !this.#state.is("joining") && !this.#state.is("left");
  }

  advance(now: number): number {
    let wakeAt = Infinity;
    if (this.#state.is("idle") && this.#parts.subscription.topics) {
      this.#joinReason ??= this.#whatChanged();
      if (this.#joinReason && now < this.#backoff.retryAt) wakeAt = this.#backoff.retryAt;
      else if (this.#joinReason) void this.#revokeAndJoin(this.#joinReason);
    }
    if (!this.owesHeartbeats) return wakeAt;
    return Math.min(
      wakeAt,
      this.#parts.heartbeats.advance(now, () => this.#heartbeat(), this.#parts.report),
    );
  }

  enforceRebalance(reason: string): void {
    this.#joinReason ??= reason;
    this.#parts.cluster.scheduler.wake();
  }

  onCommitRefused(error: KafkaError, generation: Generation): boolean {
    if (error.code === "REBALANCE_IN_PROGRESS") return true;
    // An answer about an old generation says nothing of the one that we are in, or are joining.
    if (generation === this.generation && !this.isRebalancing) this.#onEvicted(error);
    return this.generation !== undefined;
  }

  abandon(reason: string): void {
    this.#sendLeave(reason);
    this.#memberId = "";
    this.#loseGeneration(reason);
  }

  prepareToLeave(): void {
    this.#join = undefined;
    this.#state.moveTo("leaving");
    this.#parts.watcher.groupTopics = [];
  }

  leave(reason: string): RequestFuture<unknown> {
    this.#state.moveTo("left");
    this.generation = undefined;
    this.whyOut = "it has left";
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
    const { handover, subscription } = this.#parts;
    this.#state.moveTo("revoking");
    handover.begin(reason);
    const subscribed = new Set(subscription.topics);
    await handover.release(handover.held.filter(({ topic }) => !(this.#isCooperative && subscribed.has(topic))));
    if (!this.#state.is("revoking")) return;
    // A new pattern has no topics yet; and partitions may have been lost since the last were released.
    if (this.#isFenced) this.#joinReason = undefined;
    if (this.#isFenced || !subscription.topics || handover.held.some(({ isOwned }) => !isOwned)) this.#becomeIdle();
    else this.#sendJoin(reason, subscription.topics);
  }

  #sendJoin(reason: string, topics: readonly string[]): void {
    const join = {};
    this.#join = join;
    this.#state.moveTo("joining");
    this.#joinReason = undefined;
    this.#joinedTopics = topics;
    joinGroup(this.#parts, {
      memberId: this.#memberId,
      topics,
      owned: this.#parts.handover.held,
      generationId: this.generation?.generationId ?? -1,
      previous: this.#assigned,
      reason,
      isAbandoned: () => this.#join !== join,
      onJoined: ({ generationId, memberId }) => {
        if (this.#join !== join) return;
        this.#memberId = memberId;
        if (generationId >= 0) this.generation = { generationId, memberId };
      },
    }).addListener({
      onSuccess: (result) => this.#join === join && void this.#assign(result),
      onFailure: (error) => this.#join === join && this.#onJoinFailed(reason, error),
    });
  }

  async #assign({ assigned, partitionCounts }: JoinResult): Promise<void> {
    const { handover, heartbeats, watcher, cluster } = this.#parts;
    const { generation } = this;
    this.#join = undefined;
    this.#state.moveTo("assigning");
    this.#assigned = assigned;
    this.#partitionCounts = partitionCounts;
    this.#backoff.reset();
    watcher.groupTopics = [...partitionCounts.keys()];
    heartbeats.restart();
    cluster.scheduler.wake();

    const subscribed = new Set(this.#joinedTopics);
    const wanted = assigned.partitions.filter(({ topic }) => subscribed.has(topic));
    if (wanted.length < assigned.partitions.length) this.#joinReason ??= "the assignment does not fit the subscription";
    const names = new Set(wanted.map(nameOf));
    const revoked = handover.held.filter(({ name }) => !names.has(name));
    if (revoked.length > 0) {
      await handover.release(revoked);
      this.#joinReason ??= "partitions were given up for another member";
    }
    const held = new Set(handover.held.map(nameOf));
    await handover.acquire(
      wanted.filter((partition) => !held.has(nameOf(partition))),
      () => this.generation === generation,
    );
    if (this.#state.is("assigning")) this.#becomeIdle();
  }

  #onJoinFailed(reason: string, error: unknown): void {
    const { cluster, report } = this.#parts;
    this.#join = undefined;
    this.#joinReason = reason;
    this.#becomeIdle();
    if (isRetriable(error)) {
      cluster.retryLater(this.#backoff, "join", error);
    } else if (
      hasCode(error, "UNKNOWN_MEMBER_ID", "ILLEGAL_GENERATION", "FENCED_INSTANCE_ID", "REBALANCE_IN_PROGRESS")
    ) {
      if (error.code !== "REBALANCE_IN_PROGRESS") this.#onEvicted(error);
      // At once the first time, since the group is waiting.
      if (this.#backoff.failures++ > 0) this.#backoff.fail();
    } else {
      this.#backoff.fail();
      report(error);
    }
  }

  #heartbeat(): RequestFuture<void> {
    const { coordinator, cluster, heartbeats } = this.#parts;
    const generation = this.generation as Generation;
    const groupInstanceId = cluster.context.settings["group.instance.id"];
    const isCurrent = () => generation === this.generation && this.owesHeartbeats;
    return coordinator
      .send({
        api: Heartbeat,
        timeoutMs: heartbeats.timeoutMs,
        body: { groupId: coordinator.groupId, ...generation, groupInstanceId },
        handle: ({ errorCode }, operation) => {
          if (errorCode !== errorCodes.REBALANCE_IN_PROGRESS) throwIfError(errorCode, operation);
          else if (isCurrent()) this.enforceRebalance("the coordinator began a rebalance");
        },
      })
      .compose(
        () => {},
        (error) => {
          if (!hasCode(error, "UNKNOWN_MEMBER_ID", "ILLEGAL_GENERATION", "FENCED_INSTANCE_ID")) throw error;
          if (isCurrent()) this.#onEvicted(error);
        },
      );
  }

  #onEvicted(error: KafkaError): void {
    const { handover, cluster, report } = this.#parts;
    if (handover.held.length > 0) cluster.context.log.warn(`The partitions are lost. ${error.message}`);
    if (error.code !== "ILLEGAL_GENERATION") this.#memberId = "";
    if (error.code === "FENCED_INSTANCE_ID") {
      // Joining again would fence the other consumer in its turn, without end.
      this.#isFenced = true;
      report(error, true);
    }
    this.#loseGeneration(`the coordinator answered ${error.code}`);
  }

  #loseGeneration(reason: string): void {
    this.generation = undefined;
    this.whyOut = reason;
    this.#assigned = undefined;
    this.#joinReason = reason;
    this.#parts.handover.markLost();
    if (!this.#state.is("joining")) return;
    this.#join = undefined;
    this.#becomeIdle();
  }

  #becomeIdle(): void {
    this.#state.moveTo("idle");
    this.#parts.cluster.scheduler.wake();
  }

  /** A static member stays in the group until its session ends, in case it comes back. */
  #sendLeave(reason: string): RequestFuture<unknown> {
    const { coordinator, cluster } = this.#parts;
    const { groupId } = coordinator;
    const memberId = this.#memberId;
    if (memberId === "" || cluster.context.settings["group.instance.id"] !== null)
      return RequestFuture.success(undefined);
    return sendLeave(this.#parts, {
      api: LeaveGroup,
      body: (version) =>
        version >= 3 ? { groupId, members: [{ memberId, reason: reason.slice(0, 255) }] } : { groupId, memberId },
    });
  }
}
