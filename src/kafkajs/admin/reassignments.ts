import { alterPartitionReassignments, listPartitionReassignments } from "../../admin/reassignments.ts";
import { byTopic } from "../../common/topic-partition.ts";
import { KafkaJSAggregateError, KafkaJSAlterPartitionReassignmentsError } from "../errors.ts";
import { refusedItems } from "../translate-error.ts";
import { checkTopicEntries, demand } from "./checks.ts";
import type { Session } from "./session.ts";
import type { Admin, PartitionReassignment } from "./types.ts";

type Operations = "alterPartitionReassignments" | "listPartitionReassignments";

export function reassignmentOperations({ call, within }: Session): Pick<Admin, Operations> {
  return {
    async alterPartitionReassignments({ topics, timeout }) {
      checkTopicEntries(topics);
      const moves = topics.flatMap(movesOf);
      await call((cluster) =>
        alterPartitionReassignments(cluster, moves, within(timeout)).catch((error) => {
          throw new KafkaJSAggregateError(
            "Errors altering partition reassignments",
            refusedItems(error, moves).map(
              ({ item, error }) => new KafkaJSAlterPartitionReassignmentsError(error, item.topic, item.partition),
            ),
          );
        }),
      );
    },

    async listPartitionReassignments({ topics, timeout } = {}) {
      if (topics) checkTopicEntries(topics);
      const partitions = topics?.flatMap(({ topic, partitions }) => {
        const invalid = `Invalid partition array: ${partitions} for topic: ${topic}`;
        demand(Array.isArray(partitions), invalid);
        demand(partitions.every(isId), `${invalid}. The partition indices have to be a valid number greater than 0.`);
        return partitions.map((partition) => ({ topic, partition }));
      });
      const ongoing = await call((cluster) => listPartitionReassignments(cluster, { ...within(timeout), partitions }));
      // kafkajs's types say `topic` and `partitionIndex`, and its results have `name` and `partition`.
      return {
        topics: byTopic(ongoing).map(([name, each]) => ({
          name,
          topic: name,
          partitions: each.map(({ topic: _, ...moving }) => ({ ...moving, partitionIndex: moving.partition })),
        })),
      };
    },
  };
}

function isId(value: unknown): boolean {
  return typeof value === "number" && value >= 0;
}

function movesOf({ topic, partitionAssignment }: PartitionReassignment) {
  demand(Array.isArray(partitionAssignment), `Invalid partitions array: ${partitionAssignment} for topic: ${topic}`);
  return partitionAssignment.map(({ partition, replicas }) => {
    demand(isId(partition), `Invalid partitions index: ${partition} for topic: ${topic}`);
    const invalid = `Invalid replica assignment: ${replicas} for topic: ${topic} on partition: ${partition}`;
    demand(Array.isArray(replicas), invalid);
    demand(replicas.every(isId), `${invalid}. Replicas must be a non negative number`);
    return { topic, partition, replicas };
  });
}
