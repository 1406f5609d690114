import { hasCode } from "../../common/errors.ts";
import { valuesOf } from "../../common/results.ts";
import { groupBy, nameOf, namesOf, type TopicPartition } from "../../common/topic-partition.ts";
import { type AdminClient, KafkaError } from "../../index.ts";
import { usageError } from "../flags.ts";
import { printDiagnostic } from "../stderr.ts";
import type { Flags } from "./flags.ts";
import {
  chosenGroups,
  distinct,
  explainMissingGroups,
  explainMissingTopic,
  inOrder,
  leadersOf,
  offsetsAt,
} from "./lookups.ts";
import { parseTopicChoice, type Target, type TopicChoice, targetOf } from "./options.ts";
import { exportedName, formatPlan, type PlanFile, type PlannedOffset } from "./plan-file.ts";
import { javaMessage, outcomesOf, Refusal, type Report } from "./report.ts";
import { table } from "./table.ts";

const FAULTS_SHOWN = 10;

interface GroupPartition extends TopicPartition {
  readonly group: string;
}

/** Every group's plan is made before any is carried out, so that a mistake in one changes none. */
export async function resetOffsets(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const target = targetOf(flags, Date.now());
  const choices = (flags.topic ?? []).map(parseTopicChoice);
  const badLines = target.to === "file" ? badLinesError(target.file) : undefined;
  // A dry run still shows what the lines before the first bad one come to.
  if (badLines && (flags.execute || (target.to === "file" && target.file.rows.length === 0))) throw badLines;
  if (!flags.execute && !flags["dry-run"]) printDiagnostic("This is a dry run. Add --execute to make the reset.");

  const groupIds = await chosenGroups(admin, flags);
  const idle = await idleGroups(admin, groupIds, report);
  const plan =
    target.to === "file"
      ? await planFromFile(admin, idle, target.file, report)
      : await planFor(admin, idle, flags["all-topics"] ? undefined : choices, target, report);
  const { done, failures } = flags.execute ? await commit(admin, plan) : { done: plan, failures: [] };

  const objects = done.map(({ group, topic, partition, offset }) => ({
    group,
    topic,
    partition,
    newOffset: offset,
    executed: flags.execute ?? false,
  }));
  await report.print(objects, () =>
    flags.export ? [...formatPlan(done, flags.group?.length !== 1), ""] : planTable(done, groupIds),
  );
  if (badLines) throw badLines;
  // Rejects with the first failure's code, and names the others.
  valuesOf(failures.map((reason) => ({ status: "rejected", reason })));
}

function badLinesError({ path, faults }: PlanFile): KafkaError | undefined {
  if (faults.length === 0) return undefined;
  const shown = faults.slice(0, FAULTS_SHOWN).map((fault) => `${path}, ${fault}`);
  const rest = faults.length > FAULTS_SHOWN ? [`${faults.length - FAULTS_SHOWN} more lines are bad.`] : [];
  return usageError([...shown, ...rest, "No offset was changed."].join("\n"));
}

/** Those with no members. As in Kafka's tool, a group that does not exist is among them, and a reset makes it. */
async function idleGroups(admin: AdminClient, groupIds: string[], report: Report): Promise<string[]> {
  const idle: string[] = [];
  const missing: string[] = [];
  for (const [at, outcome] of (await outcomesOf(admin.describeConsumerGroups(groupIds))).entries()) {
    const groupId = groupIds[at] as string;
    if (outcome instanceof KafkaError) {
      if (outcome.code !== "GROUP_ID_NOT_FOUND") throw outcome;
      missing.push(groupId);
    } else if (outcome.state !== "Empty" && outcome.state !== "Dead") {
      await report.refuse(
        `Assignments can only be reset if the group '${groupId}' is inactive, but the current state is ${outcome.state}.`,
      );
      continue;
    }
    idle.push(groupId);
  }
  if (missing.length > 0) printDiagnostic(`${await explainMissingGroups(admin, missing)} A reset creates the group.`);
  return idle;
}

/** With no `choices`, each group's partitions are those that it has offsets for. */
async function planFor(
  admin: AdminClient,
  groups: string[],
  choices: TopicChoice[] | undefined,
  target: Exclude<Target, { to: "file" }>,
  report: Report,
): Promise<PlannedOffset[]> {
  if (groups.length === 0) return [];
  const needsCommits = !choices || target.to === "shift" || target.to === "current";
  const commitsOf = async (group: string) =>
    (needsCommits ? await admin.listConsumerGroupOffsets(group) : []).map((commit) => ({ ...commit, group }));
  const commits = (await Promise.all(groups.map(commitsOf))).flat();
  const partitions = await resolve(
    admin,
    choices ?? commits.map(({ topic, partition }) => ({ topic, partitions: [partition] })),
  );
  const scope: GroupPartition[] = choices
    ? groups.flatMap((group) => partitions.map((each) => ({ ...each, group })))
    : commits;

  const keyOf = (each: GroupPartition) => `${nameOf(each)} ${each.group}`;
  const committed = new Map(commits.map((commit) => [keyOf(commit), commit.offset]));
  const place = (offsetOf: (each: GroupPartition) => bigint | undefined) =>
    scope.map((each) => {
      const { group, topic, partition } = each;
      const offset = offsetOf(each);
      if (offset !== undefined) return { group, topic, partition, offset };
      throw new KafkaError(
        "OFFSET_NOT_AVAILABLE",
        `The leader of ${nameOf(each)} gave no offset. Nothing was changed.`,
      );
    });

  switch (target.to) {
    case "earliest":
    case "latest": {
      const offsets = await offsetsAt(admin, partitions, target.to);
      return place((each) => offsets.get(nameOf(each)));
    }
    case "current": {
      const ends = await offsetsAt(admin, partitions, "latest");
      return place((each) => committed.get(keyOf(each)) ?? ends.get(nameOf(each)));
    }
    case "time": {
      // The ends come first, or a record written between the two lookups would be skipped.
      const ends = await offsetsAt(admin, partitions, "latest");
      const found = await offsetsAt(admin, partitions, target.timestamp);
      for (const { topic, partition } of partitions.filter((each) => !found.has(nameOf(each)))) {
        await report.notice(
          `Warn: Partition ${partition} from topic ${topic} is empty. Falling back to latest known offset.`,
        );
      }
      return place((each) => found.get(nameOf(each)) ?? ends.get(nameOf(each)));
    }
    case "offset":
      return keepInLogs(
        admin,
        place(() => target.offset),
      );
    case "shift": {
      const shifted = place((each) => {
        const offset = committed.get(keyOf(each)) ?? null;
        if (offset !== null) return offset + target.by;
        throw usageError(`Cannot shift ${nameOf(each)}: group "${each.group}" has no committed offset for it.`);
      });
      return keepInLogs(admin, shifted);
    }
  }
}

