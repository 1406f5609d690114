import { KafkaError } from "../common/errors.ts";
import { nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { ConsumerCluster } from "./context.ts";
import { FetchMemory } from "./fetch/fetch-memory.ts";
import type { BufferOptions } from "./fetch/partition-buffer.ts";
import { type Ownership, PartitionState } from "./partition/partition-state.ts";

export type SubscriptionType = "none" | "topics" | "pattern" | "assigned";

const CALL_OF = { topics: "subscribe with a list", pattern: "subscribe with a RegExp", assigned: "assign" };

/** What the caller asked to read, and the partitions that the consumer has as a result. */
export class SubscriptionState {
  type: SubscriptionType = "none";
  pattern: RegExp | undefined;
  /** Sorted, and replaced only when it changes. Undefined until a pattern has been matched for the first time. */
  topics: readonly string[] | undefined = [];
  readonly budget: FetchMemory;
  readonly #cluster: ConsumerCluster;
  readonly #bufferOptions: BufferOptions;
  readonly #states = new Map<string, PartitionState>();

  constructor(cluster: ConsumerCluster) {
    const { settings } = cluster.context;
    this.#cluster = cluster;
    this.budget = new FetchMemory(settings["fetch.buffer.max.bytes"]);
    this.#bufferOptions = {
      budget: this.budget,
      wake: () => cluster.scheduler.wake(),
      // Not at once: thousands of small fetches may end in one turn.
      onRoom: () => cluster.scheduler.wakeNextTurn(),
      chunkRecords: settings["max.poll.records"],
      partitionFetchBytes: settings["max.partition.fetch.bytes"],
      deserializers: {
        key: settings["key.deserializer"],
        value: settings["value.deserializer"],
        onProgress: () => cluster.scheduler.wakeNextTurn(),
      },
    };
  }

  subscribe(wanted: readonly string[] | RegExp): void {
    if (wanted instanceof RegExp) {
      this.#become("pattern");
      // With either flag, a RegExp remembers where it last matched.
      this.pattern = new RegExp(wanted.source, wanted.flags.replace(/[gy]/g, ""));
      this.topics = undefined;
    } else {
      this.#become("topics");
      this.setTopics(wanted);
    }
  }

  setTopics(topics: readonly string[]): void {
    const sorted = [...new Set(topics)].sort();
    if (!this.topics || !sameTopics(sorted, this.topics)) this.topics = sorted;
  }

  /** Partitions that stay keep their positions. */
  assign(partitions: readonly TopicPartition[]): void {
    this.#become("assigned");
    const kept = new Set(partitions.map(nameOf));
    this.remove(this.all().filter((state) => !kept.has(state.name) || state.ownership !== "active"));
    this.add(
      partitions.filter((partition) => !this.get(partition)),
      "active",
    );
  }

  /** The partitions stay until they are removed, so that a listener can still commit them. */
  unsubscribe(): void {
    this.type = "none";
    this.pattern = undefined;
    this.topics = [];
  }

  add(partitions: readonly TopicPartition[], ownership: Ownership): PartitionState[] {
    return [...new Map(partitions.map((partition) => [nameOf(partition), partition])).values()].map((partition) => {
      const state = new PartitionState(partition, ownership, this.#cluster.context.backoff(), this.#bufferOptions);
      this.#states.set(state.name, state);
      return state;
    });
  }

  remove(states: readonly PartitionState[]): void {
    for (const state of states) {
      state.ownership = "gone";
      state.forgetPosition();
      if (this.#states.get(state.name) === state) this.#states.delete(state.name);
    }
  }

  /** Whether the caller wants records of this topic now, and so its errors too. */
  isReading(topic: string): boolean {
    const states = this.all().filter((state) => state.topic === topic);
    if (this.type !== "assigned" && !this.topics?.includes(topic)) return false;
    return states.some(({ paused }) => !paused) || (states.length === 0 && this.type !== "assigned");
  }

  all(): PartitionState[] {
    return [...this.#states.values()];
  }

  get(partition: TopicPartition): PartitionState | undefined {
    return this.#states.get(nameOf(partition));
  }

  require(wanted: TopicPartition): PartitionState {
    const state = this.get(wanted);
    if (state) return state;
    const advice =
      this.type === "topics" || this.type === "pattern"
        ? " A group's partitions come while polling: use onPartitionsAssigned."
        : "";
    const { topic, partition } = wanted;
    throw new KafkaError("NOT_ASSIGNED", `${nameOf(wanted)} is not assigned to this consumer.${advice}`, {
      topic,
      partition,
    });
  }

  #become(type: Exclude<SubscriptionType, "none">): void {
    if (this.type !== "none" && this.type !== type) {
      throw new KafkaError(
        "ILLEGAL_STATE",
        `Cannot ${CALL_OF[type]} after ${CALL_OF[this.type]}: call unsubscribe first.`,
      );
    }
    this.type = type;
  }
}

export function sameTopics(a: readonly string[], b: readonly string[]): boolean {
  return a === b || (a.length === b.length && a.every((topic, at) => topic === b[at]));
}
