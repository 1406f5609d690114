import { throwIfError } from "../../../cluster/broker-error.ts";
import { hasCode, KafkaError } from "../../../common/errors.ts";
import { RequestFuture } from "../../../network/request-future.ts";
import type { RequestOf, ResponseOf } from "../../../protocol/api.ts";
import { ConsumerGroupHeartbeat } from "../../../protocol/apis/consumer-group-heartbeat.ts";
import { formatUuid } from "../../../protocol/types.ts";
import type { Generation } from "../../offsets/group-member.ts";
import { StateMachine } from "../../state-machine.ts";
import { announceEviction, sendLeave } from "../leave.ts";
import type { GroupParts, Membership } from "../membership.ts";
import type { Assignment } from "./assignment.ts";
import { Reconciler } from "./reconciler.ts";

const TRANSITIONS = {
  /** Not in the group, and about to try. */
  out: ["releasing", "leaving"],
  /** Waits for the caller, then gives up the partitions that were lost. */
  releasing: ["member", "fenced", "leaving"],
  /** Sends heartbeats, the first of which joins, and moves to each assignment that they bring. */
  member: ["out", "leaving"],
  /** Another consumer has taken our group.instance.id. */
  fenced: ["leaving"],
  leaving: ["left"],
  left: [],
} as const;

const JOIN_EPOCH = 0;
const LEAVE_EPOCH = -1;
/** A static member that may come back keeps its partitions until its session ends. */
const STATIC_LEAVE_EPOCH = -2;

const EVICTIONS = ["FENCED_MEMBER_EPOCH", "UNKNOWN_MEMBER_ID", "FENCED_INSTANCE_ID", "GROUP_ID_NOT_FOUND"];
/** The errors that a join gets while the group still lists the member, or its instance id. */
const STILL_LISTED = ["FENCED_MEMBER_EPOCH", "UNRELEASED_INSTANCE_ID"];

/** The fields of a heartbeat that can change. */
interface HeartbeatFields {
  readonly topics: readonly string[];
  readonly claimed: Assignment;
}

/** Membership by KIP-848: the coordinator assigns, and each member moves to its assignment at its own pace. */
export class ConsumerMembership implements Membership {
  generation: Generation | undefined;
  notMemberReason = "it has not joined yet: poll first";
  readonly isRebalancing = false;
  readonly #parts: GroupParts;
  readonly #state = new StateMachine(TRANSITIONS, "out");
  readonly #reconciler: Reconciler;
  /** Made by the client and kept, so that a join whose answer is lost can be undone (KIP-1082). */
  #memberId: string;
  /** Identifies the current membership. Responses to the heartbeats of an earlier one are ignored. */
  #membership: object | undefined;
  #joinReason = "the consumer subscribed";
  /** The pending leave heartbeat. Rejoin only after it: both carry the same member id. */
  #pendingLeave: RequestFuture<unknown> = RequestFuture.success(undefined);
  /** The subscription, or the last one while a new pattern has yet to be matched. */
  #topics: readonly string[] | undefined;
  /** What the coordinator is known to have from us. Only differences are sent. */
  #sent: HeartbeatFields | undefined;
  #isFenced = false;

  constructor(parts: GroupParts) {
    this.#parts = parts;
    this.#reconciler = new Reconciler(parts);
    const { random } = parts.cluster.context;
    this.#memberId = formatUuid(Uint8Array.from({ length: 16 }, () => random() * 256));
  }

