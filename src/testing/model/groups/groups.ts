import { OFFSETS_TOPIC } from "../../../cluster/offsets-topic.ts";
import { memoryOfText, OVERHEAD_BYTES } from "../memory.ts";
import { NO_LEADER, type Partition, type Shared } from "../partition.ts";
import { refuse } from "../refusal.ts";
import { ShareGroup } from "../share/share-group.ts";
import type { SharePartition } from "../share/share-partition.ts";
import type { Topics } from "../topics.ts";
import { ClassicGroup } from "./classic-group.ts";
import { ConsumerGroup } from "./consumer-group.ts";
import type { Commit } from "./member.ts";
import { ClassicMembers, downgraded, upgradedMembers } from "./migration.ts";
import { type CommittedOffset, Offsets } from "./offsets.ts";

export type Membership = ClassicGroup | ConsumerGroup | ShareGroup;

export interface Group {
  readonly id: string;
  readonly offsets: Offsets;
  /** A group can change between the classic protocol and KIP-848, and keeps its offsets. */
  membership: Membership;
  coordinatorId: number;
}

const memoryOfGroup = (id: string) => OVERHEAD_BYTES.group + memoryOfText(id);

/** The group coordinator. A group keeps its state when its coordinator moves, as if it were replicated. */
export class Groups {
  readonly #shared: Shared;
  readonly #topics: Topics;
  readonly #groups = new Map<string, Group>();

  constructor(shared: Shared, topics: Topics) {
    this.#shared = shared;
    this.#topics = topics;
  }

