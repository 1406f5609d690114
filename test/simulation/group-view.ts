import { errorCodes } from "../../src/protocol/error-codes.ts";
import { JOINING, LEAVING_FOR_NOW } from "../../src/testing/model/groups/consumer-member.ts";
import type { Model } from "../../src/testing/model/model.ts";
import { GROUP_ID } from "./cluster.ts";

/** What the coordinator has told one member id. */
interface Told {
  hasLeft: boolean;
  /** Classic: the generations that it joined in time. A static member stays listed through those that it misses. */
  readonly generations: Set<number>;
  /** KIP-848: the epoch that it last joined at. It keeps its id when it is fenced, or leaves and comes back. */
  firstEpoch: number;
}

/** Kafka's group as the rules see it. Kafka forgets how a member went, so this also watches its answers. */
export class GroupView {
  /** Under KIP-848, whether to refuse what older brokers do, and Kafka 4.4 accepts. */
  isOlderBroker = true;
  readonly #model: Model;
  readonly #told = new Map<string, Told>();
  #skippedIn: number | undefined;

  constructor(model: Model) {
    this.#model = model;
  }

  /** Kafka's own state, once somebody has joined. */
  get membership() {
    return this.#model.groups.find(GROUP_ID)?.membership;
  }

  get members() {
    return this.membership?.members ?? [];
  }

  /** Under KIP-848, the group's epoch. */
  get generation() {
    const { membership } = this;
    return (membership?.type === "consumer" ? membership.epoch : membership?.generation) ?? 0;
  }

  get isStable() {
    return this.membership?.state === "Stable";
  }

  /** A static member has come back, and been given its old assignment with no rebalance. */
  get hasSkippedRebalance() {
    return this.#skippedIn === this.generation;
  }

  /** Whether what a member was given in a generation is still its own, as far as the group knows. */
  standingOf({ memberId, generationId }): "member" | "left" | "evicted" | undefined {
    const told = this.#told.get(memberId);
    if (!told) return undefined;
    if (told.hasLeft) return "left";
    if (!this.#member(memberId)) return "evicted";
    if (this.membership.type === "consumer") return generationId < told.firstEpoch ? "evicted" : "member";
    for (let later = generationId + 1; later <= this.generation; later++)
      if (!told.generations.has(later)) return "evicted";
    return "member";
  }

  /** As an operator can. */
  expel(memberId: string) {
    const { membership } = this;
    membership.leave({ memberId, groupInstanceId: null });
    membership.rebalance();
  }

  /** They let no listed member start over at epoch 0, and take a commit only with the present epoch (KIP-1251). */
  olderBrokersError({ api, body, brokerId }) {
    if (!this.isOlderBroker || this.membership?.type !== "consumer") return undefined;
    const member = this.#member(body.memberId);
    if (!member || this.#model.groups.partitionOf(GROUP_ID).leaderId !== brokerId) return undefined;
    if (api.name === "OffsetCommit" && body.generationIdOrMemberEpoch !== member.epoch) return "STALE_MEMBER_EPOCH";
    if (body.memberEpoch !== JOINING || member.epoch === LEAVING_FOR_NOW) return undefined;
    if (member.instanceId !== null) return "UNRELEASED_INSTANCE_ID";
    return member.previousEpoch === JOINING ? undefined : "FENCED_MEMBER_EPOCH";
  }

  /** Sees a request before Kafka does, and gives what to call with its response. */
  watch({ api, body }) {
    const { generation } = this;
    if (api.name === "JoinGroup") return (response) => this.#onJoined(body, response, generation);
    if (api.name === "LeaveGroup") return (response) => this.#onLeft(response);
    if (api.name === "ConsumerGroupHeartbeat") return (response) => this.#onHeartbeat(body, response);
    return undefined;
  }

  #member(memberId: string) {
    return this.members.find(({ id }) => id === memberId);
  }

  #toldTo(memberId: string) {
    if (!this.#told.has(memberId)) this.#told.set(memberId, { hasLeft: false, generations: new Set(), firstEpoch: 0 });
    return this.#told.get(memberId);
  }

  #onJoined(body, { errorCode, memberId, generationId }, askedIn: number) {
    if (errorCode) return;
    const { generations } = this.#toldTo(memberId);
    if (generationId > askedIn) generations.add(generationId);
    else if (body.memberId === "") this.#skippedIn = generationId;
  }

  #onLeft({ members }) {
    for (const { memberId, errorCode } of members) if (!errorCode) this.#toldTo(memberId).hasLeft = true;
  }

  #onHeartbeat({ memberId, memberEpoch: askedAt }, { errorCode, memberEpoch }) {
    const told = this.#toldTo(memberId);
    if (errorCode === errorCodes.FENCED_MEMBER_EPOCH) told.firstEpoch = Infinity;
    if (errorCode) return;
    told.hasLeft = askedAt < JOINING;
    if (askedAt === JOINING) told.firstEpoch = memberEpoch;
  }
}
