import { throwIfError } from "../../cluster/broker-error.ts";
import { hasCode, KafkaError } from "../../common/errors.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { RequestOf, ResponseOf } from "../../protocol/api.ts";
import { ConsumerGroupHeartbeat } from "../../protocol/apis/consumer-group-heartbeat.ts";
import { formatUuid } from "../../protocol/types.ts";
import { sendLeave } from "./leave.ts";
import type { Generation, GroupParts, Membership } from "./membership.ts";
import { StateMachine } from "./state-machine.ts";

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

/** Partitions by topic id, as the coordinator gives them and wants them back. */
type Assignment = readonly { readonly topicId: string; readonly partitions: readonly number[] }[];
type Request = RequestOf<typeof ConsumerGroupHeartbeat>;

/** Membership by KIP-848: the coordinator assigns, and each member moves to its assignment at its own pace. */
export class ConsumerMembership implements Membership {
  generation: Generation | undefined;
  whyOut = "it has not joined yet: poll first";
  readonly isRebalancing = false;
  readonly #parts: GroupParts;
  readonly #state = new StateMachine(TRANSITIONS, "out");
  /** Made by the client and kept for life, so that a join whose answer is lost leaves no ghost (KIP-1082). */
  #memberId: string;
  /** Identifies one stay in the group. What was begun in an earlier one is void. */
  #stay: object | undefined;
  #target: Assignment | undefined;
  /** What we have reached of the target, and tell the coordinator that we hold. */
  #reached: Assignment = [];
  /** The last target that we set out for. */
  #reconciled: Assignment | undefined;
  #isReconciling = false;
  /** What the coordinator is known to have from us. Only differences are sent. */
  #sent: { topics: readonly string[]; reached: Assignment } | undefined;
  #isFenced = false;

  constructor(parts: GroupParts) {
    this.#parts = parts;
    const { random } = parts.cluster.context;
    this.#memberId = formatUuid(Uint8Array.from({ length: 16 }, () => random() * 256));
  }

  get owesHeartbeats(): boolean {
    return this.generation !== undefined;
  }

