import { byName } from "../admin/partitions.ts";
import { hasCode } from "../common/errors.ts";
import { nameOf, type TopicPartition } from "../common/topic-partition.ts";
import { type AdminClient, KafkaError } from "../index.ts";
import { required } from "./flag-rules.ts";
import { parseInt32, usageError } from "./flags.ts";
import { explainMissingTopic } from "./groups/lookups.ts";
import type { JsonValue } from "./json-file.ts";
import { outcomesOf } from "./outcomes.ts";

/** A partition and the brokers that hold it. The first is the preferred leader. */
export interface Placement extends TopicPartition {
  readonly replicas: number[];
}

/** The partition of `--topic` and `--partition`. `needer` is the action, for the error. */
export function partitionOf(flags: { topic?: string; partition?: string }, needer: string): TopicPartition {
  const topic = required(flags, "topic", needer);
  return { topic, partition: parseInt32("--partition", required(flags, "partition", needer), 0) };
}

/** Reads a file's list of partitions, sorted. `readMore` reads the other fields of an entry. */
export function partitionsIn<More>(file: JsonValue, readMore: (entry: JsonValue) => More): (TopicPartition & More)[] {
  const seen = new Set<string>();
  const partitions = file
    .field("partitions")
    .items()
    .map((entry) => {
      const partition = { topic: entry.field("topic").text(), partition: entry.field("partition").int32() };
      if (seen.has(nameOf(partition))) throw entry.invalid(`repeats ${nameOf(partition)}.`);
      seen.add(nameOf(partition));
      return { ...partition, ...readMore(entry) };
    });
  return partitions.sort(byName);
}

/** Every partition of the topics, sorted. A topic that does not exist is an error, unless it is to be skipped. */
export async function placementsOfTopics(
  admin: AdminClient,
  topics: readonly string[],
  ifMissing: "throw" | "skip" = "throw",
): Promise<Placement[]> {
  const names = [...new Set(topics)];
  const outcomes = await outcomesOf(admin.describeTopics(names));
  const missing = names.find((_, at) => hasCode(outcomes[at], "UNKNOWN_TOPIC_OR_PARTITION"));
  if (missing !== undefined && ifMissing === "throw") throw usageError(await explainMissingTopic(admin, missing));
  const placements = outcomes.flatMap((outcome) => {
    if (!(outcome instanceof KafkaError)) {
      return outcome.partitions.map(({ partition, replicas }) => ({ topic: outcome.name, partition, replicas }));
    }
    if (outcome.code === "UNKNOWN_TOPIC_OR_PARTITION") return [];
    throw outcome;
  });
  return placements.sort(byName);
}

/** One for each of the partitions, in order. Throws at once if one does not exist, where a call might wait for it. */
export async function placementsOf(admin: AdminClient, partitions: readonly TopicPartition[]): Promise<Placement[]> {
  const topics = partitions.map(({ topic }) => topic);
  const all = await placementsOfTopics(admin, topics);
  const named = new Map(all.map((each) => [nameOf(each), each]));
  return partitions.map(({ topic, partition }) => {
    const placement = named.get(nameOf({ topic, partition }));
    if (placement) return placement;
    const last = all.findLast((each) => each.topic === topic)?.partition;
    throw usageError(`There is no partition ${topic}-${partition}. The topic's last partition is ${last}.`);
  });
}
