const sameProtocols = (a, b) =>
  a.length === b.length &&
  a.every(({ name, metadata }, at) => name === b[at].name && Buffer.compare(metadata, b[at].metadata) === 0);

/** A broker's side of the classic protocol, for one group: generations, sessions, rebalance timeouts, static members. */
export class ClassicCoordinator {
  generation = 0;
  state: "empty" | "preparing" | "completing" | "stable" = "empty";
  readonly members = new Map();
  /** A static member has come back, and been given its old assignment with no rebalance. */
  hasSkippedRebalance = false;
  readonly #world;
  /** Ids that were handed out and not yet joined with, each with the way to cancel its expiry. */
  readonly #pending = new Map<string, () => void>();
  /** How each former member went. */
  readonly #gone = new Map<string, "left" | "evicted">();
  #leaderId: string | undefined;
  #protocolName: string | undefined;
  #cancelPhaseTimeout = () => {};
  #idsMade = 0;

  constructor(world) {
    this.#world = world;
  }

  get isStable() {
    return this.state === "stable";
  }

  /** Whether what a member was given in a generation is still its own, as far as the group knows. */
  standingOf({ memberId, generationId }) {
    const member = this.members.get(memberId);
    if (!member) return this.#gone.get(memberId);
    return member.missedGeneration > generationId ? "evicted" : "member";
  }

  JoinGroup({ body, member: { name } }, reply) {
    const { memberId, groupInstanceId } = body;
    if (memberId === "") {
      const id = `${name}-${++this.#idsMade}`;
      if (groupInstanceId !== null) return this.#joinStatic(id, body, reply);
      const expire = () => this.#pending.delete(id) && this.#completeJoinIfAllIn();
      this.#pending.set(id, this.#world.timeline.after(body.sessionTimeoutMs, expire));
      return reply({ error: "MEMBER_ID_REQUIRED", memberId: id });
    }
    if (this.#dropPending(memberId)) return this.#awaitJoin(this.#add(memberId), body, reply);
    const error = this.#identityError(body);
    if (error) return reply({ error });

    const member = this.members.get(memberId);
    const mayRepeat = this.state === "completing" || (this.isStable && memberId !== this.#leaderId);
    if (mayRepeat && sameProtocols(member.protocols, body.protocols)) reply(this.#joined(member));
    else this.#awaitJoin(member, body, reply);
  }

  SyncGroup({ body }, reply) {
    const error = this.#generationError(body, body.generationId);
    if (error || this.state === "preparing") return reply({ error: error ?? "REBALANCE_IN_PROGRESS" });
    const member = this.members.get(body.memberId);
    member.hasSynced = true;
    member.onSync = reply;
    if (this.state === "completing" && member.id === this.#leaderId) {
      for (const each of this.members.values())
        each.assignment = body.assignments.find(({ memberId }) => memberId === each.id)?.assignment;
      this.state = "stable";
    }
    if (!this.isStable) return;
    for (const each of this.members.values()) this.#answer(each, "onSync", { assignment: each.assignment });
  }

  Heartbeat({ body }, reply) {
    const error = this.#generationError(body, body.generationId);
    if (error) return reply({ error });
    this.#renewSession(this.members.get(body.memberId));
    reply(this.state === "preparing" ? { error: "REBALANCE_IN_PROGRESS" } : {});
  }

  LeaveGroup({ body }, reply) {
    for (const { memberId } of body.members) {
      if (this.#dropPending(memberId)) this.#completeJoinIfAllIn();
      else if (this.members.has(memberId)) this.expel(memberId, "left");
    }
    reply({});
  }

  commitError(body) {
    const generationId = body.generationIdOrMemberEpoch;
    if (generationId < 0 && this.state === "empty") return undefined;
    const error = this.#generationError(body, generationId);
    if (error || this.state === "completing") return error ?? "REBALANCE_IN_PROGRESS";
    this.#renewSession(this.members.get(body.memberId));
    return undefined;
  }

  /** The group has moved to another broker, which starts every session anew. */
  reload() {
    for (const member of this.members.values()) {
      this.#answer(member, "onJoin", { error: "NOT_COORDINATOR" });
      this.#answer(member, "onSync", { error: "NOT_COORDINATOR" });
      this.#renewSession(member);
    }
    for (const id of [...this.#pending.keys()]) this.#dropPending(id);
  }

  expel(memberId: string, how: "left" | "evicted" = "evicted") {
    this.#remove(this.members.get(memberId), how, "UNKNOWN_MEMBER_ID");
    this.rebalance();
  }

  rebalance() {
    if (this.state !== "preparing") {
      this.state = "preparing";
      for (const member of this.members.values()) this.#answer(member, "onSync", { error: "REBALANCE_IN_PROGRESS" });
      this.#limitPhase(() => this.#completeJoin());
    }
    this.#completeJoinIfAllIn();
  }

  #identityError({ memberId, groupInstanceId }) {
    const holder = this.#holderOf(groupInstanceId);
    if (holder && holder.id !== memberId) return "FENCED_INSTANCE_ID";
    return this.members.has(memberId) ? undefined : "UNKNOWN_MEMBER_ID";
  }

  #generationError(body, generationId: number) {
    return this.#identityError(body) ?? (generationId === this.generation ? undefined : "ILLEGAL_GENERATION");
  }

  #holderOf(instanceId: string | null) {
    return instanceId === null ? undefined : [...this.members.values()].find((m) => m.groupInstanceId === instanceId);
  }

  #dropPending(id: string) {
    this.#pending.get(id)?.();
    return this.#pending.delete(id);
  }

  #add(id: string) {
    this.members.set(id, { id, missedGeneration: -1 });
    return this.members.get(id);
  }

  #joinStatic(id: string, body, reply) {
    const old = this.#holderOf(body.groupInstanceId);
    const member = this.#add(id);
    if (old) this.#remove(old, "evicted", "FENCED_INSTANCE_ID");
    if (old && old.id === this.#leaderId) this.#leaderId = id;
    if (!old || !this.isStable) return this.#awaitJoin(member, body, reply);
    Object.assign(member, body, { assignment: old.assignment, hasSynced: true });
    this.hasSkippedRebalance = true;
    this.#renewSession(member);
    reply({ ...this.#joined(member), skipAssignment: id === this.#leaderId });
  }

  #awaitJoin(member, body, reply) {
    Object.assign(member, body, { onJoin: reply });
    this.rebalance();
  }

  #completeJoinIfAllIn() {
    const areAllIn = this.#pending.size === 0 && [...this.members.values()].every(({ onJoin }) => onJoin);
    if (this.state === "preparing" && areAllIn) this.#completeJoin();
  }

  /** A dynamic member that is late is dropped. A static one stays, and is assigned by what it said last time. */
  #completeJoin() {
    for (const member of [...this.members.values()])
      if (!member.onJoin && member.groupInstanceId === null) this.#remove(member, "evicted");
    const members = [...this.members.values()];
    const present = members.filter(({ onJoin }) => onJoin);
    if (members.length > 0 && present.length === 0) return this.#limitPhase(() => this.#completeJoin());

    this.generation++;
    this.hasSkippedRebalance = false;
    this.state = members.length > 0 ? "completing" : "empty";
    if (!this.members.get(this.#leaderId)?.onJoin) this.#leaderId = present[0]?.id;
    this.#protocolName = present[0]?.protocols[0].name;
    for (const member of members) {
      member.hasSynced = false;
      if (!member.onJoin) member.missedGeneration = this.generation;
      this.#answer(member, "onJoin", this.#joined(member));
      this.#renewSession(member);
    }
    this.#limitPhase(() => {
      const late = [...this.members.values()].filter(({ hasSynced }) => !hasSynced);
      for (const member of late) this.#remove(member, "evicted");
      if (late.length > 0) this.rebalance();
    });
  }

