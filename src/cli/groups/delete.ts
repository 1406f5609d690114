import { type AdminClient, KafkaError } from "../../index.ts";
import { hasJavaException, javaException, javaMessage } from "../java-exceptions.ts";
import { errorIn, errorJson, outcomesOf } from "../outcomes.ts";
import type { Report } from "../report.ts";
import { printDiagnostic } from "../stderr.ts";
import { table } from "../table.ts";
import { fail } from "./failures.ts";
import type { Flags } from "./flags.ts";
import { CONSUMER_GROUPS, type GroupKind } from "./kind.ts";
import { chosenGroups, distinct, explainMissingGroups, explainMissingTopic, leadersOf } from "./lookups.ts";
import { parseTopicChoice } from "./options.ts";

const PARTITION_ERRORS = ["GROUP_SUBSCRIBED_TO_TOPIC", "TOPIC_AUTHORIZATION_FAILED", "UNKNOWN_TOPIC_OR_PARTITION"];

export async function deleteGroups(
  admin: AdminClient,
  flags: Flags,
  report: Report,
  kind: GroupKind = CONSUMER_GROUPS,
): Promise<void> {
  const groupIds = await chosenGroups(admin, flags, kind);
  const outcomes = await outcomesOf(kind.delete(admin, groupIds));
  const rows = groupIds.map((group, at) => ({ group, error: errorIn(outcomes[at]) }));
  const failures = rows.flatMap(({ group, error }) => (error ? { group, error } : []));

  const objects = rows.map(({ group, error }) => ({ group, deleted: !error, error: errorJson(error) }));
  await report.print(objects, () => {
    const deleted = rows.flatMap(({ group, error }) => (error ? [] : `'${group}'`)).join(", ");
    if (failures.length === 0) return [`Deletion of requested ${kind.name} groups (${deleted}) was successful.`];
    return deleted ? ["", `These ${kind.name} groups were deleted successfully: ${deleted}`] : [];
  });
  if (failures.length > 0) {
    const reasons = failures.map(
      ({ group, error }) => `* Group '${group}' could not be deleted due to: ${javaException(error)}`,
    );
    fail(report, [`Deletion of some ${kind.name} groups failed:`, ...reasons].join("\n"));
  }
  const missing = failures.flatMap(({ group, error }) => (error.code === "GROUP_ID_NOT_FOUND" ? group : []));
  if (missing.length > 0) printDiagnostic(await explainMissingGroups(admin, missing, kind));
}

export async function deleteOffsets(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const group = flags.group?.[0] as string;
  const choices = (flags.topic ?? []).map(parseTopicChoice);
  const topics = await leadersOf(
    admin,
    choices.filter(({ partitions }) => !partitions),
  );
  const partitions = distinct(
    choices.flatMap(({ topic, partitions }) => {
      const known = topics.get(topic);
      return (partitions ?? (known instanceof Map ? [...known.keys()] : [])).map((partition) => ({ topic, partition }));
    }),
  );
  const errors = (await outcomesOf(admin.deleteConsumerGroupOffsets(group, partitions))).map(errorIn);
  const rows = [
    ...[...topics].flatMap(([topic, error]) => (error instanceof KafkaError ? { topic, partition: null, error } : [])),
    ...partitions.map((partition, at) => ({ ...partition, error: errors[at] })),
  ];

  const first = errors.find((error) => error) ?? rows.find(({ error }) => error)?.error;
  const objects = rows.map(({ error, ...row }) => ({ group, ...row, deleted: !error, error: errorJson(error) }));
  await report.print(objects, () => [
    ...(first ? [] : [`Request succeeded for deleting offsets from group ${group}.`]),
    "",
    ...table(
      [
        ["TOPIC", 15, ({ topic }) => topic, "grows"],
        ["PARTITION", 10, ({ partition }) => partition],
        ["STATUS", 15, ({ error }) => (error ? `Error: ${javaException(error)}` : "Successful")],
      ],
      rows,
    ),
  ]);
  if (first) fail(report, headline(first));
  if (first?.code === "GROUP_ID_NOT_FOUND") printDiagnostic(await explainMissingGroups(admin, [group]));
  // A missing topic and a missing partition have the same error code, so check whether the topic exists.
  const unknown = rows.filter(({ error }) => error?.code === "UNKNOWN_TOPIC_OR_PARTITION");
  for (const [topic, error] of await leadersOf(admin, unknown)) {
    if (errorIn(error)?.code === "UNKNOWN_TOPIC_OR_PARTITION") printDiagnostic(await explainMissingTopic(admin, topic));
  }
}

function headline(error: KafkaError): string {
  if (PARTITION_ERRORS.includes(error.code))
    return "Encountered some partition-level error, see the follow-up details.";
  return hasJavaException(error) ? javaMessage(error) : `Encountered some unknown error: ${error.code}`;
}
