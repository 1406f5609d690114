import { nameOf, type TopicPartition } from "../common/topic-partition.ts";
import { KafkaError } from "../index.ts";
import { exactlyOne, required } from "./flag-rules.ts";
import { type Flag, type FlagValues, usageError } from "./flags.ts";
import { readJsonFile } from "./json-file.ts";
import { errorJson, outcomesOf } from "./outcomes.ts";
import { partitionOf, partitionsIn } from "./partitions.ts";
import { defineTool, TOOL_FLAGS } from "./tool.ts";

const FLAGS = {
  ...TOOL_FLAGS,
  "command-config": { ...TOOL_FLAGS["command-config"], formerly: "admin.config" },
  "election-type": {
    value: "type",
    help: "preferred: the first replica. unclean: any replica if none leads; can lose records",
  },
  topic: { value: "name", help: "Elect for one partition of this topic" },
  partition: { value: "n", help: "That partition" },
  "path-to-json-file": { value: "file", help: 'Elect for these: {"partitions": [{"topic": "a", "partition": 0}]}' },
  "all-topic-partitions": { help: "Elect for every partition that needs it" },
} as const satisfies Record<string, Flag>;

export const leaderElection = defineTool({
  usage: "leader-election --bootstrap-server <host:port> --election-type <type> [flags]",
  flags: FLAGS,
  footer: `Example:
  kafka-wire leader-election --bootstrap-server localhost:9092 --election-type preferred --all-topic-partitions`,
  async actions(admin, flags: FlagValues<typeof FLAGS>, report) {
    const type = required(flags, "election-type", "leader-election").toLowerCase();
    if (type !== "preferred" && type !== "unclean") throw usageError("--election-type takes preferred or unclean.");
    const chosen = chosenPartitions(flags);
    const rows = (await outcomesOf(admin.electLeaders(type, chosen))).map((outcome, at) => {
      if (!(outcome instanceof KafkaError)) return { ...outcome, error: null };
      const { topic, partition } = (chosen === "all" ? outcome : chosen[at]) as TopicPartition;
      // An error that names no partition is that of the whole call.
      if (topic === undefined) throw outcome;
      return { topic, partition, elected: false, error: errorJson(outcome) };
    });

    const election = `leader election (${type.toUpperCase()})`;
    const line = (lead: string, elected: boolean) => {
      const names = rows.filter((row) => !row.error && row.elected === elected).map(nameOf);
      return names.length > 0 ? [`${lead} for partitions ${names.join(", ")}`] : [];
    };
    await report.print(rows, () => [
      ...line(`Successfully completed ${election}`, true),
      ...line("Valid replica already elected", false),
    ]);
    for (const row of rows) {
      if (row.error) report.fail(`Error completing ${election} for partition: ${nameOf(row)}: ${row.error.message}`);
    }
  },
});

function chosenPartitions(flags: FlagValues<typeof FLAGS>): TopicPartition[] | "all" {
  const scope = exactlyOne(flags, ["topic", "path-to-json-file", "all-topic-partitions"], "Give one of");
  if (scope === "topic") return [partitionOf(flags, "--topic")];
  if (flags.partition !== undefined) throw usageError("--partition needs --topic.");
  if (scope === "all-topic-partitions") return "all";
  const file = readJsonFile(required(flags, scope, "leader-election"));
  const partitions = partitionsIn(file, () => ({}));
  if (partitions.length === 0) throw file.field("partitions").invalid("is empty.");
  return partitions;
}
