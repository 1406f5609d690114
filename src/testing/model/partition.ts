import type { ProducerIdentity } from "../../protocol/records/batch-writer.ts";
import type { Brokers } from "./brokers.ts";
import type { Configs } from "./configs/configs.ts";
import type { Environment } from "./environment.ts";
import { Log } from "./log/log.ts";
import type { StoredBatch } from "./log/stored-batch.ts";
import { type ConfigOf, validate } from "./log/validation.ts";
import type { Memory } from "./memory.ts";
import { refuse } from "./refusal.ts";
import type { Timers } from "./timers.ts";
import { Watchers } from "./watchers.ts";

export const NO_LEADER = -1;

/** What the parts of one cluster share. */
export interface Shared extends Environment {
  readonly brokers: Brokers;
  readonly configs: Configs;
  readonly transactionVersion: number;
  readonly timers: Timers;
  /** For partitions and their logs. */
  readonly memory: Memory;
  /** For groups, offsets and transactional ids, so that full logs do not stop a group from reading and committing. */
  readonly coordinatorMemory: Memory;
}

/** A log, and who leads it. */
export class Partition {
  readonly topic: string;
  readonly topicId: string;
  readonly partition: number;
  readonly replicas: readonly number[];
  readonly log: Log;
  /** Told of new batches, a new leader, and the partition's deletion. */
  readonly watchers = new Watchers();
  readonly config: ConfigOf = (name) => this.#shared.configs.ofTopic(this.topic, name, this.#leaderId);
  readonly #shared: Shared;
  #leaderId: number;
  #leaderEpoch = 0;
  /** Where each epoch starts. An epoch in which nothing was written is replaced by the next. */
  #epochs = [{ epoch: 0, startOffset: 0 }];

  constructor(shared: Shared, topic: { name: string; id: string }, partition: number, replicas: readonly number[]) {
    this.#shared = shared;
    this.topic = topic.name;
    this.topicId = topic.id;
    this.partition = partition;
    this.replicas = replicas;
    this.log = new Log(shared.memory);
    this.#leaderId = this.isr[0] ?? NO_LEADER;
  }

  get leaderId(): number {
    return this.#leaderId;
  }

  get leaderEpoch(): number {
    return this.#leaderEpoch;
  }

  /** A replica is in sync whenever its broker runs. */
  get isr(): number[] {
    return this.replicas.filter((id) => this.#shared.brokers.isRunning(id));
  }

  /** `currentLeaderEpoch` is the client's, or -1. Only a replica knows the epoch. */
  checkReplica(brokerId: number, currentLeaderEpoch: number): this {
    if (!this.replicas.includes(brokerId)) refuse("NOT_LEADER_OR_FOLLOWER");
    if (currentLeaderEpoch !== -1) {
      if (currentLeaderEpoch < this.#leaderEpoch) refuse("FENCED_LEADER_EPOCH");
      if (currentLeaderEpoch > this.#leaderEpoch) refuse("UNKNOWN_LEADER_EPOCH");
    }
    return this;
  }

  checkLeader(brokerId: number, currentLeaderEpoch = -1): this {
    this.checkReplica(brokerId, currentLeaderEpoch);
    if (brokerId !== this.#leaderId) refuse("NOT_LEADER_OR_FOLLOWER");
    return this;
  }

  setLeader(brokerId: number): void {
    if (brokerId === this.#leaderId) return;
    this.#leaderId = brokerId;
    const next = { epoch: ++this.#leaderEpoch, startOffset: this.log.endOffset };
    this.#epochs = [...this.#epochs.filter(({ startOffset }) => startOffset < next.startOffset), next];
    this.watchers.notify();
  }

  /** Replaces a leader that has stopped, or ends a time without one. */
  electIfNeeded(): void {
    if (!this.isr.includes(this.#leaderId)) this.setLeader(this.isr[0] ?? NO_LEADER);
  }

  epochAt(offset: number): number {
    return this.#epochs.findLast(({ startOffset }) => startOffset <= offset)?.epoch ?? -1;
  }

  /** The last epoch up to the one asked for, and the offset after it (KIP-320). */
  endOfEpoch(asked: number): { epoch: number; endOffset: number } | undefined {
    if (asked === this.#leaderEpoch) return { epoch: asked, endOffset: this.log.endOffset };
    const next = this.#epochs.find(({ epoch }) => epoch > asked);
    if (asked === -1 || !next) return undefined;
    const epoch = this.#epochs.findLast(({ epoch }) => epoch <= asked)?.epoch ?? asked;
    return { epoch, endOffset: Math.max(next.startOffset, this.log.startOffset) };
  }

  checkEnoughReplicas(): void {
    const needed = Math.min(Number(this.config("min.insync.replicas")), this.replicas.length);
    if (this.isr.length < needed)
      refuse("NOT_ENOUGH_REPLICAS", `${this.isr.length} replicas are in sync, and min.insync.replicas is ${needed}.`);
  }

  /** For a retry, nothing is written, and the result is that of the first attempt. */
  append(produced: StoredBatch): { baseOffset: number; logAppendTime: number } {
    const batch = validate(produced, this.config, this.#shared.clock.wallTime());
    const original = this.log.producers.originalOf(batch);
    if (original) return { baseOffset: original.baseOffset, logAppendTime: original.maxTimestamp };
    this.log.producers.check(batch);
    this.log.checkRoomFor(batch);
    this.log.append(batch, this.#leaderEpoch);
    this.watchers.notify();
    return { baseOffset: batch.baseOffset, logAppendTime: batch.isLogAppendTime ? batch.maxTimestamp : -1 };
  }

  endTransaction(producer: ProducerIdentity, isCommit: boolean): void {
    this.log.appendMarker(producer, isCommit, this.#leaderEpoch, this.#shared.clock.wallTime());
    this.watchers.notify();
  }

  /** -1 stands for the end of the log. */
  deleteRecords(beforeOffset: number): void {
    if (this.config("cleanup.policy") === "compact")
      refuse("POLICY_VIOLATION", "Records cannot be deleted from a topic whose cleanup.policy is only compact.");
    const offset = beforeOffset === -1 ? this.log.endOffset : beforeOffset;
    if (offset < 0 || offset > this.log.endOffset)
      refuse("OFFSET_OUT_OF_RANGE", `The log ends at offset ${this.log.endOffset}.`);
    this.log.deleteBefore(offset);
    this.watchers.notify();
  }

  delete(): void {
    this.log.delete();
    this.setLeader(NO_LEADER);
  }
}
