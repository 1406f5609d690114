import type { Cluster as OurCluster } from "../../cluster/cluster.ts";
import { groupBy } from "../../common/topic-partition.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { KafkaJSTopicMetadataNotLoaded } from "../errors.ts";
import { type PartitionMetadata, partitionMetadataOf } from "../partition-metadata.ts";
import { rethrowTranslated } from "../translate-error.ts";

export interface BrokerMetadata {
  brokers: { nodeId: number; host: string; port: number; rack?: string }[];
  topicMetadata: { topicErrorCode: number; topic: string; partitionMetadata: PartitionMetadata[] }[];
}

/** What an assigner can ask. It is the metadata part of kafkajs's `Cluster`. */
export interface Cluster {
  isConnected(): boolean;
  getNodeIds(): number[];
  /** The topics of all members are loaded before `assign` is called. For any other, the list is empty until it is added. */
  findTopicPartitionMetadata(topic: string): PartitionMetadata[];
  findLeaderForPartitions(topic: string, partitions: number[]): { [leader: string]: number[] };
  /** With no topics, all of them. */
  metadata(options?: { topics?: string[] }): Promise<BrokerMetadata>;
  addTargetTopic(topic: string): Promise<void>;
  addMultipleTargetTopics(topics: string[]): Promise<void>;
  refreshMetadata(): Promise<void>;
  refreshMetadataIfNecessary(): Promise<void>;
}

/** @internal */
export interface ClusterSource {
  current(): OurCluster | undefined;
  connect(): Promise<OurCluster>;
  subscribedTopics(): Iterable<string>;
}

/** @internal */
export function clusterView(source: ClusterSource): Cluster {
  const addedTopics = new Set<string>();

  async function load(names: string[] | null): Promise<BrokerMetadata> {
    const { calls, metadata } = await source.connect();
    const attempt = () => metadata.load(names, false);
    const topics = await Promise.resolve(calls.run({ what: "Loading metadata", attempt })).catch(rethrowTranslated);
    return {
      brokers: metadata.brokers.map(({ id, host, port, rack }) => ({
        nodeId: id,
        host,
        port,
        rack: rack ?? undefined,
      })),
      topicMetadata: topics.map((topic) => ({
        topicErrorCode: errorCodes[topic.error?.code as keyof typeof errorCodes] ?? 0,
        topic: topic.name,
        partitionMetadata: partitionMetadataOf(topic),
      })),
    };
  }

  async function addTopics(topics: string[] = []): Promise<void> {
    for (const topic of topics) addedTopics.add(topic);
    await load([...new Set([...source.subscribedTopics(), ...addedTopics])]);
  }

  function findTopicPartitionMetadata(topic: string): PartitionMetadata[] {
    const cluster = source.current();
    if (!cluster) throw new KafkaJSTopicMetadataNotLoaded("Topic metadata not loaded", { topic });
    const known = cluster.metadata.topic(topic);
    return known ? partitionMetadataOf(known) : [];
  }

  return {
    isConnected: () => source.current() !== undefined,
    getNodeIds: () => source.current()?.metadata.brokers.map(({ id }) => id) ?? [],
    findTopicPartitionMetadata,
    findLeaderForPartitions(topic, partitions) {
      const wanted = findTopicPartitionMetadata(topic).filter(({ partitionId }) => partitions.includes(partitionId));
      const byLeader = [...groupBy(wanted, ({ leader }) => leader)];
      return Object.fromEntries(byLeader.map(([leader, led]) => [leader, led.map(({ partitionId }) => partitionId)]));
    },
    metadata: ({ topics } = {}) => load(topics?.length ? topics : null),
    addTargetTopic: (topic) => addTopics([topic]),
    addMultipleTargetTopics: addTopics,
    refreshMetadata: () => addTopics(),
    refreshMetadataIfNecessary: () => addTopics(),
  };
}
