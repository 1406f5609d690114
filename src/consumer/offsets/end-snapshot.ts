import { brokerError } from "../../cluster/broker-error.ts";
import { LATEST, listOffsets } from "../../cluster/list-offsets.ts";
import type { TopicMetadata } from "../../cluster/metadata.ts";
import { RETRY_ANY_CODE } from "../../cluster/routing/leaders.ts";
import { KafkaError } from "../../common/errors.ts";
import { nameOf, type TopicPartition, toTopicPartition } from "../../common/topic-partition.ts";
import { allOf } from "../../network/futures.ts";
import type { RequestFuture } from "../../network/request-future.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import type { ConsumerCluster } from "../context.ts";
import type { Assignment } from "../partition/assignment.ts";
import type { PartitionState } from "../partition/partition-state.ts";
import type { Subscription } from "../subscription.ts";

/** How long a topic or partition may be missing, since it may have been created a moment ago. */
const CREATION_MS = 3000;
const WHAT = "Looking up the end offsets for untilEnd";

/** The end offsets of one moment. */
export interface EndSnapshot {
  /** Those that have ever had a record. */
  readonly partitions: readonly TopicPartition[];
  /** 0 for a partition that was created or recreated later. */
  endOf(state: PartitionState): bigint;
}

/** The ends of the assigned partitions or, in a group, of all that it could assign. */
export function lookUpEnds(
  cluster: ConsumerCluster,
  { pattern, topics, usesGroup }: Subscription,
  assignment: Assignment,
): RequestFuture<EndSnapshot> {
  const { calls, context, metadata } = cluster;
  const { clock, settings } = context;
  const assigned = usesGroup ? undefined : assignment.all();
  const names = assigned ? [...new Set(assigned.map(({ topic }) => topic))] : (topics ?? []);
  const matches = ({ name, isInternal }: TopicMetadata) =>
    !pattern || (pattern.test(name) && !(isInternal && settings["exclude.internal.topics"]));
  let missingSince: number | undefined;
  const missing = ({ topic, partition }: { topic: string; partition?: number }) => {
    missingSince ??= clock.now();
    const { code, message } = brokerError(errorCodes.UNKNOWN_TOPIC_OR_PARTITION, { what: WHAT, topic, partition });
    return new KafkaError(code, message, { topic, partition, retriable: clock.now() < missingSince + CREATION_MS });
  };

  const attempt = () =>
    metadata.load(pattern ? null : names).compose((loaded) => {
      const found = loaded.filter(matches);
      for (const { name: topic, error } of found)
        if (error) throw error.code === "UNKNOWN_TOPIC_OR_PARTITION" ? missing({ topic }) : error;
      const absent = assigned?.find((state) => !metadata.partition(state));
      if (absent) throw missing(absent);

      const ids = new Map(found.map(({ name, id }) => [name, id]));
      const wanted: TopicPartition[] = assigned ?? found.flatMap(({ partitions }) => [...partitions.values()]);
      const queries = wanted.map(({ topic, partition }) => ({ topic, partition, timestamp: LATEST }));
      const readCommitted = settings["isolation.level"] === "read_committed";
      return allOf(listOffsets(cluster, queries, readCommitted, RETRY_ANY_CODE)).compose((listed): EndSnapshot => {
        const ends = new Map(listed.map((end) => [nameOf(end), end.offset]));
        const isSameTopic = ({ topic, topicId }: PartitionState) =>
          topicId === ids.get(topic) || topicId === ZERO_UUID || ids.get(topic) === ZERO_UUID;
        return {
          partitions: listed.filter(({ offset }) => offset > 0n).map(toTopicPartition),
          endOf: (state) => (isSameTopic(state) ? (ends.get(state.name) ?? 0n) : 0n),
        };
      });
    });
  return calls.run({ what: WHAT, attempt, isInternal: true });
}
