import { printable } from "../../common/text.ts";
import { nameOf } from "../../common/topic-partition.ts";
import {
  AdminClient,
  KafkaError,
  type OffsetListing,
  type OffsetSpec,
  type PartitionDescription,
} from "../../index.ts";
import { defineCommand } from "../command.ts";
import { clientConfig } from "../connection.ts";
import { usageError } from "../flags.ts";
import { errorJson, outcomesOf } from "../outcomes.ts";
import { jsonLine, printLines } from "../print.ts";
import { printDiagnostic } from "../stderr.ts";
import { explainNoMatch } from "../topics/filter.ts";
import { FLAGS, FOOTER, parseRules, parseWhen, type Rule } from "./options.ts";

/** Kafka's tool begins with these words too. */
const NO_MATCH = "Could not match any topic-partitions with the specified filters.";

interface Row extends OffsetListing {
  readonly error?: KafkaError;
}

export const offsets = defineCommand(
  { usage: "offsets --bootstrap-server <host:port> [flags]", flags: FLAGS, footer: FOOTER },
  async (flags) => {
    const [rules, when] = [parseRules(flags), parseWhen(flags.time)];
    const admin = new AdminClient(clientConfig(flags));
    try {
      const partitions = await choosePartitions(admin, rules, !flags["exclude-internal-topics"]);
      return await print(await lookUp(admin, partitions, when), flags.json ?? false);
    } finally {
      await admin.close(0);
    }
  },
);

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

/** Returns the exit status. */
async function print(rows: Row[], isJson: boolean): Promise<number> {
  const failed = rows.filter(({ error }) => error);
  for (const row of failed) {
    printDiagnostic(`Skip getting offsets for topic-partition ${nameOf(row)} due to error: ${row.error?.message}`);
  }
  const found = rows.filter(({ offset }) => offset !== null);
  await printLines(
    isJson
      ? rows.map((row) => jsonLine({ ...row, error: errorJson(row.error) }))
      : found.map(({ topic, partition, offset }) => printable(`${topic}:${partition}:${offset}`)),
  );
  return failed.length > 0 ? 1 : 0;
}
