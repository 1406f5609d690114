import { groupBy } from "../../src/common/topic-partition.ts";
import { HEARTBEAT_MS, SESSION_MS } from "./timings.ts";

const STATIC_LEAVE = -2;

/** A broker's side of KIP-848, for one group: epochs, revocation before assignment, and fencing. */
export class ConsumerCoordinator {
  /** The group's epoch. */
  generation = 0;
  readonly members = new Map();
  /** Whether a member that the group still lists may start over at epoch 0. If not, it is fenced as for any old epoch. */
  acceptsRejoin = false;
  readonly #world;
  readonly #gone = new Map<string, "left" | "evicted">();
  /** The members, subscriptions and partitions that the targets were made for. */
  #basis = "";

  constructor(world) {
    this.#world = world;
  }

  get isStable() {
    return [...this.members.values()].every(
      ({ epoch, assigned, target }) => epoch === this.generation && assigned.length === target.length,
    );
  }

  /** Whether what a member was given at an epoch is still its own, as far as the group knows. */
  standingOf({ memberId, generationId }) {
    const member = this.members.get(memberId);
    if (!member) return this.#gone.get(memberId);
    if (member.epoch === STATIC_LEAVE) return "left";
    return generationId < member.firstEpoch ? "evicted" : "member";
  }

  ConsumerGroupHeartbeat({ body }, reply) {
    const { memberId, memberEpoch, subscribedTopicNames, rebalanceTimeoutMs, topicPartitions } = body;
    const isFull = rebalanceTimeoutMs !== -1 && subscribedTopicNames !== null && topicPartitions !== null;
    if (memberEpoch === 0 && !(isFull && topicPartitions.length === 0)) return reply({ error: "INVALID_REQUEST" });
    const owned = topicPartitions && this.#world.brokers.partitions.filter((each) => lists(topicPartitions, each));
    const error = memberEpoch === 0 ? this.#admit(body) : this.#identityError(body);
    if (error) return reply({ error });

    const member = this.members.get(memberId);
    if (memberEpoch < 0) {
      if (memberEpoch === STATIC_LEAVE) Object.assign(member, { epoch: STATIC_LEAVE, revoking: [] });
      else this.expel(memberId, "left");
      return reply({ memberId, memberEpoch });
    }
    // The reply that brought the present epoch may have been lost.
    const isOneBehind = memberEpoch === member.previousEpoch && owned?.every((each) => member.assigned.includes(each));
    if (memberEpoch !== member.epoch && !isOneBehind && !(memberEpoch === 0 && this.acceptsRejoin)) {
      member.firstEpoch = Infinity;
      return reply({ error: "FENCED_MEMBER_EPOCH" });
    }

    member.topics = subscribedTopicNames ?? member.topics;
    if (rebalanceTimeoutMs !== -1) member.rebalanceTimeoutMs = rebalanceTimeoutMs;
    const before = member.assigned;
    this.#updateTargets();
    this.#reconcile(member, owned);
    if (memberEpoch === 0) member.firstEpoch = member.epoch;
    this.#renewSession(member);
    const hasChanged = before.length !== member.assigned.length || before.some((p) => !member.assigned.includes(p));
    const assignment = isFull || hasChanged ? { topicPartitions: byTopicId(member.assigned) } : null;
    reply({ memberId, memberEpoch: member.epoch, heartbeatIntervalMs: HEARTBEAT_MS, assignment });
  }

  commitError({ memberId, generationIdOrMemberEpoch: epoch }) {
    if (epoch < 0 && this.members.size === 0) return undefined;
    if (!this.members.has(memberId)) return "UNKNOWN_MEMBER_ID";
    return epoch === this.members.get(memberId).epoch ? undefined : "STALE_MEMBER_EPOCH";
  }

  /** The group has moved to another broker, which starts every session anew. */
  reload() {
    for (const member of this.members.values()) this.#renewSession(member);
  }

  expel(memberId: string, how: "left" | "evicted" = "evicted") {
    this.#remove(this.members.get(memberId), how);
    this.#updateTargets();
  }

