import { randomUUID } from "node:crypto";
import { INT32_MAX } from "../../common/config/settings.ts";
import { overlay, settingText } from "../../common/config/user-config.ts";
import { resolveConsumerSettings } from "../../consumer/config.ts";
import { bootstrapServersOf } from "../connection.ts";
import { atMostOne } from "../flag-rules.ts";
import { parseInt32, parseInteger, usageError } from "../flags.ts";
import { parsePairs, readClientConfigFile } from "../properties.ts";
import { parseTime } from "../time.ts";
import { parseTopicPattern } from "../topic-pattern.ts";
import type { ConsumeFlags } from "./flags.ts";
import { keyFilter } from "./key-filter.ts";

export interface ConsumeOptions {
  settings: Record<string, string>;
  topics: string | RegExp;
  partition: number | undefined;
  /** Where to start in `partition`. `fromTime` overrides it. */
  offset: bigint | "earliest" | "latest";
  fromTime: number | undefined;
  tail: number | undefined;
  /** Whether a record with this key is printed. */
  hasKey(key: Uint8Array | null): boolean;
  /** With no group given, Java generates a group id. We do that only if new topics and partitions must be noticed. */
  group: "named" | "generated" | "none";
  /** What `enable.auto.commit` asks for. The command makes those commits itself. */
  commits: boolean;
  commitIntervalMs: number;
  startsAtEarliest: boolean;
  json: boolean;
  untilEnd: boolean;
  maxMessages: number;
  timeoutMs: number;
  skipOnError: boolean;
}

const EXCLUSIVE: [keyof ConsumeFlags, keyof ConsumeFlags][] = [
  ["topic", "include"],
  ["from-beginning", "offset"],
  ["from-time", "from-beginning"],
  ["from-time", "offset"],
  ["tail", "from-beginning"],
  ["tail", "from-time"],
  ["tail", "offset"],
];
const NEEDS: [keyof ConsumeFlags, keyof ConsumeFlags][] = [
  ["partition", "topic"],
  ["offset", "partition"],
];

const GROUP_KEYS = ["group.id", "group.instance.id"];
/** Each commit may wait for the reader of a pipe, so a shorter interval would slow the output. */
const MIN_COMMIT_INTERVAL_MS = 1000;

