import { byTopic, type TopicPartition } from "../../../common/topic-partition.ts";
import { table } from "../../table.ts";
import { distinct } from "../lookups.ts";
import type { View } from "./view.ts";

export const membersView: View = async (_, groups, { verbose = false }) =>
  groups.map((group) => {
    const rows = group.members.map((member) => ({
      group: group.groupId,
      consumerId: member.memberId,
      groupInstanceId: member.groupInstanceId,
      host: member.host,
      clientId: member.clientId,
      type: member.type,
      currentEpoch: member.memberEpoch,
      currentAssignment: distinct(member.assignment),
      targetEpoch: group.targetAssignmentEpoch,
      targetAssignment: member.targetAssignment && distinct(member.targetAssignment),
    }));
    const hasStaticMembers = rows.some(({ groupInstanceId }) => groupInstanceId);
    const isMigrating = ["classic", "consumer"].every((type) => rows.some((row) => row.type === type));
    const lines = () => [
      "",
      ...table(
        [
          ["GROUP", 15, (row) => row.group, "grows"],
          ["CONSUMER-ID", 15, (row) => row.consumerId, "grows"],
          hasStaticMembers && ["GROUP-INSTANCE-ID", 17, (row) => row.groupInstanceId ?? "", "grows"],
          ["HOST", 15, (row) => row.host, "grows"],
          ["CLIENT-ID", 15, (row) => row.clientId, "grows"],
          ["#PARTITIONS", 15, (row) => row.currentAssignment.length],
          // When the verbose columns are absent, Kafka's tool still prints the space before them.
          !verbose && ["", 0, () => ""],
          verbose && ["CURRENT-EPOCH", 15, (row) => row.currentEpoch],
          verbose && ["CURRENT-ASSIGNMENT", 20, (row) => assignmentText(row.currentAssignment), "grows"],
          verbose && ["TARGET-EPOCH", 15, (row) => row.targetEpoch],
          verbose && ["TARGET-ASSIGNMENT", 20, (row) => assignmentText(row.targetAssignment ?? []), "grows"],
          verbose && isMigrating && ["UPGRADED", 0, (row) => row.type && row.type === "consumer"],
        ],
        rows,
      ),
    ];
    return { objects: rows, lines };
  });

/** "orders:0,1;payments:2". */
export function assignmentText(assignment: TopicPartition[]): string | null {
  const topics = byTopic(assignment).map(
    ([topic, each]) => `${topic}:${each.map(({ partition }) => partition).join(",")}`,
  );
  return topics.sort().join(";") || null;
}
