import { printable } from "../../../common/text.ts";
import { type AdminClient, type ConsumerGroupDescription, KafkaError } from "../../../index.ts";
import { outcomesOf } from "../../outcomes.ts";
import type { Flags } from "../flags.ts";
import { CommandFailure, javaException } from "../java-exceptions.ts";
import { chosenGroups, explainMissingGroups } from "../lookups.ts";
import type { Report } from "../report.ts";
import { membersView } from "./members.ts";
import { offsetsView } from "./offsets.ts";
import { stateView } from "./state.ts";

export async function describe(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const groups = await describeGroups(admin, flags);
  const view = flags.members ? membersView : flags.state === undefined ? offsetsView : stateView;
  for (const [at, { objects, lines }] of (await view(admin, groups, flags)).entries()) {
    const { groupId, state } = groups[at] as ConsumerGroupDescription;
    const group = `Consumer group '${printable(groupId)}'`;
    if (state === "Empty") process.stderr.write(`\n${group} has no active members.\n`);
    else if (state !== "Stable") process.stderr.write(`\nWarning: ${group} is rebalancing.\n`);
    await report.print(objects, lines);
  }
}

async function describeGroups(admin: AdminClient, flags: Flags): Promise<ConsumerGroupDescription[]> {
  const groupIds = await chosenGroups(admin, flags);
  const outcomes = await outcomesOf(admin.describeConsumerGroups(groupIds));
  const groups: ConsumerGroupDescription[] = [];
  for (const [at, outcome] of outcomes.entries()) {
    if (!(outcome instanceof KafkaError)) groups.push(outcome);
    else if (outcome.code !== "GROUP_ID_NOT_FOUND") throw outcome;
    // With --all-groups, a missing group was deleted after it was listed, so it is skipped.
    else if (flags.group) {
      const groupId = groupIds[at] as string;
      const advice = await explainMissingGroups(admin, [groupId]);
      throw new CommandFailure(javaException(outcome, `Group ${groupId} not found.`), advice);
    }
  }
  return groups;
}
