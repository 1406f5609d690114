import { parseArgs } from "node:util";
import { INT32_MAX } from "../common/config/settings.ts";
import { didYouMean, nearMiss } from "../common/nearest.ts";
import { KafkaError } from "../index.ts";

export interface Flag {
  /** Left out for a flag that is accepted but not shown in the help. */
  help?: string;
  /** The name of the flag's value in the help. Left out for a flag with no value. */
  value?: string;
  /** The value may be left out, and is then empty. */
  optional?: true;
  repeats?: true;
  /** The spelling of earlier versions of Kafka's tool. */
  formerly?: string;
}

export type FlagValues<Table> = {
  [Name in keyof Table]?: Table[Name] extends { repeats: true }
    ? string[]
    : Table[Name] extends { value: string }
      ? string
      : true;
};

export function usageError(message: string): KafkaError {
  return new KafkaError("INVALID_ARGUMENT", message);
}

/**
 * `retired` holds advice for flags that are no longer supported. Errors never repeat a value, which may be a secret.
 */
export function parseFlags<Table extends Record<string, Flag>>(
  args: string[],
  table: Table,
  retired: Record<string, string> = {},
  takeOperand: (operand: string) => boolean = () => false,
): FlagValues<Table> {
  const spellings = new Map<string, Flag & { name: string }>();
  for (const [name, flag] of Object.entries(table)) {
    spellings.set(name, { ...flag, name });
    if (flag.formerly) spellings.set(flag.formerly, { ...flag, name });
  }
  const options = Object.fromEntries(
    [...spellings].map(([spelling, { value }]) => [spelling, { type: value ? "string" : "boolean" } as const]),
  );
  const isBare = (arg: string, next = "-") =>
    arg.startsWith("--") && spellings.get(arg.slice(2))?.optional && next.startsWith("-");
  const completed = args
    // Kafka's tools accept `-topic` as well as `--topic`.
    .map((arg) => (spellings.has(/^-([^=]+)/.exec(arg)?.[1] ?? "") ? `-${arg}` : arg))
    .map((arg, at) => (isBare(arg, args[at + 1]) ? `${arg}=` : arg));
  // Strict mode would reject `--max-messages -1`, and would not suggest a flag for a typo.
  const { tokens } = parseArgs({ args: completed, options, strict: false, tokens: true });

  const values: Record<string, string[] | string | true> = {};
  const typedAs = new Map<string, string>();
  let previous = "the command";
  for (const token of tokens) {
    if (token.kind === "positional" && takeOperand(token.value)) continue;
    if (token.kind !== "option") {
      throw usageError(`The argument after ${previous} belongs to no flag. Is a flag or a pair of quotes missing?`);
    }
    const flag = spellings.get(token.name);
    if (!flag) {
      const typed = (args[token.index] as string).replace(/[=\s].*/s, "");
      if (Object.hasOwn(retired, token.name)) throw usageError(`${typed} is gone: ${retired[token.name]}`);
      throw usageError(`There is no flag ${typed}. ${suggest(typed, [...spellings.keys()])}`);
    }
    const { rawName, value } = token;
    if (
      flag.value &&
      (value === undefined || (!token.inlineValue && spellings.has(value.match(/^--([^=]+)/)?.[1] ?? "")))
    ) {
      throw usageError(`${rawName} needs a value: ${rawName} <${flag.value}>`);
    }
    if (!flag.value && value !== undefined) throw usageError(`${rawName} takes no value.`);
    const earlier = typedAs.get(flag.name);
    if (earlier && earlier !== rawName)
      throw usageError(`${earlier} and ${rawName} are the same flag; use one of them.`);
    if (earlier && flag.value && !flag.repeats) throw usageError(`${rawName} may be given only once.`);

    typedAs.set(flag.name, rawName);
    values[flag.name] = flag.repeats ? [...((values[flag.name] ?? []) as string[]), value as string] : (value ?? true);
    previous = rawName;
  }
  return values as FlagValues<Table>;
}

function suggest(typed: string, names: string[]): string {
  const word = typed.replace(/^-+/, "");
  const [shortestCompletion] = names.filter((name) => name.startsWith(word)).sort((a, b) => a.length - b.length);
  const meant = shortestCompletion ?? nearMiss(word, names);
  return meant === undefined ? "See --help." : `Did you mean --${meant}?`;
}

export function describeFlags(table: Record<string, Flag>): string {
  const rows = Object.entries(table).flatMap(([name, { help, value, formerly }]): [string, string][] =>
    help
      ? [
          [
            `--${name}${value ? ` <${value}>` : ""}`,
            formerly && !(formerly in table) ? `${help} (also --${formerly})` : help,
          ],
        ]
      : [],
  );
  return columns(rows);
}

export function columns(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

export function parseInteger(flag: string, text: string): number {
  if (!/^[+-]?\d+$/.test(text)) throw usageError(`${flag} takes a whole number.`);
  return Number(text);
}

/** A whole number from `least` to the largest that Kafka's int32 holds. */
export function parseInt32(flag: string, text: string, least: number): number {
  const number = parseInteger(flag, text);
  if (number < least || number > INT32_MAX) throw usageError(`${flag} takes a number from ${least} to ${INT32_MAX}.`);
  return number;
}

/** The one of `known` that `text` names. Letter case, "-" and "_" do not count. */
export function parseName<Name extends string>(flag: string, text: string, known: readonly Name[]): Name {
  const lettersOf = (name: string) => name.trim().toLowerCase().replace(/[_-]/g, "");
  const name = known.find((each) => lettersOf(each) === lettersOf(text));
  if (name) return name;
  throw usageError(`${flag} takes ${known.join(", ")}.${didYouMean(text, known, String)}`);
}