  #joined({ id }) {
    const members = [...this.members.values()].map(({ id: memberId, groupInstanceId, protocols }) => ({
      memberId,
      groupInstanceId,
      metadata: protocols.find(({ name }) => name === this.#protocolName).metadata,
    }));
    return {
      generationId: this.generation,
      protocolName: this.#protocolName,
      leader: this.#leaderId,
      memberId: id,
      members: id === this.#leaderId ? members : [],
    };
  }

  #limitPhase(onTimeout: () => void) {
    const timeoutMs = Math.max(0, ...[...this.members.values()].map(({ rebalanceTimeoutMs }) => rebalanceTimeoutMs));
    this.#cancelPhaseTimeout();
    this.#cancelPhaseTimeout = this.#world.timeline.after(timeoutMs, onTimeout);
  }

  #answer(member, parked: "onJoin" | "onSync", response) {
    const reply = member[parked];
    if (!reply) return;
    member[parked] = undefined;
    this.#renewSession(member);
    reply(response);
  }

  /** A member whose request is parked needs no heartbeats. */
  #renewSession(member) {
    member.cancelSession?.();
    member.cancelSession = this.#world.timeline.after(
      member.sessionTimeoutMs,
      () => member.onJoin || member.onSync || this.expel(member.id),
    );
  }

  #remove(member, how: "left" | "evicted", error?: string) {
    this.#answer(member, "onJoin", { error });
    this.#answer(member, "onSync", { error });
    member.cancelSession?.();
    this.members.delete(member.id);
    this.#gone.set(member.id, how);
    this.#world.trace(`coordinator: ${member.id} ${how}`);
  }
}
