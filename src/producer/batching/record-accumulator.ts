import { invalidConfig } from "../../common/config/settings.ts";
import { compressorFor } from "../../compression/compress.ts";
import { MAX_RECORD_OVERHEAD } from "../../protocol/records/batch-writer.ts";
import { HEADER_BYTES } from "../../protocol/records/layout.ts";
import type { ProducerCluster, ProducerSettings } from "../config.ts";
import type { EncodedRecord } from "../encoder.ts";
import type { BatchOverrides } from "../overrides.ts";
import type { RunningTime } from "../running-time.ts";
import type { BufferMemory } from "./buffer-memory.ts";
import { BufferPool } from "./buffer-pool.ts";
import type { PartitionQueue, QueueListener } from "./partition-queue.ts";
import { ProducerBatch, type ProducerFormat } from "./producer-batch.ts";
import { type IdentityOwner, IdleSequences } from "./sequences.ts";
import { TopicQueues } from "./topic-queues.ts";

/** What a record must wait for before it can join a batch. */
export type BlockedOn = "topic" | "partition" | "memory";

/** A batch's buffer starts at this size at most and grows, so a large `batch.size` wastes no memory. */
const MAX_FIRST_ALLOCATION = 16 * 1024;

/** A batch may grow to this fraction of the unacknowledged bytes, so that several requests are still in flight. */
const MAX_FRACTION_OF_BUFFERED = 1 / 4;

export interface AccumulatorListener extends Omit<QueueListener, "onResize"> {
  /** A topic that had no batches now has one. */
  onTopicInUse(topic: string): void;
  /** A topic's last batch has settled. */
  onTopicIdle(topic: string): void;
}

/** Gathers records into batches. */
export class RecordAccumulator {
  readonly pool = new BufferPool();
  readonly #cluster: ProducerCluster;
  readonly #memory: BufferMemory;
  readonly #time: RunningTime;
  readonly #listener: QueueListener & AccumulatorListener;
  readonly #format: ProducerFormat;
  readonly #batchSize: number;
  readonly #maxBatchSize: number;
  readonly #topics = new Map<string, TopicQueues>();
  readonly #idleSequences = new IdleSequences();
  /** The queues that hold batches, by topic. No set is empty. */
  readonly #active = new Map<string, Set<PartitionQueue>>();
  /** Saves a map lookup when consecutive records have the same topic. */
  #lastQueues: TopicQueues | undefined;

