import { OFFSETS_TOPIC, offsetsPartitionOf } from "../../../cluster/offsets-topic.ts";
import { type AdminClient, KafkaError } from "../../../index.ts";
import { hasJavaException } from "../../java-exceptions.ts";
import { table } from "../../table.ts";
import type { View } from "./view.ts";

export const stateView: View = async (admin, groups, { verbose = false, json }) => {
  const partitionCount = json && groups.length > 0 ? await countOffsetsPartitions(admin) : undefined;
  return groups.map(
    ({ groupId, type, state, coordinator: { id, host, port }, partitionAssignor, members, ...epochs }) => {
      const row = {
        group: groupId,
        type,
        state,
        coordinator: { id, host, port },
        offsetsPartition: partitionCount ? offsetsPartitionOf(groupId, partitionCount) : null,
        assignmentStrategy: partitionAssignor || null,
        groupEpoch: epochs.groupEpoch,
        targetAssignmentEpoch: epochs.targetAssignmentEpoch,
        members: members.length,
      };
      const lines = () => [
        "",
        ...table(
          [
            ["GROUP", 15, () => row.group, "grows"],
            ["COORDINATOR (ID)", 25, () => `${host}:${port}  (${id})`, "grows"],
            ["ASSIGNMENT-STRATEGY", 20, () => row.assignmentStrategy],
            ["STATE", 20, () => row.state],
            verbose && ["GROUP-EPOCH", 15, () => row.groupEpoch],
            verbose && ["TARGET-ASSIGNMENT-EPOCH", 25, () => row.targetAssignmentEpoch],
            ["#MEMBERS", 0, () => row.members],
          ],
          [row],
        ),
      ];
      return { objects: [row], lines };
    },
  );
};

/** Undefined if ACLs hide the topic, as they do from most clients. */
async function countOffsetsPartitions(admin: AdminClient): Promise<number | undefined> {
  try {
    return (await admin.describeTopics([OFFSETS_TOPIC]))[0]?.partitions.length;
  } catch (error) {
    if (error instanceof KafkaError && hasJavaException(error)) return undefined;
    throw error;
  }
}
