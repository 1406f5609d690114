import { invalidArgument } from "../../cluster/arguments.ts";
import type { TopicMetadata } from "../../cluster/metadata.ts";
import type { ProducerCluster } from "../config.ts";
import type { EncodedRecord } from "../encoder.ts";
import { byMurmur2, forOneTopic, type Partitioner } from "../partitioners.ts";
import { PartitionQueue, type QueueListener } from "./partition-queue.ts";
import type { IdleSequences } from "./sequences.ts";

/** Holds one topic's partition queues, and chooses the partition for each record. */
export class TopicQueues {
  readonly topic: string;
  readonly #cluster: ProducerCluster;
  readonly #listener: QueueListener;
  readonly #idleSequences: IdleSequences;
  readonly #partitioner: Partitioner | undefined;
  readonly #queues = new Map<number, PartitionQueue>();
  /** The partitions that have a leader, as of a revision of the metadata. */
  #available = { revision: -1, partitions: [] as number[] };
  #sticky: PartitionQueue | undefined;
  #stickyBytes = 0;

  constructor(topic: string, cluster: ProducerCluster, idleSequences: IdleSequences, listener: QueueListener) {
    const { settings } = cluster.context;
    const ignoresKeys = settings["partitioner.ignore.keys"] && settings["partitioner.class"] === byMurmur2;
    this.topic = topic;
    this.#cluster = cluster;
    this.#listener = listener;
    this.#partitioner = ignoresKeys ? undefined : forOneTopic(settings["partitioner.class"]);
    this.#idleSequences = idleSequences;
  }

  all(): PartitionQueue[] {
    return [...this.#queues.values()];
  }

  /** The queue for a record of `size` bytes. Undefined if it names a partition that is not known. */
  choose(record: EncodedRecord, size: number, metadata: TopicMetadata, grownSize: number): PartitionQueue | undefined {
    const count = metadata.partitions.size;
    if (record.partition !== null) return record.partition < count ? this.#queue(record.partition) : undefined;
    const chosen = record.overrides?.partition(record, metadata) ?? this.#partitioner?.partition(record, count) ?? null;
    if (chosen === null) return this.#stickyQueue(size, metadata, grownSize);
    if (Number.isInteger(chosen) && chosen >= 0 && chosen < count) return this.#queue(chosen);
    throw invalidArgument(`The partitioner must give a whole number from 0 to ${count - 1} for topic "${this.topic}".`);
  }

  /** Keeps one partition for a full batch of bytes, and then until its last batch is full or sent (KIP-794). */
  #stickyQueue(size: number, metadata: TopicMetadata, grownSize: number): PartitionQueue {
    const { revision } = this.#cluster.metadata;
    if (this.#available.revision !== revision) {
      const all = [...metadata.partitions.values()];
      const withLeader = all.filter(({ leaderId }) => leaderId >= 0);
      const partitions = (withLeader.length > 0 ? withLeader : all).map(({ partition }) => partition);
      this.#available = { revision, partitions };
      if (this.#sticky && !partitions.includes(this.#sticky.partition)) this.#sticky = undefined;
    }
    const batchSize = this.#sticky?.limit(grownSize) ?? 0;
    if (this.#sticky && this.#stickyBytes + size > batchSize) {
      const last = this.#sticky.batches.at(-1);
      if (!last || last.isClosed || last.writer.size + size > batchSize) {
        if (last) last.isClosed = true;
        this.#listener.onChange(this.#sticky);
        this.#sticky = undefined;
      }
    }
    if (!this.#sticky) {
      this.#sticky = this.#randomQueue();
      this.#stickyBytes = 0;
    }
    this.#stickyBytes += size;
    return this.#sticky;
  }

  /** Picks two queues at random and takes the shorter, so that a slow broker gets fewer records. */
  #randomQueue(): PartitionQueue {
    const { random, settings } = this.#cluster.context;
    const { partitions } = this.#available;
    const any = () => this.#queue(partitions[Math.floor(random() * partitions.length)] as number);
    const [first, second] = [any(), any()];
    const isAdaptive = settings["partitioner.adaptive.partitioning.enable"];
    return isAdaptive && second.batches.length < first.batches.length ? second : first;
  }

  #queue(partition: number): PartitionQueue {
    let queue = this.#queues.get(partition);
    if (!queue) {
      const id = { topic: this.topic, partition };
      queue = new PartitionQueue(id, this.#idleSequences.take(id), this.#cluster, this.#listener);
      this.#queues.set(partition, queue);
    }
    return queue;
  }
}
