import { offsetsPartitionOf } from "../../cluster/offsets-topic.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import { type Overrides, TOPIC } from "./configs/configs.ts";
import { randomUuid } from "./environment.ts";
import { OVERHEAD_BYTES } from "./memory.ts";
import { Partition, type Shared } from "./partition.ts";
import { refuse } from "./refusal.ts";

/** The topics whose leaders are the coordinators, and the prefix of their configs. They hold no records here. */
const INTERNAL_TOPICS = { __consumer_offsets: "offsets.topic", __transaction_state: "transaction.state.log" } as const;
export type InternalTopic = keyof typeof INTERNAL_TOPICS;

const MAX_NAME_LENGTH = 249;
const MAX_PARTITIONS_AT_ONCE = 10_000;

export interface Topic {
  readonly name: string;
  readonly id: string;
  readonly partitions: Partition[];
  /** Whether it exists only because a client asked for its metadata. */
  readonly isAutoCreated: boolean;
}

/** A topic in a request: by name, or in later versions by id. */
export interface TopicKey {
  readonly name?: string | null;
  readonly topicId?: string;
}

export interface NewTopic {
  readonly name: string;
  /** -1 for the broker's default, as is the replication factor. */
  readonly partitions?: number;
  readonly replicationFactor?: number;
  /** In place of the two counts: the replicas of each partition. */
  readonly assignments?: readonly (readonly number[])[];
  readonly configs?: Overrides;
}

/** A topic that has passed every check. */
export interface TopicPlan {
  readonly name: string;
  readonly assignments: readonly (readonly number[])[];
  readonly configs: Overrides;
}

export function isInternal(name: string): name is InternalTopic {
  return Object.hasOwn(INTERNAL_TOPICS, name);
}

export function checkTopicName(name: string): void {
  if (/^[\w.-]+$/.test(name) && name !== "." && name !== ".." && name.length <= MAX_NAME_LENGTH) return;
  const rule = `it must be 1 to ${MAX_NAME_LENGTH} ASCII letters, digits, ".", "_" or "-", and not "." or ".."`;
  refuse("INVALID_TOPIC_EXCEPTION", `Topic name is invalid: ${rule}.`);
}

export function checkPartitionsAtOnce(count: number): void {
  if (count > MAX_PARTITIONS_AT_ONCE)
    refuse("POLICY_VIOLATION", `At most ${MAX_PARTITIONS_AT_ONCE} partitions can be created at once.`);
}

/** Names that differ only in "." and "_" would share their metrics, so Kafka allows only one of them. */
const unified = (name: string) => name.replaceAll(".", "_");

