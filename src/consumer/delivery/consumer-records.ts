import { checkPartition } from "../../cluster/arguments.ts";
import { withJson } from "../../common/json.ts";
import { groupBy, nameOf, type TopicPartition, toTopicPartition } from "../../common/topic-partition.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";

export interface NextOffset extends TopicPartition {
  readonly offset: bigint;
  readonly leaderEpoch: number | null;
}

/** What one `poll` gave: each partition's records in order, one partition after another. */
export class ConsumerRecords<K = Uint8Array, V = Uint8Array> implements Iterable<ConsumerRecord<K, V>> {
  readonly count: number;
  readonly #records: readonly ConsumerRecord<K, V>[];
  readonly #nextOffsets: readonly NextOffset[];
  #byPartition: Map<string, ConsumerRecord<K, V>[]> | undefined;

  constructor(records: readonly ConsumerRecord<K, V>[], nextOffsets: readonly NextOffset[]) {
    this.count = records.length;
    this.#records = records;
    this.#nextOffsets = nextOffsets;
  }

  [Symbol.iterator](): IterableIterator<ConsumerRecord<K, V>> {
    return this.#records.values();
  }

  /** The partitions that have records here. */
  partitions(): TopicPartition[] {
    return this.#nextOffsets.map(toTopicPartition);
  }

  records(partition: TopicPartition): ConsumerRecord<K, V>[] {
    this.#byPartition ??= groupBy(this.#records, nameOf);
    return this.#byPartition.get(nameOf(checkPartition(partition))) ?? [];
  }

  /** The offsets to commit once these records are done. */
  nextOffsets(): NextOffset[] {
    return this.#nextOffsets.map((offset) => withJson({ ...offset }));
  }

  /** For `JSON.stringify`: an array of the records. */
  toJSON(): object {
    return [...this.#records];
  }
}
