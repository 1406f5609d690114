import type { Flag, FlagValues } from "../flags.ts";
import { TOOL_FLAGS } from "../tool.ts";

export const DEFAULT_TIMEOUT_MS = 30_000;

export const FLAGS = {
  ...TOOL_FLAGS,
  list: { help: "List the consumer groups" },
  describe: { help: "Show groups' offsets and lag, or their --members or --state" },
  delete: { help: "Delete groups that have no members, with their offsets" },
  "delete-offsets": { help: "Delete one group's offsets of each --topic" },
  "reset-offsets": { help: "Move groups' offsets. To --execute it, a group must have no members" },
  group: { value: "id", repeats: true, help: "A group; repeat it for several" },
  "all-groups": { help: "Every consumer group" },
  topic: { value: "name[:0,1]", repeats: true, help: "A topic, or some of its partitions; repeat it for several" },
  "all-topics": { help: "Reset every partition that the group has an offset for" },
  state: {
    value: "stable,...",
    optional: true,
    help: "With --list: show states, or only these. With --describe, no value: the state",
  },
  type: { value: "classic,...", optional: true, help: "With --list: show types, or only these: classic, consumer" },
  offsets: { help: "Describe offsets and lag; the default" },
  members: { help: "Describe members" },
  verbose: { help: "Also describe epochs and assignments" },
  watch: {
    value: "seconds",
    optional: true,
    help: "Describe offsets again every 2 seconds, with rates and a time to catch up",
  },
  "to-earliest": { help: "Reset to the start of the log" },
  "to-latest": { help: "Reset to its end" },
  "to-current": { help: "Reset to the committed offset, or the end if there is none" },
  "to-offset": { value: "n", help: "Reset to this offset" },
  "shift-by": { value: "n", help: "Reset by this many; negative goes back" },
  "to-datetime": { value: "time", help: "Reset to a time, such as 2024-01-31T09:30:00.000; UTC unless it has a zone" },
  "by-duration": { value: "PnDTnHnMnS", help: "Reset to this long ago, such as PT90M" },
  "from-file": { value: "csv", help: "Reset to the lines of a file: [group,]topic,partition,offset" },
  "dry-run": { help: "Only show the reset; the default" },
  execute: { help: "Make the reset" },
  export: { help: "Print the reset as CSV, for --from-file" },
  timeout: { value: "ms", help: `How long each call to the cluster may take; ${DEFAULT_TIMEOUT_MS} by default` },
  "new-consumer": {},
  "validate-regex": { value: "regex" },
} as const satisfies Record<string, Flag>;

export type Flags = FlagValues<typeof FLAGS>;

export const FOOTER = `Examples, each after "kafka-wire groups --bootstrap-server localhost:9092":
  --list --state
  --describe --group billing
  --reset-offsets --group billing --topic orders --to-earliest --execute
  --reset-offsets --group billing --all-topics --to-current --dry-run --export > saved.csv
  --reset-offsets --group billing --from-file saved.csv --execute`;
