import { EARLIEST, LATEST } from "../cluster/list-offsets.ts";
import { parseDuration } from "../common/time/duration.ts";

export type AutoOffsetReset = "earliest" | "latest" | "none" | `by_duration:${string}`;

/** Where to start in a partition when there is no offset to go on from. */
export type ResetStrategy = "earliest" | "latest" | { readonly agoMs: number } | { readonly atMs: number };

const LIBRDKAFKA_WORDS = new Map([
  ["smallest", "earliest"],
  ["beginning", "earliest"],
  ["largest", "latest"],
  ["end", "latest"],
  ["error", "none"],
]);

export function parseResetStrategy(value: unknown): ResetStrategy | "none" | undefined {
  const word = String(value).toLowerCase();
  const text = LIBRDKAFKA_WORDS.get(word) ?? word;
  if (text === "earliest" || text === "latest" || text === "none") return text;
  const agoMs = text.startsWith("by_duration:") ? parseDuration(text.slice("by_duration:".length)) : undefined;
  return agoMs === undefined ? undefined : { agoMs };
}

/** The time to ask ListOffsets for. */
export function timestampOf(strategy: ResetStrategy, wallTime: number): bigint {
  if (typeof strategy === "string") return strategy === "earliest" ? EARLIEST : LATEST;
  return BigInt("atMs" in strategy ? strategy.atMs : Math.max(0, Math.floor(wallTime - strategy.agoMs)));
}
