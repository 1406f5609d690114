import { throwIfError } from "../../cluster/broker-error.ts";
import type { Coordinator } from "../../cluster/routing/coordinator.ts";
import { hasCode, KafkaError } from "../../common/errors.ts";
import type { Manager } from "../../common/time/scheduler.ts";
import { whenDone } from "../../network/futures.ts";
import { RequestFuture } from "../../network/request-future.ts";
import type { ResponseOf } from "../../protocol/api.ts";
import { ShareGroupHeartbeat } from "../../protocol/apis/share-group-heartbeat.ts";
import { formatUuid } from "../../protocol/types.ts";
import type { Report } from "../context.ts";
import { type Assignment, sameAssignment } from "../group/consumer/assignment.ts";
import { Heartbeats } from "../group/heartbeats.ts";
import { sendLeave } from "../group/leave.ts";
import type { Subscription } from "../subscription.ts";
import type { ShareCluster } from "./context.ts";
import type { Demand } from "./demand.ts";

const JOIN_EPOCH = 0;
const LEAVE_EPOCH = -1;
const EVICTIONS = ["FENCED_MEMBER_EPOCH", "UNKNOWN_MEMBER_ID", "GROUP_ID_NOT_FOUND"];

/** A new group's partitions come a moment after the join, and the usual interval is 5 s. */
const FIRST_INTERVAL_MS = 100;

const ADVICE: Record<string, string> = {
  UNSUPPORTED_VERSION: 'Share groups need Kafka 4.2, or 4.1 with the feature "share.version" enabled.',
  GROUP_ID_NOT_FOUND: 'A group of another type may have this name: choose another "group.id".',
};

export interface MembershipParts {
  readonly cluster: ShareCluster;
  readonly coordinator: Coordinator;
  readonly subscription: Subscription;
  readonly demand: Demand;
  readonly report: Report;
}

/**
 * Membership of a share group. Several members may have one partition, so an assignment takes effect at once, and
 * nothing is revoked. Locks are the leaders' business, and outlast a change of assignment or an eviction.
 */
export class ShareMembership implements Manager {
  readonly memberId: string;
  readonly #parts: MembershipParts;
  readonly #heartbeats: Heartbeats;
  #epoch = JOIN_EPOCH;
  #assignment: Assignment = [];
  #topics: readonly string[] | undefined;
  /** What the coordinator is known to have from us. */
  #sentTopics: readonly string[] | undefined;
  #earlyIntervalMs = FIRST_INTERVAL_MS;
  /** Identifies the current membership, from its first heartbeat on. Responses to an earlier one are ignored. */
  #membership: object | undefined;
  /** Rejoin only after it: both carry the same member id. */
  #pendingLeave: RequestFuture<unknown> = RequestFuture.success(undefined);
  #hasLeft = false;

  constructor(parts: MembershipParts) {
    const { random } = parts.cluster.context;
    this.#parts = parts;
    this.#heartbeats = new Heartbeats(parts.cluster);
    this.memberId = formatUuid(Uint8Array.from({ length: 16 }, () => random() * 256));
  }

  get isMember(): boolean {
    return this.#epoch !== JOIN_EPOCH;
  }

  /** The same array until it changes. */
  get assignment(): Assignment {
    return this.#assignment;
  }

  advance(now: number): number {
    const { subscription, demand, report } = this.#parts;
    if (this.#hasLeft || !this.#pendingLeave.isDone()) return Infinity;
    if (demand.isStalled(now)) {
      if (this.#membership) this.#leaveWhileStalled();
      return Infinity;
    }
    if (subscription.topics?.length && subscription.topics !== this.#topics) {
      this.#topics = subscription.topics;
      this.#earlyIntervalMs = FIRST_INTERVAL_MS;
      this.#heartbeats.hurry();
    }
    const topics = this.#topics;
    return topics ? this.#heartbeats.advance(now, () => this.#heartbeat(topics), report) : Infinity;
  }

  /** Never fails. */
  leave(): RequestFuture<unknown> {
    this.#hasLeft = true;
    if (this.#membership) this.#sendLeave();
    return this.#pendingLeave;
  }

  /** This may be the only member that has some partition, which nobody would then read. */
  #leaveWhileStalled(): void {
    const { context, scheduler } = this.#parts.cluster;
    const limit = `max.poll.interval.ms (${context.settings["max.poll.interval.ms"]} ms)`;
    context.log.warn(`No record was asked for within ${limit}. The consumer leaves its share group until one is.`);
    this.#sendLeave();
    whenDone(this.#pendingLeave, () => scheduler.wake());
  }

  #sendLeave(): void {
    this.#pendingLeave = sendLeave(this.#parts, { api: ShareGroupHeartbeat, body: this.#identify(LEAVE_EPOCH) });
    this.#dropOut();
  }

  #dropOut(): void {
    this.#membership = this.#sentTopics = undefined;
    this.#epoch = JOIN_EPOCH;
    this.#assignment = [];
    this.#earlyIntervalMs = FIRST_INTERVAL_MS;
    this.#heartbeats.hurry();
  }

  #heartbeat(topics: readonly string[]): RequestFuture<void> {
    const { coordinator, cluster } = this.#parts;
    const all = { rackId: cluster.context.settings["client.rack"] || null, subscribedTopicNames: topics };
    const body = { ...this.#identify(this.#epoch), ...(topics !== this.#sentTopics && all) };
    // After a failure we cannot know what arrived, so the next heartbeat sends every field.
    this.#sentTopics = undefined;
    this.#membership ??= {};
    const membership = this.#membership;
    return coordinator
      .send({
        api: ShareGroupHeartbeat,
        timeoutMs: this.#heartbeats.timeoutMs,
        body,
        handle: (response, operation) => {
          throwIfError(response.errorCode, { ...operation, detail: response.errorMessage });
          if (membership !== this.#membership) return;
          this.#sentTopics = topics;
          this.#onResponse(response, topics);
        },
      })
      .compose(
        () => {},
        (error) => (membership === this.#membership ? this.#onFailure(error) : undefined),
      );
  }

  #identify(memberEpoch: number) {
    return { groupId: this.#parts.coordinator.key, memberId: this.memberId, memberEpoch };
  }

  #onResponse(response: ResponseOf<typeof ShareGroupHeartbeat>, topics: readonly string[]): void {
    const { memberEpoch, heartbeatIntervalMs, assignment } = response;
    this.#epoch = memberEpoch;
    if (assignment && !sameAssignment(assignment.topicPartitions, this.#assignment))
      this.#assignment = assignment.topicPartitions;
    if (heartbeatIntervalMs <= 0) return;
    const isComplete = this.#assignment.length >= topics.length;
    this.#heartbeats.intervalMs = Math.min(heartbeatIntervalMs, isComplete ? Infinity : this.#earlyIntervalMs);
    this.#earlyIntervalMs *= 1.5;
  }

  #onFailure(error: unknown): void {
    if (this.isMember && hasCode(error, ...EVICTIONS)) {
      this.#parts.cluster.context.log.info(`Joining the share group again. ${error.message}`);
      this.#dropOut();
      return;
    }
    if (!hasCode(error, ...Object.keys(ADVICE))) throw error;
    throw new KafkaError(error.code, `${error.message} ${ADVICE[error.code]}`, { cause: error });
  }
}