  get all(): Group[] {
    return [...this.#groups.values()];
  }

  find(id: string): Group | undefined {
    return this.#groups.get(id);
  }

  get(id: string): Group {
    return this.find(id) ?? refuse("GROUP_ID_NOT_FOUND", `Group ${id} not found.`);
  }

  partitionOf(id: string): Partition {
    return this.#topics.coordinatorPartition(OFFSETS_TOPIC, id);
  }

  /** The group that a classic member says it is in. */
  classic(id: string): ClassicGroup | ClassicMembers {
    const membership = this.find(id)?.membership ?? refuse("UNKNOWN_MEMBER_ID");
    if (membership.type === "classic") return membership;
    return membership.type === "share" || membership.state === "Empty"
      ? refuse("UNKNOWN_MEMBER_ID")
      : new ClassicMembers(membership, this.#shared, this.#topics);
  }

  consumer(id: string): ConsumerGroup {
    const { membership } = this.get(id);
    if (membership.type !== "consumer") refuse("GROUP_ID_NOT_FOUND", `Group ${id} is not a consumer group.`);
    return membership;
  }

  share(id: string): ShareGroup {
    const { membership } = this.get(id);
    if (membership.type !== "share") refuse("GROUP_ID_NOT_FOUND", `Group ${id} is not a share group.`);
    return membership;
  }

  sharePartition(id: string, partition: Partition): SharePartition | undefined {
    const membership = this.find(id)?.membership;
    return membership?.type === "share" ? membership.partitions.get(partition) : undefined;
  }

  shareToJoin(id: string): ShareGroup {
    if (!this.find(id)) this.#set(id, new ShareGroup(id, this.#shared, this.#topics));
    return this.share(id);
  }

  classicToJoin(id: string, isNewMember: boolean): ClassicGroup | ClassicMembers {
    const membership = this.find(id)?.membership;
    if (membership?.type === "share") refuse("INCONSISTENT_GROUP_PROTOCOL");
    const isVacant = !membership || (membership.type === "consumer" && membership.state === "Empty");
    if (isVacant && isNewMember) this.#set(id, new ClassicGroup(this.#shared));
    return this.classic(id);
  }

  consumerToJoin(id: string): ConsumerGroup {
    const old = this.find(id)?.membership;
    if (old && old.type !== "classic") return this.consumer(id);
    const group = new ConsumerGroup(id, this.#shared, this.#topics, (mixed) =>
      this.#set(id, downgraded(mixed, this.#shared)),
    );
    if (old && old.state !== "Empty") {
      if (old.members.length >= this.#shared.configs.number("group.consumer.max.size"))
        refuse("GROUP_MAX_SIZE_REACHED");
      group.inherit(old.generation, upgradedMembers(old, this.#topics));
      old.refuseParked("REBALANCE_IN_PROGRESS");
    }
    this.#set(id, group);
    return group;
  }

  /** The offset before which a group has finished each partition: the committed one, or a share group's start offset. */
  positionsOf(id: string): Map<Partition, bigint> {
    const group = this.find(id);
    const positions = new Map<Partition, bigint>();
    for (const partition of group?.offsets.partitions ?? [])
      positions.set(partition, group?.offsets.get(partition)?.committedOffset as bigint);
    for (const [partition, { startOffset }] of group?.membership.type === "share" ? group.membership.partitions : [])
      if (startOffset !== undefined) positions.set(partition, BigInt(startOffset));
    return positions;
  }

  /** A commit from outside any group creates one that has only offsets. */
  checkCommit(id: string, commit: Commit): void {
    if (!this.find(id) && commit.generationIdOrMemberEpoch < 0) this.#set(id, new ClassicGroup(this.#shared));
    if (!this.find(id) && !commit.knowsMemberEpochs) refuse("ILLEGAL_GENERATION");
    this.get(id).membership.checkCommit(commit);
  }

  fitsInCommit(metadata: string): boolean {
    return metadata.length <= this.#shared.configs.number("offset.metadata.max.bytes");
  }

  commit(id: string, partition: Partition, offset: CommittedOffset, producerId?: bigint): void {
    if (!this.fitsInCommit(offset.metadata)) refuse("OFFSET_METADATA_TOO_LARGE");
    this.get(id).offsets.commit(partition, offset, producerId);
  }

  /** A transaction's marker has reached this partition of the offsets topic. */
  endTransaction(partition: Partition, producerId: bigint, isCommit: boolean): void {
    for (const { id, offsets } of this.#groups.values())
      if (offsets.hasTransactionOf(producerId) && this.partitionOf(id) === partition)
        offsets.endTransaction(producerId, isCommit);
  }

  delete(id: string): void {
    const { membership, offsets } = this.get(id);
    if (membership.state !== "Empty") refuse("NON_EMPTY_GROUP");
    membership.timers.pause();
    if (membership.type === "share") for (const partition of membership.partitions.keys()) membership.forget(partition);
    offsets.clear();
    this.#shared.coordinatorMemory.add(-memoryOfGroup(id));
    this.#groups.delete(id);
  }

  deleteOffsets(partitions: readonly Partition[]): void {
    for (const { offsets, membership } of this.#groups.values())
      for (const partition of partitions) {
        offsets.delete(partition);
        if (membership.type === "share") membership.forget(partition);
      }
  }

  /** Sessions do not end while a group has no coordinator, and start afresh with a new one. */
  followLeaders(): void {
    for (const group of this.#groups.values()) {
      const { leaderId } = this.partitionOf(group.id);
      if (leaderId === group.coordinatorId) continue;
      group.coordinatorId = leaderId;
      if (group.membership.type === "classic") group.membership.refuseParked("NOT_COORDINATOR");
      if (leaderId === NO_LEADER) group.membership.timers.pause();
      else group.membership.timers.restart();
    }
  }

  #set(id: string, membership: Membership): void {
    const old = this.find(id);
    const { coordinatorMemory } = this.#shared;
    if (old) old.membership.timers.pause();
    else coordinatorMemory.take(memoryOfGroup(id));
    const offsets = old?.offsets ?? new Offsets(coordinatorMemory);
    this.#groups.set(id, { id, offsets, membership, coordinatorId: this.partitionOf(id).leaderId });
  }
}