export class Topics {
  readonly #shared: Shared;
  readonly #byUnifiedName = new Map<string, Topic>();
  readonly #byId = new Map<string, Topic>();

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  get all(): Topic[] {
    return [...this.#byId.values()];
  }

  find({ name, topicId = ZERO_UUID }: TopicKey): Topic | undefined {
    if (topicId !== ZERO_UUID) return this.#byId.get(topicId);
    const topic = this.#byUnifiedName.get(unified(name ?? ""));
    return topic?.name === name ? topic : undefined;
  }

  get(key: TopicKey): Topic {
    const { topicId = ZERO_UUID } = key;
    return this.find(key) ?? refuse(topicId === ZERO_UUID ? "UNKNOWN_TOPIC_OR_PARTITION" : "UNKNOWN_TOPIC_ID");
  }

  partition(key: TopicKey, index: number): Partition {
    return this.get(key).partitions[index] ?? refuse("UNKNOWN_TOPIC_OR_PARTITION");
  }

  /** The partition whose leader coordinates a group or a transactional id. Its topic is created on first use. */
  coordinatorPartition(name: InternalTopic, key: string): Partition {
    const { partitions } = this.find({ name }) ?? this.autoCreate(name);
    return partitions[offsetsPartitionOf(key, partitions.length)] as Partition;
  }

  checkNewName(name: string): void {
    checkTopicName(name);
    const other = this.#byUnifiedName.get(unified(name))?.name;
    if (other === name) refuse("TOPIC_ALREADY_EXISTS", `Topic '${name}' already exists.`);
    if (other) refuse("INVALID_TOPIC_EXCEPTION", `Topic '${name}' collides with the existing topic '${other}'.`);
  }

  plan(topic: NewTopic): TopicPlan {
    const { name, partitions = -1, replicationFactor = -1, assignments } = topic;
    const { brokers, configs } = this.#shared;
    this.checkNewName(name);
    const checked = configs.check(TOPIC, topic.configs ?? new Map());
    if (assignments) {
      if (partitions !== -1 || replicationFactor !== -1)
        refuse("INVALID_REQUEST", "With an assignment, the partition count and the replication factor must be -1.");
      for (const replicas of assignments) brokers.checkAssignment(replicas, assignments[0]?.length ?? 0);
      this.#checkRoomFor(name, assignments.length);
      return { name, assignments, configs: checked };
    }
    if (replicationFactor < 1 && replicationFactor !== -1)
      refuse("INVALID_REPLICATION_FACTOR", "The replication factor must be above 0, or -1 for the default.");
    if (partitions < 1 && partitions !== -1)
      refuse("INVALID_PARTITIONS", "The number of partitions must be above 0, or -1 for the default.");
    const count = partitions === -1 ? configs.number("num.partitions") : partitions;
    this.#checkRoomFor(name, count);
    const factor = replicationFactor === -1 ? configs.number("default.replication.factor") : replicationFactor;
    return { name, assignments: brokers.place(count, factor), configs: checked };
  }

  create({ name, assignments, configs }: TopicPlan, isAutoCreated = false): Topic {
    const topic: Topic = { name, id: randomUuid(this.#shared), partitions: [], isAutoCreated };
    this.#byUnifiedName.set(unified(topic.name), topic);
    this.#byId.set(topic.id, topic);
    this.#shared.configs.set({ type: TOPIC, name: topic.name }, configs);
    this.addPartitions(topic, assignments);
    return topic;
  }

  autoCreate(name: string): Topic {
    if (!isInternal(name)) return this.create(this.plan({ name }), true);
    const plan = this.plan({
      name,
      partitions: this.#shared.configs.number(`${INTERNAL_TOPICS[name]}.num.partitions`),
      replicationFactor: this.#shared.configs.number(`${INTERNAL_TOPICS[name]}.replication.factor`),
      configs: new Map([["cleanup.policy", "compact"]]),
    });
    return this.create(plan);
  }

  /** The replicas of the partitions that would bring a topic up to `count`. */
  planGrowth({ name, partitions }: Topic, count: number, chosen: number[][] | undefined): number[][] {
    const added = count - partitions.length;
    if (added <= 0) refuse("INVALID_PARTITIONS", `Topic '${name}' already has ${partitions.length} partition(s).`);
    if (chosen && chosen.length !== added)
      refuse("INVALID_REPLICA_ASSIGNMENT", `${added} partition(s) are added, but ${chosen.length} are assigned.`);
    this.#checkRoomFor(name, added);
    const replicationFactor = (partitions[0] as Partition).replicas.length;
    for (const replicas of chosen ?? []) this.#shared.brokers.checkAssignment(replicas, replicationFactor);
    return chosen ?? this.#shared.brokers.place(added, replicationFactor);
  }

  addPartitions(topic: Topic, assignments: readonly (readonly number[])[]): void {
    for (const replicas of assignments)
      topic.partitions.push(new Partition(this.#shared, topic, topic.partitions.length, replicas));
    if (!isInternal(topic.name)) this.#shared.memory.add(assignments.length * OVERHEAD_BYTES.partition);
  }

  delete(topic: Topic): void {
    this.#byUnifiedName.delete(unified(topic.name));
    this.#byId.delete(topic.id);
    this.#shared.configs.set({ type: TOPIC, name: topic.name }, new Map());
    this.#shared.memory.add(-topic.partitions.length * OVERHEAD_BYTES.partition);
    for (const partition of topic.partitions) partition.delete();
  }

  #checkRoomFor(name: string, partitions: number): void {
    checkPartitionsAtOnce(partitions);
    // A group must be able to read a cluster that is full.
    if (!isInternal(name)) this.#shared.memory.checkRoomFor(partitions * OVERHEAD_BYTES.partition);
  }
}
