import { InMemoryKafka } from "../../src/testing/index.ts";
import { BROKER } from "../../src/testing/model/configs/configs.ts";
import type { Model } from "../../src/testing/model/model.ts";
import { NO_LEADER, type Partition } from "../../src/testing/model/partition.ts";
import { DeadLetters } from "./dead-letters.ts";
import { PartitionView } from "./partition-view.ts";
import { Random } from "./random.ts";
import { type Served, servedIn } from "./served.ts";
import { HEARTBEAT_MS, SESSION_MS } from "./timings.ts";
import { emptyRecords, type Produced, Writer } from "./writer.ts";

export const GROUP_ID = "g";
export const BROKER_IDS = [1, 2];
export const COORDINATOR_APIS = [
  "JoinGroup",
  "SyncGroup",
  "Heartbeat",
  "LeaveGroup",
  "ConsumerGroupHeartbeat",
  "OffsetCommit",
  "OffsetFetch",
];

const BROKER_CONFIGS = {
  "auto.create.topics.enable": false,
  "offsets.topic.num.partitions": 1,
  "group.min.session.timeout.ms": SESSION_MS,
  "group.consumer.session.timeout.ms": SESSION_MS,
  "group.consumer.heartbeat.interval.ms": HEARTBEAT_MS,
  "message.max.bytes": 16 * 1024 * 1024,
};

/** A broker's port is its id. */
export const addressOf = (brokerId: number) => ({ host: "broker.test", port: brokerId });

/** The world's in-memory Kafka: what an operator or a fault does to it, and what the rules see of its traffic. */
export class Cluster {
  readonly kafka: InMemoryKafka;
  readonly model: Model;
  /** The topics that members read. */
  readonly topics = new Map<string, PartitionView[]>();
  readonly deadLetters: DeadLetters;
  /** Makes the batch for `append`, when it is given only a number of records. */
  recordsFor: (partition: PartitionView, count: number) => Produced = (_, count) => emptyRecords(count);
  onFetch: ((member, served: Served[]) => void) | undefined;
  readonly #world;
  readonly #writer: Writer;
  #loadedAt = 0;

  constructor(world) {
    this.#world = world;
    // Kafka draws only ids. With a source of its own, a change in how many does not give every seed another schedule.
    const environment = { clock: world.clock, random: new Random(0).next };
    this.kafka = new InMemoryKafka({ brokers: BROKER_IDS.length, brokerConfigs: BROKER_CONFIGS }, environment);
    this.model = this.kafka.server.model;
    this.deadLetters = new DeadLetters(this.kafka);
    this.#writer = new Writer(this.model);
  }

  get partitions() {
    return [...this.topics.values()].flat();
  }

  /** The partition whose leader is the group's coordinator. */
  get offsetsPartition() {
    return this.model.groups.partitionOf(GROUP_ID);
  }

  /** Despite its name, Kafka compares `offset.metadata.max.bytes` with the length in characters. */
  get maxMetadataLength() {
    return this.model.configs.number("offset.metadata.max.bytes");
  }

  set maxMetadataLength(length: number) {
    const { configs } = this.model;
    const allBrokers = { type: BROKER, name: "" } as const;
    configs.set(allBrokers, new Map(configs.overridesOf(allBrokers)).set("offset.metadata.max.bytes", String(length)));
  }

  /** By a topic's name, or by the fields of a request or a response that give its name or its id. */
  find(topic, index: number): PartitionView | undefined {
    if (typeof topic === "string") return this.topics.get(topic)?.[index];
    return this.find(this.model.topics.find({ name: topic.name ?? topic.topic, topicId: topic.topicId }).name, index);
  }

  commitOf(partition: Partition) {
    return this.model.groups.find(GROUP_ID)?.offsets.get(partition);
  }

