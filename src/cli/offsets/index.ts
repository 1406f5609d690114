import { nameOf } from "../../common/topic-partition.ts";
import {
  type AdminClient,
  KafkaError,
  type OffsetListing,
  type OffsetSpec,
  type PartitionDescription,
} from "../../index.ts";
import { usageError } from "../flags.ts";
import { errorJson, outcomesOf } from "../outcomes.ts";
import type { Report } from "../report.ts";
import { printDiagnostic } from "../stderr.ts";
import { defineTool } from "../tool.ts";
import { explainNoMatch } from "../topics/filter.ts";
import { FLAGS, FOOTER, parseRules, parseWhen, type Rule } from "./options.ts";

/** Kafka's tool begins with these words too. */
const NO_MATCH = "Could not match any topic-partitions with the specified filters.";

interface Row extends OffsetListing {
  readonly error?: KafkaError;
}

export const offsets = defineTool({
  usage: "offsets --bootstrap-server <host:port> [flags]",
  flags: FLAGS,
  footer: FOOTER,
  async actions(admin, flags, report) {
    const [rules, when] = [parseRules(flags), parseWhen(flags.time)];
    const partitions = await choosePartitions(admin, rules, !flags["exclude-internal-topics"]);
    await print(await lookUp(admin, partitions, when), report);
  },
});

/** In the order of Kafka's tool: by name, so that partition 10 comes before 2. */
async function choosePartitions(admin: AdminClient, rules: Rule[], listInternal: boolean) {
  const existing = (await admin.listTopics({ listInternal })).map(({ name }) => name);
  const topics = await admin.describeTopics(
    existing.filter((name) => rules.some(({ filter }) => filter.matches(name))),
  );
  const chosen = topics.flatMap(({ name, partitions }) => {
    const own = rules.filter(({ filter }) => filter.matches(name));
    return partitions.filter(({ partition }) => own.some((rule) => rule.hasPartition(partition)));
  });
  const unmatched = rules.filter(({ filter }) => !existing.some(filter.matches));
  const hints = unmatched.map(({ filter }) => explainNoMatch(filter, existing));
  if (chosen.length === 0) {
    const sizes = topics
      .slice(0, 3)
      .map(({ name, partitions }) => `"${name}" ends at partition ${partitions.length - 1}.`);
    throw usageError([NO_MATCH, ...hints, ...sizes].join(" "));
  }
  for (const hint of hints) printDiagnostic(hint);
  return chosen.sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
}

/** A partition with no leader fails at once. Kafka's tool waits a minute for it, and delays the other offsets. */
async function lookUp(
  admin: AdminClient,
  partitions: PartitionDescription[],
  timestamp: OffsetSpec["timestamp"],
): Promise<Row[]> {
  const led = partitions.filter(({ leader }) => leader !== null);
  const outcomes = await outcomesOf(admin.listOffsets(led.map((each) => ({ ...each, timestamp }))));
  const byPartition = new Map(led.map((each, at) => [each, outcomes[at]]));
  return partitions.map((each) => {
    const { topic, partition, replicas } = each;
    const outcome =
      byPartition.get(each) ??
      new KafkaError("LEADER_NOT_AVAILABLE", `It has no leader. Check its brokers: ${replicas.join(", ")}.`);
    if (!(outcome instanceof KafkaError)) return outcome;
    return { topic, partition, offset: null, timestamp: null, leaderEpoch: null, error: outcome };
  });
}

function print(rows: Row[], report: Report): Promise<void> {
  for (const { error, ...row } of rows) {
    if (error) report.fail(`Skip getting offsets for topic-partition ${nameOf(row)} due to error: ${error.message}`);
  }
  return report.print(
    rows.map((row) => ({ ...row, error: errorJson(row.error) })),
    () => rows.flatMap(({ topic, partition, offset }) => (offset === null ? [] : `${topic}:${partition}:${offset}`)),
  );
}
