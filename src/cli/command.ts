import { VERSION } from "../common/version.ts";
import { describeFlags, type Flag, type FlagValues, parseFlags } from "./flags.ts";

const GENERAL_FLAGS = {
  help: { help: "Print this" },
  version: { help: "Print the version" },
} as const satisfies Record<string, Flag>;

const ZOOKEEPER = "give a broker's address instead, such as --bootstrap-server localhost:9092";

interface Definition<Table> {
  /** What follows "Usage: kafka-wire ". */
  usage: string;
  flags: Table;
  /** What to tell those who type a flag that cannot work. */
  retired?: Record<string, string>;
  /** The end of the help: notes and examples. */
  footer: string;
}

/** A command as `commands.ts` runs it. `run` gives the exit status, and is not called for `--help` or `--version`. */
export function defineCommand<Table extends Record<string, Flag>>(
  { usage, flags, retired, footer }: Definition<Table>,
  run: (flags: FlagValues<Table>) => Promise<number>,
): (args: string[]) => Promise<number> {
  const table: Record<string, Flag> = { ...flags, ...GENERAL_FLAGS };
  const help = `Usage: kafka-wire ${usage}\n\n${describeFlags(table)}\n\n${footer}`;
  return async (args) => {
    if (args.length === 0) {
      console.error(help);
      return 1;
    }
    const values = parseFlags(args, table, { zookeeper: ZOOKEEPER, ...retired });
    if (!values.help && !values.version) return run(values as FlagValues<Table>);
    console.log(values.help ? help : VERSION);
    return 0;
  };
}
