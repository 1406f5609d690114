import type { CallOptions, IfWanted } from "../cluster/calls.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { KafkaError } from "../common/errors.ts";
import { allResults } from "../common/results.ts";
import { byTopic, nameOf, type TopicPartition } from "../common/topic-partition.ts";
import type { Node } from "../network/node.ts";
import { RequestFuture } from "../network/request-future.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Metadata } from "../protocol/apis/metadata.ts";
import { failFastOnUnknownTopic } from "./response-errors.ts";

export function byName(a: TopicPartition, b: TopicPartition): number {
  return a.topic === b.topic ? a.partition - b.partition : a.topic < b.topic ? -1 : 1;
}

/** The opposite of `flatten`. Each partition appears once. */
export function nest(partitions: Iterable<TopicPartition>): { topic: string; partitions: number[] }[] {
  return byTopic(partitions).map(([topic, each]) => ({
    topic,
    partitions: [...new Set(each.map(({ partition }) => partition))],
  }));
}

/** The answers about one topic's partitions, each with the fields of a `TopicPartition`. */
export function answersOf<Answer extends { partitionIndex: number }>(
  topic: string,
  partitions: Answer[],
): (Answer & TopicPartition)[] {
  return partitions.map((answer) => ({ ...answer, topic, partition: answer.partitionIndex }));
}

/** Retries while a partition has no leader, but fails at once if fresh metadata does not have the partition. */
export function callLeaders<Item extends TopicPartition, T>(
  { calls, metadata }: Cluster,
  what: string,
  items: Item[],
  options: CallOptions,
  send: (items: Item[], ifWanted: IfWanted) => RequestFuture<T>[],
): Promise<T[]> {
  for (const { topic } of items) metadata.invalidate(topic);
  const attempt = (pending: Item[], ifWanted: IfWanted) =>
    send(pending, ifWanted).map((future, at) =>
      future.compose(
        (value) => value,
        (error) => {
          throw error instanceof KafkaError && !metadata.partition(pending[at] as Item)
            ? failFastOnUnknownTopic(error)
            : error;
        },
      ),
    );
  return allResults(calls.runEach({ ...options, what, items, attempt }));
}

type ShownPartition = ResponseOf<typeof Metadata>["topics"][number]["partitions"][number];

/** Whether one broker's metadata shows a change to each partition. One that it does not show to this client passes. */
export function showsPartitions<P extends TopicPartition>(
  { network }: Cluster,
  broker: Node,
  partitions: P[],
  isChanged: (wanted: P, shown: ShownPartition) => boolean,
): RequestFuture<boolean> {
  if (partitions.length === 0) return RequestFuture.success(true);
  const topics = byTopic(partitions).map(([name]) => ({ name }));
  return network.send(broker, Metadata, { topics, allowAutoTopicCreation: false }).compose((response) => {
    const answers = response.topics.flatMap(({ name, partitions }) => answersOf(name ?? "", partitions));
    const shown = new Map(answers.map((answer) => [nameOf(answer), answer]));
    return partitions.every((wanted) => {
      const answer = shown.get(nameOf(wanted));
      return !answer || isChanged(wanted, answer);
    });
  });
}