  advance(now: number): number {
    const { subscription, heartbeats } = this.#parts;
    if (this.#state.is("out") && !this.#reconciler.isMoving) void this.#releaseAndJoin();
    if (this.#state.is("member")) {
      if (subscription.topics && subscription.topics !== this.#topics) {
        this.#topics = subscription.topics;
        heartbeats.hurry();
      }
      this.#reconciler.advance();
    }
    const topics = this.#state.is("member") || this.generation ? this.#topics : undefined;
    return topics ? heartbeats.advance(now, () => this.#heartbeat(topics), this.#parts.report) : Infinity;
  }

  enforceRebalance(): void {
    this.#parts.cluster.context.log.warn(
      'enforceRebalance does nothing under group.protocol "consumer": the broker decides.',
    );
  }

  onCommitError(error: KafkaError, generation: Generation): boolean {
    // The epoch moves with every assignment, and the next heartbeat brings the new one.
    if (error.code === "STALE_MEMBER_EPOCH") this.#parts.heartbeats.hurry();
    else if (generation === this.generation) this.#onEvicted(error);
    return this.generation !== undefined;
  }

  abandon(reason: string): void {
    if (this.#membership)
      this.#pendingLeave = sendLeave(this.#parts, { api: ConsumerGroupHeartbeat, body: this.#leaveRequest() });
    this.#dropOut(reason);
  }

  prepareToLeave(): void {
    this.#state.moveTo("leaving");
  }

  leave(): RequestFuture<unknown> {
    this.#state.moveTo("left");
    this.abandon("it has left");
    return this.#pendingLeave;
  }

  async #releaseAndJoin(): Promise<void> {
    const { rebalancer, heartbeats } = this.#parts;
    this.#state.moveTo("releasing");
    rebalancer.begin(this.#joinReason);
    await rebalancer.release([]);
    await this.#pendingLeave;
    if (!this.#state.is("releasing")) return;
    this.#state.moveTo(this.#isFenced ? "fenced" : "member");
    this.#membership = this.#isFenced ? undefined : {};
    heartbeats.hurry();
  }

  #heartbeat(topics: readonly string[]): RequestFuture<void> {
    const { coordinator, heartbeats } = this.#parts;
    const membership = this.#membership;
    const fields = { topics, claimed: this.#reconciler.claimed };
    const body = this.#request(fields);
    // After a failure we cannot know what arrived, so the next heartbeat sends every field.
    this.#sent = undefined;
    return coordinator
      .send({
        api: ConsumerGroupHeartbeat,
        timeoutMs: heartbeats.timeoutMs,
        body,
        handle: (response, operation) => {
          throwIfError(response.errorCode, { ...operation, detail: response.errorMessage });
          if (membership !== this.#membership) return;
          this.#sent = fields;
          this.#onResponse(response);
        },
      })
      .compose(
        () => {},
        (error) => (membership === this.#membership ? this.#onFailure(error) : undefined),
      );
  }

  #request({ topics, claimed }: HeartbeatFields): RequestOf<typeof ConsumerGroupHeartbeat> {
    const { settings } = this.#parts.cluster.context;
    const request = this.#identify(this.generation?.generationId ?? JOIN_EPOCH);
    if (topics === this.#sent?.topics)
      return { ...request, topicPartitions: claimed === this.#sent.claimed ? null : claimed };
    return {
      ...request,
      rackId: settings["client.rack"] || null,
      rebalanceTimeoutMs: settings["max.poll.interval.ms"],
      subscribedTopicNames: topics,
      serverAssignor: settings["group.remote.assignor"],
      topicPartitions: claimed,
    };
  }

  #leaveRequest() {
    const isStatic = this.#parts.cluster.context.settings["group.instance.id"] !== null;
    return this.#identify(isStatic ? STATIC_LEAVE_EPOCH : LEAVE_EPOCH);
  }

  #identify(memberEpoch: number) {
    const { coordinator, cluster } = this.#parts;
    const instanceId = cluster.context.settings["group.instance.id"];
    return { groupId: coordinator.key, memberId: this.#memberId, memberEpoch, instanceId };
  }

  #onResponse(response: ResponseOf<typeof ConsumerGroupHeartbeat>): void {
    const { memberId, memberEpoch, heartbeatIntervalMs, assignment } = response;
    this.#memberId = memberId ?? this.#memberId;
    if (memberEpoch !== this.generation?.generationId)
      this.generation = { generationId: memberEpoch, memberId: this.#memberId };
    if (heartbeatIntervalMs > 0) this.#parts.heartbeats.intervalMs = heartbeatIntervalMs;
    if (assignment) this.#reconciler.setTarget(assignment.topicPartitions);
  }

  #onFailure(error: unknown): RequestFuture<void> | undefined {
    if (hasCode(error, "UNSUPPORTED_VERSION")) {
      const message = `${error.message} group.protocol "consumer" needs Kafka 4.0; use "classic".`;
      throw new KafkaError(error.code, message, { cause: error });
    }
    if (!this.generation && hasCode(error, ...STILL_LISTED) && this.#state.is("member"))
      return this.#leaveAndRejoin(error);
    // An error for a join is reported. Only an eviction is answered by joining again.
    if (!this.generation || !hasCode(error, ...EVICTIONS)) throw error;
    this.#onEvicted(error);
    return undefined;
  }

  /**
   * The group may still list this member: it was fenced, or its leave or the response to its join was lost. A leave
   * removes it at once, without waiting for the session to end. The leave fails if the listed member is another one.
   */
  #leaveAndRejoin(joinError: KafkaError): RequestFuture<void> {
    const { coordinator, heartbeats } = this.#parts;
    const tryAgain = new KafkaError(joinError.code, joinError.message, { retriable: true });
    return coordinator
      .send({
        api: ConsumerGroupHeartbeat,
        timeoutMs: heartbeats.timeoutMs,
        body: this.#leaveRequest(),
        handle: ({ errorCode }, operation) => throwIfError(errorCode, operation),
      })
      .compose(
        () => RequestFuture.failure(tryAgain),
        (error) => {
          if (hasCode(error, "FENCED_INSTANCE_ID")) throw joinError;
          throw hasCode(error, "UNKNOWN_MEMBER_ID") ? tryAgain : error;
        },
      );
  }

  #onEvicted(error: KafkaError): void {
    this.#isFenced = error.code === "FENCED_INSTANCE_ID";
    this.#dropOut(announceEviction(this.#parts, error));
  }

  #dropOut(reason: string): void {
    this.#parts.rebalancer.markLost(this.generation);
    this.generation = undefined;
    this.notMemberReason = reason;
    this.#joinReason = reason;
    this.#membership = undefined;
    this.#sent = undefined;
    this.#reconciler.reset();
    if (this.#state.is("member")) this.#state.moveTo("out");
  }
}
