import { hashCode } from "../common/hash-code.ts";
import type { TopicMetadata } from "./metadata.ts";

export const OFFSETS_TOPIC = "__consumer_offsets";

/** The partition of `__consumer_offsets` that holds a group. Its leader is the group's coordinator. */
export function offsetsPartitionOf(groupId: string, partitionCount: number): number {
  const hash = hashCode(groupId);
  // The absolute value as Kafka takes it.
  return (hash === -0x80000000 ? 0 : Math.abs(hash)) % partitionCount;
}

/** Why a group has no coordinator, and what to check. */
export function explainMissingCoordinator(groupId: string, offsetsTopic: TopicMetadata | undefined): string {
  const partition = offsetsTopic?.partitions.get(offsetsPartitionOf(groupId, offsetsTopic.partitions.size));
  if (!partition) {
    return `Brokers create ${OFFSETS_TOPIC} on first use, which needs as many of them as offsets.topic.replication.factor.`;
  }
  const { replicas } = partition;
  const place = `The group lives in ${OFFSETS_TOPIC}-${partition.partition}`;
  return replicas.length === 1
    ? `${place}, whose only replica is on broker ${replicas[0]}: bring that broker back. To survive its loss, ` +
        "that topic needs more replicas: check offsets.topic.replication.factor."
    : `${place}, which needs a leader among brokers ${replicas.join(", ")} (offsets.topic.replication.factor).`;
}