  advance(now: number): number {
    const { subscription, heartbeats } = this.#parts;
    if (this.#state.is("out") && !this.#isReconciling) void this.#releaseAndJoin();
    if (this.#state.is("member")) {
      if (!this.generation && !subscription.topics) return Infinity;
      if (this.#sent && subscription.topics && subscription.topics !== this.#sent.topics) {
        this.#sent = undefined;
        heartbeats.hurry();
      }
      if (!this.#isReconciling) void this.#reconcile();
    } else if (!(this.#state.is("leaving") && this.generation)) {
      return Infinity;
    }
    return heartbeats.advance(now, () => this.#heartbeat(), this.#parts.report);
  }

  enforceRebalance(): void {
    this.#parts.cluster.context.log.warn(
      'enforceRebalance does nothing under group.protocol "consumer": the broker decides.',
    );
  }

  onCommitRefused(error: KafkaError, generation: Generation): boolean {
    // The epoch moves with every assignment, and the next heartbeat brings the new one.
    if (error.code === "STALE_MEMBER_EPOCH") this.#parts.heartbeats.hurry();
    else if (generation === this.generation) this.#onEvicted(error);
    return this.generation !== undefined;
  }

  abandon(reason: string): void {
    this.#sendLeave();
    this.#dropOut(reason);
  }

  prepareToLeave(): void {
    this.#state.moveTo("leaving");
  }

  leave(): RequestFuture<unknown> {
    const left = this.#sendLeave();
    this.#state.moveTo("left");
    this.#dropOut("it has left");
    return left;
  }

  async #releaseAndJoin(): Promise<void> {
    const { handover, heartbeats } = this.#parts;
    this.#state.moveTo("releasing");
    handover.begin(this.#reconciled ? this.whyOut : "the consumer subscribed");
    await handover.release([]);
    if (!this.#state.is("releasing")) return;
    this.#state.moveTo(this.#isFenced ? "fenced" : "member");
    this.#stay = this.#isFenced ? undefined : {};
    heartbeats.hurry();
  }

  #heartbeat(): RequestFuture<void> {
    const { coordinator, heartbeats, subscription } = this.#parts;
    const stay = this.#stay;
    const now = { topics: subscription.topics ?? this.#sent?.topics ?? [], reached: this.#reached };
    const body = this.#request(this.#state.is("leaving") ? undefined : now);
    // After any failure we cannot know what arrived, so the next one says everything.
    this.#sent = undefined;
    return coordinator
      .send({
        api: ConsumerGroupHeartbeat,
        timeoutMs: heartbeats.timeoutMs,
        body,
        handle: (response, operation) => {
          throwIfError(response.errorCode, { ...operation, detail: response.errorMessage });
          if (stay !== this.#stay) return;
          this.#sent = now;
          this.#onResponse(response);
        },
      })
      .compose(
        () => {},
        (error) => {
          if (hasCode(error, "UNSUPPORTED_VERSION")) {
            const message = `${error.message} group.protocol "consumer" needs Kafka 4.0; use "classic".`;
            throw new KafkaError(error.code, message, { cause: error });
          }
          if (!hasCode(error, "FENCED_MEMBER_EPOCH", "UNKNOWN_MEMBER_ID", "FENCED_INSTANCE_ID", "GROUP_ID_NOT_FOUND"))
            throw error;
          if (stay !== this.#stay) return;
          // Refused at the door: that is an error, and not an eviction to be answered by joining again.
          if (!this.generation) throw error;
          this.#onEvicted(error);
        },
      );
  }

  #request(now: { topics: readonly string[]; reached: Assignment } | undefined): Request {
    const { coordinator, cluster } = this.#parts;
    const { settings } = cluster.context;
    const request = {
      groupId: coordinator.groupId,
      memberId: this.#memberId,
      memberEpoch: this.generation?.generationId ?? JOIN_EPOCH,
    };
    const instanceId = settings["group.instance.id"];
    if (!now) return { ...request, instanceId, topicPartitions: this.#reached };
    if (this.#sent)
      return { ...request, instanceId, topicPartitions: now.reached === this.#sent.reached ? null : now.reached };
    return {
      ...request,
      instanceId,
      rackId: settings["client.rack"] || null,
      rebalanceTimeoutMs: settings["max.poll.interval.ms"],
      subscribedTopicNames: now.topics,
      serverAssignor: settings["group.remote.assignor"],
      topicPartitions: now.reached,
    };
  }

  #onResponse({
    memberId,
    memberEpoch,
    heartbeatIntervalMs,
    assignment,
  }: ResponseOf<typeof ConsumerGroupHeartbeat>): void {
    this.#memberId = memberId ?? this.#memberId;
    if (memberEpoch !== this.generation?.generationId)
      this.generation = { generationId: memberEpoch, memberId: this.#memberId };
    if (heartbeatIntervalMs > 0) this.#parts.heartbeats.intervalMs = heartbeatIntervalMs;
    const target = assignment?.topicPartitions;
    if (target && !(this.#target && sameAssignment(target, this.#target))) this.#target = target;
  }

  /** Moves to as much of the target as has known topics; the rest follows once the metadata has them. */
  async #reconcile(): Promise<void> {
    const { cluster, handover, heartbeats, subscription } = this.#parts;
    const { metadata } = cluster;
    const target = this.#target;
    const isFirst = this.#reconciled !== target;
    if (!target || (!isFirst && this.#reached.length === target.length)) return;
    const names = new Map(metadata.topics().map(({ id, name }) => [id, name]));
    const known = target.filter(({ topicId }) => names.has(topicId));
    if (known.length < target.length) for (const topic of subscription.topics ?? []) metadata.invalidate(topic);
    if (!isFirst && known.length === this.#reached.length) return;

    const stay = this.#stay;
    const isCurrent = () => stay === this.#stay;
    this.#isReconciling = true;
    this.#reconciled = target;
    const wanted = known.flatMap(({ topicId, partitions }) =>
      partitions.map((partition): TopicPartition => ({ topic: names.get(topicId) as string, partition })),
    );
    const wantedNames = new Set(wanted.map(nameOf));
    handover.begin("the coordinator sent a new assignment");
    const revoked = handover.held.filter(({ name }) => !wantedNames.has(name));
    if (revoked.length > 0) await handover.release(revoked);
    const held = new Set(handover.held.map(nameOf));
    await handover.acquire(
      wanted.filter((partition) => !held.has(nameOf(partition))),
      isCurrent,
    );

    this.#isReconciling = false;
    if (isCurrent()) this.#reached = known;
    // The acknowledgement is what lets the coordinator give our old partitions to their new owners.
    heartbeats.hurry();
  }

  #onEvicted(error: KafkaError): void {
    const { handover, cluster, report } = this.#parts;
    if (handover.held.length > 0) cluster.context.log.warn(`The partitions are lost. ${error.message}`);
    this.#isFenced = error.code === "FENCED_INSTANCE_ID";
    if (this.#isFenced) report(error, true);
    this.#dropOut(`the coordinator answered ${error.code}`);
  }

  #dropOut(reason: string): void {
    this.generation = undefined;
    this.whyOut = reason;
    this.#stay = undefined;
    this.#target = undefined;
    this.#reached = [];
    this.#sent = undefined;
    this.#parts.handover.markLost();
    if (this.#state.is("member")) this.#state.moveTo("out");
  }

  #sendLeave(): RequestFuture<unknown> {
    if (!this.#stay) return RequestFuture.success(undefined);
    const { coordinator, cluster } = this.#parts;
    const instanceId = cluster.context.settings["group.instance.id"];
    const memberEpoch = instanceId === null ? LEAVE_EPOCH : STATIC_LEAVE_EPOCH;
    const body = { groupId: coordinator.groupId, memberId: this.#memberId, memberEpoch, instanceId };
    return sendLeave(this.#parts, { api: ConsumerGroupHeartbeat, body });
  }
}

function sameAssignment(a: Assignment, b: Assignment): boolean {
  const describe = (assignment: Assignment) =>
    assignment
      .flatMap(({ topicId, partitions }) => partitions.map((partition) => `${topicId} ${partition}`))
      .sort()
      .join();
  return describe(a) === describe(b);
}
