import { atMostOne, checkActionFlags, exactlyOne } from "../flag-rules.ts";
import { parseInt32, parseName, usageError } from "../flags.ts";
import { parseSpan } from "../time.ts";
import { DEFAULT_TIMEOUT_MS, type Flags } from "./flags.ts";

const ACTIONS = ["list", "describe", "delete", "delete-offsets", "reset-offsets"] as const;
const TARGETS = [
  "to-earliest",
  "to-latest",
  "to-current",
  "to-offset",
  "shift-by",
  "to-datetime",
  "by-duration",
  "from-file",
] as const;

export type Action = (typeof ACTIONS)[number];

/** The flags that only some actions take. Kafka's tool ignores other misplaced flags, so scripts may rely on that. */
const ACTIONS_BY_FLAG: Partial<Record<keyof Flags, Action[]>> = {
  offsets: ["describe"],
  members: ["describe"],
  verbose: ["describe"],
  watch: ["describe"],
  state: ["list", "describe"],
  type: ["list"],
  group: ["describe", "delete", "delete-offsets", "reset-offsets"],
  topic: ["delete-offsets", "reset-offsets"],
};

/** Checks that the flags go together. */
export function actionOf(flags: Flags): Action {
  if (flags["validate-regex"] !== undefined) {
    throw usageError("--validate-regex is not supported: it takes RE2/J, which only Kafka's own tool has.");
  }
  const action = exactlyOne(flags, ACTIONS, "Give one of");
  checkActionFlags(flags, action, ACTIONS_BY_FLAG);
  // Kafka's tool ignores --dry-run here and really deletes. Rejecting the flag is safer.
  if (flags["dry-run"] && action.startsWith("delete")) throw usageError(`--${action} has no --dry-run.`);
  if (action !== "list") exactlyOne(flags, ["group", "all-groups"], `--${action} needs one of`);
  if (action === "describe") {
    atMostOne(flags, ["offsets", "members", "state"]);
    atMostOne(flags, ["watch", "members", "state"]);
    if (flags.state) throw usageError("With --describe, --state takes no value.");
  }
  if (action === "delete-offsets" && (flags.group?.length !== 1 || !flags.topic)) {
    throw usageError("--delete-offsets needs one --group, and --topic.");
  }
  if (action === "reset-offsets") {
    atMostOne(flags, ["dry-run", "execute"]);
    atMostOne(flags, ["export", "json"]);
    const target = exactlyOne(flags, TARGETS, "--reset-offsets needs one of");
    if (target !== "from-file" && !flags.topic && !flags["all-topics"]) {
      throw usageError("--reset-offsets needs --topic or --all-topics.");
    }
  }
  return action;
}

export function timeoutOf({ timeout }: Flags): number {
  return timeout === undefined ? DEFAULT_TIMEOUT_MS : parseInt32("--timeout", timeout, 0);
}

export function watchIntervalOf({ watch }: Flags): number {
  const ms = parseSpan(watch?.replace(/^[\d.]+$/, "$&s") || "2s") ?? 0;
  if (ms >= 100 && ms <= 86_400_000) return ms;
  throw usageError("--watch takes seconds, from 0.1 to a day, such as 10 or 1m.");
}

/** Parses a comma-separated list of names in any letter case. Returns them as `known` spells them. */
export function parseNames<Name extends string>(flag: string, text = "", known: readonly Name[]): Name[] {
  const words = text.split(",").filter((word) => word.trim() !== "");
  return words.map((word) => parseName(flag, word, known));
}

export interface TopicChoice {
  readonly topic: string;
  /** Undefined means all partitions. */
  readonly partitions: number[] | undefined;
}

export function parseTopicChoice(text: string): TopicChoice {
  const match = /^([^:]+)(?::(\d{1,9}(?:,\d{1,9})*),?)?$/.exec(text);
  if (!match) throw usageError(`--topic ${text}: give a topic, or a topic and partitions, such as orders:0,1.`);
  return { topic: match[1] as string, partitions: match[2]?.split(",").map(Number) };
}
