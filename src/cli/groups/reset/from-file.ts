import { byName } from "../../../admin/partitions.ts";
import { hasCode } from "../../../common/errors.ts";
import { groupBy, nameOf } from "../../../common/topic-partition.ts";
import { type AdminClient, KafkaError } from "../../../index.ts";
import type { Report } from "../../report.ts";
import { printDiagnostic } from "../../stderr.ts";
import { fail } from "../failures.ts";
import type { Flags } from "../flags.ts";
import { explainMissingTopic, leadersOf } from "../lookups.ts";
import { exportedName } from "./export.ts";
import { clampToLogRange, type PlannedOffset } from "./plan.ts";
import { badLinesError, type PlanFile } from "./plan-file.ts";

/** The plan for the lines before the first bad line, and an error that lists the bad lines, if there are any. */
export async function planFromFile(
  admin: AdminClient,
  groups: string[],
  file: PlanFile,
  flags: Flags,
  report: Report,
): Promise<{ plan: PlannedOffset[]; badLines: KafkaError | undefined }> {
  const byGroup = groupBy(file.rows, ({ group }) => group);
  const rowsOf = (group: string) => byGroup.get(group) ?? byGroup.get(exportedName(group)) ?? [];
  for (const group of groups.filter((each) => rowsOf(each).length === 0)) {
    const message = `No reset plan for group ${group} found.`;
    // With --all-groups, it is the file that chooses the groups.
    if (flags.group) fail(report, message);
    else printDiagnostic(message);
  }
  const rows = groups.flatMap((group) =>
    rowsOf(group)
      .map((row) => ({ ...row, group }))
      .sort(byName),
  );

  const used = new Set(rows.map(({ line }) => line));
  const unused = file.rows.filter(({ line }) => !used.has(line));
  if (unused[0]) {
    printDiagnostic(
      `Skipping ${unused.length} of the rows in ${file.path}: their groups are not being reset. ` +
        `The first is line ${unused[0].line}, of group "${unused[0].group}".`,
    );
  }

  const topics = await leadersOf(admin, rows);
  for (const { topic, partition, line } of rows.toSorted((a, b) => a.line - b.line)) {
    const leaders = topics.get(topic);
    let fault: string | undefined;
    if (hasCode(leaders, "UNKNOWN_TOPIC_OR_PARTITION")) fault = await explainMissingTopic(admin, topic);
    else if (leaders instanceof KafkaError) throw leaders;
    else if (!leaders?.has(partition)) fault = `${topic} has no partition ${partition}, only ${leaders?.size}.`;
    else if (!leaders.get(partition)) fault = `${nameOf({ topic, partition })} has no leader.`;
    if (!fault) continue;
    const before = rows.filter((row) => row.line < line);
    const faults = [`line ${line}: ${fault}`, ...file.faults];
    return { plan: await clampToLogRange(admin, before), badLines: badLinesError({ ...file, faults }) };
  }
  return { plan: await clampToLogRange(admin, rows), badLines: badLinesError(file) };
}