  constructor(cluster: ProducerCluster, memory: BufferMemory, time: RunningTime, listener: AccumulatorListener) {
    const { settings } = cluster.context;
    this.#cluster = cluster;
    this.#memory = memory;
    this.#time = time;
    this.#format = { ...formatOf(settings), memory: this.pool };
    this.#batchSize = Math.min(settings["batch.size"], settings["max.request.size"]);
    this.#maxBatchSize = Math.min(settings["batch.max.size"], settings["max.request.size"]);
    this.#listener = {
      ...listener,
      onSettled: (batch, outcome) => {
        // A failed batch's buffer is not reused, since a socket may still be waiting to write it.
        if (!("error" in outcome)) batch.writer.release();
        listener.onSettled(batch, outcome);
      },
      onResize: (queue, bytes) => {
        memory.used += bytes;
        if (queue.batches.length === 0) this.#deactivate(queue);
      },
    };
  }

  /** Copies the record to the end of a batch. */
  append(record: EncodedRecord): ProducerBatch | BlockedOn {
    const metadata = this.#cluster.metadata.topic(record.topic);
    if (!metadata?.partitions.size) return "topic";
    const size = record.fieldsSize + MAX_RECORD_OVERHEAD;
    if (!this.#memory.fits(size + HEADER_BYTES)) return "memory";
    // A broker's work depends on the number of batches, so batches grow when the brokers fall behind.
    const grownSize = Math.max(
      this.#batchSize,
      Math.min(this.#memory.used * MAX_FRACTION_OF_BUFFERED, this.#maxBatchSize),
    );
    const queue = this.#queuesOf(record.topic).choose(record, size, metadata, grownSize);
    if (!queue) return "partition";
    const limit = queue.limit(grownSize);

    const { batches } = queue;
    // Index -1 would be looked up slowly, as a property's name.
    let batch = batches.length > 0 ? batches[batches.length - 1] : undefined;
    const overrides = record.overrides?.batch;
    if (!batch || batch.isClosed || batch.writer.size + size > limit || batch.overrides !== overrides) {
      if (batch) batch.isClosed = true;
      batch = this.#open(queue, size, overrides);
    }
    const { writer } = batch;
    const sizeBefore = writer.size;
    writer.append(record, record.fieldsSize, record.timestamp);
    this.#memory.used += writer.size - sizeBefore;
    if (writer.size >= limit) batch.isClosed = true;
    if (sizeBefore < this.#batchSize && writer.size >= this.#batchSize) this.#listener.onChange(queue);
    return batch;
  }

  /** The topics that have batches. */
  activeTopics(): Iterable<string> {
    return this.#active.keys();
  }

  hasBatches(topic: string): boolean {
    return this.#active.has(topic);
  }

  get isEmpty(): boolean {
    return this.#active.size === 0;
  }

  isIdle(topic: string): boolean {
    return (
      this.#topics
        .get(topic)
        ?.all()
        .every(({ isIdle }) => isIdle) ?? true
    );
  }

  /** Drops an idle topic's queues. */
  forget(topic: string, owner: IdentityOwner): void {
    for (const queue of this.#topics.get(topic)?.all() ?? []) this.#idleSequences.keep(queue, queue.sequences, owner);
    this.#topics.delete(topic);
    this.#lastQueues = undefined;
  }

  /** The queues that hold batches, of one topic or of all. */
  *activeQueues(onlyTopic?: string): Iterable<PartitionQueue> {
    if (onlyTopic !== undefined) yield* this.#active.get(onlyTopic) ?? [];
    else for (const queues of this.#active.values()) yield* queues;
  }

  unsettled(): ProducerBatch[] {
    return [...this.activeQueues()].flatMap(({ batches }) => batches);
  }

  #open(queue: PartitionQueue, firstSize: number, overrides: BatchOverrides | undefined): ProducerBatch {
    const { context } = this.#cluster;
    const expectedSize = Math.max(Math.min(this.#batchSize, MAX_FIRST_ALLOCATION), HEADER_BYTES + firstSize);
    const expiresAt = this.#time.now() + context.settings["delivery.timeout.ms"];
    const batch = new ProducerBatch(queue, this.#format, expectedSize, context.clock.now(), expiresAt, overrides);
    queue.batches.push(batch);
    this.#activate(queue);
    this.#memory.used += batch.writer.size;
    this.#listener.onChange(queue);
    return batch;
  }

  #activate(queue: PartitionQueue): void {
    const queues = this.#active.get(queue.topic);
    if (queues) {
      queues.add(queue);
    } else {
      this.#active.set(queue.topic, new Set([queue]));
      this.#listener.onTopicInUse(queue.topic);
    }
  }

  #deactivate(queue: PartitionQueue): void {
    const queues = this.#active.get(queue.topic);
    queues?.delete(queue);
    if (queues?.size !== 0) return;
    this.#active.delete(queue.topic);
    this.#listener.onTopicIdle(queue.topic);
  }

  #queuesOf(topic: string): TopicQueues {
    if (this.#lastQueues?.topic === topic) return this.#lastQueues;
    let queues = this.#topics.get(topic);
    if (!queues) {
      queues = new TopicQueues(topic, this.#cluster, this.#idleSequences, this.#listener);
      this.#topics.set(topic, queues);
    }
    this.#lastQueues = queues;
    return queues;
  }
}

function formatOf(settings: ProducerSettings): Omit<ProducerFormat, "memory"> {
  const isTransactional = settings["transactional.id"] !== null;
  const type = settings["compression.type"];
  if (type === "none") return { compression: undefined, isTransactional };
  const compress = compressorFor(type, settings[type === "zstd" ? "compression.zstd.level" : "compression.gzip.level"]);
  if (compress) return { compression: { type, compress }, isTransactional };
  throw invalidConfig(
    `"compression.type" cannot be "${type}": this runtime cannot compress it. Use "lz4", or Node 22.15 or later.`,
  );
}
