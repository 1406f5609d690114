import { onTestFinished } from "vitest";
import { Consumer } from "../../src/consumer/consumer.ts";
import type { InMemoryKafkaOptions } from "../../src/testing/index.ts";
import { StoredBatch } from "../../src/testing/model/log/stored-batch.ts";
import { type BatchOptions, batch, type TestRecord } from "./batches.ts";
import { recordingLogger } from "./consumers.ts";
import { TestCluster } from "./test-cluster.ts";

export const TOPIC = "orders";
export const GROUP = "g";
export const partitionOf = (partition = 0) => ({ topic: TOPIC, partition });

/** A partition's log of `count` batches, each with these records. */
export const logOf = (count: number, records: (TestRecord | string)[], options: BatchOptions = {}) =>
  Array.from({ length: count }, (_, at) => batch(records, { ...options, baseOffset: BigInt(at * records.length) }));

/** A TestCluster with the topic "orders", and consumers of it. */
export class OrdersCluster extends TestCluster {
  /** Changes a partition's part of a Fetch response before it goes. */
  editFetch: ((answer, asked) => object) | undefined;

  /** Each argument is a partition's batches. The last may be the options of the in-memory Kafka. */
  constructor(...given: (Uint8Array[] | InMemoryKafkaOptions)[]) {
    const options: InMemoryKafkaOptions = given.find((each) => !Array.isArray(each)) ?? {};
    const brokerConfigs = {
      "auto.create.topics.enable": false,
      "offsets.topic.num.partitions": 1,
      "transaction.state.log.num.partitions": 1,
      ...options.brokerConfigs,
    };
    super({ ...options, brokerConfigs });
    const logs = given.filter(Array.isArray);
    if (logs.length > 0) this.create(...logs);
    this.hook("Fetch", (request, usual) => (this.editFetch ? this.#editedFetch(request, usual) : usual()));
  }

  get topic() {
    return this.model.topics.find({ name: TOPIC });
  }

  /** The offsets that are committed now, by partition. */
  get committed() {
    return new Map(this.#commits().map(([partition, { committedOffset }]) => [partition, committedOffset]));
  }

  get committedMetadata() {
    return new Map(this.#commits().map(([partition, { metadata }]) => [partition, metadata]));
  }

  /** The membership of the group, once a consumer has tried to join it. */
  get group() {
    return this.model.groups.find(GROUP)?.membership;
  }

  /** A consumer of strings, from the start of every partition. It closes with the test. */
  consumer(config = {}) {
    const consumer = this.unassignedConsumer(config);
    consumer.assign(this.topic.partitions.map(({ partition }) => partitionOf(partition)));
    return consumer;
  }

  /** A consumer of the group that has subscribed, and starts at `latest` as the default is. */
  member(config = {}, listener = {}, topics: string[] | RegExp = [TOPIC]) {
    const consumer = this.unassignedConsumer({ "group.id": GROUP, "auto.offset.reset": undefined, ...config });
    consumer.subscribe(topics, listener);
    return consumer;
  }

  unassignedConsumer(config = {}) {
    const logger = recordingLogger();
    const defaults = {
      "bootstrap.servers": "broker1.test:9092",
      "auto.offset.reset": "earliest",
      "value.deserializer": "string",
    };
    const consumer = new Consumer({ ...defaults, logger, ...config }, this.platform);
    onTestFinished(() => this.clock.until(consumer.close()));
    return Object.assign(consumer, {
      warnings: logger.warnings,
      /** One poll, with the clock running. */
      next: async (timeoutMs = 5000) => [...(await this.clock.until(consumer.poll(timeoutMs)))],
      /** All the records there are. */
      async drain() {
        const all = [];
        for (let records = await this.next(); records.length > 0; records = await this.next()) all.push(...records);
        return all;
      },
    });
  }

  /** Creates the topic, with a partition for each list of batches. */
  create(...logs: Uint8Array[][]) {
    this.kafka.createTopic(TOPIC, logs.length);
    for (const [partition, batches] of logs.entries()) this.plant(partition, batches);
  }

  addPartition(batches: Uint8Array[] = []) {
    const { topic } = this;
    const { length } = topic.partitions;
    this.model.topics.addPartitions(topic, this.model.topics.planGrowth(topic, length + 1, undefined));
    this.plant(length, batches);
  }

  deleteTopic() {
    this.model.deleteTopic(this.topic);
  }

  /** The same name, with another id and no committed offsets. */
  recreate(...logs: Uint8Array[][]) {
    this.deleteTopic();
    this.create(...logs);
  }

  /** Puts batches in a log at their own offsets and unchecked, so that it can have gaps, markers and damage. */
  plant(index: number, batches: Uint8Array[]) {
    const { log, leaderEpoch, watchers } = this.topic.partitions[index];
    for (const bytes of batches) {
      const stored = new StoredBatch(new Uint8Array(bytes));
      if (stored.baseOffset < log.endOffset) throw new Error(`Offset ${stored.baseOffset} is already in the log.`);
      if (!Number.isSafeInteger(stored.nextOffset)) throw new Error("A log cannot reach 2^53. Use editFetch.");
      const epoch = stored.leaderEpoch < 0 ? leaderEpoch : stored.leaderEpoch;
      log.skipTo(stored.baseOffset);
      if (stored.isControl && stored.count > 0)
        log.appendMarker(stored, stored.records()[0].key[3] === 1, epoch, stored.maxTimestamp);
      else log.append(stored, epoch);
      // A marker that compaction has emptied must not open a transaction.
      if (stored.isControl) log.producers.endTransaction(stored);
    }
    watchers.notify();
  }

  /** Writes one batch at the end of a partition. */
  append(partition: number, records: (TestRecord | string)[], options: BatchOptions = {}) {
    this.plant(partition, [batch(records, { ...options, baseOffset: this.endOf(partition) })]);
  }

  endOf(partition: number) {
    return BigInt(this.topic.partitions[partition].log.endOffset);
  }

  /** Sets the group's offset, whether or not it has members. */
  commit(partition: number, committedOffset: bigint, metadata = "", committedLeaderEpoch = -1) {
    const { groups } = this.model;
    if (!this.group) groups.classicToJoin(GROUP, true);
    groups.commit(GROUP, this.topic.partitions[partition], { committedOffset, committedLeaderEpoch, metadata });
  }

  /** The coordinator forgets these members, or all, as when their sessions have ended. */
  expel(...memberIds: string[]) {
    const { group } = this;
    for (const { id } of group.members)
      if (memberIds.length === 0 || memberIds.includes(id)) group.leave({ memberId: id, groupInstanceId: null });
    group.rebalance();
  }

  /** The next of several brokers leads a partition. It may have the log only up to `endOffset`. */
  elect(index: number, endOffset?: number) {
    const { log, leaderId, replicas } = this.topic.partitions[index];
    if (endOffset !== undefined) log.truncateTo(endOffset);
    this.kafka.moveLeader(partitionOf(index), replicas[(replicas.indexOf(leaderId) + 1) % replicas.length]);
  }

  #commits() {
    return this.model.groups.all.flatMap(({ offsets }) =>
      offsets.partitions.filter(({ topic }) => topic === TOPIC).map((each) => [each.partition, offsets.get(each)]),
    );
  }

  /** A session would leave partitions out of the response, so there is none. The wait comes after the edit. */
  async #editedFetch(request, usual) {
    const { body } = request;
    if (body.sessionId !== 0) return this.refuse(request, "FETCH_SESSION_ID_NOT_FOUND");
    const answer = await usual({ ...request, body: { ...body, maxWaitMs: 0, sessionEpoch: -1 } });
    for (const topic of answer.responses)
      topic.partitions = topic.partitions.map((each) => this.editFetch(each, each.wanted));
    const partitions = answer.responses.flatMap(({ partitions }) => partitions);
    if (partitions.every(({ records, errorCode }) => !records?.length && !errorCode)) await this.sleep(body.maxWaitMs);
    return answer;
  }
}

/** Runs the consumer until it closes, and gives the list that its values arrive in. */
export function valuesFrom(consumer) {
  const values = [];
  void consumer.run(({ value }) => values.push(value));
  return values;
}
