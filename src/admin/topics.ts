import { checkArray, checkTopic } from "../cluster/arguments.ts";
import type { CallOptions } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { indexAnswers } from "../cluster/each.ts";
import type { PartitionInfo } from "../cluster/lookups.ts";
import type { TopicMetadata } from "../cluster/metadata.ts";
import { hasCode, KafkaError } from "../common/errors.ts";
import { allResults } from "../common/results.ts";
import type { TopicPartition } from "../common/topic-partition.ts";
import { describeNode, type Node } from "../network/node.ts";
import { RequestFuture } from "../network/request-future.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { DescribeTopicPartitions } from "../protocol/apis/describe-topic-partitions.ts";
import { ZERO_UUID } from "../protocol/types.ts";
import { checkBoolean } from "./arguments.ts";
import { failFastOnUnknownTopic, throwIfError } from "./response-errors.ts";

export interface TopicListing {
  readonly name: string;
  /** Null before Kafka 2.8. */
  readonly topicId: string | null;
  /** One of Kafka's own, such as `__consumer_offsets`. */
  readonly isInternal: boolean;
}

export interface ListTopicsOptions extends CallOptions {
  /** Includes Kafka's own topics. */
  listInternal?: boolean;
}

export interface PartitionDescription extends PartitionInfo {
  readonly offlineReplicas: number[];
  /** Replicas outside the ISR that are safe to elect (KIP-966). Both lists are null from an older broker. */
  readonly eligibleLeaderReplicas: number[] | null;
  readonly lastKnownEligibleLeaderReplicas: number[] | null;
}

export interface TopicDescription extends TopicListing {
  readonly partitions: PartitionDescription[];
}

type Page = ResponseOf<typeof DescribeTopicPartitions>;
type DescribedTopic = Page["topics"][number];

export function listTopics({ calls, metadata }: Cluster, options: ListTopicsOptions): RequestFuture<TopicListing[]> {
  const listInternal = checkBoolean(options.listInternal, "listInternal");
  const attempt = () =>
    metadata.load(null).compose((topics) =>
      topics
        .filter(({ isInternal }) => listInternal || !isInternal)
        .map(listingOf)
        .sort((a, b) => (a.name < b.name ? -1 : 1)),
    );
  return calls.run({ ...options, what: "Listing topics", attempt });
}

export function describeTopics(
  cluster: Cluster,
  names: readonly string[],
  options: CallOptions,
): Promise<TopicDescription[]> {
  const items = checkArray(names, "topics' names").map(checkTopic);
  const attempt = (pending: string[]) => {
    const wanted = [...new Set(pending)];
    const pages = cluster.network.askAnyBroker(DescribeTopicPartitions, (node) =>
      readPages(cluster, node, wanted).compose((topics) => ({ node, topics })),
    );
    const describer = pages.compose(
      ({ node, topics }) => {
        const answerFor = indexAnswers(topics, ({ name }) => name ?? "", { what: DescribeTopicPartitions.name, node });
        return (name: string) => fromPages(name, answerFor(name), node);
      },
      (error) => {
        if (!hasCode(error, "UNSUPPORTED_VERSION")) throw error;
        return cluster.metadata.load(wanted).compose((topics) => {
          const answerFor = indexAnswers(topics, ({ name }) => name, { what: "Metadata" });
          return (name: string) => fromMetadata(answerFor(name));
        });
      },
    );
    return pending.map((name) => describer.compose((describe) => describe(name)));
  };
  return allResults(cluster.calls.runEach({ ...options, what: "Describing topics", items, attempt }));
}

/** A response has about 2,000 partitions at most, sorted by topic name, and a cursor for the next page. */
function readPages({ network }: Cluster, node: Node, names: string[]): RequestFuture<DescribedTopic[]> {
  const result = new RequestFuture<DescribedTopic[]>();
  const topics = new Map<string | null, DescribedTopic>();
  const read = (cursor: Page["nextCursor"]) => {
    const rest = names.filter((name) => !cursor || name >= cursor.topicName).map((name) => ({ name }));
    network.send(node, DescribeTopicPartitions, { topics: rest, cursor }).addListener({
      onFailure: (error) => result.raise(error),
      onSuccess({ topics: page, nextCursor: next }) {
        for (const topic of page) {
          const earlier = topics.get(topic.name)?.partitions ?? [];
          topics.set(topic.name, { ...topic, partitions: earlier.concat(topic.partitions) });
        }
        if (!next) return result.complete([...topics.values()]);
        const isAhead =
          !cursor ||
          next.topicName > cursor.topicName ||
          (next.topicName === cursor.topicName && next.partitionIndex > cursor.partitionIndex);
        if (isAhead) return read(next);
        const message = `The pages of ${DescribeTopicPartitions.name} from ${describeNode(node)} do not advance.`;
        result.raise(new KafkaError("MALFORMED_MESSAGE", message));
      },
    });
  };
  read(null);
  return result;
}

function fromPages(name: string, topic: DescribedTopic, node: Node): TopicDescription {
  throwIfError(topic, { what: DescribeTopicPartitions.name, node, topic: name });
  const partitions = topic.partitions.map((each) => ({
    topic: name,
    partition: each.partitionIndex,
    leader: each.leaderId < 0 ? null : each.leaderId,
    replicas: each.replicaNodes,
    inSyncReplicas: each.isrNodes,
    offlineReplicas: each.offlineReplicas,
    eligibleLeaderReplicas: each.eligibleLeaderReplicas,
    lastKnownEligibleLeaderReplicas: each.lastKnownElr,
  }));
  return { ...listingOf({ ...topic, name, id: topic.topicId }), partitions: partitions.sort(byNumber) };
}

function fromMetadata(topic: TopicMetadata): TopicDescription {
  if (topic.error) throw failFastOnUnknownTopic(topic.error);
  const partitions = [...topic.partitions.values()].map((each) => ({
    topic: topic.name,
    partition: each.partition,
    leader: each.leaderId < 0 ? null : each.leaderId,
    replicas: [...each.replicas],
    inSyncReplicas: [...each.inSyncReplicas],
    offlineReplicas: [...each.offlineReplicas],
    eligibleLeaderReplicas: null,
    lastKnownEligibleLeaderReplicas: null,
  }));
  return { ...listingOf(topic), partitions: partitions.sort(byNumber) };
}

function listingOf({ name, id, isInternal }: Pick<TopicMetadata, "name" | "id" | "isInternal">): TopicListing {
  return { name, topicId: id === ZERO_UUID ? null : id, isInternal };
}

function byNumber(a: TopicPartition, b: TopicPartition): number {
  return a.partition - b.partition;
}
