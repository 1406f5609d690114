import { nearest } from "../common/nearest.ts";
import { VERSION } from "../common/version.ts";
import { consume } from "./consume/index.ts";
import { columns, usageError } from "./flags.ts";

interface Command {
  summary: string;
  /** Gives the exit status. */
  run(args: string[]): Promise<number>;
}

const COMMANDS = new Map<string, Command>([
  ["consume", { summary: "Print the records of topics, as kafka-console-consumer does", run: consume }],
]);

const HELP = `Usage: kafka-wire <command> [flags]

${columns([...COMMANDS].map(([name, { summary }]) => [name, summary]))}

"kafka-wire <command> --help" lists a command's flags; "kafka-wire --version" prints the version.`;

export async function run([name, ...args]: string[]): Promise<number> {
  if (name === undefined) {
    console.error(HELP);
    return 1;
  }
  if (["--help", "-h", "help", "--version"].includes(name)) {
    console.log(name === "--version" ? VERSION : HELP);
    return 0;
  }
  const command = COMMANDS.get(name);
  if (command) return command.run(args);
  if (name.startsWith("-"))
    throw usageError(`The command comes first: ${[...COMMANDS.keys()].join(", ")}. See --help.`);
  throw usageError(`There is no command "${name}". Did you mean "${nearest(name, COMMANDS.keys())}"?`);
}
