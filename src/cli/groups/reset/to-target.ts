import { hasCode } from "../../../common/errors.ts";
import { nameOf, namesOf, type TopicPartition } from "../../../common/topic-partition.ts";
import { type AdminClient, KafkaError } from "../../../index.ts";
import { usageError } from "../../flags.ts";
import { CommandFailure, javaException, javaMessage } from "../../java-exceptions.ts";
import type { Report } from "../../report.ts";
import type { GroupKind } from "../kind.ts";
import { distinct, explainMissingTopic, leadersOf, offsetsAt } from "../lookups.ts";
import type { TopicChoice } from "../options.ts";
import { clampToLogRange, type PlannedOffset } from "./plan.ts";
import type { Target } from "./target.ts";

interface GroupPartition extends TopicPartition {
  readonly group: string;
}

/** With no `choices`, each group's partitions are those that it has offsets for. */
export async function planFor(
  admin: AdminClient,
  groups: string[],
  choices: TopicChoice[] | undefined,
  target: Exclude<Target, { to: "file" }>,
  report: Report,
  kind: GroupKind,
): Promise<PlannedOffset[]> {
  if (groups.length === 0) return [];
  const needsCommits = !choices || target.to === "shift" || target.to === "current";
  const commitsOf = async (group: string) =>
    (needsCommits ? await kind.offsets(admin, group) : []).map((commit) => ({ ...commit, group }));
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
      // Look up the end offsets first, so that a record written between the two lookups is not skipped.
      const ends = await offsetsAt(admin, partitions, "latest");
      const found = await offsetsAt(admin, partitions, target.timestamp);
      for (const { topic, partition } of partitions.filter((each) => !found.has(nameOf(each)))) {
        await report.notice(
          "",
          `Warn: Partition ${partition} from topic ${topic} is empty. Falling back to latest known offset.`,
        );
      }
      return place((each) => found.get(nameOf(each)) ?? ends.get(nameOf(each)));
    }
    case "offset":
      return clampToLogRange(
        admin,
        place(() => target.offset),
      );
    case "shift": {
      const shifted = place((each) => {
        const offset = committed.get(keyOf(each)) ?? null;
        if (offset !== null) return offset + target.by;
        throw usageError(`Cannot shift ${nameOf(each)}: group "${each.group}" has no committed offset for it.`);
      });
      return clampToLogRange(admin, shifted);
    }
  }
}

/** Resolves the chosen partitions. Throws unless each one exists and has a leader. */
async function resolve(admin: AdminClient, choices: TopicChoice[]): Promise<TopicPartition[]> {
  const topics = await leadersOf(admin, choices);
  for (const [topic, error] of topics) {
    if (hasCode(error, "UNKNOWN_TOPIC_OR_PARTITION")) {
      // If partitions are named, Kafka's tool wraps this error in an ExecutionException. Print the same text.
      const isWhole = choices.some((choice) => choice.topic === topic && !choice.partitions);
      const message = isWhole ? javaMessage(error) : `java.util.concurrent.ExecutionException: ${javaException(error)}`;
      throw new CommandFailure(message, await explainMissingTopic(admin, topic));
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
    throw new CommandFailure(`The partitions "${bad.map(nameOf).join(",")}" ${complaint}`, advice);
  }
  return partitions;
}
