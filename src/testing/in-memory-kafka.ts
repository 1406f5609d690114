import { platform } from "#platform";
import {
  checkArray,
  checkCallOptions,
  checkInt64,
  checkPartition,
  checkTopic,
  invalidArgument,
} from "../cluster/arguments.ts";
import { KafkaError } from "../common/errors.ts";
import { didYouMean } from "../common/nearest.ts";
import { printable } from "../common/text.ts";
import { nameOf, type TopicPartition } from "../common/topic-partition.ts";
import { formatAddress, type Transport } from "../common/transport.ts";
import type { PartitionOffset } from "../consumer/consumer.ts";
import type { Deserialized, DeserializerName } from "../consumer/deserializers.ts";
import type { ConsumerRecord } from "../protocol/records/record.ts";
import { type DrainedOptions, untilDrained } from "./drained.ts";
import { GROUP } from "./model/configs/configs.ts";
import type { Environment } from "./model/environment.ts";
import { compact } from "./model/log/compaction.ts";
import { Model } from "./model/model.ts";
import type { Partition } from "./model/partition.ts";
import { Refusal } from "./model/refusal.ts";
import type { NewTopic, Topic } from "./model/topics.ts";
import { checkWhole, type InMemoryKafkaOptions, resolveOptions, resolveTopic, type TopicOptions } from "./options.ts";
import { type ReadOptions, readRecords } from "./read.ts";
import { Connections } from "./server/connections.ts";
import { checkFault, type Fault, type ScriptedFault } from "./server/faults.ts";
import { type Listeners, openListeners, type PortOptions, type Tap } from "./server/listeners.ts";
import { closedError, memoryAddressOf, memoryTransport } from "./server/memory-transport.ts";
import { Server } from "./server/server.ts";
import { type RecordToWrite, writeRecords } from "./write.ts";

const APIS_FOR_NEW_TOPICS: Fault["api"][] = ["CreateTopics", "Metadata"];

/** A test double that speaks Kafka's protocol. It keeps nothing, and is not for production. */
export class InMemoryKafka implements AsyncDisposable {
  /** Spread it into the configuration of a client, which then needs no sockets. */
  readonly config: {
    readonly "bootstrap.servers": string;
    readonly transport: Transport;
    /** Short, so that a test need not wait five seconds for a commit. */
    readonly "auto.commit.interval.ms": number;
  };
  /** @internal For a test that brings its own network, or answers some requests itself. */
  readonly server: Server;
  readonly #model: Model;
  readonly #connections: Connections;
  #listeners: Promise<Listeners> | undefined;

