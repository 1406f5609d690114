import type { TopicMetadata } from "../../cluster/metadata.ts";
import type { BatchOverrides, SendOverrides } from "../../producer/overrides.ts";
import { wholeMs } from "../client.ts";
import { KafkaJSNonRetriableError } from "../errors.ts";
import { type PartitionMetadata, partitionMetadataOf } from "../partition-metadata.ts";
import { CompressionCodecs, CompressionTypes, compressionOf } from "./compression.ts";
import type { Outgoing } from "./messages.ts";
import { type KeyPartitioner, keyPartitionerFor, Partitioners } from "./partitioners.ts";
import type { ICustomPartitioner, ProducerBatch } from "./types.ts";

const DEFAULT_TIMEOUT_MS = 30_000;

/** Turns a producer's partitioner, and a send's `compression` and `timeout`, into what our producer takes for a record. */
export class Overrides {
  readonly #byKey: KeyPartitioner | undefined;
  readonly #custom: ReturnType<ICustomPartitioner> | undefined;
  /** The latest for each codec. Sends share a batch only if they have the same object. */
  readonly #batches = new Map<CompressionTypes, { readonly codec: unknown; readonly batch: BatchOverrides }>();
  /** Each refresh of a topic makes a new key. */
  readonly #partitions = new WeakMap<TopicMetadata, PartitionMetadata[]>();

  constructor(createPartitioner: ICustomPartitioner = Partitioners.DefaultPartitioner) {
    this.#byKey = keyPartitionerFor(createPartitioner);
    this.#custom = this.#byKey ? undefined : createPartitioner();
  }

  get hasCustomPartitioner(): boolean {
    return this.#custom !== undefined;
  }

  forSend({ compression, timeout }: ProducerBatch): (outgoing: Outgoing) => SendOverrides {
    const batch = this.#batchOverrides(compression ?? CompressionTypes.None, wholeMs(timeout ?? DEFAULT_TIMEOUT_MS));
    const custom = this.#custom;
    if (custom) {
      return ({ message }) => ({
        batch,
        partition: (_, topic) =>
          Number(custom({ topic: topic.name, partitionMetadata: this.#partitionsOf(topic), message })),
      });
    }
    const byKey = this.#byKey as KeyPartitioner;
    const shared: SendOverrides = {
      batch,
      partition: ({ key }, topic) => byKey.partition(topic.name, key, this.#partitionsOf(topic)),
    };
    return () => shared;
  }

  #batchOverrides(type: CompressionTypes, timeoutMs: number): BatchOverrides {
    const codec = type === CompressionTypes.None ? undefined : CompressionCodecs[type];
    const latest = this.#batches.get(type);
    if (latest && latest.codec === codec && latest.batch.timeoutMs === timeoutMs) return latest.batch;
    if (!(timeoutMs >= 0)) throw new KafkaJSNonRetriableError("Invalid timeout: it must be a number of milliseconds");
    const batch = { compression: compressionOf(type), timeoutMs };
    this.#batches.set(type, { codec, batch });
    return batch;
  }

  #partitionsOf(topic: TopicMetadata): PartitionMetadata[] {
    let partitions = this.#partitions.get(topic);
    if (!partitions) {
      partitions = partitionMetadataOf(topic);
      this.#partitions.set(topic, partitions);
    }
    return partitions;
  }
}
