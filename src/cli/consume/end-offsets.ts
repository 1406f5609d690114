import { nameOf } from "../../common/topic-partition.ts";
import { type KafkaConsumer, KafkaError, type PartitionOffset, type TopicPartition } from "../../index.ts";
import { INTERNAL_TOPICS } from "../topic-pattern.ts";
import { findTopic } from "./find-topic.ts";
import type { ConsumeOptions } from "./options.ts";

/** The offsets at which `--until-end` stops, and which assigned partitions have reached them. */
export class EndOffsets {
  readonly partitions: TopicPartition[];
  readonly #consumer: KafkaConsumer;
  readonly #ends: Map<string, bigint>;
  /** The assigned partitions that have not reached their end. Undefined while the group has not assigned partitions. */
  #unfinished: Map<string, TopicPartition> | undefined;

  static async lookUp(consumer: KafkaConsumer, options: ConsumeOptions, signal: AbortSignal): Promise<EndOffsets> {
    return new EndOffsets(
      consumer,
      await consumer.endOffsets(await partitionsToRead(consumer, options, signal), { signal }),
    );
  }

  constructor(consumer: KafkaConsumer, ends: PartitionOffset[]) {
    this.partitions = ends.map(({ topic, partition }) => ({ topic, partition }));
    this.#consumer = consumer;
    this.#ends = new Map(ends.map((end) => [nameOf(end), end.offset]));
  }

  get reached(): boolean {
    return this.#unfinished?.size === 0;
  }

  /** A partition that was created after the command started has the end offset 0. */
  of(partition: TopicPartition): bigint {
    return this.#ends.get(nameOf(partition)) ?? 0n;
  }

  onAssigned(): void {
    this.#unfinished = new Map(this.#consumer.assignment().map((partition) => [nameOf(partition), partition]));
  }

  onRevoked(): void {
    this.#unfinished = undefined;
  }

  advance(partition: TopicPartition, position: bigint): void {
    if (position >= this.of(partition) && this.#unfinished?.delete(nameOf(partition)))
      this.#consumer.pause([partition]);
  }

  /**
   * Checks positions as well as records: a partition may be empty, or end in a transaction marker or aborted records.
   */
  async checkPositions(signal: AbortSignal): Promise<void> {
    for (const partition of [...(this.#unfinished?.values() ?? [])]) {
      this.advance(partition, await this.#consumer.position(partition, { signal }));
    }
  }
}

async function partitionsToRead(
  consumer: KafkaConsumer,
  { topics, partition, settings }: ConsumeOptions,
  signal: AbortSignal,
): Promise<TopicPartition[]> {
  const missing = (what: string) =>
    new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", `${what}, so there is no end to read to.`);
  if (typeof topics !== "string") {
    const internalToo = settings["exclude.internal.topics"]?.trim().toLowerCase() === "false";
    const found = [...(await consumer.listTopics({ signal }))]
      .filter(([topic]) => topics.test(topic) && (internalToo || !INTERNAL_TOPICS.includes(topic)))
      .flatMap(([, partitions]) => partitions);
    if (found.length === 0) throw missing("No topic's whole name matches --include");
    return found;
  }
  const all = await findTopic(consumer, topics, signal);
  if (all instanceof KafkaError) throw all;
  const found = all.filter((info) => partition === undefined || info.partition === partition);
  if (found.length === 0) throw missing(`Topic "${topics}" has only the partitions 0 to ${all.length - 1}`);
  return found;
}