  /** It serves at once, and starts no timer until a client connects. */
  constructor(options?: InMemoryKafkaOptions);
  /** @internal */
  constructor(options: InMemoryKafkaOptions, environment: Environment);
  constructor(options: InMemoryKafkaOptions = {}, environment: Environment = platform) {
    const { topics, groupConfigs, logger, ...modelOptions } = resolveOptions(options);
    this.#model = new Model(modelOptions, environment);
    this.server = new Server(this.#model);
    this.#connections = new Connections(this.server, logger);
    this.config = {
      "bootstrap.servers": this.#model.brokers.ids.map((id) => formatAddress(memoryAddressOf(id))).join(),
      transport: memoryTransport(this.#model, this.#connections),
      "auto.commit.interval.ms": 10,
    };
    for (const topic of topics) this.#create(topic);
    const { configs } = this.#model;
    for (const [name, overrides] of groupConfigs)
      this.#change(`configure group "${printable(name)}"`, () =>
        configs.set({ type: GROUP, name }, configs.check(GROUP, overrides)),
      );
  }

  /** Opens a port for each broker, for a client in any language, and gives its `bootstrap.servers`. */
  listen(options?: PortOptions): Promise<string>;
  /** @internal */
  listen(options: PortOptions, tap: Tap | undefined): Promise<string>;
  async listen(options?: PortOptions, tap?: Tap): Promise<string> {
    this.#checkOpen();
    if (this.#listeners && options) throw new KafkaError("ILLEGAL_STATE", "The in-memory Kafka is already listening.");
    this.#listeners ??= openListeners(this.#model.brokers.ids, this.#connections, options ?? {}, tap).catch((error) => {
      this.#listeners = undefined;
      throw error;
    });
    return (await this.#listeners).bootstrapServers;
  }

  /** `options` may be just the number of partitions. */
  createTopic(name: string, options: number | TopicOptions = {}): void {
    this.#create(resolveTopic(checkTopic(name), options));
  }

  /** Appends records to a topic that exists, and gives the place of each. */
  write(topic: string, records: readonly RecordToWrite[]): PartitionOffset[] {
    const found = this.#topic(topic);
    return this.#change(`write to topic "${topic}"`, () => writeRecords(found, records, this.#model.clock.wallTime()));
  }

  /** What a `read_committed` consumer would get, by partition and then by offset. */
  records<Key extends DeserializerName = "bytes", Value extends DeserializerName = "bytes">(
    topic: string,
    options?: ReadOptions<Key, Value>,
  ): ConsumerRecord<Deserialized<Key>, Deserialized<Value>>[];
  /** With the types of the keys and values stated. Nothing checks them at run time. */
  records<K, V>(topic: string, options: ReadOptions): ConsumerRecord<K, V>[];
  records(topic: string, options: ReadOptions = {}): ConsumerRecord<unknown, unknown>[] {
    return readRecords(this.#topic(topic), options);
  }

  /** A group's offsets, by topic and then by partition. Each is the next offset to read, or a share group's start offset. */
  committed(groupId: string): PartitionOffset[] {
    return [...this.#model.groups.positionsOf(checkGroupId(groupId))]
      .map(([{ topic, partition }, offset]) => ({ topic, partition, offset }))
      .sort((a, b) => (a.topic === b.topic ? a.partition - b.partition : a.topic < b.topic ? -1 : 1));
  }

  /** Resolves once the group has committed every record that `records` gives for its topics. */
  async drained(groupId: string, options: DrainedOptions = {}): Promise<void> {
    const { timeoutMs, signal } = checkCallOptions(options, ["topics"]);
    const topics = options.topics && checkArray(options.topics, "topics").map((topic) => this.#topic(topic).name);
    return untilDrained(this.server, checkGroupId(groupId), { topics, timeoutMs, signal });
  }

  /** Scripts a fault for requests that arrive from now on. */
  fail(fault: Fault): ScriptedFault {
    this.#checkOpen();
    checkFault(fault, this.#model);
    if (fault.topic !== undefined && !APIS_FOR_NEW_TOPICS.includes(fault.api)) this.#topic(fault.topic);
    return this.server.faults.add(fault);
  }

  /** Drops its connections. Its partitions and groups move to other replicas, if any run. No record is lost. */
  stopBroker(id: number): void {
    this.#change("stop a broker", () => this.#model.setRunning(this.#broker(id), false));
    this.#connections.closeAllOf(id);
  }

  /** It leads only the partitions that had no leader. */
  startBroker(id: number): void {
    this.#change("start a broker", () => this.#model.setRunning(this.#broker(id), true));
  }

  /** The broker must run, and have a replica of the partition. */
  moveLeader(partition: TopicPartition, brokerId: number): void {
    this.#lead(this.#partition(partition), brokerId);
  }

  /** Moves the group's partition of `__consumer_offsets`, and with it any other group in that partition. */
  moveCoordinator(groupId: string, brokerId: number): void {
    this.#lead(
      this.#change("move a coordinator", () => this.#model.groups.partitionOf(checkGroupId(groupId))),
      brokerId,
    );
  }

  /** Keeps only the last record of each key, as Kafka's cleaner would in time. The topic must be a compacted one. */
  compact(topic: string): void {
    const { partitions } = this.#topic(topic);
    if (!partitions[0]?.config("cleanup.policy").includes("compact"))
      throw invalidArgument(
        `Topic "${topic}" is not compacted. Create it with the config "cleanup.policy": "compact".`,
      );
    this.#change("compact", () => {
      for (const { log } of partitions) compact(log);
    });
  }

  /** Deletes the records before an offset, as retention would in time. By default, all of them. */
  deleteRecords(partition: TopicPartition, beforeOffset?: bigint | number): void {
    const found = this.#partition(partition);
    const offset = beforeOffset === undefined ? -1 : Number(checkInt64(beforeOffset, "offset", found));
    this.#change(`delete records of ${nameOf(found)}`, () => found.deleteRecords(offset));
  }

  /** Drops every connection, and stops listening. Close the clients first. `records` and `committed` still work. */
  async close(): Promise<void> {
    this.#model.close();
    for (const id of this.#model.brokers.ids) this.#connections.closeAllOf(id);
    this.server.watchers.notify();
    await (await this.#listeners?.catch(() => {}))?.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #create(topic: NewTopic): void {
    const { topics } = this.#model;
    this.#change(`create topic "${printable(topic.name)}"`, () => topics.create(topics.plan(topic)));
  }

  #lead(partition: Partition, brokerId: number): void {
    const { isr } = partition;
    if (!isr.includes(this.#broker(brokerId)))
      throw invalidArgument(
        `Broker ${brokerId} cannot lead ${nameOf(partition)}, whose running replicas are [${isr.join(", ")}].`,
      );
    this.#change("move a leader", () => this.#model.moveLeader(partition, brokerId));
  }

  /** Gives a refusal of the model the form of this package's errors. */
  #change<T>(what: string, work: () => T): T {
    this.#checkOpen();
    try {
      return work();
    } catch (error) {
      throw error instanceof Refusal ? new KafkaError(error.error, `Cannot ${what}. ${error.message}`) : error;
    } finally {
      this.server.watchers.notify();
    }
  }

  #checkOpen(): void {
    if (this.#model.isClosed) throw closedError();
  }

  #broker(id: number): number {
    return checkWhole(id, "A broker's id", 1, this.#model.brokers.ids.length);
  }

  #topic(name: string): Topic {
    const { topics } = this.#model;
    const topic = topics.find({ name: checkTopic(name) });
    if (topic) return topic;
    const advice =
      didYouMean(
        name,
        topics.all.map((each) => each.name),
      ) || ' List it in "topics", or call createTopic.';
    throw new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", `There is no topic "${printable(name)}".${advice}`, {
      topic: name,
    });
  }

  #partition(given: TopicPartition): Partition {
    const { topic, partition } = checkPartition(given);
    const { partitions } = this.#topic(topic);
    return partitions[checkWhole(partition, `A partition of topic "${topic}"`, 0, partitions.length - 1)] as Partition;
  }
}

function checkGroupId(groupId: string): string {
  if (typeof groupId !== "string") throw invalidArgument("A group's id must be a string.");
  return groupId;
}
