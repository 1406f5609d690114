import { isOtherKindOfGroup } from "../../../admin/group-descriptions.ts";
import { valuesOf } from "../../../common/results.ts";
import { groupBy } from "../../../common/topic-partition.ts";
import { type AdminClient, KafkaError } from "../../../index.ts";
import { outcomesOf } from "../../outcomes.ts";
import type { Report } from "../../report.ts";
import { printDiagnostic } from "../../stderr.ts";
import { table } from "../../table.ts";
import { fail, failWith } from "../failures.ts";
import type { Flags } from "../flags.ts";
import { CONSUMER_GROUPS, type GroupKind } from "../kind.ts";
import { chosenGroups, explainMissingGroups } from "../lookups.ts";
import { parseTopicChoice } from "../options.ts";
import { formatPlan } from "./export.ts";
import { planFromFile } from "./from-file.ts";
import type { PlannedOffset } from "./plan.ts";
import { badLinesError } from "./plan-file.ts";
import { targetOf } from "./target.ts";
import { planFor } from "./to-target.ts";

/** Plans every group's reset before it commits any, so that an error in one plan changes no offsets. */
export async function resetOffsets(
  admin: AdminClient,
  flags: Flags,
  report: Report,
  kind: GroupKind = CONSUMER_GROUPS,
): Promise<void> {
  const target = targetOf(flags, Date.now());
  const choices = (flags.topic ?? []).map(parseTopicChoice);
  // A dry run still shows the plan for the lines before the first bad line.
  const stopAt = (badLines: KafkaError | undefined, before: readonly PlannedOffset[]) => {
    if (badLines && (flags.execute || before.length === 0)) throw badLines;
  };
  if (target.to === "file") stopAt(badLinesError(target.file), target.file.rows);
  if (!flags.execute && !flags["dry-run"]) printDiagnostic("This is a dry run. Add --execute to make the reset.");

  const groupIds = await chosenGroups(admin, flags, kind);
  const groups = await groupsToPlan(admin, groupIds, flags, report, kind);
  const { plan, badLines } =
    target.to === "file"
      ? await planFromFile(admin, groups, target.file, flags, report)
      : { plan: await planFor(admin, groups, flags["all-topics"] ? undefined : choices, target, report, kind) };
  stopAt(badLines, plan);
  const { done, failures } = flags.execute ? await commit(admin, plan, kind) : { done: plan, failures: [] };

  const objects = done.map(({ group, topic, partition, offset }) => ({
    group,
    topic,
    partition,
    newOffset: offset,
    executed: flags.execute ?? false,
  }));
  if (done.length > 0 || report.status === 0) {
    await report.print(objects, () =>
      flags.export ? [...formatPlan(done, flags.group?.length !== 1), ""] : planTable(done, groupIds),
    );
  }
  if (badLines) throw badLines;
  // Throws an error with the first failure's code, whose message also names the other failures.
  valuesOf(failures.map((reason) => ({ status: "rejected", reason })));
}

/**
 * Only a group with no members can be reset, but a dry run changes nothing and takes a running group too. As in Kafka's
 * tool, a reset creates a group that does not exist.
 */
async function groupsToPlan(
  admin: AdminClient,
  groupIds: string[],
  flags: Flags,
  report: Report,
  kind: GroupKind,
): Promise<string[]> {
  const groups: string[] = [];
  const missing: string[] = [];
  for (const [at, outcome] of (await outcomesOf(kind.describe(admin, groupIds))).entries()) {
    const groupId = groupIds[at] as string;
    if (outcome instanceof KafkaError) {
      if (isOtherKindOfGroup(outcome)) fail(report, outcome.message);
      else if (outcome.code === "GROUP_ID_NOT_FOUND") missing.push(groupId);
      else failWith(report, outcome, kind);
    } else if (outcome.state === "Empty" || outcome.state === "Dead") {
      groups.push(groupId);
    } else if (flags.execute) {
      fail(
        report,
        `Assignments can only be reset if the group '${groupId}' is inactive, but the current state is ${outcome.state}.`,
      );
    } else {
      printDiagnostic(`Group "${groupId}" is running, so its offsets may still move. Stop it before --execute.`);
      groups.push(groupId);
    }
  }
  if (missing.length === 0) return groups;
  const explanation = await explainMissingGroups(admin, missing, kind);
  if (flags["all-topics"] && flags["from-file"] === undefined) {
    // It has no topics. An empty export must not pass for a saved copy of the offsets.
    if (flags.group) fail(report, explanation);
    return groups;
  }
  printDiagnostic(`${explanation} A reset that commits an offset creates the group.`);
  return [...groups, ...missing].sort();
}

async function commit(
  admin: AdminClient,
  plan: PlannedOffset[],
  kind: GroupKind,
): Promise<{ done: PlannedOffset[]; failures: KafkaError[] }> {
  const commits = [...groupBy(plan, ({ group }) => group)].map(async ([group, rows]) => {
    const offsets = rows.map(({ topic, partition, offset }) => ({ topic, partition, offset }));
    const outcomes = await outcomesOf(kind.alterOffsets(admin, group, offsets));
    return outcomes.map((outcome, at) => (outcome instanceof KafkaError ? outcome : (rows[at] as PlannedOffset)));
  });
  const outcomes = (await Promise.all(commits)).flat();
  return {
    done: outcomes.filter((outcome): outcome is PlannedOffset => !(outcome instanceof KafkaError)),
    failures: outcomes.filter((outcome) => outcome instanceof KafkaError),
  };
}

function planTable(plan: PlannedOffset[], groupIds: string[]): string[] {
  if (groupIds.length === 0) return [""];
  // In Kafka's tool, a group with no rows widens the column too.
  const width = groupIds.reduce((most, { length }) => Math.max(most, length), 15);
  const lines = table<PlannedOffset>(
    [
      ["GROUP", width, ({ group }) => group, "grows"],
      ["TOPIC", 15, ({ topic }) => topic, "grows"],
      ["PARTITION", 10, ({ partition }) => partition],
      ["NEW-OFFSET", 0, ({ offset }) => offset],
    ],
    plan,
  );
  return ["", ...lines];
}
