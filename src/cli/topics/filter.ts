import { usageError } from "../flags.ts";
import { missingTopic } from "../missing-topic.ts";
import { INTERNAL_TOPICS, parseTopicPattern } from "../topic-pattern.ts";

export interface TopicFilter {
  /** The filter as the user typed it. */
  readonly text: string;
  /** The topics that it names literally. Only a filter for a change has any. */
  readonly names: readonly string[];
  matches(topic: string): boolean;
}

const LEGAL_NAME = /^[\w.-]+$/;

/** Kafka's `IncludeList`: a regular expression in which a comma means "or". Spaces and outer quotes are ignored. */
export function parseTopicFilter(flag: string, text: string): TopicFilter {
  const pattern = parseTopicPattern(flag, itemsOf(text).join("|"));
  return { text, names: [], matches: (topic) => pattern.test(topic) };
}

/**
 * For a change, a legal name in the list is never a pattern, or "a.b" would also delete "a-b". A pattern does not match
 * Kafka's internal topics, or ".*" would delete every group's offsets.
 */
export function parseFilterForChange(flag: string, text: string): TopicFilter {
  const items = itemsOf(text);
  // Inside brackets, as in "(a|b|c)-eu", an item is part of a pattern.
  let depth = 0;
  const names: string[] = [];
  const patterns: string[] = [];
  for (const item of items) {
    (depth === 0 && LEGAL_NAME.test(item) ? names : patterns).push(item);
    for (const [mark] of item.matchAll(/\\.|[()[\]]/g)) depth += "([".includes(mark) ? 1 : ")]".includes(mark) ? -1 : 0;
  }
  refuseShellWildcard(flag, patterns.join("|"));
  const pattern = parseTopicPattern(flag, patterns.join("|"));
  const matches = (topic: string) => names.includes(topic) || (!INTERNAL_TOPICS.includes(topic) && pattern.test(topic));
  return { text, names, matches };
}

/** As a regular expression, "orders-*" matches "orders" and not "orders-old": the opposite of what was meant. */
function refuseShellWildcard(flag: string, pattern: string): void {
  const [, repeated, mark] = /([\w-])([*?])/.exec(pattern.replace(/\\Q.*?(?:\\E|$)|\\.|\[.*?\]/g, ".")) ?? [];
  if (!mark) return;
  const meant = mark === "*" ? ".* for any text" : ". for any character";
  throw usageError(
    `${flag} takes a regular expression, in which ${mark} applies to the "${repeated}" before it. Write ${meant}, or (${repeated})${mark} if you mean that.`,
  );
}

function itemsOf(text: string): string[] {
  return text
    .trim()
    .replaceAll(" ", "")
    .replace(/^["']+|["']+$/g, "")
    .split(/[,|]/);
}

/** For a filter that matches none of `existing`. */
export function explainNoMatch({ text }: TopicFilter, existing: readonly string[]): string {
  if (LEGAL_NAME.test(text)) return missingTopic(text, existing).message;
  const advice = /(?<!\.)\*/.test(text) ? ' In a regular expression, "anything" is written .*' : "";
  return `No topic's whole name matches "${text}".${advice}`;
}
