import { printable } from "../../common/text.ts";
import { type AdminClient, KafkaError, type ShareGroupDescription } from "../../index.ts";
import { describeGroups } from "../groups/describe/index.ts";
import { assignmentText } from "../groups/describe/members.ts";
import { failWith } from "../groups/failures.ts";
import type { Flags } from "../groups/flags.ts";
import { distinct } from "../groups/lookups.ts";
import { outcomeOf } from "../outcomes.ts";
import type { Report } from "../report.ts";
import { table } from "../table.ts";
import { SHARE_GROUPS } from "./kind.ts";

export async function describe(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const verbose = flags.verbose ?? false;
  for (const group of await describeGroups(admin, flags, report, SHARE_GROUPS)) {
    if (!flags.members && flags.state === undefined) {
      await printOffsets(admin, group.groupId, verbose, report);
      continue;
    }
    if (group.state === "Empty") {
      process.stderr.write(`\nShare group '${printable(group.groupId)}' has no active members.\n`);
    }
    await (flags.members ? printMembers : printState)(group, verbose, report);
  }
}

async function printOffsets(admin: AdminClient, group: string, verbose: boolean, report: Report): Promise<void> {
  const offsets = await outcomeOf(admin.listShareGroupOffsets(group));
  if (offsets instanceof KafkaError) return failWith(report, offsets, SHARE_GROUPS);
  if (offsets.length === 0) return report.notice("", `Share group '${group}' has no offset information.`);
  const rows = offsets.map((each) => ({ group, ...each }));
  await report.print(rows, () => [
    "",
    ...table(
      [
        ["GROUP", 15, (row) => row.group, "grows"],
        ["TOPIC", 15, (row) => row.topic, "grows"],
        ["PARTITION", 10, (row) => row.partition],
        verbose && ["LEADER-EPOCH", 13, (row) => row.leaderEpoch],
        ["START-OFFSET", 13, (row) => row.startOffset],
        ["LAG", 0, (row) => row.lag],
      ],
      rows,
    ),
  ]);
}

async function printMembers({ groupId, members }: ShareGroupDescription, verbose: boolean, report: Report) {
  if (members.length === 0) return;
  const rows = members
    .map(({ memberId, assignment, ...rest }) => ({
      group: groupId,
      consumerId: memberId,
      ...rest,
      assignment: distinct(assignment),
    }))
    .sort((a, b) => (a.consumerId < b.consumerId ? -1 : 1));
  await report.print(rows, () => [
    "",
    ...table(
      [
        ["GROUP", 15, (row) => row.group, "grows"],
        ["CONSUMER-ID", 15, (row) => row.consumerId, "grows"],
        ["HOST", 15, (row) => row.host, "grows"],
        ["CLIENT-ID", 15, (row) => row.clientId, "grows"],
        ["#PARTITIONS", 12, (row) => row.assignment.length],
        verbose && ["MEMBER-EPOCH", 13, (row) => row.memberEpoch],
        ["ASSIGNMENT", 0, (row) => assignmentText(row.assignment) ?? ""],
      ],
      rows,
    ),
  ]);
}

function printState({ groupId, members, ...rest }: ShareGroupDescription, verbose: boolean, report: Report) {
  const rows = [{ group: groupId, ...rest, members: members.length }];
  return report.print(rows, () => [
    "",
    ...table(
      [
        ["GROUP", 15, (row) => row.group, "grows"],
        ["COORDINATOR (ID)", 25, ({ coordinator: { id, host, port } }) => `${host}:${port}  (${id})`, "grows"],
        ["STATE", 15, (row) => row.state],
        verbose && ["GROUP-EPOCH", 12, (row) => row.groupEpoch],
        verbose && ["ASSIGNMENT-EPOCH", 17, (row) => row.targetAssignmentEpoch],
        ["#MEMBERS", 0, (row) => row.members],
      ],
      rows,
    ),
  ]);
}
