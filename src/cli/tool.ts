import { didYouMean } from "../common/nearest.ts";
import { AdminClient } from "../index.ts";
import { type Definition, defineCommand } from "./command.ts";
import { CONNECTION_FLAGS, clientConfig } from "./connection.ts";
import { checkActionFlags, exactlyOne } from "./flag-rules.ts";
import { type Flag, type FlagValues, usageError } from "./flags.ts";
import { Report } from "./report.ts";

/** The flags that every tool's table starts with. */
export const TOOL_FLAGS = {
  ...CONNECTION_FLAGS,
  json: { help: "Print one JSON object a line" },
} as const satisfies Record<string, Flag>;

/** The client connects at its first call, so an action that checks its flags first needs no cluster to refuse them. */
export type Action<Flags> = (admin: AdminClient, flags: Flags, report: Report) => Promise<void>;

interface Tool<Table, Flags = FlagValues<Table>> extends Definition<Table> {
  /** The tool's only action, or several by name. A flag of that name chooses one or, with `operands: 1`, a word does. */
  actions: Action<Flags> | Record<string, Action<Flags>>;
  /** For each flag that only some actions take, those actions. */
  actionsByFlag?: { [Name in keyof Table]?: readonly string[] };
  /** Client settings that the tool's own flags give, such as a timeout. */
  settings?(flags: Flags): Record<string, string | number>;
  /** Whether standard output is all data even without `--json`. */
  printsData?(flags: Flags): boolean;
}

/** Builds a command that works through an `AdminClient`. A `KafkaError` that an action throws ends it with status 1. */
export function defineTool<Table extends typeof TOOL_FLAGS & Record<string, Flag>>(
  tool: Tool<Table>,
): (args: string[]) => Promise<number> {
  return defineCommand(tool, async (flags, [word]) => {
    const action = chooseAction(tool, flags, word);
    const common = flags as FlagValues<typeof TOOL_FLAGS>;
    const report = new Report(common.json ?? false, tool.printsData?.(flags));
    const admin = new AdminClient(clientConfig(common, {}, tool.settings?.(flags)));
    try {
      await action(admin, flags, report);
    } finally {
      await admin.close(0);
    }
    return report.status;
  });
}

function chooseAction<Table, Flags extends Record<string, unknown>>(
  { actions, actionsByFlag = {}, operands }: Tool<Table, Flags>,
  flags: Flags,
  word = "",
): Action<Flags> {
  if (typeof actions === "function") return actions;
  const names = Object.keys(actions);
  const name = operands ? word : exactlyOne(flags, names, "Give one of");
  if (!names.includes(name)) throw usageError(`Give one of ${names.join(", ")}.${word && didYouMean(word, names)}`);
  checkActionFlags(flags, name, actionsByFlag as Record<string, string[]>, operands ? "" : "--");
  return actions[name] as Action<Flags>;
}
