import { VERSION } from "../common/version.ts";
import { environmentServers } from "./environment.ts";
import { describeFlags, type Flag, type FlagValues, parseFlags, usageError } from "./flags.ts";

const GENERAL_FLAGS = {
  help: { help: "Print this" },
  version: { help: "Print the version" },
} as const satisfies Record<string, Flag>;

const ZOOKEEPER = "give a broker's address instead, such as --bootstrap-server localhost:9092";
const CONTROLLER = "give a broker's address with --bootstrap-server. Brokers pass changes on to the controller.";

export interface Definition<Table> {
  /** The text after "Usage: kafka-wire ". Required arguments are in angle brackets. */
  usage: string;
  flags: Table;
  /** The number of positional arguments that the command takes. By default none. */
  operands?: number;
  /** For each flag that is no longer supported, the advice to print. */
  retired?: Record<string, string>;
  /** For each flag of Kafka's tool that is not offered here, the reason or the advice. */
  unsupported?: Record<string, string>;
  /** The end of the help: notes and examples. */
  footer: string;
}

/** Builds a command for `commands.ts`. `run` returns the exit status, and is not called for `--help` or `--version`. */
export function defineCommand<Table extends Record<string, Flag>>(
  { usage, flags, operands, retired, unsupported, footer }: Definition<Table>,
  run: (flags: FlagValues<Table>, operands: string[]) => Promise<number>,
): (args: string[]) => Promise<number> {
  const table: Record<string, Flag> = { ...flags, ...GENERAL_FLAGS };
  const help = `Usage: kafka-wire ${usage}\n\n${describeFlags(table)}\n\n${footer}`;
  return async (args) => {
    const required = environmentServers() ? usage.replace("<host:port>", "") : usage;
    if (args.length === 0 && required.includes("<")) {
      console.error(help);
      return 1;
    }
    for (const [name, advice] of Object.entries({ "bootstrap-controller": CONTROLLER, ...unsupported })) {
      if (name in table || !args.some((arg) => arg.split("=")[0] === `--${name}`)) continue;
      throw usageError(`--${name} is not supported: ${advice}`);
    }
    const end = operands && args.includes("--") ? args.indexOf("--") : args.length;
    const given: string[] = [];
    const takeOperand = (operand: string) => given.push(operand) <= (operands ?? 0);
    const values = parseFlags(args.slice(0, end), table, { zookeeper: ZOOKEEPER, ...retired }, takeOperand);
    if (!args.slice(end + 1).every(takeOperand)) throw usageError(`Too many arguments. Usage: kafka-wire ${usage}`);
    if (!values.help && !values.version) return run(values as FlagValues<Table>, given);
    console.log(values.help ? help : VERSION);
    return 0;
  };
}
