import { INT16_MAX, INT32_MAX } from "../../common/config/settings.ts";
import type { NewTopic } from "../../index.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import { atMostOne, checkActionFlags, exactlyOne } from "../flag-rules.ts";
import { parseInteger, usageError } from "../flags.ts";
import { parsePairs } from "../properties.ts";
import { parseFilterForChange, parseTopicFilter, type TopicFilter } from "./filter.ts";
import type { Flags } from "./flags.ts";

const ACTIONS = ["list", "describe", "create", "alter", "delete"] as const;
const CONDITIONS = [
  "under-replicated-partitions",
  "unavailable-partitions",
  "under-min-isr-partitions",
  "at-min-isr-partitions",
] as const;

type Action = (typeof ACTIONS)[number];
export type Condition = (typeof CONDITIONS)[number];

/** The flags that only some actions take. */
const ACTIONS_BY_FLAG: Partial<Record<keyof Flags, Action[]>> = {
  "topic-id": ["describe"],
  partitions: ["create", "alter"],
  "replication-factor": ["create"],
  "replica-assignment": ["create", "alter"],
  config: ["create"],
  "if-exists": ["describe", "alter", "delete"],
  "if-not-exists": ["create"],
  "exclude-internal": ["list", "describe"],
  "topics-with-overrides": ["describe"],
  ...Object.fromEntries(CONDITIONS.map((condition) => [condition, ["describe"]])),
};

/** Which topics the flags select. */
export interface Choice {
  readonly filter: TopicFilter | undefined;
  /** If set, it overrides `filter`. */
  readonly topicId: string | undefined;
  readonly listInternal: boolean;
  readonly mustExist: boolean;
}

export interface DescribeOptions {
  readonly choice: Choice;
  /** If there are any, only the partitions that meet one of them are shown. */
  readonly conditions: Condition[];
  readonly onlyOverrides: boolean;
}

export interface CreateOptions {
  readonly topic: NewTopic;
  readonly mayExist: boolean;
}

export interface AlterOptions {
  readonly choice: Choice;
  readonly partitions: number;
  /** The replicas of every partition, not only of the new ones. */
  readonly assignments: number[][] | undefined;
}

export type Options =
  | { readonly action: "list" | "delete"; readonly choice: Choice }
  | ({ readonly action: "describe" } & DescribeOptions)
  | ({ readonly action: "create" } & CreateOptions)
  | ({ readonly action: "alter" } & AlterOptions);

/** Checks every flag, before anything is asked of the cluster. */
export function parseOptions(flags: Flags): Options {
  const action = actionOf(flags);
  if (action === "list") return { action, choice: choiceOf(flags) };
  if (action === "describe") return { action, ...describeOptions(flags) };
  if (flags.topic === undefined) throw usageError(`--${action} needs --topic.`);
  if (action === "delete") return { action, choice: choiceOf(flags) };

  const partitions = parseCount("--partitions", flags.partitions, INT32_MAX);
  const assignments = parseAssignments(flags["replica-assignment"]);
  if (action === "alter") {
    if (partitions === undefined) throw usageError("--alter needs --partitions: how many there are to be in all.");
    if (assignments && assignments.length !== partitions) {
      throw usageError(`--replica-assignment must list all ${partitions} partitions, the present ones too.`);
    }
    return { action, choice: choiceOf(flags), partitions, assignments };
  }
  const replicationFactor = parseCount("--replication-factor", flags["replication-factor"], INT16_MAX);
  if (assignments && (partitions || replicationFactor)) {
    throw usageError("With --create, give either --replica-assignment, or --partitions and --replication-factor.");
  }
  const topic = { name: flags.topic, partitions, replicationFactor, assignments, configs: parseConfigs(flags.config) };
  return { action, topic, mayExist: flags["if-not-exists"] ?? false };
}

function actionOf(flags: Flags): Action {
  const action = exactlyOne(flags, ACTIONS, "Give one of");
  if (action === "alter" && (flags.config || (flags["delete-config"] && !flags.partitions))) {
    throw usageError("--alter only adds partitions. To change a topic's settings, use kafka-wire configs.");
  }
  checkActionFlags(flags, action, ACTIONS_BY_FLAG);
  return action;
}

function describeOptions(flags: Flags): DescribeOptions {
  const conditions = CONDITIONS.filter((name) => name in flags);
  const onlyOverrides = flags["topics-with-overrides"] ?? false;
  atMostOne(flags, ["topics-with-overrides", ...conditions.slice(0, 1)]);
  if (flags["if-exists"] && flags.topic === undefined && flags["topic-id"] === undefined) {
    throw usageError("--if-exists needs --topic or --topic-id.");
  }
  return { choice: choiceOf(flags), conditions, onlyOverrides };
}

function choiceOf(flags: Flags): Choice {
  const topicId = flags["topic-id"];
  if (topicId !== undefined && !/^[\w-]{22}$/.test(topicId)) {
    throw usageError("--topic-id takes the 22 characters that --describe shows after TopicId.");
  }
  const parseFilter = flags.delete || flags.alter ? parseFilterForChange : parseTopicFilter;
  return {
    filter: flags.topic === undefined ? undefined : parseFilter("--topic", flags.topic),
    topicId: topicId === ZERO_UUID ? undefined : topicId,
    listInternal: !flags["exclude-internal"],
    mustExist: !flags.list && !flags["if-exists"],
  };
}

function parseCount(flag: string, text: string | undefined, max: number): number | undefined {
  if (text === undefined) return undefined;
  const count = parseInteger(flag, text);
  if (count < 1 || count > max) throw usageError(`${flag} takes a number from 1 to ${max}.`);
  return count;
}

/** "1:2,2:3" is two partitions of two replicas. As in Kafka's tool, an empty text is no assignment. */
export function parseAssignments(text: string | undefined): number[][] | undefined {
  if (!text) return undefined;
  const partitions = text.replace(/,+$/, "").split(",");
  const assignments = partitions.map((brokers) => brokers.split(":").map(parseBrokerId));
  for (const [partition, ids] of assignments.entries()) {
    const invalid = (reason: string) => usageError(`--replica-assignment: partition ${partition} ${reason}.`);
    if (new Set(ids).size < ids.length) throw invalid("names a broker twice");
    if (ids.length !== assignments[0]?.length) throw invalid("must have as many replicas as partition 0");
  }
  return assignments;
}

function parseBrokerId(text: string): number {
  if (/^\d+$/.test(text.trim()) && Number(text) <= INT32_MAX) return Number(text);
  throw usageError("--replica-assignment takes brokers' ids, with colons, and commas between partitions: 1:2,2:3");
}

function parseConfigs(pairs: string[] = []): Record<string, string> {
  if (pairs.some((pair) => !pair.includes("="))) throw usageError("--config takes key=value, such as retention.ms=-1.");
  const trimmed = pairs.map((pair) => pair.trim().replace(/\s*=\s*/, "="));
  return parsePairs("--config", trimmed);
}
