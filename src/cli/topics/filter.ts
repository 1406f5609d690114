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
  const pattern = parseTopicPattern(flag, patterns.join("|"));
  const matches = (topic: string) => names.includes(topic) || (!INTERNAL_TOPICS.includes(topic) && pattern.test(topic));
  return { text, names, matches };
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