/** The partitions that were chosen, each of which exists and has a leader. */
async function resolve(admin: AdminClient, choices: TopicChoice[]): Promise<TopicPartition[]> {
  const topics = await leadersOf(admin, choices);
  for (const [topic, error] of topics) {
    if (hasCode(error, "UNKNOWN_TOPIC_OR_PARTITION")) {
      throw new Refusal(javaMessage(error), await explainMissingTopic(admin, topic));
    }
    if (error instanceof KafkaError) throw error;
  }
  const leaders = (topic: string) => topics.get(topic) as Map<number, boolean>;
  const partitions = distinct(
    choices.flatMap(({ topic, partitions = [...leaders(topic).keys()] }) =>
      partitions.map((partition) => ({ topic, partition })),
    ),
  );
  for (const [state, complaint] of [
    [undefined, "do not exist"],
    [false, "have no leader"],
  ] as const) {
    const bad = partitions.filter(({ topic, partition }) => leaders(topic).get(partition) === state);
    if (bad.length === 0) continue;
    const advice = `No offset was changed, because these partitions ${complaint}: ${namesOf(bad)}.`;
    throw new Refusal(`The partitions "${bad.map(nameOf).join(",")}" ${complaint}`, advice);
  }
  return partitions;
}

async function planFromFile(
  admin: AdminClient,
  groups: string[],
  file: PlanFile,
  report: Report,
): Promise<PlannedOffset[]> {
  const byGroup = groupBy(file.rows, ({ group }) => group);
  const rowsOf = (group: string) => byGroup.get(group) ?? byGroup.get(exportedName(group)) ?? [];
  for (const group of groups) {
    if (rowsOf(group).length === 0) await report.refuse(`No reset plan for group ${group} found.`);
  }
  const rows = groups.flatMap((group) =>
    rowsOf(group)
      .map((row) => ({ ...row, group }))
      .sort(inOrder),
  );

  const unused = file.rows.length - rows.length;
  if (unused > 0)
    printDiagnostic(`Passing over ${unused} of the rows in ${file.path}: their groups are not being reset.`);

  const topics = await leadersOf(admin, rows);
  for (const { topic, partition, line } of rows.toSorted((a, b) => a.line - b.line)) {
    const leaders = topics.get(topic);
    let fault: string | undefined;
    if (hasCode(leaders, "UNKNOWN_TOPIC_OR_PARTITION")) fault = await explainMissingTopic(admin, topic);
    else if (leaders instanceof KafkaError) throw leaders;
    else if (!leaders?.has(partition)) fault = `${topic} has no partition ${partition}, only ${leaders?.size}.`;
    else if (!leaders.get(partition)) fault = `${nameOf({ topic, partition })} has no leader.`;
    if (fault) throw badLinesError({ ...file, faults: [`line ${line}: ${fault}`, ...file.faults] });
  }
  return keepInLogs(admin, rows);
}

/** Moves an offset that is outside its log to the nearer end of it. */
async function keepInLogs(admin: AdminClient, plan: PlannedOffset[]): Promise<PlannedOffset[]> {
  const [starts, ends] = await Promise.all([offsetsAt(admin, plan, "earliest"), offsetsAt(admin, plan, "latest")]);
  return plan.map((row) => {
    const [start = row.offset, end = row.offset] = [starts.get(nameOf(row)), ends.get(nameOf(row))];
    if (row.offset >= start && row.offset <= end) return row;
    const offset = row.offset < start ? start : end;
    printDiagnostic(
      `Offset ${row.offset} is outside ${nameOf(row)}, which runs from ${start} to ${end}; using ${offset}.`,
    );
    return { ...row, offset };
  });
}

async function commit(
  admin: AdminClient,
  plan: PlannedOffset[],
): Promise<{ done: PlannedOffset[]; failures: KafkaError[] }> {
  const commits = [...groupBy(plan, ({ group }) => group)].map(async ([group, rows]) => {
    const offsets = rows.map(({ topic, partition, offset }) => ({ topic, partition, offset }));
    const outcomes = await outcomesOf(admin.alterConsumerGroupOffsets(group, offsets));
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