  #remove(member, how: "left" | "evicted") {
    member.cancelSession?.();
    member.cancelRevocation?.();
    this.members.delete(member.id);
    this.#gone.set(member.id, how);
    this.#world.trace(`coordinator: ${member.id} ${how}`);
  }

  #holderOf(instanceId: string | null) {
    return instanceId === null ? undefined : [...this.members.values()].find((m) => m.instanceId === instanceId);
  }

  #identityError({ memberId, instanceId }) {
    const holder = this.#holderOf(instanceId);
    if (holder && holder.id !== memberId) return "FENCED_INSTANCE_ID";
    return this.members.has(memberId) ? undefined : "UNKNOWN_MEMBER_ID";
  }

  /** A static member takes over from its last self, if that has said that it is going. */
  #admit({ memberId: id, instanceId }) {
    const old = this.#holderOf(instanceId);
    if (old && old.epoch !== STATIC_LEAVE) return "UNRELEASED_INSTANCE_ID";
    if (old) this.#remove(old, "left");
    const { assigned = [], target = [] } = old ?? {};
    if (!this.members.has(id))
      this.members.set(id, { id, instanceId, epoch: 0, previousEpoch: 0, assigned, target, revoking: [] });
    return undefined;
  }

  /** Leaves each partition where it is, unless another subscriber has two fewer. */
  #updateTargets() {
    const members = [...this.members.values()];
    const { partitions } = this.#world.brokers;
    const basis = `${partitions.length} ${members.map(({ id, instanceId, topics }) => [instanceId ?? id, topics]).sort()}`;
    if (basis === this.#basis) return;
    this.#basis = basis;
    this.generation++;
    for (const member of members) member.target = member.target.filter(({ topic }) => member.topics.includes(topic));
    for (const partition of [...partitions, ...partitions]) {
      const owner = members.find(({ target }) => target.includes(partition));
      const [lightest] = members
        .filter(({ topics }) => topics.includes(partition.topic))
        .sort((a, b) => a.target.length - b.target.length);
      if (!lightest || (owner && owner.target.length < lightest.target.length + 2)) continue;
      if (owner) owner.target = owner.target.filter((each) => each !== partition);
      lightest.target = [...lightest.target, partition];
    }
  }

  /** A member stays at its epoch until it says that it has let go; only then is it given what nobody else holds. */
  #reconcile(member, owned) {
    const mayOwn = (partitions) => partitions.some((partition) => !owned || owned.includes(partition));
    if (mayOwn(member.revoking)) return;
    member.cancelRevocation?.();
    const going = member.assigned.filter((partition) => !member.target.includes(partition));
    if (mayOwn(going)) {
      member.revoking = going;
      member.assigned = member.assigned.filter((partition) => !going.includes(partition));
      member.previousEpoch = member.epoch;
      member.cancelRevocation = this.#world.timeline.after(member.rebalanceTimeoutMs, () => this.expel(member.id));
      return;
    }
    const taken = [...this.members.values()].flatMap((m) => (m === member ? [] : [...m.assigned, ...m.revoking]));
    const assigned = member.target.filter((partition) => !taken.includes(partition));
    const hasMoved = member.epoch !== this.generation || assigned.length !== member.assigned.length;
    if (hasMoved) member.previousEpoch = member.epoch;
    Object.assign(member, { epoch: this.generation, assigned, revoking: [] });
  }

  #renewSession(member) {
    member.cancelSession?.();
    member.cancelSession = this.#world.timeline.after(SESSION_MS, () => this.expel(member.id));
  }
}

function lists(topicPartitions, { topicId, partition }) {
  return topicPartitions.some((listed) => listed.topicId === topicId && listed.partitions.includes(partition));
}

function byTopicId(partitions) {
  return [...groupBy(partitions, ({ topicId }) => topicId)].map(([topicId, each]) => ({
    topicId,
    partitions: each.map(({ partition }) => partition),
  }));
}
