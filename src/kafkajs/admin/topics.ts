import { describeCluster } from "../../admin/brokers.ts";
import { failFastOnUnknownTopic } from "../../admin/response-errors.ts";
import { createPartitions, createTopics, deleteTopics, type NewTopic } from "../../admin/topic-changes.ts";
import { listTopics } from "../../admin/topics.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import type { TopicMetadata } from "../../cluster/metadata.ts";
import { KafkaJSAggregateError, KafkaJSCreateTopicError } from "../errors.ts";
import { partitionMetadataOf } from "../partition-metadata.ts";
import { refusedItems } from "../translate-error.ts";
import { checkTopicEntries, checkTopicName, demand, isString } from "./checks.ts";
import { valuesOf } from "./configs.ts";
import type { Session } from "./session.ts";
import type { Admin, ITopicConfig } from "./types.ts";

type Operations =
  "listTopics" | "createTopics" | "deleteTopics" | "createPartitions" | "fetchTopicMetadata" | "describeCluster";

export function topicOperations({ call, within }: Session): Pick<Admin, Operations> {
  return {
    async listTopics() {
      const topics = await call((cluster) => listTopics(cluster, { listInternal: true }));
      return topics.map(({ name }) => name);
    },

    async createTopics({ topics, validateOnly, timeout }) {
      checkTopicEntries(topics);
      const newTopics = topics.map(toNewTopic);
      const options = { ...within(timeout), validateOnly: Boolean(validateOnly) };
      return await call((cluster) =>
        createTopics(cluster, newTopics, options).then(
          () => true,
          (error) => {
            const errors = refusedItems(error, topics).map(
              ({ item, error }) => new KafkaJSCreateTopicError(error, item.topic),
            );
            if (errors.every(({ type }) => type === "TOPIC_ALREADY_EXISTS")) return false;
            throw new KafkaJSAggregateError("Topic creation errors", errors);
          },
        ),
      );
    },

    async deleteTopics({ topics, timeout }) {
      demand(Array.isArray(topics), `Invalid topics array ${topics}`);
      demand(topics.every(isString), "Invalid topics array, the names must be a valid string");
      await call((cluster) => deleteTopics(cluster, [...new Set(topics)], within(timeout)));
    },

    async createPartitions({ topicPartitions, validateOnly, timeout }) {
      checkTopicEntries(topicPartitions, "topic partitions");
      demand(topicPartitions.length > 0, "Empty topic partitions array");
      const topics = topicPartitions.map(({ topic, count, assignments }) => ({
        name: topic,
        partitions: Number(count),
        assignments: assignments?.length ? assignments : undefined,
      }));
      const options = { ...within(timeout), validateOnly: Boolean(validateOnly) };
      await call((cluster) => createPartitions(cluster, topics, options));
      return undefined as unknown as boolean;
    },

    async fetchTopicMetadata(options) {
      const names = options?.topics ?? [];
      names.forEach(checkTopicName);
      const topics = await call((cluster) => loadTopics(cluster, names.length > 0 ? names : null));
      return { topics: topics.map((topic) => ({ name: topic.name, partitions: partitionMetadataOf(topic) })) };
    },

    async describeCluster() {
      const { brokers, controller, clusterId } = await call((cluster) => describeCluster(cluster, {}));
      return {
        brokers: brokers.map(({ id, host, port }) => ({ nodeId: id, host, port })),
        controller,
        clusterId: clusterId as string,
      };
    },
  };
}

/** Fresh metadata of these topics, or with null of all. A missing topic fails at once. */
export async function loadTopics({ calls, metadata }: Cluster, names: string[] | null): Promise<TopicMetadata[]> {
  const attempt = () =>
    metadata.load(names && [...new Set(names)]).compose((topics) => {
      const error = topics.find((topic) => topic.error)?.error;
      if (error) throw failFastOnUnknownTopic(error);
      return topics;
    });
  return await calls.run({ what: "Looking up topics", attempt });
}

function toNewTopic({
  topic,
  numPartitions,
  replicationFactor,
  replicaAssignment,
  configEntries,
}: ITopicConfig): NewTopic {
  const entries = configEntries ?? [];
  const invalid = `Invalid configEntries for topic "${topic}"`;
  demand(Array.isArray(entries), `${invalid}, must be an array`);
  entries.forEach((entry, at) => {
    demand(typeof entry === "object" && entry !== null, `${invalid}. Entry ${at} must be an object`);
    demand(isString(entry.name), `${invalid}. Entry ${at} must have a valid "name" property`);
    demand(isString(entry.value), `${invalid}. Entry ${at} must have a valid "value" property`);
  });
  const assignments = replicaAssignment?.toSorted((a, b) => a.partition - b.partition) ?? [];
  demand(
    assignments.every(({ partition }, at) => partition === at),
    `Invalid replicaAssignment for topic "${topic}", the partitions must count from 0 with no gap`,
  );
  return {
    name: topic,
    partitions: countOf(numPartitions),
    replicationFactor: countOf(replicationFactor),
    assignments: assignments.length > 0 ? assignments.map(({ replicas }) => replicas) : undefined,
    configs: valuesOf(entries),
  };
}

/** -1 asks for the broker's default. Programs also pass counts from the environment, as strings. */
function countOf(given: number | undefined): number | undefined {
  const count = Number(given ?? -1);
  return count === -1 ? undefined : count;
}