  /** Creates the topic if need be. */
  addPartitions(name: string, count: number) {
    const { topics } = this.model;
    const topic = topics.find({ name }) ?? topics.create({ name, assignments: [], configs: new Map() });
    const views = this.topics.get(name) ?? [];
    this.topics.set(name, views);
    for (let added = 0; added < count; added++) {
      topics.addPartitions(topic, [views.length % 2 === 0 ? BROKER_IDS : BROKER_IDS.toReversed()]);
      views.push(new PartitionView(this.#world, topic.partitions.at(-1)));
    }
  }

  /** Writes one batch: the one given, or one of so many records. */
  append(partition: PartitionView, batch: Produced | number) {
    this.#writer.append(partition.source, typeof batch === "number" ? this.recordsFor(partition, batch) : batch);
  }

  /** Keeps what is written from now on from `read_committed` consumers, for a time. */
  openTransaction(partition: PartitionView, ms: number) {
    this.#world.clock.after(ms, this.#writer.beginTransaction(partition.source));
  }

  /** If that broker is down, the partition has no leader until the next election. */
  moveLeader({ topic, partition }, brokerId: number) {
    const leaderId = this.model.brokers.isRunning(brokerId) ? brokerId : NO_LEADER;
    this.model.moveLeader(this.model.topics.partition({ name: topic }, partition), leaderId);
  }

  moveCoordinator(brokerId: number, loadingMs: number) {
    this.moveLeader(this.offsetsPartition, brokerId);
    this.#loadedAt = this.#world.clock.now() + loadingMs;
  }

  /** Unlike `stopBroker`, it leaves the broker's partitions and group without a leader, until `elect`. */
  crash(brokerId: number) {
    const { model } = this;
    model.brokers.setRunning(brokerId, false);
    model.fetchSessionsOf(brokerId).clear();
    for (const partition of this.#allPartitions)
      if (partition.leaderId === brokerId) model.moveLeader(partition, NO_LEADER);
  }

  elect(loadingMs: number) {
    if (this.offsetsPartition.leaderId === NO_LEADER) this.#loadedAt = this.#world.clock.now() + loadingMs;
    for (const partition of this.#allPartitions) partition.electIfNeeded();
    this.model.groups.followLeaders();
  }

  /** Gives Kafka's response. With an error, Kafka does nothing but put that where the API has a place for one. */
  async serve(request, injectedError: string | undefined) {
    const { api, version, body, brokerId, clientId } = request;
    const { group } = this.#world;
    const error = injectedError ?? this.#loadingError(request) ?? group.olderBrokersError(request);
    const onResponse = this.#watch(request);
    const fault = error && this.kafka.fail({ api: api.name, error });
    const client = { clientId, clientHost: "/127.0.0.1" };
    const answered = this.kafka.server.answer({ api, version, body, brokerId, client, addressOf });
    fault?.clear();
    const response = await answered;
    onResponse?.(response);
    return response;
  }

  get #allPartitions() {
    return this.model.topics.all.flatMap(({ partitions }) => partitions);
  }

  #loadingError({ api, brokerId }) {
    const isLoading = this.#world.clock.now() < this.#loadedAt && brokerId === this.offsetsPartition.leaderId;
    return isLoading && COORDINATOR_APIS.includes(api.name) ? "COORDINATOR_LOAD_IN_PROGRESS" : undefined;
  }

  /** Sees a request before Kafka does, and gives what to call with its response. */
  #watch(request): ((response) => void) | undefined {
    switch (request.api.name) {
      case "Fetch":
        return (response) => this.onFetch?.(request.member, servedIn(this, request, response));
      case "Produce":
        return (response) => this.deadLetters.onProduced(request, response);
      case "OffsetCommit":
        return this.#watchCommit(request);
      default:
        return this.#world.group.watch(request);
    }
  }

  #watchCommit({ member, body }) {
    const commits = body.topics.flatMap((topic) =>
      topic.partitions.map(({ partitionIndex, committedOffset, committedMetadata }) => {
        const partition = this.find(topic, partitionIndex);
        return {
          partition,
          offset: Number(committedOffset),
          metadata: committedMetadata ?? "",
          over: partition.committed,
        };
      }),
    );
    return ({ topics }) => {
      for (const [at, { errorCode }] of topics.flatMap(({ partitions }) => partitions).entries())
        this.#world.checker.onCommit(member, commits[at], errorCode === 0);
    };
  }
}
