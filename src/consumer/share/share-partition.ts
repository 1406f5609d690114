import type { KafkaError } from "../../common/errors.ts";
import type { Backoff } from "../../common/time/backoff.ts";
import { nameOf, type TopicPartition } from "../../common/topic-partition.ts";

/** A partition that the group has assigned to this member, and maybe to others too. */
export interface SharePartition extends TopicPartition {
  readonly name: string;
  readonly topicId: string;
  /** Unlike its name, this differs for a topic that was recreated. */
  readonly key: string;
  readonly backoff: Backoff;
  /** Why it was last not served. Undefined once it is. */
  error: KafkaError | undefined;
}

export function keyOf(topicId: string, partition: number): string {
  return `${topicId} ${partition}`;
}

export function newPartition(which: TopicPartition, topicId: string, backoff: Backoff): SharePartition {
  return { ...which, name: nameOf(which), topicId, key: keyOf(topicId, which.partition), backoff, error: undefined };
}
