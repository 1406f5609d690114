import { OFFSET_SPECS } from "../../cluster/list-offsets.ts";
import { didYouMean } from "../../common/nearest.ts";
import type { OffsetSpec } from "../../index.ts";
import { type Flag, type FlagValues, usageError } from "../flags.ts";
import { parseTime } from "../time.ts";
import { TOOL_FLAGS } from "../tool.ts";
import { parseTopicFilter, type TopicFilter } from "../topics/filter.ts";

export const FLAGS = {
  ...TOOL_FLAGS,
  topic: { value: "name", help: "A topic, a regular expression or a list with commas; all by default" },
  partitions: { value: "0,1", help: "Only these partitions" },
  "topic-partitions": { value: "a:0,b:2-5", help: "In place of those two. A range leaves out its end: 2-5, 2- or -5" },
  time: { value: "when", help: "Which offset; see below" },
  "exclude-internal-topics": { help: "Leave out Kafka's own topics" },
  offsets: { value: "count" },
  "max-wait-ms": { value: "ms" },
} as const satisfies Record<string, Flag>;

export const FOOTER = `It prints topic:partition:offset. --time takes:
  latest or -1          the offset that the next record will get; the default
  earliest or -2        the first offset that is still kept
  max-timestamp or -3   that of the record with the latest timestamp
  earliest-local or -4, latest-tiered or -5, earliest-pending-upload or -6, for tiered storage
  milliseconds since 1970, 2024-01-31T09:30:00Z, or 15m for that long ago: the first record from then on, if any

Examples, each after "kafka-wire offsets --bootstrap-server localhost:9092":
  --topic orders
  --topic orders --partitions 0,1 --time earliest
  --topic-partitions 'orders:0-3,audit.*' --time 2024-01-31T09:30:00Z --json`;

/** A partition is selected if any rule matches it. */
export interface Rule {
  readonly filter: TopicFilter;
  hasPartition(partition: number): boolean;
}

type Flags = FlagValues<typeof FLAGS>;

const RULE = /^([^:]*)(?::(?:(\d*)|(\d*)-(\d*)))?$/;
const SPEC_NAMES = Object.keys(OFFSET_SPECS) as (keyof typeof OFFSET_SPECS)[];
const INT64_MAX = 2n ** 63n - 1n;

export function parseRules({ topic, partitions, "topic-partitions": rules }: Flags): Rule[] {
  if (rules === undefined) {
    return [{ filter: parseTopicFilter("--topic", topic ?? ".*"), hasPartition: parsePartitions(partitions) }];
  }
  if (topic !== undefined || partitions !== undefined) {
    throw usageError("--topic-partitions cannot be combined with --topic or --partitions.");
  }
  return itemsOf(rules).map(parseRule);
}

/** As in Java, commas at the end do not count. */
const itemsOf = (list: string) => list.replace(/,+$/, "").split(",");

function parsePartitions(text: string | undefined): Rule["hasPartition"] {
  if (!text) return () => true;
  const items = itemsOf(text);
  if (!items.every((item) => /^\d+$/.test(item.trim()))) {
    throw usageError("--partitions takes numbers with commas, such as 0,1. For a range, use --topic-partitions.");
  }
  const wanted = new Set(items.map(Number));
  return (partition) => wanted.has(partition);
}

function parseRule(text: string): Rule {
  const match = RULE.exec(text.trim());
  if (!match) throw usageError(`--topic-partitions: "${text}" is none of topic, topic:1, topic:1-3, topic:1- or :1.`);
  const [, topic, only, from, to] = match;
  const [start, end] = only ? [Number(only), Number(only) + 1] : [Number(from || 0), Number(to || Infinity)];
  return {
    filter: parseTopicFilter("--topic-partitions", topic || ".*"),
    hasPartition: (partition) => partition >= start && partition < end,
  };
}

/** Unlike `parseTime`, this accepts small numbers as milliseconds, as Kafka's tool does, unless they look like seconds. */
export function parseWhen(text = "latest"): OffsetSpec["timestamp"] {
  const number = /^[+-]?\d+$/.test(text) ? BigInt(text) : undefined;
  const name = SPEC_NAMES.find((each) => each === text.toLowerCase() || OFFSET_SPECS[each].timestamp === number);
  if (name) return name;
  if (number !== undefined) {
    if (/^\d{10}$/.test(text)) {
      throw usageError(`--time counts milliseconds, so ${text} is in 1970. If those are seconds, write ${text}000.`);
    }
    if (number >= 0n && number <= INT64_MAX) return number;
    throw usageError(`--time takes -1 to -${SPEC_NAMES.length}, or milliseconds since 1970. See --help.`);
  }
  if (/^(?:-?\d|PT?\d)/.test(text)) return parseTime("--time", text);
  throw usageError(`--time takes a time or one of ${SPEC_NAMES.join(", ")}.${didYouMean(text, SPEC_NAMES, String)}`);
}
