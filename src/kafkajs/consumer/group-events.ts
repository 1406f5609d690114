import { inMicrotask } from "../../common/time/microtask.ts";
import { byTopic, type TopicPartition } from "../../common/topic-partition.ts";
import type { Synced } from "../../consumer/hooks.ts";
import type { Client } from "../client.ts";
import type { Logger } from "../logger.ts";
import { events } from "./event-names.ts";
import { type BatchPlace, describeBatch } from "./messages.ts";

/** Turns what our consumer does in the background into kafkajs's events. */
export class GroupEvents {
  readonly #client: Client;
  readonly #logger: Logger;
  readonly #groupId: string;
  readonly #topics: readonly string[];
  #synced: Synced | undefined;
  /** Set from the start of a rebalance to its end. */
  #joiningSince: number | undefined = Date.now();

  constructor(client: Client, groupId: string, topics: readonly string[]) {
    this.#client = client;
    this.#logger = client.logger.namespace("ConsumerGroup");
    this.#groupId = groupId;
    this.#topics = topics;
  }

  onJoining(): void {
    if (this.#joiningSince !== undefined) return;
    this.#joiningSince = Date.now();
    const payload = { groupId: this.#groupId, memberId: this.#synced?.memberId };
    this.#logger.warn("The group is rebalancing, re-joining", payload);
    this.#emitSoon(events.REBALANCING, () => payload);
  }

  onSynced(synced: Synced): void {
    this.#synced = synced;
    const assignedTopics = [...new Set(synced.partitions.map(({ topic }) => topic))];
    const topicsNotSubscribed = assignedTopics.filter((topic) => !this.#topics.includes(topic));
    if (topicsNotSubscribed.length === 0) return;
    const { generationId, memberId } = synced;
    const topicsSubscribed = [...this.#topics];
    const groupId = this.#groupId;
    const payload = { groupId, generationId, memberId, assignedTopics, topicsSubscribed, topicsNotSubscribed };
    this.#logger.warn("Consumer group received unsubscribed topics", payload);
    this.#emitSoon(events.RECEIVED_UNSUBSCRIBED_TOPICS, () => payload);
  }

  onJoined(partitions: readonly TopicPartition[]): void {
    const { memberId, leaderId, protocolName } = this.#synced as Synced;
    const payload = {
      groupId: this.#groupId,
      memberId,
      leaderId,
      isLeader: memberId === leaderId,
      memberAssignment: Object.fromEntries(numbersByTopic(partitions)),
      groupProtocol: protocolName,
      duration: Date.now() - (this.#joiningSince ?? Date.now()),
    };
    this.#joiningSince = undefined;
    this.#client.emitter.emit(events.GROUP_JOIN, () => payload);
    this.#logger.info("Consumer has joined the group", payload);
  }

  onHeartbeat(memberId: string, groupGenerationId: number): void {
    this.#emitSoon(events.HEARTBEAT, () => ({ groupId: this.#groupId, memberId, groupGenerationId }));
  }

  /** Gives the function to call at the end. As in kafkajs, `nodeId` is a string and `numberOfBatches` is always 0. */
  onFetch(id: number): () => void {
    const nodeId = String(id);
    const startedAt = Date.now();
    this.#emitSoon(events.FETCH_START, () => ({ nodeId }));
    return () => this.#emitSoon(events.FETCH, () => ({ numberOfBatches: 0, duration: Date.now() - startedAt, nodeId }));
  }

  /** Programs that wait for the end of a partition watch these events, and it may end in a transaction's marker. */
  onEmptyBatch(place: BatchPlace): void {
    this.#emitSoon(events.START_BATCH_PROCESS, () => describeBatch(place));
    this.#emitSoon(events.END_BATCH_PROCESS, () => ({ ...describeBatch(place), duration: 0 }));
  }

  /** Listeners may call the consumer, which must not happen in the middle of its own work. */
  #emitSoon(type: string, payload: () => object): void {
    inMicrotask(() => this.#client.emitter.emit(type, payload));
  }
}

export function numbersByTopic(partitions: readonly TopicPartition[]): [string, number[]][] {
  return [...byTopic(partitions)].map(([topic, each]) => [
    topic,
    each.map(({ partition }) => partition).sort((a, b) => a - b),
  ]);
}
