import { parseDuration } from "../../common/duration.ts";
import { nearest } from "../../common/nearest.ts";
import { parseInteger, usageError } from "../flags.ts";
import { printDiagnostic } from "../stderr.ts";
import { parseTime } from "../time.ts";
import { DEFAULT_TIMEOUT_MS, type Flags } from "./flags.ts";
import { type PlanFile, readPlanFile } from "./plan-file.ts";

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

/** The flags that only some actions take. Kafka's tool lets others stray, so scripts may have them. */
const BELONGS_TO: Partial<Record<keyof Flags, Action[]>> = {
  offsets: ["describe"],
  members: ["describe"],
  verbose: ["describe"],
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
  for (const [flag, actions] of Object.entries(BELONGS_TO)) {
    if (flag in flags && !actions.includes(action)) {
      throw usageError(`--${flag} does not go with --${action}, only with ${spelled(actions)}.`);
    }
  }
  // Kafka's tool passes over the flag, and deletes.
  if (flags["dry-run"] && action.startsWith("delete")) throw usageError(`--${action} has no --dry-run.`);
  if (action !== "list") exactlyOne(flags, ["group", "all-groups"], `--${action} needs one of`);
  if (action === "describe") {
    atMostOne(flags, ["offsets", "members", "state"]);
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

const spelled = (names: readonly string[]) => names.map((name) => `--${name}`).join(", ");

function atMostOne<Name extends keyof Flags>(flags: Flags, names: readonly Name[]): Name | undefined {
  const [first, second] = names.filter((name) => name in flags);
  if (second) throw usageError(`--${first} and --${second} cannot be combined.`);
  return first;
}

function exactlyOne<Name extends keyof Flags>(flags: Flags, names: readonly Name[], lead: string): Name {
  const name = atMostOne(flags, names);
  if (!name) throw usageError(`${lead} ${spelled(names)}.`);
  return name;
}

export function timeoutOf({ timeout }: Flags): number {
  const timeoutMs = timeout === undefined ? DEFAULT_TIMEOUT_MS : parseInteger("--timeout", timeout);
  if (timeoutMs < 0 || timeoutMs > 0x7fffffff) throw usageError("--timeout takes from 0 to 2147483647 milliseconds.");
  return timeoutMs;
}

/** A list with commas, of names in any case, as `known` spells them. */
export function parseNames<Name extends string>(flag: string, text = "", known: readonly Name[]): Name[] {
  const words = text.split(",").filter((word) => word.trim() !== "");
  return words.map((word) => {
    const name = known.find((each) => each.toLowerCase() === word.trim().toLowerCase());
    if (name) return name;
    throw usageError(`${flag} takes ${known.join(", ")}. Did you mean ${nearest(word, known)}?`);
  });
}

export interface TopicChoice {
  readonly topic: string;
  /** Undefined for all of them. */
  readonly partitions: number[] | undefined;
}

export function parseTopicChoice(text: string): TopicChoice {
  const match = /^([^:]+)(?::(\d{1,9}(?:,\d{1,9})*),?)?$/.exec(text);
  if (!match) throw usageError(`--topic ${text}: give a topic, or a topic and partitions, such as orders:0,1.`);
  return { topic: match[1] as string, partitions: match[2]?.split(",").map(Number) };
}

/** Where a reset takes each partition. */
export type Target =
  | { readonly to: "earliest" | "latest" | "current" }
  | { readonly to: "offset"; readonly offset: bigint }
  | { readonly to: "shift"; readonly by: bigint }
  | { readonly to: "time"; readonly timestamp: number }
  | { readonly to: "file"; readonly file: PlanFile };

export function targetOf(flags: Flags, now: number): Target {
  const { "to-offset": offset, "shift-by": shift, "to-datetime": time, "by-duration": duration } = flags;
  if (offset !== undefined) return { to: "offset", offset: parseOffset("--to-offset", offset) };
  if (shift !== undefined) return { to: "shift", by: parseOffset("--shift-by", shift) };
  if (time !== undefined) return { to: "time", timestamp: parseDatetime(time) };
  if (duration !== undefined) {
    const ms = parseDuration(duration.trim());
    if (ms === undefined) throw usageError("--by-duration takes an ISO 8601 duration, such as PT90M, PT2H or P1DT12H.");
    return { to: "time", timestamp: Math.max(0, now - ms) };
  }
  if (flags["from-file"] !== undefined) {
    const onlyGroup = flags.group?.length === 1 ? flags.group[0] : undefined;
    return { to: "file", file: readPlanFile(flags["from-file"], onlyGroup) };
  }
  return { to: flags["to-earliest"] ? "earliest" : flags["to-latest"] ? "latest" : "current" };
}

function parseOffset(flag: string, text: string): bigint {
  // That checks it; a number would round it.
  parseInteger(flag, text);
  return BigInt(text);
}

/** As in Kafka's tool, a time with no zone is in UTC. */
function parseDatetime(typed: string): number {
  const text = typed.trim().replace(/ ?(?:UTC|GMT)$/i, "Z");
  if (!/^\d{4}-\d\d-\d\d(?:[T ][\d:.,]+)?$/i.test(text)) return parseTime("--to-datetime", text);
  const time = parseTime("--to-datetime", `${text}Z`);
  printDiagnostic(`--to-datetime has no time zone, so it is read as UTC: ${new Date(time).toISOString()}.`);
  return time;
}
