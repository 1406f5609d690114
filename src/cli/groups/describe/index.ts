import { isOtherKindOfGroup } from "../../../admin/group-descriptions.ts";
import { printable } from "../../../common/text.ts";
import { type AdminClient, type ConsumerGroupDescription, type GroupState, KafkaError } from "../../../index.ts";
import { javaException } from "../../java-exceptions.ts";
import { outcomesOf } from "../../outcomes.ts";
import type { Report } from "../../report.ts";
import { fail, failCommand, failWith } from "../failures.ts";
import type { Flags } from "../flags.ts";
import { CONSUMER_GROUPS, type GroupKind } from "../kind.ts";
import { chosenGroups, explainMissingGroups } from "../lookups.ts";
import { membersView } from "./members.ts";
import { offsetsView } from "./offsets.ts";
import { stateView } from "./state.ts";

export async function describe(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const groups = await describeGroups(admin, flags, report, CONSUMER_GROUPS);
  const view = flags.members ? membersView : flags.state === undefined ? offsetsView : stateView;
  for (const [at, section] of (await view(admin, groups, flags)).entries()) {
    if (section instanceof KafkaError) {
      failWith(report, section);
      continue;
    }
    const { groupId, state } = groups[at] as ConsumerGroupDescription;
    const group = `Consumer group '${printable(groupId)}'`;
    if (state === "Empty") process.stderr.write(`\n${group} has no active members.\n`);
    else if (state !== "Stable") process.stderr.write(`\nWarning: ${group} is rebalancing.\n`);
    await report.print(section.objects, section.lines);
  }
}

/** A group that fails is reported, and does not hide the others. */
export async function describeGroups<Description extends { groupId: string; state: GroupState }>(
  admin: AdminClient,
  flags: Flags,
  report: Report,
  kind: GroupKind<Description>,
): Promise<Description[]> {
  const groupIds = await chosenGroups(admin, flags, kind);
  const outcomes = await outcomesOf(kind.describe(admin, groupIds));
  const groups: Description[] = [];
  for (const [at, outcome] of outcomes.entries()) {
    if (!(outcome instanceof KafkaError)) groups.push(outcome);
    else if (isOtherKindOfGroup(outcome)) fail(report, outcome.message);
    else if (outcome.code !== "GROUP_ID_NOT_FOUND") failWith(report, outcome, kind);
    // With --all-groups, a missing group was deleted after it was listed, so it is skipped.
    else if (flags.group) {
      const groupId = groupIds[at] as string;
      const advice = await explainMissingGroups(admin, [groupId], kind);
      failCommand(report, javaException(outcome, `Group ${groupId} not found.`), advice, kind);
    }
  }
  return groups;
}
