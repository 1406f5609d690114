import type { AdminClient } from "../../index.ts";
import { type Flag, type FlagValues, usageError } from "../flags.ts";
import { deleteGroups } from "../groups/delete.ts";
import { reportingFailure } from "../groups/failures.ts";
import { FLAGS as GROUPS } from "../groups/flags.ts";
import { actionOf, parseNames, timeoutOf } from "../groups/options.ts";
import { resetOffsets } from "../groups/reset/index.ts";
import { javaMessage } from "../java-exceptions.ts";
import { errorIn, errorJson, outcomesOf } from "../outcomes.ts";
import type { Report } from "../report.ts";
import { table } from "../table.ts";
import { defineTool, TOOL_FLAGS } from "../tool.ts";
import { describe } from "./describe.ts";
import { SHARE_GROUPS } from "./kind.ts";

const FLAGS = {
  ...TOOL_FLAGS,
  list: { help: "List the share groups" },
  describe: { help: "Show groups' start offsets and lag, or their --members or --state" },
  delete: GROUPS.delete,
  "delete-offsets": GROUPS["delete-offsets"],
  "reset-offsets": GROUPS["reset-offsets"],
  group: GROUPS.group,
  "all-groups": { help: "Every share group" },
  topic: { ...GROUPS.topic, help: "A topic or, for a reset, some of its partitions; repeat it for several" },
  "all-topics": GROUPS["all-topics"],
  state: GROUPS.state,
  offsets: GROUPS.offsets,
  members: GROUPS.members,
  verbose: { help: "Also describe epochs" },
  "to-earliest": GROUPS["to-earliest"],
  "to-latest": GROUPS["to-latest"],
  "to-current": { help: "Reset to the start offset, or the end if there is none" },
  "to-offset": GROUPS["to-offset"],
  "shift-by": GROUPS["shift-by"],
  "to-datetime": GROUPS["to-datetime"],
  "by-duration": GROUPS["by-duration"],
  "from-file": GROUPS["from-file"],
  "dry-run": GROUPS["dry-run"],
  execute: GROUPS.execute,
  export: GROUPS.export,
  timeout: GROUPS.timeout,
} as const satisfies Record<string, Flag>;

type Flags = FlagValues<typeof FLAGS>;

const ACTIONS = {
  list,
  describe,
  delete: deleteGroups,
  "delete-offsets": deleteOffsets,
  "reset-offsets": resetOffsets,
};

export const shareGroups = defineTool({
  usage: "share-groups --bootstrap-server <host:port> <action> [flags]",
  flags: FLAGS,
  footer: `Examples, each after "kafka-wire share-groups --bootstrap-server localhost:9092":
  --list --state
  --describe --group workers
  --reset-offsets --group workers --topic jobs --to-earliest --execute`,
  settings: (flags) => ({ "default.api.timeout.ms": timeoutOf(flags) }),
  printsData: (flags) => flags.export ?? false,
  actions: (admin: AdminClient, flags: Flags, report: Report) =>
    reportingFailure(report, SHARE_GROUPS, ACTIONS[actionOf(flags)](admin, flags, report, SHARE_GROUPS)),
});

async function list(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const states = parseNames("--state", flags.state, ["Stable", "Empty", "Dead"]);
  const rows = (await admin.listGroups({ types: ["share"], states })).map(({ groupId: group, state }) => ({
    group,
    state,
  }));
  await report.print(rows, () => {
    if (flags.state === undefined) return rows.map(({ group }) => group);
    return table(
      [
        ["GROUP", 15, (row) => row.group, "grows"],
        ["STATE", 0, (row) => row.state ?? "Unknown"],
      ],
      rows,
    );
  });
}

async function deleteOffsets(admin: AdminClient, flags: Flags, report: Report): Promise<void> {
  const group = flags.group?.[0] as string;
  const topics = [...new Set(flags.topic)].sort();
  if (topics.some((topic) => topic.includes(":"))) {
    throw usageError("A share group's offsets are deleted by whole topics, so --topic takes no partitions here.");
  }
  const outcomes = await outcomesOf(admin.deleteShareGroupOffsets(group, topics));
  const rows = topics.map((topic, at) => ({ group, topic, error: errorIn(outcomes[at]) }));
  const objects = rows.map(({ error, ...row }) => ({ ...row, deleted: !error, error: errorJson(error) }));
  await report.print(objects, () => [
    "",
    ...table(
      [
        ["TOPIC", 15, (row) => row.topic, "grows"],
        ["STATUS", 0, ({ error }) => (error ? `Error: ${javaMessage(error)}` : "Successful")],
      ],
      rows,
    ),
  ]);
  report.successes(outcomes);
}
