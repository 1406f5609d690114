import { randomUUID } from "node:crypto";
import { platform } from "#platform";
import { deleteRecords } from "../../src/admin/records.ts";
import { createPartitions, createTopics, deleteTopics } from "../../src/admin/topic-changes.ts";
import { throwIfError } from "../../src/cluster/broker-error.ts";
import { Cluster } from "../../src/cluster/cluster.ts";
import { LATEST, listOffsets } from "../../src/cluster/list-offsets.ts";
import { askLeaders } from "../../src/cluster/routing/leaders.ts";
import { clientSettings } from "../../src/common/config/client-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { Context } from "../../src/common/context.ts";
import { KafkaError } from "../../src/common/errors.ts";
import { allOf } from "../../src/network/futures.ts";
import type { Node } from "../../src/network/node.ts";
import { apis } from "../../src/protocol/index.ts";
import { type BatchOptions, batch, type TestRecord } from "./batches.ts";

/** Version 5 is for producers that follow KIP-890, and have their epoch raised by every transaction. */
const LAST_PLAIN_END_TXN = 4;

export const silentLogger = { debug() {}, info() {}, warn() {}, error() {} };

export function uniqueName(prefix: string): string {
  return `${prefix}-${randomUUID().slice(0, 8)}`;
}

export interface TopicOptions {
  name?: string;
  partitions?: number;
  replicationFactor?: number;
  /** For each partition, its brokers; in place of the two counts. */
  replicas?: number[][];
  configs?: Record<string, string>;
}

/** Sets topics up and writes to them without the producer. Each method resolves once its effect can be seen. */
export class Admin {
  readonly cluster: Cluster;

  constructor(bootstrapServers: string, config: object = {}) {
    const settings = resolveSettings(clientSettings, {
      "bootstrap.servers": bootstrapServers,
      "client.id": "admin",
      "retry.backoff.ms": 20,
      logger: silentLogger,
      ...config,
    });
    this.cluster = new Cluster(new Context(settings, platform), false);
  }

  /** Gives the topic's name. */
  async createTopic({
    name = uniqueName("topic"),
    partitions = 1,
    replicationFactor = 1,
    replicas,
    configs = {},
  }: TopicOptions = {}) {
    const layout = replicas ? { assignments: replicas } : { partitions, replicationFactor };
    await createTopics(this.cluster, [{ name, ...layout, configs }], {});
    await this.#untilServed(name, replicas?.length ?? partitions);
    return name;
  }

  async addPartitions(name: string, count: number) {
    await createPartitions(this.cluster, [{ name, partitions: count }], {});
    await this.#untilServed(name, count);
  }

  async deleteTopic(name: string) {
    await deleteTopics(this.cluster, [name], {});
    this.cluster.metadata.invalidate(name);
  }

  async deleteRecords(topic: string, partition: number, offset: bigint) {
    await deleteRecords(this.cluster, [{ topic, partition, beforeOffset: offset }], {});
  }

  /** Writes one batch with `acks=all`, and gives its base offset. A retry may write it twice. */
  async produce(
    topic: string,
    partition: number,
    records: (TestRecord | string)[],
    options: BatchOptions & { transactionalId?: string } = {},
  ) {
    const topicData = [{ name: topic, partitionData: [{ index: partition, records: batch(records, options) }] }];
    const body = { transactionalId: options.transactionalId, acks: -1, timeoutMs: 30_000, topicData };
    const answer = await this.#toLeader(
      topic,
      partition,
      apis.Produce,
      body,
      (response) => response.responses[0].partitionResponses[0],
    );
    return answer.baseOffset as bigint;
  }

  /** An open transaction on one partition. */
  async beginTransaction(topic: string, partition: number) {
    const transactionalId = uniqueName("transaction");
    const found = await this.#toAnyBroker(
      apis.FindCoordinator,
      { key: transactionalId, keyType: 1 },
      (response) => response,
    );
    const coordinator = () => ({ id: found.nodeId, host: found.host, port: found.port });
    const { producerId, producerEpoch } = await this.#send(
      coordinator,
      apis.InitProducerId,
      { transactionalId, transactionTimeoutMs: 30_000 },
      (response) => response,
    );
    const producer = { transactionalId, producerId, producerEpoch };
    await this.#send(
      coordinator,
      apis.AddPartitionsToTxn,
      {
        v3AndBelowTransactionalId: transactionalId,
        v3AndBelowProducerId: producerId,
        v3AndBelowProducerEpoch: producerEpoch,
        v3AndBelowTopics: [{ name: topic, partitions: [partition] }],
      },
      (response) => ({ errorCode: response.resultsByTopicV3AndBelow[0].resultsByPartition[0].partitionErrorCode }),
    );

    let baseSequence = 0;
    let last = -1n;
    return {
      produce: async (records: (TestRecord | string)[]) => {
        const transaction = { producerId, producerEpoch, baseSequence };
        last =
          (await this.produce(topic, partition, records, { transactionalId, transaction })) +
          BigInt(records.length - 1);
        baseSequence += records.length;
      },
      /** Resolves once the marker is written, provided that no earlier transaction is still open. */
      end: async (outcome: "commit" | "abort") => {
        const body = { ...producer, committed: outcome === "commit" };
        await this.#send(coordinator, apis.EndTxn, body, (response) => response, { maxVersion: LAST_PLAIN_END_TXN });
        await this.#retry("Ending a transaction", () =>
          listOffsets(this.cluster, [{ topic, partition, timestamp: LATEST }], true)[0].compose(({ offset }) => {
            if (offset <= last)
              throw new KafkaError("STILL_OPEN", "The marker is not written yet.", { retriable: true });
          }),
        );
      },
    };
  }

  /** Each partition's leader, replicas and in-sync replicas, as they are now. */
  async describe(name: string) {
    const [topic] = await this.#retry(`Describing ${name}`, () => this.cluster.metadata.load([name]));
    return [...topic.partitions.values()].sort((a, b) => a.partition - b.partition);
  }

  /** The id of a group's coordinator, according to `broker` or else to any. */
  async coordinatorOf(groupId: string, broker?: Node): Promise<number> {
    const node = () => broker ?? this.cluster.network.leastLoadedNode();
    return (await this.#send(node, apis.FindCoordinator, { key: groupId }, (response) => response)).nodeId;
  }

  close() {
    this.cluster.close();
  }

  #untilServed(topic: string, count: number) {
    const queries = Array.from({ length: count }, (_, partition) => ({ topic, partition, timestamp: LATEST }));
    this.cluster.metadata.invalidate(topic);
    return this.#retry(`Waiting for ${topic}`, () => allOf(listOffsets(this.cluster, queries, false)));
  }

  #retry(what, attempt) {
    return this.cluster.calls.run({ what, attempt });
  }

  #toAnyBroker(api, body, pick) {
    return this.#send(() => this.cluster.network.leastLoadedNode(), api, body, pick);
  }

  #send(node, api, body, pick, options = {}) {
    return this.#retry(api.name, () =>
      this.cluster.network.send(node(), api, body, options).compose((response) => {
        const answer = pick(response);
        throwIfError(answer.errorCode, { what: api.name, detail: answer.errorMessage });
        return answer;
      }),
    );
  }

  #toLeader(topic: string, partition: number, api, body, pick) {
    const { network, metadata } = this.cluster;
    const ask = (leader) =>
      network.send(leader, api, body).compose((response) => [{ ...pick(response), topic, partition }]);
    return this.#retry(api.name, () => askLeaders(metadata, api.name, [{ topic, partition }], ask)[0]);
  }
}