export function resolveOptions(flags: ConsumeFlags, warn: (message: string) => void): ConsumeOptions {
  const has = (name: keyof ConsumeFlags) => flags[name] !== undefined;
  const topics = flags.include === undefined ? flags.topic : parseTopicPattern("--include", flags.include);
  if (!topics) throw usageError("Say what to read, with --topic <name> or --include <regex>.");
  for (const pair of EXCLUSIVE) atMostOne(flags, pair);
  for (const [one, other] of NEEDS) if (has(one) && !has(other)) throw usageError(`--${one} needs --${other}.`);

  const fromFile = readClientConfigFile(flags["command-config"]);
  const fromFlags = parsePairs("--command-property", flags["command-property"]);
  const untilEnd = has("until-end");
  const skipper = (["tail", "key"] as const).find(has);
  if (skipper && has("group")) {
    throw usageError(`--${skipper} cannot be given with --group: the group would lose the records that are left out.`);
  }
  if ((untilEnd || skipper || fromFlags["group.id"] === "") && !has("group")) {
    // An application's file must not make a look at a topic move the application's offsets, or start at the end.
    const named = fromFlags["group.id"] ?? fromFile["group.id"];
    if (named) {
      const reason = skipper ? `--${skipper} commits nothing` : "--until-end joins a group only with --group";
      warn(`${reason}, so group.id=${named} is ignored.`);
    }
    for (const key of GROUP_KEYS) {
      delete fromFile[key];
      delete fromFlags[key];
    }
    delete fromFile["auto.offset.reset"];
  }
  const given = overlay(fromFile, fromFlags);
  const groupId = namedGroup(flags.group, fromFile, fromFlags);
  if (groupId !== undefined && has("partition")) {
    throw usageError("--partition reads in no group, so it cannot be given with --group or a group.id.");
  }

  if (groupId !== undefined && !has("group") && fromFlags["group.id"] === undefined) {
    // It is most likely an application's group, which would then never see the records that are printed here.
    throw usageError(
      `--command-config names the group "${groupId}". To read and commit as that group, add --group ${groupId}. To only look at the records, add --until-end or --command-property group.id=`,
    );
  }

  const group = groupId !== undefined ? "named" : has("partition") || has("tail") || untilEnd ? "none" : "generated";
  const defaults = {
    "client.id": "console-consumer",
    "isolation.level": "read_committed",
    // With `--until-end`, starting at the latest offset would print nothing.
    "auto.offset.reset": has("from-beginning") || has("tail") || untilEnd ? "earliest" : "latest",
    ...((untilEnd || has("tail")) && { "allow.auto.create.topics": "false" }),
    // A generated group has no other member to wait for us, so a pager may block the output for any length of time.
    ...(group === "generated" && { "enable.auto.commit": "false", "max.poll.interval.ms": String(INT32_MAX) }),
  };
  const settings = overlay(defaults, given, {
    ...(flags["isolation-level"] !== undefined && { "isolation.level": flags["isolation-level"] }),
    ...(group === "none"
      ? { "enable.auto.commit": "false" }
      : { "group.id": groupId ?? `console-consumer-${randomUUID()}` }),
    "bootstrap.servers": bootstrapServersOf(flags, given),
    // An application's config file may name deserializers, but the formatter needs the raw bytes.
    "key.deserializer": "bytes",
    "value.deserializer": "bytes",
  });
  const resolved = resolveConsumerSettings(settings);
  if (has("from-beginning") && resolved["auto.offset.reset"] !== "earliest") {
    throw usageError("--from-beginning contradicts the auto.offset.reset that is set; remove one of them.");
  }

  const maxMessages = parseInteger("--max-messages", flags["max-messages"] ?? "-1");
  const timeoutMs = parseInteger("--timeout-ms", flags["timeout-ms"] ?? "-1");
  return {
    // The command commits by itself, and only what it has printed.
    settings: overlay(settings, { "enable.auto.commit": "false" }),
    topics,
    partition: flags.partition === undefined ? undefined : parseInt32("--partition", flags.partition, 0),
    offset: parseOffset(flags.offset ?? (has("from-beginning") || untilEnd ? "earliest" : "latest")),
    fromTime: flags["from-time"] === undefined ? undefined : parseTime("--from-time", flags["from-time"]),
    tail: flags.tail === undefined ? undefined : parseInt32("--tail", flags.tail, 0),
    hasKey: keyFilter(flags),
    group,
    commits: resolved["enable.auto.commit"] === true,
    commitIntervalMs: Math.max(resolved["auto.commit.interval.ms"], MIN_COMMIT_INTERVAL_MS),
    startsAtEarliest: resolved["auto.offset.reset"] === "earliest" && !has("from-time"),
    json: has("json"),
    untilEnd,
    maxMessages: maxMessages === -1 ? Number.POSITIVE_INFINITY : maxMessages,
    timeoutMs: timeoutMs < 0 ? Number.POSITIVE_INFINITY : timeoutMs,
    skipOnError: has("skip-message-on-error"),
  };
}

function parseOffset(text: string): ConsumeOptions["offset"] {
  const word = text.toLowerCase();
  if (word === "earliest" || word === "latest") return word;
  if (/^\+?\d+$/.test(text) && BigInt(text) < 2n ** 63n) return BigInt(text);
  throw usageError("--offset takes earliest, latest, or a whole number from 0 to 2^63 - 1.");
}

/** The group that the flag or the settings name, if any. Throws if they disagree. */
export function namedGroup(
  flag: string | undefined,
  fromFile: Record<string, string>,
  fromFlags: Record<string, string>,
): string | undefined {
  const given = overlay(fromFile, fromFlags);
  // The file's group may be a placeholder whose provider is declared by a flag, or the other way round.
  const groupIn = (layer: Record<string, string>) =>
    settingText({ ...given, "group.id": layer["group.id"] }, "group.id");
  const groupIds = new Set([flag?.trim(), groupIn(fromFile), groupIn(fromFlags)].flatMap((id) => id ?? []));
  const [groupId] = groupIds;
  if (groupIds.size > 1) {
    const found = [...groupIds].map((id) => `"${id}"`).join(", ");
    throw usageError(`--group, --command-property and --command-config name different groups: ${found}.`);
  }
  return groupId;
}
