import { platform as runtimePlatform } from "#platform";
import {
  checkCallOptions,
  checkOffsets,
  checkTimeout,
  checkTopic,
  invalidArgument,
  type OffsetToCommit,
} from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import { lookUpTopics, type PartitionInfo } from "../cluster/lookups.ts";
import type { GroupMetadata } from "../cluster/routing/coordinator.ts";
import type { Platform } from "../common/context.ts";
import { KafkaError } from "../common/errors.ts";
import type { ProducerRecord } from "./encoder.ts";
import type { RecordMetadata } from "./producer-batch.ts";
import { ProducerCore, type ProducerMetrics } from "./producer-core.ts";
import { sendAll } from "./send-all.ts";
import type { Transactions } from "./transactions.ts";

/** What `KafkaProducer` is, without the types that its constructor works out. */
export class Producer<K, V> {
  readonly #core: ProducerCore;

  /** @internal */
  constructor(config: object, platform: Platform = runtimePlatform) {
    this.#core = new ProducerCore(config, platform);
  }

  /**
   * Resolves once the record is acknowledged. Records reach a partition in the order of the calls, awaited or not, and
   * their bytes are copied before this returns. In a transaction the promise is safe to ignore: the commit fails too.
   */
  send(record: ProducerRecord<K, V>): Promise<RecordMetadata>;
  /** Sends each record as if alone. If any fails, this rejects once all have settled, with their `results`. */
  send(records: readonly ProducerRecord<K, V>[]): Promise<RecordMetadata[]>;
  send(given: ProducerRecord<K, V> | readonly ProducerRecord<K, V>[]): Promise<RecordMetadata | RecordMetadata[]> {
    const result = Array.isArray(given) ? sendAll(this.#core, given) : this.#sendOne(given as ProducerRecord<K, V>);
    if (this.#core.transactions?.isOpen) result.catch(ignore);
    return result;
  }

  /** Resolves when `buffer.memory` has room: the backpressure for sends that are not awaited. */
  ready(): Promise<void> {
    return this.#core.memory.room();
  }

  /** Sends at once what is waiting, and resolves when every earlier send has settled, well or badly. */
  flush(): Promise<void> {
    return this.#core.flush();
  }

  async partitionsFor(topic: string, options?: CallOptions): Promise<PartitionInfo[]> {
    this.#core.requireOpen();
    const { cluster } = this.#core;
    const { timeoutMs = cluster.context.settings["max.block.ms"], signal } = checkCallOptions(options);
    return (await lookUpTopics(cluster, checkTopic(topic), { timeoutMs, signal })).get(topic) ?? [];
  }

  /** Fences any earlier producer with this `transactional.id`, and ends the transaction that it left open. */
  async initTransactions(options?: CallOptions): Promise<void> {
    await this.#transactions("initTransactions").init(checkCallOptions(options));
  }

  beginTransaction(): void {
    this.#transactions("beginTransaction").begin();
  }

  /** Commits a consumer's offsets with the transaction: give `records.nextOffsets()` and `consumer.groupMetadata()`. */
  async sendOffsetsToTransaction(
    offsets: Iterable<OffsetToCommit>,
    groupMetadata: Pick<GroupMetadata, "groupId"> & Partial<GroupMetadata>,
    options?: CallOptions,
  ): Promise<void> {
    const transactions = this.#transactions("sendOffsetsToTransaction");
    const group = checkGroupMetadata(groupMetadata);
    await transactions.sendOffsets(checkOffsets(offsets), group, checkCallOptions(options));
  }

  /** Waits for the transaction's sends, and rejects if any failed. After a `retriable` error, call it again. */
  async commitTransaction(options?: CallOptions): Promise<void> {
    await this.#transactions("commitTransaction").commit(checkCallOptions(options));
  }

  /** If this rejects with an error that is not `retriable`, such as `PRODUCER_FENCED`, close the producer. */
  async abortTransaction(options?: CallOptions): Promise<void> {
    await this.#transactions("abortTransaction").abort(checkCallOptions(options));
  }

  metrics(): ProducerMetrics {
    return this.#core.metrics();
  }

  /** Waits for earlier sends, or aborts an open transaction. Sends that are unsettled after `timeoutMs` reject. */
  async close(timeoutMs = Infinity): Promise<void> {
    await this.#core.close(checkTimeout(timeoutMs));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #sendOne(record: ProducerRecord<K, V>): Promise<RecordMetadata> {
    const placed = this.#core.place(record, this.#core.cluster.context.clock.wallTime());
    return placed instanceof Promise ? placed : placed.promiseLast();
  }

  #transactions(method: string): Transactions {
    this.#core.requireOpen();
    if (this.#core.transactions) return this.#core.transactions;
    throw new KafkaError("ILLEGAL_STATE", `${method} needs a "transactional.id" in the configuration.`);
  }
}

function checkGroupMetadata(given: Partial<GroupMetadata> | undefined): GroupMetadata {
  const { groupId = "", generationId = -1, memberId = "", groupInstanceId = null } = given ?? {};
  const areStrings = [groupId, memberId, groupInstanceId ?? ""].every((id) => typeof id === "string");
  if (!areStrings || groupId === "" || typeof generationId !== "number" || generationId !== (generationId | 0)) {
    throw invalidArgument("sendOffsetsToTransaction takes the offsets, and then consumer.groupMetadata().");
  }
  return { groupId, generationId, memberId, groupInstanceId };
}

function ignore(): void {}
